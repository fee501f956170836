"""How far the setpoint is from a resting arm, and which part of that is there to stay.

Sag and a deadband last. Windup is the lead that a stuck joint's setpoint builds up, and that the
joint makes up once it is freed. Only a joint that answers tells them apart.
"""

import numpy as np

from sure_reach.arrays import Bools, Floats
from sure_reach.control.readings import Readings

LARGEST_SAG = 0.08  # radians between setpoint and reading, beyond which something holds the arm
_ANSWER = 1e-3  # radians that a joint must move, beyond what its reading can stray
_UNANSWERED = 0.02  # radians of its setpoint's way, after which a joint counts as stuck


class FollowingError:
    """It is told the setpoint, which is the drive's to know."""

    def __init__(self, readings: Readings, scales: Floats) -> None:
        self._readings, self._scales = readings, scales
        # Setpoint less reading: as the trajectory keeps it, and as it was before any correction.
        self.offset = self.steady = np.zeros_like(scales)
        self._lasting = self._sag = self.offset  # what a joint is known to keep, and to sag by
        self._has_answered, self._is_correcting = np.zeros(len(scales), dtype=bool), False
        # Each joint's reading and setpoint when it last moved.
        self._reading = self._setpoint = np.full_like(scales, np.inf)

    def observe(self, setpoint: Floats) -> None:
        posture, least = self._readings.posture, _ANSWER * self._scales
        moved = np.abs(posture - self._reading) > least + 2 * self._readings.resolution()
        self._reading = np.where(moved, posture, self._reading)
        self._setpoint = np.where(moved, setpoint, self._setpoint)
        self._has_answered |= moved

    def stuck_joints(self, setpoint: Floats) -> Bools:
        way = np.where(np.isfinite(self._reading), setpoint - self._setpoint, 0.0)
        return np.abs(self._readings.shortest(way)) > _UNANSWERED * self._scales

    def is_held(self, setpoint: Floats) -> bool:
        """Whether the resting arm is too far from its setpoint for sag to explain."""
        most = LARGEST_SAG * self._scales + self._sag
        return bool((np.abs(self._lead(setpoint)) > most).any())

    def is_wound_up(self, setpoint: Floats) -> bool:
        """Whether a path from here would be missed by a joint that is freed on the way."""
        is_ahead = np.abs(self._lead(setpoint - self.steady)) > _UNANSWERED * self._scales
        return bool((is_ahead & self.stuck_joints(setpoint)).any())

    @property
    def windup(self) -> Floats:
        """The part of the offset that may not last."""
        return self._readings.shortest(self.offset - self._lasting)

    def settle(self, setpoint: Floats) -> None:
        """Take the offset of the resting joints that follow."""
        self.offset = np.where(self.stuck_joints(setpoint), self.offset, self._lead(setpoint))

    def set_out(self, offset: Floats, correcting: bool) -> None:
        """A joint may have stuck at a path's very end, so only a correction's answer counts."""
        lasts = (self._has_answered & self._is_correcting) | (not correcting)
        self.offset, self.steady = offset, self.steady if correcting else offset
        self._lasting = np.where(lasts, offset, self._lasting)
        self._has_answered, self._is_correcting = np.zeros_like(lasts), correcting

    def learn_sag(self, before: Floats, setpoint: Floats, is_whole: bool) -> None:
        """A joint that came along when the setpoint gave way is not held: it only sags.

        `before` has the setpoint and the reading from before that slide.
        """
        readings, offset = self._readings, before[0] - before[1]
        slide, moved = setpoint - before[0], readings.posture - before[1]
        least = _UNANSWERED * self._scales if is_whole else 2 * readings.uncertainty()
        sags = (np.abs(slide) > least) & (np.abs(moved - slide) < np.abs(slide) / 4)
        self._sag = np.where(sags, np.abs(readings.shortest(offset)), self._sag)
        self.steady = np.where(sags, offset, self.steady)
        if is_whole:
            self._reading = np.full_like(self._scales, np.inf)

    def _lead(self, setpoint: Floats) -> Floats:
        return self._readings.shortest(setpoint - self._readings.posture)
