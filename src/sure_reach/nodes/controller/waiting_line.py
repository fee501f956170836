"""Requests of one topic, which wait in their order until each is read and may be taken up."""

import time
from collections.abc import Callable, Iterator
from typing import Any, Generic

from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.reading_queue import Item, ReadingQueue

_READING_TIME = 0.005  # seconds of work in a row, so that a backlog cannot hold up the arm


class WaitingLine(Generic[Item]):
    def __init__(self, inbox: Inbox, is_ready: Callable[[Item], bool]) -> None:
        self._inbox, self._is_ready = inbox, is_ready
        self._queue = ReadingQueue[Item]()
        self._next: Item | None = None

    def take(self, job_of: Callable[[Any], tuple[Callable[[], Item], bool]]) -> Iterator[Item]:
        """`job_of` gives what reads a message, and whether that is slow."""
        until = time.thread_time() + _READING_TIME
        while time.thread_time() < until:
            has_room = len(self._queue) < qos.LOSSLESS.depth
            messages = self._inbox.take_with_info(1) if has_room else []
            for message, _ in messages:
                self._queue.add(*job_of(message))
            self._next = item = self._next or self._queue.take()
            if item is not None and self._is_ready(item):
                self._next = None
                yield item
            elif not messages:
                return
