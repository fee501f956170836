"""Work that must not hold up a node's callbacks."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from rclpy.node import Node


class SideThread(ThreadPoolExecutor):
    """Runs one job at a time, and after each has the node call `on_done` on its own thread."""

    def __init__(self, node: Node, on_done: Callable[[], None]) -> None:
        super().__init__(max_workers=1)
        self._done = node.create_guard_condition(on_done)

    def submit(self, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = super().submit(job, *args, **kwargs)
        future.add_done_callback(lambda _: self._done.trigger())
        return future
