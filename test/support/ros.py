"""Real nodes in their own processes, on a DDS domain of their own, and a probe to talk to them."""

import fcntl
import itertools
import signal
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from sure_reach.nodes.base import qos
from sure_reach.nodes.demo.processes import LOOPBACK, ProcessGroup, node_command
from sure_reach.nodes.messages.statuses import report_of
from sure_reach.task.failure import LIVE_STATES

PATIENCE = 40.0  # seconds; only a failing test waits this long
START_PATIENCE = 280.0  # the first start compiles the kernels
ARM_DOMAINS = range(20, 30)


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


class Probe:
    """A node in the test's process. It spins on a thread, so the lists from `listen` just grow."""

    def __init__(self, domain, namespace=""):
        self._context = rclpy.Context()
        no_handlers = SignalHandlerOptions.NO
        rclpy.init(
            args=[], context=self._context, domain_id=domain, signal_handler_options=no_handlers
        )
        self.node = rclpy.create_node(
            "probe", namespace=namespace, context=self._context, start_parameter_services=False
        )
        self._publishers, self._clients, self._closing = {}, {}, False
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()
        self.reports = self.listen(
            DiagnosticStatus, "reach_status", qos.LATCHED_LOSSLESS, report_of
        )

    def listen(self, kind, topic, profile=qos.LOSSLESS, convert=lambda message: message):
        received = []
        self.node.create_subscription(
            kind, topic, lambda message: received.append(convert(message)), profile
        )
        return received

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
        yield publisher
        # On the spinning thread: rclpy raises there if another thread destroys what it waits on.
        removal = self._executor.create_task(self.node.destroy_publisher, publisher)
        wait_until(removal.done, f"the end of a publisher to {topic}")

    def publish(self, topic, message, subscribers=1):
        self.publisher(type(message), topic, subscribers).publish(message)

    @contextmanager
    def repeating(self, topic, message):
        """Publish it at 10 Hz meanwhile."""
        publisher = self.publisher(type(message), topic, subscribers=0)
        timer = self.node.create_timer(0.1, lambda: publisher.publish(message))
        yield
        timer.cancel()

    def client(self, kind, service):
        """It is returned once the service is there."""
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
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
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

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
        self.probe = Probe(self.domain, namespace)
        self._stack.callback(self.probe.close)
        self._group = ProcessGroup(self.environment, signal.SIGINT)  # as `ros2 launch` needs
        self._logs, self._numbers = {}, itertools.count()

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

    def wait_for_idle(self, since=0):
        """Wait until the stack is ready, and fail at once if a process gives up."""
        running = [process for process in self._logs if process.poll() is None]

        def is_idle():
            for process in running:
                assert process.poll() is None, f"A node has ended:\n{self.output(process)}"
            return any(report.state == "idle" for report in self.probe.reports[since:])

        wait_until(is_idle, "the state idle", START_PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with self._stack:
            self._group.close()
            text = "".join(f"--- {log.stem}\n{log.read_text()}" for log in self._logs.values())
        print(text)
        assert failure or not ("Traceback" in text or "A callback failed" in text), text
