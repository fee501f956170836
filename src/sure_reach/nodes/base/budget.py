"""Work that may come in a flood gets only a share of a node's time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """Work may go on at once for `burst` seconds, and then for a `share` of the time."""

    def __init__(self, share: float, burst: float) -> None:
        self._share, self._credit, self._paid_at = share, burst / share, 0.0

    @property
    def is_spent(self) -> bool:
        return time.monotonic() + self._credit < self._paid_at

    @contextmanager
    def spending(self) -> Iterator[None]:
        now, began = time.monotonic(), time.thread_time()
        try:
            yield
        finally:
            self._paid_at = max(self._paid_at, now) + (time.thread_time() - began) / self._share
