"""Whether a driver that tells nothing of its state still takes our commands.

A paused controller drops them, and steps to the first that comes after it. So none may be sent
while the setpoint is running away from an arm that stands.
"""

import math

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.following_error import FollowingError
from sure_reach.control.readings import Readings

_LONGEST_LEAD = 0.006  # radians; up to one more reading's worth is added before it shows
_SLOWEST = 0.25  # of the setpoint's speed, below which an arm counts as standing
_FINEST = 2e-4  # radians of movement that count
_EXCUSED_TIME, _EXCUSED_WAY = 10.0, 0.1  # seconds and radians


class Standstill:
    """Any joint's movement shows that commands arrive."""

    def __init__(self, readings: Readings, scales: Floats) -> None:
        self._readings, self._scales = readings, scales
        self.error = FollowingError(readings, scales)
        self._excused_until, self._excused_at = -math.inf, readings.posture
        self.restart(readings.posture)

    @property
    def joint(self) -> int | None:
        """The joint whose setpoint has run furthest from the standing arm, if that is too far."""
        return int(self._leads.argmax()) if self._leads.max() > _LONGEST_LEAD else None

    def restart(self, setpoint: Floats) -> None:
        """From a setpoint that the driver is known to have."""
        self._leads = np.zeros_like(self._scales)
        self.set_off(setpoint)

    def set_off(self, setpoint: Floats) -> None:
        """From rest. A lead that the arm has never answered stays, and to give it up is no risk."""
        readings = self._readings
        self._setpoint, self._arm, self._stands = setpoint, readings.posture, True
        self.resolution = np.maximum(readings.resolution(), _FINEST * self._scales)
        if not self._leads.any():
            self.error.settle(setpoint)

    def excuse(self, now: float) -> None:
        """The controller is active, so the arm is sticky, and needs a lead to break away."""
        self._excused_until, self._excused_at = now + _EXCUSED_TIME, self._readings.posture

    def observe(self, now: float, setpoint: Floats) -> None:
        """After each reading."""
        self.error.observe(setpoint)
        posture = self._readings.posture
        arm = self._arm.clip(posture - self.resolution, posture + self.resolution)
        travel = (np.abs(arm - self._arm) / self._scales).max()
        expected = np.array([self._setpoint, setpoint]) - self.error.offset
        errors = self._readings.shortest(expected - arm)
        growth = np.diff(np.abs(errors), axis=0)[0] / self._scales
        followed, self._leads = (
            self.joint is None,
            (self._leads + growth - travel / _SLOWEST).clip(0),
        )
        if followed and self.joint is not None:
            # A servo that coasts to a paused setpoint must not pass for one that follows again.
            self._leads = np.maximum(self._leads, np.abs(errors[1]) / self._scales)
        if (np.abs(posture - self._excused_at) > _EXCUSED_WAY * self._scales).any():
            self._excused_until = -math.inf
        if (self._stands and travel > 0) or now < self._excused_until:
            self._leads = np.zeros_like(self._leads)
        self._setpoint, self._arm, self._stands = setpoint, arm, self._stands and travel == 0
