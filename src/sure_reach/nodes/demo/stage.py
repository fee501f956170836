"""What a demo runs on: nodes that end with it, and a node of its own to watch them."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor

from sure_reach.errors import SureReachError
from sure_reach.nodes.base.ending import at_teardown, note_signals
from sure_reach.nodes.base.runtime import start_ros
from sure_reach.nodes.demo.processes import ProcessGroup, node_command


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
