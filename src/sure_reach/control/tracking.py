"""How well the arm keeps to the way that its setpoint has taken."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.control.limits import MotionLimits, joint_scales
from sure_reach.control.readings import Readings
from sure_reach.geometry.collisions import CollisionChecker

_OFF_PATH = 0.1  # radians
_LEAD = 0.05  # radians that the setpoint may be ahead of a standing arm
_LEAD_TIME = 0.15  # and seconds at the top speed, for the delay of driver and readings
_CRUMB = 1e-3
_SLOWEST_FOR_ROOM = 0.15
_GRAZE = 2e-4  # metres
_BUDGE = 0.01  # radians that a joint must move, to count as following


@dataclass(frozen=True)
class Tracking:
    pace: float  # the share of its top speed that the setpoint may keep
    lag: float  # radians, of the joint that is furthest behind
    joint: str
    strayed: bool  # the arm has left the checked path, and the plan no longer holds
    waited: float  # seconds for which that joint has been far behind, and has not budged


class Trail:
    """Being behind on the trail is lag, which is waited for. Being beside it uses up room."""

    def __init__(self, arm: Arm, limits: MotionLimits, start: Floats) -> None:
        self._names, self._scales = arm.joint_names, joint_scales(arm)
        self._leads = _LEAD * self._scales + _LEAD_TIME * limits.speeds
        self._crumbs = deque([start], maxlen=300)
        self._stuck_at, self._stuck_since = start, np.full(len(start), np.inf)

    def check(self, planned: Floats, readings: Readings, checker: CollisionChecker) -> Tracking:
        if np.abs(planned - self._crumbs[-1]).max() > _CRUMB:
            self._crumbs.append(planned)
        actual = readings.posture
        nearest = _nearest_on(np.array([*self._crumbs, planned]), actual)
        beside, behind = np.abs(actual - nearest) / self._scales, np.abs(planned - actual)
        used = max(beside.max() / _OFF_PATH, (behind / self._leads).max())
        pace = float(np.clip(2 * (1 - used), 0.0, 1.0))
        # A joint that is off its path and stands still is stuck, which is for the stall check.
        strayed = beside.max() > _OFF_PATH and readings.moving_joints()[beside.argmax()]
        room, planned_room = checker.clearance(np.array([actual, nearest]))
        if room < planned_room / 2:
            share = 2 * room / planned_room if planned_room > 0 else 0.0
            pace = min(pace, max(share, _SLOWEST_FOR_ROOM))
            unseen = _GRAZE + checker.sweep @ readings.doubt()
            strayed = strayed or room < min(planned_room, 0.0) - unseen
        worst = int((behind / self._scales).argmax())
        lag = float(behind[worst] / self._scales[worst])
        waited = float(self._waits(behind, readings)[worst])
        return Tracking(pace, lag, self._names[worst], bool(strayed), waited)

    def _waits(self, behind: Floats, readings: Readings) -> Floats:
        """They outlast a reach, so that repeating a target cannot hide a jammed joint."""
        budged = np.abs(readings.posture - self._stuck_at) > _BUDGE * self._scales
        follows = budged | (behind < _OFF_PATH * self._scales)
        self._stuck_at = np.where(follows, readings.posture, self._stuck_at)
        self._stuck_since = np.where(follows, readings.time, self._stuck_since)
        return readings.time - self._stuck_since


def _nearest_on(path: Floats, posture: Floats) -> Floats:
    legs = np.diff(path, axis=0)
    shares = ((posture - path[:-1]) * legs).sum(axis=1) / (legs**2).sum(axis=1).clip(1e-30)
    candidates = path[:-1] + shares.clip(0.0, 1.0)[:, None] * legs
    return candidates[((candidates - posture) ** 2).sum(axis=1).argmin()]
