"""How well the arm keeps to the way that its setpoint has taken."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.control.jam_clearance import SAMPLES, share_clear_of_jams
from sure_reach.control.readings import REST_WINDOW, Readings
from sure_reach.control.speed_profile import MotionLimits
from sure_reach.control.trajectory import Trajectory
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.task.follow import nearest_on_legs

_OFF_PATH = 0.1  # radians
_LEAD = 0.05  # radians that the setpoint may be ahead of a standing arm
_LEAD_TIME = 0.15  # and seconds at the top speed, for the delay of driver and readings
_CRUMB = 1e-3
_GRAZE = 1e-4  # metres
_BUDGE = 0.01  # radians that a joint must move, to count as following
_STEP = 3e-4  # radians; a setpoint that goes less far than this in `_CATCH_UP` stands
_CATCH_UP = 0.25  # seconds
_LARGEST_SLACK = 0.02  # radians
_CRAWL = 0.1
_HEADWAY = 2e-3  # radians


@dataclass(frozen=True)
class Tracking:
    pace: float  # the share of its top speed that the setpoint may keep
    lag: float  # radians, of the joint that is furthest behind
    joint: str
    strayed: bool  # the arm has left the checked path, and the plan no longer holds
    waited: float  # seconds for which that joint has been far behind, and has not budged
    nearest: Floats  # the posture on the setpoint's way that is nearest to the arm's

    @property
    def why_behind(self) -> str:
        return f"The arm does not follow: {self.joint} stays {self.lag:.3f} behind its setpoint."


class Trail:
    """Being behind on the trail is lag, which is waited for. Being beside it uses up clearance."""

    def __init__(self, arm: Arm, limits: MotionLimits, start: Floats, readings: Readings) -> None:
        self._names, self._scales = arm.joint_names, arm.joint_scales
        self._leads = _LEAD * self._scales + _LEAD_TIME * limits.speeds
        self._crumbs, self._nearest = deque([start], maxlen=300), start
        self._stuck_at, self._stuck_since = start, np.full(len(start), np.inf)
        self._stood_at, self._stood_since, self._slack = start, np.inf, np.zeros(len(start))
        self._uncertainty = readings.uncertainty()  # at rest, since movement passes for noise

    def check(self, planned: Floats, readings: Readings, checker: CollisionChecker) -> Tracking:
        if np.abs(planned - self._crumbs[-1]).max() > _CRUMB:
            self._crumbs.append(planned)
        actual = readings.posture
        self._nearest = nearest = _nearest_on(np.array([*self._crumbs, planned]), actual)
        beside, behind = np.abs(actual - nearest) / self._scales, np.abs(planned - actual)
        used = max(beside.max() / _OFF_PATH, (behind / self._leads).max())
        pace = float(np.clip(2 * (1 - used), 0.0, 1.0))
        # A joint that is off its path and stands still is stuck, which is for the stall check.
        strayed = beside.max() > _OFF_PATH and readings.moving_joints()[beside.argmax()]
        clearance, planned_clearance = checker.clearance(np.array([actual, nearest]), 0.0)
        unseen = unseen_clearance(checker, readings.uncertainty())
        strayed = strayed or clearance < min(planned_clearance, 0.0) - _GRAZE - unseen
        worst = int((behind / self._scales).argmax())
        lag = float(behind[worst] / self._scales[worst])
        waited = float(self._waits(behind, readings)[worst])
        return Tracking(pace, lag, self._names[worst], bool(strayed), waited, nearest)

    def leeway(
        self, trajectory: Trajectory, readings: Readings, checker: CollisionChecker
    ) -> float:
        """The distance that the trajectory may go on, so that a jam would do no harm."""
        if trajectory.remaining == 0:
            return np.inf
        glide = trajectory.longest_glide()
        ahead = trajectory.postures_ahead(SAMPLES * glide)
        way = np.vstack([readings.posture, ahead + self._lasting_lag(trajectory.posture, readings)])
        path, unseen = (
            np.vstack([self._nearest, ahead]),
            unseen_clearance(checker, self._uncertainty),
        )
        share = share_clear_of_jams(checker, path, way, unseen)
        return np.inf if share == 1 else share * glide

    def _lasting_lag(self, planned: Floats, readings: Readings) -> Floats:
        """What a standing arm has not made up, it will keep. Else a deadband would deadlock it."""
        if (np.abs(planned - self._stood_at) > _STEP * self._scales).any():
            self._stood_at, self._stood_since = planned, readings.time
        elif readings.at_rest(self._stood_since + _CATCH_UP - REST_WINDOW):
            most = _LARGEST_SLACK * self._scales
            self._slack = (readings.posture - planned).clip(-most, most)
        return self._slack

    def _waits(self, behind: Floats, readings: Readings) -> Floats:
        """They outlast a reach, so that repeating a target cannot hide a jammed joint."""
        budged = np.abs(readings.posture - self._stuck_at) > _BUDGE * self._scales
        follows = budged | (behind < _OFF_PATH * self._scales)
        self._stuck_at = np.where(follows, readings.posture, self._stuck_at)
        self._stuck_since = np.where(follows, readings.time, self._stuck_since)
        return readings.time - self._stuck_since


def unseen_clearance(checker: CollisionChecker, uncertainty: Floats) -> float:
    """Metres of clearance that readings with this uncertainty cannot resolve."""
    return _GRAZE + float(checker.sweep @ uncertainty)


def _nearest_on(path: Floats, posture: Floats) -> Floats:
    candidates, _ = nearest_on_legs(path, posture)
    return candidates[((candidates - posture) ** 2).sum(axis=1).argmin()]


class Progress:
    """Watches a quantity that should keep falling."""

    def __init__(self, now: float, timeout: float) -> None:
        self._timeout, self._asked_at, self._least, self._waited = timeout, now, np.inf, 0.0

    def is_stuck(
        self, now: float, remaining: float = 0.0, scaling: float = 1.0, top_speed: float = np.inf
    ) -> bool:
        """Time counts for less while the driver's `scaling` or the path's speed is very low."""
        pace = min(scaling / _CRAWL, 1.0) * min(top_speed * self._timeout / (4 * _HEADWAY), 1.0)
        self._asked_at, self._waited = now, self._waited + (now - self._asked_at) * pace
        if remaining < self._least - min(_HEADWAY, 0.1 * remaining):
            self._waited, self._least = 0.0, remaining
        return self._waited > self._timeout
