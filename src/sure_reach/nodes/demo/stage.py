"""What a demo runs on: nodes on loopback that end with it, and a node of its own to watch them."""

import math
import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor

from sure_reach.errors import SureReachError
from sure_reach.nodes.base.runtime import start_ros
from sure_reach.nodes.demo.processes import LOOPBACK, ProcessGroup, node_command

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stage:
    """Made by `open_stage`. Ctrl-C takes effect only within `wait`, where nothing is half done."""

    def __init__(self, name: str, group: ProcessGroup) -> None:
        self._group, self._signals = group, list[int]()
        for number in _ENDING_SIGNALS:
            signal.signal(number, lambda received, _: self._signals.append(received))
        self.node = rclpy.create_node(name, start_parameter_services=False)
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
                raise SystemExit(128 + self._signals[0])
            if ended := self._group.ended():
                raise SureReachError(f"The node {ended[0]} has ended, and so does the demo.")
            if condition():
                return True
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._executor.spin_once(min(left, 0.1))


@contextmanager
def open_stage(name: str) -> Iterator[Stage]:
    os.environ.update(LOOPBACK)
    os.environ.pop("ROS_DISCOVERY_SERVER", None)
    start_ros()
    try:
        with ProcessGroup() as group:
            yield Stage(name, group)
    finally:
        rclpy.try_shutdown()
