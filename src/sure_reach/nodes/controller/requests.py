"""The requests on `goal_postures`, each once all that it must heed has been read."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from sure_reach.arm.description import Arm
from sure_reach.control.signals import Answer
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.reading_queue import ReadingQueue
from sure_reach.nodes.controller.standing_terms import StandingTerms, Ticket
from sure_reach.nodes.messages.goals import answer_of
from sure_reach.nodes.messages.obstacles import prepare
from sure_reach.task.shapes.obstacle import primitives_of

_READING_TIME = 0.005  # seconds of work in a row, so that a backlog cannot hold up the arm
_SLOW_SHAPE = re.compile(r'"shape": *"(mesh|cloud|boxes)"')


class Requests:
    """One waits for its own meshes and clouds, and for the obstacles that were sent before it."""

    def __init__(
        self, node: Node, arm: Arm, terms: StandingTerms, on_arrival: Callable[[], object]
    ) -> None:
        self._arm, self._terms = arm, terms
        self._inbox = Inbox(node, PointCloud2, "goal_postures", qos.LOSSLESS, on_arrival)
        self._queue = ReadingQueue[tuple[Answer, Ticket]]()
        self._next: tuple[Answer, Ticket] | None = None

    def take(self, halts: int) -> list[Answer]:
        """`halts` is the count so far: a later one cancels a request that has to wait."""
        answers: list[Answer] = []
        until = time.thread_time() + _READING_TIME
        while time.thread_time() < until:
            has_room = len(self._queue) < qos.LOSSLESS.depth
            messages = self._inbox.take_with_info(1) if has_room else []
            for message, _ in messages:
                is_slow = any(_SLOW_SHAPE.search(field.name) for field in message.fields)
                ticket = self._terms.draw_ticket()
                self._queue.add(partial(self._read, message, halts, ticket), is_slow)
            self._next = self._next or self._queue.take()
            if self._next and self._terms.is_ready_for(self._next[1], self._next[0].terms):
                answers.append(self._next[0])
                self._next = None
            elif not messages:
                break
        return answers

    def _read(self, message: PointCloud2, halts: int, ticket: Ticket) -> tuple[Answer, Ticket]:
        answer = answer_of(message, self._arm)
        prepare(primitives_of(answer.terms))
        return answer if answer.halts is not None else replace(answer, halts=halts), ticket
