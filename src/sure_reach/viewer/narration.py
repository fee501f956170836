"""What the arm does, in a user's words, and the preview or the refusal to draw. For any display."""

import math
import re
from dataclasses import replace

import numpy as np

from sure_reach.api.client.preview import Preview
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.bridge.bridge import NOT_ENABLED
from sure_reach.control.halts import HELD_OFF, HOLD_OFF, STOP_CALLED
from sure_reach.control.signals import Answer, Drive, DriveState, Report
from sure_reach.errors import SureReachError
from sure_reach.geometry.postures import distance_to
from sure_reach.task.failure import FAILURES, LIVE_STATES, ReachError, State, failure_of
from sure_reach.task.regions import PostureSet
from sure_reach.viewer.status import Status

UNDER_WAY = (*LIVE_STATES, State.SUPERSEDED)
_REFUSED = (State.UNREACHABLE, State.BLOCKED)
_SEARCHES = {"networks": "Steered by the learned networks.", "rrt": "Planned by RRT-Connect."}
_PLAIN_WORDS = {
    STOP_CALLED: "The arm was stopped.",
    HELD_OFF: f"The arm was stopped. Wait {HOLD_OFF:g} s, and then try again.",
    NOT_ENABLED: "Press Enable to let the arm move.",
}
_FROM_TARGET = " from the target"
_KEPT_GOALS = 100
_REST = 0.7  # seconds at each end of a preview's playback


class Narrator:
    """Tell it all that comes, and ask for `status` in every cycle."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._report: Report | None = None
        self._drive: Drive | None = None
        self._goals: dict[int, PostureSet] = {}  # by stamp, since they may precede their report
        self.reach: Report | None = None  # the last word of the latest request that got under way
        self.preview: Preview | None = None  # until the arm is sent elsewhere, or stopped
        self.refusal: ReachError | None = None  # of the latest target or preview
        self._is_preview_refused = False

    @property
    def goals(self) -> PostureSet | None:
        """Of `reach`."""
        return None if self.reach is None else self._goals.get(self.reach.target_id)

    @property
    def is_under_way(self) -> bool:
        return self._report is not None and self._report.state in UNDER_WAY

    @property
    def needs_enabling(self) -> bool:
        drive = self._drive
        return drive is not None and drive.hardware and drive.state != DriveState.ENABLED

    def hear_goals(self, answer: Answer) -> None:
        """From `goal_postures` and `chosen_postures`."""
        if isinstance(answer.outcome, PostureSet):
            self._goals[answer.stamp] = answer.outcome
        if len(self._goals) > _KEPT_GOALS:
            current = self.reach and self.reach.target_id
            del self._goals[next(stamp for stamp in self._goals if stamp != current)]

    def hear_report(self, report: Report) -> None:
        self._report = report
        self.reach = report if report.state in LIVE_STATES else self.reach
        if report.state == State.PLANNING or report.state in FAILURES:
            self.preview, self.refusal, self._is_preview_refused = None, None, False
        if report.state in _REFUSED:
            try:
                self.refusal = failure_of(report.state, report.reason, report.details)
            except (KeyError, TypeError, ValueError) as error:
                raise SureReachError(f"A status's details are malformed: {error}.") from error

    def hear_preview(self, outcome: Preview | ReachError) -> None:
        if isinstance(outcome, ReachError):
            self.preview, self.refusal, self._is_preview_refused = None, outcome, True
        elif _fits(outcome, len(self._body.arm.joints)):
            self.preview, self.refusal, self._is_preview_refused = outcome, None, False
        else:
            raise SureReachError("A preview does not fit the arm: give all nodes the same model.")

    def hear_drive(self, drive: Drive | None) -> None:
        """None while it is silent. The controller reports no enabling, which ends a stop."""
        was_disabled, self._drive = self.needs_enabling, drive
        is_enabled = was_disabled and drive is not None and not self.needs_enabling
        if is_enabled and self._report and self._report.state in (State.STOPPED, State.REJECTED):
            self._report = replace(self._report, state=State.IDLE, reason="")

    def status(self, posture: Floats | None, can_go: bool = False) -> Status:
        """`can_go` says that Go would run `preview`."""
        report = self._report
        if report is None:
            return Status("starting", "calm")
        if self.is_under_way:
            return Status(report.state, "busy", self._progress(report, posture))
        if self.preview is not None:
            return Status("preview", "calm", self._offer(self.preview, can_go))
        if self.refusal is not None and self._is_preview_refused:
            return Status(self.refusal.state, "bad", _said(self.refusal.reason))
        hindrance = self._drive.reason if self._drive and self.needs_enabling else ""
        if report.state == State.IDLE and hindrance:
            return Status("disabled", "bad", _said(hindrance))
        if report.state == State.IDLE:
            return Status(report.state, "calm", "Ready for a target.")
        where = self._whereabouts(report, posture)
        if report.state == State.STOPPED:
            way_on = hindrance or f"To go on, wait {HOLD_OFF:g} s and send a target again."
            is_by_stop = hindrance or report.reason == STOP_CALLED
            return Status(
                report.state, "bad", _said(report.reason, where, way_on * bool(is_by_stop))
            )
        detail = _said(report.reason or _SEARCHES.get(report.search, ""), where, hindrance)
        return Status(report.state, "good" if report.state == State.REACHED else "bad", detail)

    def _whereabouts(self, report: Report, posture: Floats | None) -> str:
        """Any end but `reached` is reported before the braking, so its own distance is old."""
        if report.state == State.REACHED:
            return f"{1000 * report.error:.2f} mm{_FROM_TARGET}." * math.isfinite(report.error)
        is_of_reach = self.reach is not None and self.reach.target_id == report.target_id
        left = self._distance(posture) if is_of_reach or report.state == State.STOPPED else math.nan
        if _FROM_TARGET in report.reason:  # judged at rest, perhaps by a tracker
            return ""
        return f"The hand is {1000 * left:.0f} mm{_FROM_TARGET}." * math.isfinite(left)

    def _progress(self, report: Report, posture: Floats | None) -> str:
        left = self._distance(posture)
        return _said(
            f"Step {report.step + 1}." if report.step else "",
            f"{1000 * left:.0f} mm to go." if left >= 0.0005 else "",
            report.reason or _SEARCHES.get(report.search, ""),
        )

    def _offer(self, preview: Preview, can_go: bool) -> str:
        seconds = round(preview.duration, 1)
        plan = f"takes {seconds} s" if seconds else "leaves the arm where it is"
        press = "Press Enable, and then Go." if self.needs_enabling else "Press Go to run it."
        return _said(f"The plan {plan}.", press * can_go)

    def _distance(self, posture: Floats | None) -> float:
        if (goals := self.goals) is None or posture is None:
            return math.nan
        return distance_to(self._body, goals.target, posture)


def playing_time(preview: Preview) -> float:
    """Seconds for one round of `played_posture`."""
    return preview.duration + 2 * _REST


def played_posture(preview: Preview, seconds: float) -> Floats:
    """Where an arm is that has been playing the preview for so long, over and over."""
    moment = seconds % playing_time(preview) - _REST
    return np.array([np.interp(moment, preview.times, joint) for joint in preview.postures.T])


def _fits(preview: Preview, joints: int) -> bool:
    tables, times = (preview.path, preview.postures), preview.times
    return (
        all(at.dtype.kind in "if" and at.size and np.isfinite(at).all() for at in (*tables, times))
        and all(table.shape[1:] == (joints,) for table in tables)
        and times.shape == preview.postures.shape[:1]
        and times.min() >= 0
    )


def _said(*texts: str) -> str:
    """Each sentence once, and with buttons in place of services."""
    text = " ".join(filter(None, texts))
    for technical, plain in _PLAIN_WORDS.items():
        text = text.replace(technical, plain)
    return " ".join(dict.fromkeys(re.split(r"(?<=\.) (?=[A-Z])", text)))
