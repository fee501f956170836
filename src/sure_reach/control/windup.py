"""The lead that a stuck joint's setpoint builds up, and that the joint makes up once it is freed.

Sag and a deadband leave such a lead too, and for good. Only a joint that answers tells them apart.
"""

import numpy as np

from sure_reach.arrays import Bools, Floats
from sure_reach.control.readings import Readings

_ANSWER = 1e-3  # radians that a joint must move, beyond what its reading can stray
_UNANSWERED = 0.02  # radians of its setpoint's way, after which a joint counts as stuck


class Windup:
    def __init__(self, readings: Readings, scales: Floats) -> None:
        self._readings, self._scales = readings, scales
        self._lasting = np.zeros_like(scales)  # the offset that each joint is known to keep
        self._has_answered, self._is_correcting = np.zeros(len(scales), dtype=bool), False
        # Each joint's reading and setpoint when it last moved.
        self._reading = self._setpoint = np.full_like(scales, np.inf)

    def observe(self, setpoint: Floats) -> None:
        posture, least = self._readings.posture, _ANSWER * self._scales
        moved = np.abs(posture - self._reading) > least + 2 * self._readings.resolution()
        self._reading = np.where(moved, posture, self._reading)
        self._setpoint = np.where(moved, setpoint, self._setpoint)
        self._has_answered |= moved

    def forget(self) -> None:
        """The setpoint has given way."""
        self._reading = np.full_like(self._scales, np.inf)

    def stuck_joints(self, setpoint: Floats) -> Bools:
        way = np.where(np.isfinite(self._reading), setpoint - self._setpoint, 0.0)
        return np.abs(self._readings.shortest(way)) > _UNANSWERED * self._scales

    def set_out(self, offset: Floats, correcting: bool) -> None:
        """A joint may have stuck at a path's very end, so only a correction's answer counts."""
        lasts = (self._has_answered & self._is_correcting) | (not correcting)
        self._lasting = np.where(lasts, offset, self._lasting)
        self._has_answered, self._is_correcting = np.zeros_like(lasts), correcting

    def part_of(self, offset: Floats) -> Floats:
        """The part of the setpoint's offset that may be windup."""
        return self._readings.shortest(offset - self._lasting)
