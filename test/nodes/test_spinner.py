"""The executor of the nodes, with real rclpy in this process."""

import threading
import time
from itertools import count

import pytest
import rclpy
from rclpy.task import Future
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

from support.ros import PATIENCE, own_domain
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.base.spinner import Spinner


@pytest.fixture
def node():
    with own_domain() as domain:
        (context := rclpy.Context()).init([], domain_id=domain)
        spinner = Spinner(node := BaseNode("spun", context=context))
        node.every(PATIENCE, lambda: pytest.fail("Nothing has woken the node."))
        yield node
        spinner.shutdown()
        node.destroy_node()
        context.shutdown()


def spin_until(node, condition):
    while not condition():
        node.executor.spin_once()


def spin_for_ticks(node, wanted):
    ticks = []
    timer = node.every(0.005, lambda: ticks.append(None))
    spin_until(node, lambda: len(ticks) >= wanted)
    node.destroy_timer(timer)


def test_a_service_that_awaits_another_thread_is_answered_and_timers_go_on(node):
    ticks, numbers = [], count()

    async def serve(_, response):
        def work():
            time.sleep(0.002 * (number % 3))
            future.set_result(str(number))
            node.executor.wake()

        future, number = Future(executor=node.executor), next(numbers)
        threading.Thread(target=work).start()
        response.message = await future
        return response

    node.create_service(Trigger, "serve", serve)
    client = node.create_client(Trigger, "serve")
    assert client.wait_for_service(PATIENCE)
    for number in range(30):
        client.call_async(Trigger.Request()).add_done_callback(ticks.append)
        spin_until(node, lambda own=number: len(ticks) > own)
    assert [future.result().message for future in ticks] == list(map(str, range(30)))
    spin_for_ticks(node, 3)


def test_a_failing_callback_costs_no_other_its_turn(node):
    woken = []
    wakers = [node.waker(lambda: 1 / 0), node.waker(lambda: woken.append(None))]
    spin_for_ticks(node, 3)
    for wake in wakers:
        wake()
    with pytest.raises(ZeroDivisionError):
        spin_until(node, lambda: woken)
    spin_until(node, lambda: woken)


def test_a_muted_inbox_keeps_only_its_depth_and_is_heard_again(node):
    heard = []
    inbox = Inbox(node, Int32, "in", qos.RELIABLE, lambda: heard.extend(inbox.take()), warns=False)
    publisher = node.create_publisher(Int32, "in", qos.LOSSLESS)
    while not publisher.get_subscription_count():
        spin_for_ticks(node, 1)
    publisher.publish(Int32(data=0))
    spin_until(node, lambda: heard)
    inbox.mute(True)
    for number in range(1, 31):
        publisher.publish(Int32(data=number))
        spin_for_ticks(node, 1)
    assert len(heard) == 1
    inbox.mute(False)
    spin_until(node, lambda: heard[-1].data == 30)
    assert [message.data for message in heard] == [0, *range(21, 31)]
