"""Finding the postures at which an arm rests, in a stream of joint readings."""

from collections import deque

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats

# In radians. A tremor and an encoder's steps average out within a third of a rest; a drift stays.
_TREMOR, _DRIFT = 0.04, 0.006
_PARTS = 3
_LOOKS = 10  # for each rest's length, whatever the rate


class Rests:
    """A rest lasts `seconds`, and is found once, however long it goes on."""

    def __init__(self, arm: Arm, seconds: float) -> None:
        self._arm, self.seconds, self.longest_gap = arm, seconds, seconds / _PARTS
        self._readings: deque[tuple[float, Floats]] = deque()
        self._found: Floats | None = None
        self._looked = -np.inf

    def begin_anew(self) -> None:
        """Only later readings count, and a rest that was found is found again."""
        self._readings.clear()
        self._found = None

    def restless_joint(self) -> int | None:
        """The one that has moved most of late, unless the arm rests or has hardly been heard."""
        if self._found is not None or len(self._readings) < _PARTS:
            return None
        return int(np.ptp(self._recent(), axis=0).argmax())

    def add(self, time: float, posture: Floats) -> Floats | None:
        """The mean posture, if this reading completes a rest. Times rise, in seconds."""
        readings = self._readings
        if readings and not 0 <= time - readings[-1][0] <= self.longest_gap:
            readings.clear()  # nobody knows what the arm did meanwhile
        readings.append((time, posture))
        while len(readings) > 1 and readings[1][0] <= time - self.seconds:
            readings.popleft()
        if self._found is not None:
            if separation(self._arm, posture, self._found) <= _TREMOR:
                return None
            self._found = None
        if readings[0][0] > time - self.seconds or abs(time - self._looked) < self.seconds / _LOOKS:
            return None
        self._looked = time
        ways = self._recent()
        means = [part.mean(axis=0) for part in np.array_split(ways, _PARTS)]
        if np.ptp(ways, axis=0).max() <= _TREMOR and np.ptp(means, axis=0).max() <= _DRIFT:
            self._found = posture + ways.mean(axis=0) * self._arm.joint_scales
        return self._found

    def _recent(self) -> Floats:
        """The readings, in radians from the last."""
        postures = np.array([posture for _, posture in self._readings])
        return _ways(self._arm, postures, postures[-1]) / self._arm.joint_scales


def separation(arm: Arm, postures: Floats, other: Floats) -> Floats:
    """How far the joint that differs most is from the other posture's, in radians."""
    return np.asarray(np.abs(_ways(arm, postures, other) / arm.joint_scales).max(axis=-1))


def _ways(arm: Arm, postures: Floats, origin: Floats) -> Floats:
    """The short way round, since any turning joint's encoder may wrap."""
    ways = postures - origin
    return ways - ~arm.prismatic * 2 * np.pi * np.round(ways / (2 * np.pi))
