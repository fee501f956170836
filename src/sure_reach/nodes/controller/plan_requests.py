"""The topics `plan_request` and `plan_reply`: plans that are only shown."""

import json
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from std_msgs.msg import String

from sure_reach.arrays import Floats
from sure_reach.control.executor import Executor
from sure_reach.control.signals import TakenUp
from sure_reach.control.timing import TimedPlan, reply_of
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.controller.standing_terms import StandingTerms, Ticket
from sure_reach.nodes.controller.topics import Outputs
from sure_reach.nodes.controller.waiting_line import WaitingLine
from sure_reach.nodes.messages.basics import nanoseconds_of
from sure_reach.nodes.messages.obstacles import prepare
from sure_reach.nodes.messages.requests import MOST_CHARACTERS, names_a_file, sent_request_of
from sure_reach.task.codec import parse_json
from sure_reach.task.failure import ReachError, RejectedError
from sure_reach.task.request import Request, field_of, id_of
from sure_reach.task.shapes.obstacle import primitives_of
from sure_reach.task.values import finite_vector

_LONGEST_AT_ONCE = 20_000  # characters; a longer request is read on a side thread


class _Read(NamedTuple):
    id: str
    request: Request | ReachError
    start: Floats | None
    ticket: Ticket


class PlanRequests:
    """Each is answered once, after the obstacles that were sent before it have been read."""

    def __init__(
        self,
        node: BaseNode,
        executor: Executor,
        terms: StandingTerms,
        outputs: Outputs,
        on_news: Callable[[], object],
    ) -> None:
        self._node, self._executor, self._terms, self._outputs = node, executor, terms, outputs
        self._line = WaitingLine[_Read](
            *(node, String, "plan_request", on_news),
            lambda read: terms.has_heeded(read.ticket),
        )
        self._replies = node.create_publisher(String, "plan_reply", qos.ANSWERS)

    def pass_on(self, now: float) -> None:
        for read in self._line.take(self._job_of):
            if isinstance(read.request, ReachError):
                self._reply(read.id, read.request)
            else:
                planned = self._executor.preview(now, read.id, read.request, read.start)
                planned.add_done_callback(partial(self._answer, read.id))

    def _job_of(self, message: String) -> tuple[Callable[[], _Read], bool]:
        is_slow = len(text := message.data) > _LONGEST_AT_ONCE or names_a_file(text)
        return partial(_read, text, self._terms.draw_ticket()), is_slow

    def _answer(self, id_: str, planned: Future[TimedPlan]) -> None:
        """On the planner's thread, so that the reply waits for no cycle."""
        if (error := planned.exception()) is None:
            self._reply(id_, plan := planned.result())
            stamp = nanoseconds_of(self._node.stamp())
            self._outputs.show(TakenUp(stamp, plan.trajectory, plan.goals))
        elif isinstance(error, ReachError):
            self._reply(id_, error)
        else:
            self._node.complain(reason := f"A callback failed with {error!r}.")
            self._reply(id_, RejectedError(reason))

    def _reply(self, id_: str, outcome: TimedPlan | ReachError) -> None:
        self._replies.publish(String(data=json.dumps({"id": id_} | reply_of(outcome))))


def _read(text: str, ticket: Ticket) -> _Read:
    id_ = ""
    try:
        id_ = id_of(given := parse_json(text, MOST_CHARACTERS))
        request, start = sent_request_of(given, "id", "name", "start"), field_of(given, "start")
        prepare(primitives_of(request.terms))
        return _Read(
            id_, request, None if start is None else finite_vector("The start", start), ticket
        )
    except ReachError as error:
        return _Read(id_, error, None, ticket)
