"""What a demo runs on: nodes that end with it, and a node of its own to watch them."""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor

from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.ending import at_teardown, note_signals
from sure_reach.nodes.base.runtime import start_ros
from sure_reach.nodes.demo.processes import ProcessGroup, node_command
from sure_reach.nodes.messages.statuses import values_of

_FIRST_LOOK = 0.4  # seconds


class Stage:
    """Made by `open_stage`. Ctrl-C takes effect only within `wait`, where nothing is half done."""

    def __init__(self, name: str, group: ProcessGroup) -> None:
        self._group, self._signals = group, note_signals()
        self.node = rclpy.create_node(name, start_parameter_services=False)
        at_teardown(self.node.destroy_node)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def start(self, name: str, parameters: Mapping[str, Any]) -> None:
        """Nodes are ended in the reverse order."""
        self._group.start(name, node_command(name, parameters))

    def wait(self, condition: Callable[[], Any] = bool, seconds: float = math.inf) -> bool:
        """Run callbacks until the condition holds, and say whether it did in time."""
        deadline = time.monotonic() + seconds
        while True:
            if self._signals:
                raise SystemExit(128 + self._signals[0].number)
            if ended := self._group.ended():
                raise SureReachError(f"The node {ended[0]} has ended, and so does the demo.")
            if condition():
                return True
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(min(left, 0.1))


@contextmanager
def open_stage(name: str) -> Iterator[Stage]:
    start_ros()
    with ProcessGroup() as group:
        yield Stage(name, group)


class Solitude:
    """Random targets must never get to a real arm, nor simulated joint states to its nodes.

    If it `is_first`, it is made before any node is started. Discovery can be slow, so it goes on
    watching, and any later `Stage.wait` may raise.
    """

    def __init__(self, stage: Stage, is_first: bool = True) -> None:
        self._stage = stage
        self._has_heard_simulator = self._is_confirmed = False
        if is_first and stage.wait(self._count, _FIRST_LOOK):
            raise _refusal()
        stage.node.create_subscription(DiagnosticStatus, "drive_status", self._hear, qos.SENSOR)

    def confirm(self) -> None:
        """Wait until the one drive that is there has said that it is simulated."""
        self._stage.wait(lambda: self._has_heard_simulator)
        self._is_confirmed = True  # from here on, the controller itself halts for a rival

    def _count(self) -> int:
        return int(max(map(self._stage.node.count_publishers, ("drive_status", "reach_status"))))

    def _hear(self, message: DiagnosticStatus) -> None:
        is_hardware = values_of(message).get("hardware") == "true"
        if is_hardware or (not self._is_confirmed and self._count() > 1):
            raise _refusal()
        self._has_heard_simulator = True


def _refusal() -> SureReachError:
    return SureReachError(
        f"Another arm's nodes run on ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}. "
        "End them, or set another ROS_DOMAIN_ID for the demo."
    )
