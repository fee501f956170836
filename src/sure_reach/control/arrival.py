"""Whether a resting arm has arrived and, if not, where final correction should take it."""

from dataclasses import dataclass, replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.agreement import WORST_OVER_MEAN, Agreement, hand_uncertainty
from sure_reach.control.readings import Readings
from sure_reach.control.signals import Settings
from sure_reach.control.tracker import PLAIN_TO_SEE, TrackedHand, frozen_tracker
from sure_reach.control.tracker_samples import modelled_points
from sure_reach.geometry.ik import IK, MOST_USED
from sure_reach.task.regions import JointRegion, PoseRegion, Target
from sure_reach.task.targets import HandTarget
from sure_reach.task.task import Task

_ATTAINABLE = 2e-4  # metres, by an arm with fine encoders
_ATTAINABLE_TURN = 2e-3
_CORRECTION_STEPS = 5  # few, so that an arm near a singularity does not swing far


@dataclass(frozen=True, eq=False)
class Verdict:
    arrived: bool
    error: float  # metres
    tolerance: float
    aim: Floats  # the joint readings at which the hand should be on the target
    shift: Floats | float = 0.0  # from the plan's end, by which the joints make up for a bias


class Arrival:
    """Judges one plan's end. The tolerance covers all that is in doubt, so it is a promise."""

    def __init__(
        self, body: Body, settings: Settings, target: Target, goal: Floats, task: Task
    ) -> None:
        self._body, self._settings, self._goal, self._task = body, settings, goal, task
        self._first_look: Floats | None = None  # the marker by the model, and by the tracker
        # As it was asked for, which a plan's end may miss by a little, and as it was planned for.
        asked = target.region(body)
        self.uses_tracker = isinstance(asked, PoseRegion)
        if isinstance(asked, JointRegion):
            asked = HandTarget(body.hand_position(asked.fitted_to(body).posture)).region(body)
        self._asked, self._fitted = asked, asked.fitted_to(body) if self.uses_tracker else asked

    def judge(
        self, readings: Readings, tracked: TrackedHand | None, agreement: Agreement
    ) -> Verdict:
        body, settings = self._body, self._settings
        reading, uncertainties = readings.resting_posture(), readings.uncertainty()
        posture = reading + readings.link_shifts() if self.uses_tracker else reading
        reading_shift, reading_turn = hand_uncertainty(body, posture, uncertainties)
        claimed = agreement.claimed(posture)
        if not self.uses_tracker:
            bias, model_shift = np.zeros(3), claimed
        elif tracked is None:
            bias, model_shift = agreement.without_tracker(posture)
        else:
            self._check_tracker_follows(
                np.array([modelled_points(body, posture), tracked.position])
            )
            bias, model_shift = agreement.with_tracker(posture, uncertainties, tracked)
        error, turn = IK(body, _less(self._asked, bias)).misses(posture[None])[0].tolist()
        least, least_turn = IK(body, self._asked).misses(self._goal[None])[0].tolist()
        if tracked and bias.any():  # no correction beats its noise, or goes along a free axis
            least += tracked.uncertainty / 2 + min(self._fitted.free_part(bias), claimed)
        tolerance, allowed = _tolerance(
            max(settings.tolerance, self._asked.tolerance),
            model_shift,
            reading_shift,
            _ATTAINABLE + least,
        )
        if not self.uses_tracker:
            slack = np.maximum(settings.turn_tolerance * body.arm.joint_scales, 2 * uncertainties)
            in_place = bool((np.abs(self._goal - reading) <= slack).all())
            return Verdict(error <= allowed and in_place, error, tolerance, self._goal)
        model_turn = WORST_OVER_MEAN * body.pointing_error
        _, allowed_turn = _tolerance(
            max(settings.turn_tolerance, self._asked.turn_tolerance),
            model_turn,
            reading_turn,
            _ATTAINABLE_TURN + least_turn,
        )
        corrected = self._corrected_goal(posture, bias)
        move = corrected - posture
        # Backlash is taken up before a link moves; not worth it for a move that cannot be told.
        take_up = np.sign(move) * body.backlash / 2
        aim = np.where(np.abs(move) > uncertainties / 2, posture + move + take_up, reading)
        has_arrived = error <= allowed and turn <= allowed_turn
        return Verdict(has_arrived, error, tolerance, aim, corrected - self._goal)

    def _check_tracker_follows(self, look: Floats) -> None:
        """final correction by a frozen tracker would lead the hand ever further from the target."""
        if self._first_look is None:
            self._first_look = look
        modelled, seen = np.linalg.norm(look - self._first_look, axis=1)
        if modelled > PLAIN_TO_SEE and seen < modelled / 4:
            raise frozen_tracker(modelled)

    def _corrected_goal(self, posture: Floats, bias: Floats) -> Floats:
        """The plan's goal, moved to make up for the bias."""
        task = self._task
        lower, upper = (np.where(task.locked, posture, bound) for bound in (task.lower, task.upper))
        # The hand stays as far from the region's middle as the plan has put it.
        region = self._fitted
        used = IK(self._body, region).misses(self._goal[None])[0] / MOST_USED
        metres, radians = np.minimum(used, (region.tolerance, region.turn_tolerance)).tolist()
        region = replace(_less(region, bias), tolerance=metres, turn_tolerance=radians)
        ik = IK(self._body, region, lower, upper)
        return ik.attempt(self._goal[None], steps=_CORRECTION_STEPS, loosely=True).postures[0]


def _less(region: PoseRegion, bias: Floats) -> PoseRegion:
    """Where the modelled hand must be, if the real one is `bias` beyond it."""
    return replace(region, position=region.position - bias)


def _tolerance(
    wanted: float, model_uncertainty: float, reading_uncertainty: float, attainable: float
) -> tuple[float, float]:
    """The tolerance that can be promised, and the measured error that keeps that promise."""
    uncertainty = model_uncertainty + reading_uncertainty
    tolerance = max(wanted, uncertainty + reading_uncertainty + attainable)
    return tolerance, tolerance - uncertainty
