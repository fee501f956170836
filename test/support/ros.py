"""Real nodes in their own processes, on a DDS domain of their own, and a probe to talk to them."""

import fcntl
import itertools
import json
import signal
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import GetParameters, ListParameters, SetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from sure_reach.control.halts import HOLD_OFF
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.runtime import known_endpoints
from sure_reach.nodes.demo.processes import LOOPBACK, ProcessGroup, node_command
from sure_reach.nodes.messages.statuses import report_of
from sure_reach.task.failure import LIVE_STATES

PATIENCE = 40.0  # seconds; only a failing test waits this long
START_PATIENCE = 280.0  # the first start compiles the kernels
ARM_DOMAINS = range(20, 30)
_PROCESS_DIGITS = 24  # an endpoint's id begins with that of its process


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {timeout:g} s in vain for {what}."
        time.sleep(0.01)
    return value


@contextmanager
def own_domain(domains=ARM_DOMAINS):
    """A domain id that no other test on this machine holds."""
    for domain in domains:
        with (Path(tempfile.gettempdir()) / f"sure_reach_domain_{domain}.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield domain
            return
    raise AssertionError("All DDS domains for tests are taken.")


def unknown_endpoints(views):
    """(process, topic) where it lacks an endpoint of another. `views` are by the process's DDS id.

    Other ids don't count: those of a killed process linger, and only where it was known.
    """
    return sorted(
        {
            (process, topic)
            for process, view in views.items()
            for other, others_view in views.items()
            for topic in view.keys() & others_view.keys()
            if any(end.startswith(other) and end not in view[topic] for end in others_view[topic])
        }
    )


def _is_node(command):
    return any(word == "sure_reach.nodes" or "/lib/sure_reach/" in str(word) for word in command)


class Probe:
    """A node in the test's process. It spins on a thread, so the lists from `listen` just grow."""

    def __init__(self, ros, namespace=""):
        self._ros, self._refused_at = ros, -HOLD_OFF
        self._context = rclpy.Context()
        no_handlers = SignalHandlerOptions.NO
        rclpy.init(
            args=[], context=self._context, domain_id=ros.domain, signal_handler_options=no_handlers
        )
        self.node = rclpy.create_node(
            "probe", namespace=namespace, context=self._context, start_parameter_services=False
        )
        self._publishers, self._clients, self._closing = {}, {}, False
        self._sign = self.node.create_publisher(String, f"_probe_{uuid.uuid4().hex}", 1)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        self.reports = self.listen(
            DiagnosticStatus, "reach_status", qos.LATCHED_LOSSLESS, self._report_of
        )

    def wait_for_discovery(self, timeout=START_PATIENCE):
        """Wait until the running nodes and this probe all know each other's endpoints.

        Call it after starting nodes, and after a `listen` that must miss nothing. A message is lost
        if its publisher does not know the subscriber yet, which only the publisher's process can
        tell. So each node says what it knows, on a hidden topic. That covers no frozen node, no
        program other than our nodes, and no endpoint that is made later.
        """
        pids, views, subscriptions = self._ros.node_pids(), {}, {}
        unknown = []

        def have_met():
            self._ros.assert_running(pids)
            for topic, _ in self.node.get_topic_names_and_types():
                _, is_sign, pid = topic.partition("/_discovered_by_")
                if is_sign and int(pid) in pids and topic not in subscriptions:
                    subscriptions[topic] = self.node.create_subscription(
                        String, topic, lambda m, key=topic: views.update({key: m.data}), 1
                    )
            if len(views) < len(pids):
                return False
            by_process = {self._process_of(topic): json.loads(views[topic]) for topic in views}
            by_process[self._process_of(self._sign.topic_name)] = known_endpoints(self.node)
            unknown[:] = unknown_endpoints(by_process)
            return not unknown

        try:
            wait_until(have_met, "the nodes to find each other", timeout)
        except AssertionError as error:
            error.add_note(f"Of {pids}, these have told: {[*views]}. Unknown: {unknown}")
            raise
        finally:  # the nodes fall silent again
            for subscription in subscriptions.values():
                self._destroy(self.node.destroy_subscription, subscription)

    def add_node(self, name):
        """Another, with parameter services, that spins with this one."""
        self._executor.add_node(node := rclpy.create_node(name, context=self._context))
        return node

    def wait_out_hold_off(self):
        """After a stop, targets are rejected until none has come for `HOLD_OFF` seconds."""
        wait_until(lambda: time.monotonic() > self._refused_at + HOLD_OFF, "the hold-off to end")

    def listen(self, kind, topic, profile=qos.LOSSLESS, convert=lambda message: message):
        received = []
        self.node.create_subscription(
            kind, topic, lambda message: received.append(convert(message)), profile
        )
        return received

    def cease_listening(self, topic):
        for own in [at for at in self.node.subscriptions if at.topic_name == f"/{topic}"]:
            self._destroy(self.node.destroy_subscription, own)

    def publisher(self, kind, topic, subscribers=1, profile=qos.LOSSLESS):
        """It is returned once that many subscribers have found it."""
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, profile)
        found = self._publishers[topic].get_subscription_count
        wait_until(lambda: found() >= subscribers, f"a subscriber to {topic}")
        return self._publishers[topic]

    @contextmanager
    def passing_publisher(self, kind, topic, profile):
        """A publisher that is gone afterwards, and with it what it has latched."""
        publisher = self.node.create_publisher(kind, topic, profile)
        try:
            yield publisher
        finally:
            self._destroy(self.node.destroy_publisher, publisher)

    def publish(self, topic, message):
        self.publisher(type(message), topic).publish(message)

    @contextmanager
    def repeating(self, topic, message):
        """Publish it now, and at 10 Hz meanwhile."""
        publisher = self.publisher(type(message), topic, subscribers=0)
        self.wait_for_discovery()
        publisher.publish(message)
        timer = self.node.create_timer(0.1, lambda: publisher.publish(message))
        try:
            yield
        finally:
            timer.cancel()

    def client(self, kind, service):
        """It is returned once the service is there, and can answer.

        A process announces its subscriptions in order. So a node that has found those of the wait
        for discovery has found the client's too.
        """
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.wait_for_discovery()
        wait_until(self._clients[service].service_is_ready, f"the service {service}")
        return self._clients[service]

    def call(self, kind, service, **request):
        future = self.client(kind, service).call_async(kind.Request(**request))
        wait_until(future.done, f"an answer from {service}")
        return future.result()

    def set_parameter(self, node, name, value):
        """The result, with `successful` and `reason`."""
        change = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, f"{node}/set_parameters", parameters=[change]).results[0]

    @contextmanager
    def parameters_restored(self, node):
        """On leaving, the node's parameters are as they were."""
        names = self.call(ListParameters, f"{node}/list_parameters").result.names

        def values():
            return self.call(GetParameters, f"{node}/get_parameters", names=names).values

        before = values()
        yield
        changes = [
            ParameterMessage(name=name, value=old)
            for name, old, new in zip(names, before, values(), strict=True)
            if repr(old) != repr(new)  # NaN does not equal itself
        ]
        if changes:  # at once, since a range is checked as a whole
            service = f"{node}/set_parameters_atomically"
            result = self.call(SetParametersAtomically, service, parameters=changes).result
            assert result.successful, result.reason

    def send_target(self, message, topic="target"):
        """Stamp and publish a target, and return the stamp in nanoseconds."""
        now = self.node.get_clock().now()
        message.header.stamp = now.to_msg()
        self.publish(topic, message)
        return now.nanoseconds

    def report(self, matches, since=0, timeout=PATIENCE):
        """Wait for the first report from index `since` on that `matches`."""
        try:
            return wait_until(
                lambda: next(filter(matches, self.reports[since:]), None), "a status", timeout
            )
        except AssertionError as error:
            raise AssertionError(f"{error} The last were {self.reports[-5:]}.") from None

    def outcome(self, stamp):
        """Wait for the report that ends the reach for the target with this stamp."""
        return self.report(
            lambda report: report.target_id == stamp and report.state not in LIVE_STATES
        )

    def close(self):
        self._closing = True
        self._executor.wake()
        self._thread.join()
        nodes = self._executor.get_nodes()
        self._executor.shutdown()
        for node in nodes:  # or its endpoints would haunt the next test on this domain
            node.destroy_node()
        self._context.shutdown()

    def _process_of(self, topic):
        """The DDS id of the process that publishes it."""
        [publisher] = self.node.get_publishers_info_by_topic(topic)
        return bytes(publisher.endpoint_gid).hex()[:_PROCESS_DIGITS]

    def _report_of(self, message):
        if (report := report_of(message)).state in ("stopped", "rejected"):
            self._refused_at = time.monotonic()
        return report

    def _destroy(self, destroy, endpoint):
        """On the spinning thread: rclpy raises there if another destroys what it waits on."""
        what = f"the end of an endpoint on {endpoint.topic_name}"  # while it still has a name
        wait_until(self._executor.create_task(destroy, endpoint).done, what)

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(0.2)


class Ros:
    """`with Ros() as ros:` gives a domain, `ros.probe` on it, and `ros.start(node, **parameters)`.

    On leaving, the processes are ended, their output is printed for pytest to show with a failure,
    and a traceback or a failed callback in it fails the test.
    """

    def __init__(self, namespace="", domains=ARM_DOMAINS):
        self._stack = ExitStack()
        self.domain = self._stack.enter_context(own_domain(domains))
        self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self.environment = {
            **LOOPBACK,
            "ROS_DOMAIN_ID": str(self.domain),
            "ROS_LOG_DIR": str(self._folder),
        }
        self.probe = self.add_probe(namespace)
        self._group = ProcessGroup(self.environment, signal.SIGINT)  # as `ros2 launch` needs
        self._logs, self._numbers = {}, itertools.count()

    def add_probe(self, namespace):
        probe = Probe(self, namespace)
        self._stack.callback(probe.close)
        return probe

    def start(self, node, *ros_arguments, **parameters):
        """Start one of our nodes, and return its `Popen`."""
        return self.start_command(node, node_command(node, parameters, ros_arguments))

    def start_command(self, name, command):
        path = self._folder / f"{next(self._numbers)}-{name}.txt"
        with path.open("wb") as output:
            process = self._group.start(name, command, output)
        self._logs[process] = path
        return process

    def output(self, process):
        """All that the process has printed so far."""
        return self._logs[process].read_text()

    def node_pids(self):
        """Of our running nodes, with those that a demo or a launch file has started so far."""
        pids = []
        for process in self._running():
            if _is_node(process.args):
                pids.append(process.pid)
            else:
                children = psutil.Process(process.pid).children()
                pids += [child.pid for child in children if _is_node(child.cmdline())]
        return pids

    def assert_running(self, pids):
        for process in self._logs:
            has_ended = process.pid in pids and process.poll() is not None
            assert not has_ended, f"A node has ended:\n{self.output(process)}"

    def wait_for_idle(self, since=0):
        """Wait until the stack is ready, and fail at once if a process gives up."""
        pids = [process.pid for process in self._running()]

        def is_idle():
            self.assert_running(pids)
            return any(report.state == "idle" for report in self.probe.reports[since:])

        wait_until(is_idle, "the state idle", START_PATIENCE)
        self.idle_at = time.monotonic()
        self.probe.wait_for_discovery()

    def _running(self):
        return [process for process in self._logs if process.poll() is None]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with self._stack:
            self._group.close()
            text = "".join(f"--- {log.stem}\n{log.read_text()}" for log in self._logs.values())
        print(text)
        assert failure or not ("Traceback" in text or "A callback failed" in text), text
