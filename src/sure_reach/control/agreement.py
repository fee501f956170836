"""Whether the body model or the tracker is believed, and what is remembered when they differ."""

from contextlib import suppress

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.readings import REST_WINDOW, Readings
from sure_reach.control.tracker import TrackedHand, Tracker
from sure_reach.control.tracker_samples import modelled_points
from sure_reach.task.failure import StalledError

WORST_OVER_MEAN = 3.0  # how much a model's error exceeds its mean, at a bad posture
_LARGEST_CORRECTION = 0.1  # metres


class Agreement:
    """It outlives reaches. The methods return where the hand is, as seen from the modelled one,
    and the uncertainty of that.

    A learned model knows its error, so a tracker that contradicts it is as suspect as the model.
    One that trusts its URDF does not know its error, and the tracker corrects it.

    A marker beside the hand corrects it too, but never narrows the promise: it does not show
    whether the hand is where the model has it from there. A camera on the hand only checks the
    model, since the least turn of the camera moves the tag as a shift does.
    """

    def __init__(self, body: Body, tolerance: float) -> None:
        self.tolerance, self._is_learned = tolerance, body.hand_error > 0
        self._body, self._sees_hand = body, body.marker is None
        self._shown = 0.0  # how far off the model may be, by the small gaps so far
        self._refuted_by = 0.0  # the widest gap that neither uncertainty nor tolerance covers

    def claimed(self, posture: Floats) -> float:
        """How far off the model says that its hand may be there."""
        return WORST_OVER_MEAN * float(self._body.expected_error(posture))

    def without_tracker(self, posture: Floats) -> tuple[Floats, float]:
        """A model that was far off at one posture may be off by any amount at another."""
        if self._refuted_by:
            raise StalledError(
                "The tracker has lost the hand, and earlier saw it "
                f"{1000 * self._refuted_by:.1f} mm from where the model had it. Bring the tracker "
                "back or, if the tracker was at fault, restart motor_controller."
            )
        return np.zeros(3), max(self.claimed(posture), self._shown)

    def with_tracker(
        self, posture: Floats, uncertainties: Floats, tracked: TrackedHand
    ) -> tuple[Floats, float]:
        """`uncertainties` are those of the joints."""
        body, claimed = self._body, self.claimed(posture)
        modelled = modelled_points(body, np.vstack([posture, posture + np.diag(uncertainties)]))
        bias = tracked.position - modelled[0]
        gap = float(np.linalg.norm(bias))
        blur = tracked.uncertainty + _longest_sum(modelled[1:] - modelled[0])
        of_marker = claimed if self._sees_hand else WORST_OVER_MEAN * body.marker_error
        explained = of_marker + blur
        either_way = gap + (tracked.uncertainty if self._sees_hand else claimed)
        excess = max(gap - explained, 0.0)
        if excess > self.tolerance:
            self._refuted_by = max(self._refuted_by, gap)
        elif excess or not self._is_learned:
            self._shown = max(self._shown, either_way + (WORST_OVER_MEAN - 1) * excess)
        if self._sees_hand and not self._is_learned:
            if gap > _LARGEST_CORRECTION:
                raise StalledError(
                    f"The tracker sees the hand {gap:.3f} m from where the model has it. "
                    "Check the tracker's marker and frame, or learn the model."
                )
            return bias, tracked.uncertainty
        if excess > self.tolerance:
            raise StalledError(
                f"The tracker contradicts the learned model: it sees the hand {1000 * gap:.1f} mm "
                f"from where the model has it, and their uncertainties allow "
                f"{1000 * explained:.1f} mm. If the tracker or its marker has moved, put it back; "
                "otherwise, or if the arm or its load has changed, record and learn again."
            )
        if excess or self._refuted_by:  # either may be right, so the promise must hold for both
            return np.zeros(3), max(claimed, either_way)
        if tracked.uncertainty < of_marker and not body.camera_frame:
            return bias, tracked.uncertainty if self._sees_hand else either_way
        return np.zeros(3), claimed


class RestCheck:
    """The hand may be hidden at its next target, so what the tracker shows before that counts."""

    def __init__(
        self, body: Body, readings: Readings, tracker: Tracker, agreement: Agreement
    ) -> None:
        self._body, self._readings = body, readings
        self._tracker, self._agreement = tracker, agreement
        self._polled_at = -np.inf
        self._resting_since: float | None = None
        self._is_done = False  # once a rest, or chance would in the end contradict any model

    def poll(self, now: float) -> None:
        """Call it after each joint reading."""
        if now < self._polled_at + REST_WINDOW / 2:
            return
        self._polled_at = now
        if not self._readings.at_rest(-np.inf):
            self._resting_since, self._is_done = None, False
        elif self._resting_since is None:
            self._resting_since = now
        elif not self._is_done:
            with suppress(StalledError):  # it is remembered, and a reach will say so
                self._compare(now, self._resting_since)

    def _compare(self, now: float, since: float) -> None:
        if self._tracker.worth_waiting(now, since, self._agreement.tolerance / 3):
            return
        if (tracked := self._tracker.mean(since)) is None:
            return
        self._is_done, readings = True, self._readings
        posture = readings.resting_posture() + readings.link_shifts()
        # An arm that was moved by hand rests at the other end of its backlash.
        uncertainties = readings.uncertainty() + np.abs(self._body.backlash)
        self._agreement.with_tracker(posture, uncertainties, tracked)


def hand_uncertainty(body: Body, posture: Floats, uncertainties: Floats) -> tuple[float, float]:
    """Bounds in metres and radians, for joints that are all that far off, whichever way."""
    poses = body.hand_pose(np.vstack([posture, posture + np.diag(uncertainties)]))
    turns = Rotation.from_matrix(poses[1:, :3, :3] @ poses[0, :3, :3].T).as_rotvec()
    return _longest_sum(poses[1:, :3, 3] - poses[0, :3, 3]), _longest_sum(turns)


def _longest_sum(rows: Floats) -> float:
    """A bound on the length of their sum, whatever their signs."""
    return float(np.sqrt(np.abs(rows @ rows.T).sum()))
