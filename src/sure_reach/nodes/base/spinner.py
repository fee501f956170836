"""An executor that keeps its wait set.

rclpy's builds one twice for each callback, which is half the processor time of a node at rest.
Its `EventsExecutor` is experimental, and would take the messages that an `Inbox` leaves waiting.
"""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from inspect import signature
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.waitable import NumberOfEntities

Call = Callable[[], object]


class Spinner(SingleThreadedExecutor):
    """It calls one node's timers, subscriptions and guard conditions, which are plain functions.

    For all else, and while a coroutine is unfinished, rclpy's own executor takes over. `wake` makes
    it look at the node anew, which rclpy does for each entity that comes or goes.
    """

    def __init__(self, node: Node) -> None:
        super().__init__(context=node.context)
        self._is_woken = False
        self._node, self._ready = node, deque[Call]()
        self._waiting: _WaitSet | None = None  # None while rclpy's executor has its turn
        self._unfinished: set[Any] = set()
        self.add_node(node)

    def create_task(self, *arguments: Any, **keywords: Any) -> Any:
        self._unfinished.add(task := super().create_task(*arguments, **keywords))
        self.wake()
        return task

    def wake(self) -> None:
        self._is_woken = True
        super().wake()

    def spin_once(self, timeout_sec: None = None) -> None:
        """At most one callback."""
        waiting = None if self._ready else self._waiting
        if waiting is not None and (self._is_woken or waiting.wait(self._ready)):
            self._drop_wait_set()
        if self._ready:
            self._ready.popleft()()
        elif self._waiting is None:
            self._take_turn()

    def shutdown(self, timeout_sec: float | None = None) -> bool:
        self._drop_wait_set()
        return bool(super().shutdown(timeout_sec))

    def _take_turn(self) -> None:
        self._unfinished -= {task for task in self._unfinished.copy() if _is_over(task)}
        try:
            task, *_ = self.wait_for_ready_callbacks(None if self._unfinished else 0)
        except TimeoutException:
            self._is_woken = False  # first, so that no change and no task goes unnoticed
            if not self._unfinished:
                self._waiting = _WaitSet(self._node, self._guard)
        else:
            self._unfinished.add(task)
            task()
            task.result()  # which raises what the callback did

    def _drop_wait_set(self) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting is not None:
            waiting.close()


class _WaitSet(ExitStack):
    """It holds the entities' handles, so that none is destroyed while it is waited on."""

    def __init__(self, node: Node, waking: Any) -> None:
        super().__init__()
        subscriptions, guards, timers, clients, services = entities = [
            [at for at in own if _can_execute(at) and self._hold(at.handle)]
            for own in (node.subscriptions, node.guards, node.timers, node.clients, node.services)
        ]
        self.enter_context(node.context.handle)
        self.enter_context(waking.handle)
        self._waitables = [at for at in node.waitables if _can_execute(at) and self._hold(at)]
        count = NumberOfEntities(*map(len, entities))
        for waitable in self._waitables:
            count += waitable.get_num_entities()
        self._set = wait_set = rclpy_implementation.WaitSet(
            *(count.num_subscriptions, count.num_guard_conditions + 1, count.num_timers),
            *(count.num_clients, count.num_services, count.num_events),
            node.context.handle,
        )
        # By kind and address, in rclpy's order. What has no call is left to rclpy.
        self._calls: dict[str, dict[int, Call]] = {
            "timer": {at.handle.pointer: partial(_tick, at) for at in timers},
            "subscription": {at.handle.pointer: _reader(at) for at in subscriptions},
            "guard_condition": {at.handle.pointer: at.callback for at in guards},
            "client": {},
            "service": {},
        }
        self._additions = [
            partial(getattr(wait_set, f"add_{kind}"), at.handle)
            for kind, own in zip(
                self._calls,
                (timers, subscriptions, [*guards, waking], clients, services),
                strict=True,
            )
            for at in own
        ] + [partial(at.add_to_wait_set, wait_set) for at in self._waitables]

    def wait(self, ready: deque[Call]) -> bool:
        """Add the calls that are due, and return whether something else is."""
        self._set.clear_entities()
        for add in self._additions:
            add()
        self._set.wait(-1)
        has_others = any(at.is_ready(self._set) for at in self._waitables)
        for kind, calls in self._calls.items():
            due = self._set.get_ready_entities(kind)
            own = [call for address, call in calls.items() if address in due]
            has_others |= len(own) < len(due)
            ready += own
        return has_others

    def _hold(self, handle: Any) -> bool:
        with suppress(InvalidHandle):
            self.enter_context(handle)
            return True
        return False


def _can_execute(entity: Any) -> bool:
    return bool(entity.callback_group.can_execute(entity))


def _is_over(task: Any) -> bool:
    return bool(task.done() or task.cancelled())


def _tick(timer: Any) -> None:
    """An earlier callback may have reset or destroyed it."""
    with suppress(InvalidHandle), timer.handle:
        if not timer.handle.is_timer_ready():
            return
        timer.handle.call_timer()
        timer.callback()


def _reader(subscription: Any) -> Call:
    count = len(signature(subscription.callback).parameters)  # the second is the message's info

    def read() -> None:
        with suppress(InvalidHandle), subscription.handle:
            if taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
                subscription.callback(*taken[:count])

    return read
