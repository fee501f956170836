"""The requests on `goal_postures`, each once all that it must heed has been read."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sensor_msgs.msg import PointCloud2

from sure_reach.arm.description import Arm
from sure_reach.control.signals import Answer
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.controller.standing_terms import StandingTerms, Ticket
from sure_reach.nodes.controller.waiting_line import WaitingLine
from sure_reach.nodes.messages.goals import answer_of
from sure_reach.nodes.messages.obstacles import prepare
from sure_reach.task.shapes.obstacle import primitives_of

_SLOW_SHAPE = re.compile(r'"shape": *"(mesh|cloud|boxes)"')


class Requests:
    """One waits for its own meshes and clouds, and for the obstacles that were sent before it."""

    def __init__(
        self, node: BaseNode, arm: Arm, terms: StandingTerms, on_news: Callable[[], object]
    ) -> None:
        self._arm, self._terms = arm, terms
        self._line = WaitingLine[tuple[Answer, Ticket]](
            *(node, PointCloud2, "goal_postures", on_news),
            lambda read: terms.is_ready_for(read[1], read[0].terms),
        )

    def take(self, halts: int) -> list[Answer]:
        """`halts` is the count so far: a later one cancels a request that has to wait."""
        return [answer for answer, _ in self._line.take(partial(self._job_of, halts))]

    def _job_of(
        self, halts: int, message: PointCloud2
    ) -> tuple[Callable[[], tuple[Answer, Ticket]], bool]:
        is_slow = any(_SLOW_SHAPE.search(field.name) for field in message.fields)
        return partial(self._read, message, halts, self._terms.draw_ticket()), is_slow

    def _read(self, message: PointCloud2, halts: int, ticket: Ticket) -> tuple[Answer, Ticket]:
        answer = answer_of(message, self._arm)
        prepare(primitives_of(answer.terms))
        return answer if answer.halts is not None else replace(answer, halts=halts), ticket
