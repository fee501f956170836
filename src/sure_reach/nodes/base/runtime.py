"""What every node is built on, and how it is run."""

import difflib
import gc
import json
import os
import re
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.context import Context
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.exceptions import InvalidHandle
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from sure_reach.errors import SureReachError
from sure_reach.nodes.base.compiling import announcing_compilation
from sure_reach.nodes.base.ending import WIND_DOWN_LIMIT, at_teardown, note_signals
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.nodes.base.spinner import Spinner
from sure_reach.task.values import sendable

_REPEAT_AFTER = 5.0  # seconds before the same complaint is logged again
_MAX_COMPLAINTS = 20  # different ones in that time


class BaseNode(Node):
    """A node with checked parameters in `values`, and timers on the steady clock.

    An exception in a callback is logged, and the node lives on.
    """

    def __init__(self, name: str, parameters: Iterable[Parameter] = (), **options: Any) -> None:
        super().__init__(name, **options)
        self.instance = uuid.uuid4().hex[:12]  # tells a restart from a pause
        self.values: dict[str, Any] = {}
        self._declared: dict[str, Parameter] = {}
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._complaints: dict[str, float] = {}
        self.declare(parameters)
        self.add_on_set_parameters_callback(self._set_values)

    def create_publisher(self, *arguments: Any, **options: Any) -> Any:
        """With no event handlers: the executor spends more on them than a node on its work."""
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return super().create_publisher(*arguments, **{"event_callbacks": quiet} | options)

    def declare(self, parameters: Iterable[Parameter]) -> None:
        for parameter in parameters:
            descriptor = ParameterDescriptor(
                description=parameter.description,
                additional_constraints=parameter.valid_values,
                read_only=not parameter.live,
                dynamic_typing=True,  # so that 1 passes for 1.0; `checked` does the typing
            )
            given = self.declare_parameter(parameter.name, parameter.default, descriptor).value
            self.values[parameter.name] = parameter.checked(given)
            self._declared[parameter.name] = parameter

    def undeclared_parameters(self) -> list[str]:
        """Those given at the start that this node lacks. They may be meant for other nodes."""
        return [name for name in self._parameter_overrides if not self.has_parameter(name)]

    def apply_values(self, values: dict[str, Any]) -> None:
        """Take up changed parameters before they become `self.values`, or raise to refuse them."""

    def every(self, seconds: float, callback: Callable[[], Any]) -> Any:
        """A timer that neither `use_sim_time` nor a jump of the clock affects."""
        return self.create_timer(seconds, callback, clock=self._steady_clock)

    def waker(self, callback: Callable[[], object]) -> Callable[..., None]:
        """A function by which any thread has this node's call `callback` soon."""
        guard = self.create_guard_condition(callback)

        def wake(*_: object) -> None:
            with suppress(InvalidHandle):  # the node is gone
                guard.trigger()

        return wake

    def stamp(self) -> Any:
        """The ROS time, for a message's header."""
        return self.get_clock().now().to_msg()

    def complain(self, sentence: str) -> None:
        """Log a warning, but not at the rate of a stream of bad messages."""
        now = time.monotonic()
        recent = {text: at for text, at in self._complaints.items() if now - at < _REPEAT_AFTER}
        if sentence not in recent and len(recent) < _MAX_COMPLAINTS:
            recent[sentence] = now
            self.get_logger().warning(sendable(sentence))
        self._complaints = recent

    def wind_down(self) -> bool:
        """Whether the node may exit. After Ctrl-C it runs on, and is asked after each callback.

        Save files here, since `destroy_node` may be cut short.
        """
        return True

    def _set_values(self, changes: list[Any]) -> SetParametersResult:
        try:
            changed = {
                change.name: self._declared[change.name].checked(change.value)
                for change in changes
                if change.name in self._declared
            }
            if changed:
                self.apply_values(self.values | changed)
        except SureReachError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.values |= changed
        return SetParametersResult(successful=True)


def run(make_node: Callable[[], BaseNode]) -> int:
    """Run a node until a signal ends it. A `SureReachError` from its start is passed on."""
    start_ros()
    with announcing_compilation(get_logger("sure_reach").info):
        node = make_node()
    at_teardown(node.destroy_node)
    _warn_of_misspellings(node)
    _spin(node)
    return 0


def start_ros() -> None:
    """Start rclpy without its signal handlers, which end the context before an arm can brake.

    Call it within `run_to_exit`, which shuts it down.
    """
    with _starting():
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    at_teardown(rclpy.try_shutdown)


def start_context() -> Context:
    """One more, beside any that the program has. It leaves signals and logging as they are."""
    with _starting():
        (context := Context()).init([], initialize_logging=False)
    return context


@contextmanager
def _starting() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = re.sub(r", at \S+:\d+", "", " ".join(str(error).split()))
        raise SureReachError(f"ROS cannot start: {cause}") from error


def known_endpoints(node: Node) -> dict[str, list[str]]:
    """The ids of the publishers and subscriptions that it has discovered on each of its topics."""
    lookups = node.get_publishers_info_by_topic, node.get_subscriptions_info_by_topic
    return {
        topic: [bytes(end.endpoint_gid).hex() for lookup in lookups for end in lookup(topic)]
        for topic in {own.topic_name for own in (*node.publishers, *node.subscriptions)}
    }


def _warn_of_misspellings(node: BaseNode) -> None:
    for name in node.undeclared_parameters():
        for meant in difflib.get_close_matches(name, node.values, n=1, cutoff=0.85):
            node.complain(f"There is no parameter {name}, so it has no effect. Is {meant} meant?")


def _spin(node: BaseNode) -> None:
    signals = note_signals()
    sign = node.create_publisher(String, f"_discovered_by_{os.getpid()}", 1)

    def tell() -> None:
        """DDS shows no other process what this one has discovered."""
        if sign.get_subscription_count():
            sign.publish(String(data=json.dumps(known_endpoints(node))))

    node.every(0.2, tell)  # also as Python handles a signal only once the executor wakes
    executor = Spinner(node)
    at_teardown(executor.shutdown)
    gc.freeze()  # a full collection over numba's objects would take several control cycles
    while not (signals and _may_exit(node, signals[0].time)):
        try:
            executor.spin_once()
        except SureReachError as error:
            node.complain(str(error))
        except Exception as error:
            node.complain(f"A callback failed with {error!r}.")


def _may_exit(node: BaseNode, asked_at: float) -> bool:
    return node.wind_down() or time.monotonic() > asked_at + WIND_DOWN_LIMIT
