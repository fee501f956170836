"""Waiting for the answers to a demo's requests, until somebody else takes over."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from sure_reach.control.signals import Report
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.demo.stage import Stage
from sure_reach.nodes.messages.statuses import report_of
from sure_reach.task.failure import LIVE_STATES, State

TOUR_TOPIC = "tour"
_FIRST_START = 600.0  # seconds
_USUAL_START = 8.0
_LONGEST_REACH = 120.0


class Tour:
    """It is ready once the controller is idle, and each of the `publishers` has a subscriber."""

    def __init__(self, stage: Stage, *publishers: Any) -> None:
        self._stage, self._publishers = stage, publishers
        self.is_relieved = False  # whether somebody else has sent a target, previewed or stopped
        self._gives_way = False
        self._banner = stage.node.create_publisher(String, TOUR_TOPIC, qos.LATCHED)
        stage.node.create_subscription(
            String, "plan_reply", lambda _: self._relieve(), qos.RELIABLE, raw=True
        )
        self._is_idle, self._id = False, ""
        self._answer: Report | None = None
        stage.node.create_subscription(
            DiagnosticStatus, "reach_status", self._hear, qos.LATCHED_LOSSLESS
        )

    def wait_until_ready(self) -> None:
        def is_ready() -> bool:
            return self._is_idle and all(at.get_subscription_count() for at in self._publishers)

        if not self._stage.wait(is_ready, _USUAL_START):
            print("The first start compiles the kernels, which takes a while.", flush=True)
        if not self._stage.wait(is_ready, _FIRST_START):
            raise SureReachError(f"The nodes are not ready after {_FIRST_START:g} s.")

    @contextmanager
    def announced(self, doing: str, gives_way: bool) -> Iterator[None]:
        """Tell displays what the demo does by itself, for as long as it does."""
        self._gives_way = gives_way
        advice = " To take over, move the target or press Stop." * gives_way
        if not (gives_way and self.is_relieved):
            self._banner.publish(String(data=f"The demo is {doing} by itself.{advice}"))
        yield
        self._banner.publish(String())

    def answer_to(self, id_: str) -> Report:
        """The last state of the request that has just been sent. A target's id is its stamp."""
        self._answer, self._id = None, id_
        self._stage.wait(lambda: self._answer, _LONGEST_REACH)
        answer: Report | None = self._answer
        if answer is None:
            raise SureReachError(f"A target got no answer in {_LONGEST_REACH:g} s.")
        return answer

    def _relieve(self) -> None:
        if self._gives_way and not self.is_relieved:
            self._banner.publish(String())
        self.is_relieved = True

    def _hear(self, message: DiagnosticStatus) -> None:
        report = report_of(message)
        if report.id not in ("", self._id) or (self._is_idle and report.state == State.STOPPED):
            self._relieve()
        self._is_idle |= report.state == State.IDLE
        if report.id == self._id and report.state not in LIVE_STATES:
            self._answer = report
