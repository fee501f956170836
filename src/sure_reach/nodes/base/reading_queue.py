"""Messages that take long to read, such as a mesh, are read beside a node's cycle."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from sure_reach.control.jobs import aside

Item = TypeVar("Item")


class ReadingQueue(Generic[Item]):
    """Gives what its jobs return in their order. One slow job runs at a time.

    `on_done` is called after each of those, on its thread.
    """

    def __init__(self, on_done: Callable[[Future[Item]], object]) -> None:
        self._on_done = on_done
        self._waiting: deque[tuple[Callable[[], Item], bool, float]] = deque()
        self._running: Future[Item] | None = None
        self.finished = 0

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def delay(self) -> float:
        """The seconds for which the oldest job has waited."""
        return time.monotonic() - self._waiting[0][2] if self._waiting else 0.0

    def add(self, job: Callable[[], Item], is_slow: bool) -> None:
        self._waiting.append((job, is_slow, time.monotonic()))

    def take(self) -> Item | None:
        """The oldest job's result, unless that is still being worked out."""
        if not self._waiting:
            return None
        job, is_slow, _ = self._waiting[0]
        if is_slow:
            if self._running is None:
                self._running = aside(job)
                self._running.add_done_callback(self._on_done)
            if not self._running.done():
                return None
            job, self._running = self._running.result, None
        self._waiting.popleft()
        self.finished += 1
        return job()
