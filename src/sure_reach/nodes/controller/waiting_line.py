"""Requests of one topic, which wait in their order until each is read and may be taken up."""

import time
from collections.abc import Callable, Iterator
from typing import Any, Generic

from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.reading_queue import Item, ReadingQueue
from sure_reach.nodes.base.runtime import BaseNode

_READING_TIME = 0.005  # seconds of work in a row, so that a backlog cannot hold up the arm


class WaitingLine(Generic[Item]):
    def __init__(
        self,
        node: BaseNode,
        kind: type,
        topic: str,
        on_news: Callable[[], object],
        is_ready: Callable[[Item], bool],
    ) -> None:
        """`on_news` is called when a request has come, or a slow one has been read."""
        self._inbox, self._is_ready = Inbox(node, kind, topic, qos.LOSSLESS, on_news), is_ready
        self._queue = ReadingQueue[Item](node.waker(on_news))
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
