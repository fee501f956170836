"""Whether the arm may move, and whether a request may be taken."""

import math

from sure_reach.control.halts import HELD_OFF, HOLD_OFF
from sure_reach.control.motion import Motion
from sure_reach.control.readings import Readings
from sure_reach.control.signals import DriveState, Settings

_DRIVE_TIMEOUT = 1.0  # seconds
_OVERTAKEN = "The arm has been stopped since this target was sent, by its sender's clock."


class Interlocks:
    """Each method returns the reason against, or None."""

    def __init__(self, settings: Settings, readings: Readings, motion: Motion) -> None:
        self._timeout, self._readings, self._motion = settings.reading_timeout, readings, motion
        self.inhibition: str | None = None
        self.bad_reading: str | None = None
        self.stops = self.halts = 0  # the latter counts the drive's too
        self._held_off_until = -math.inf

    def count_stop(self, now: float) -> None:
        self.stops, self.halts = self.stops + 1, self.halts + 1
        self._held_off_until = now + HOLD_OFF

    def is_holding_off(self, now: float) -> bool:
        return now < self._held_off_until

    def admission(self, now: float, halts: int | None) -> str | None:
        """A request within the hold-off prolongs it."""
        reason = self.trouble(now) or self.drive_refusal()
        if self.is_holding_off(now):
            self._held_off_until = now + HOLD_OFF
            return reason or HELD_OFF
        return reason or (_OVERTAKEN if halts is not None and halts < self.halts else None)

    def trouble(self, now: float) -> str | None:
        return self.inhibition or self.silence(now)

    def silence(self, now: float) -> str | None:
        age = now - self._readings.time
        if age == math.inf:
            return self.bad_reading or "No usable joint_states have come yet."
        if age > self._timeout:
            old = f"The last usable joint_states are over {self._timeout:g} s old."
            return self.bad_reading or old
        if now - self._motion.drive_time > _DRIVE_TIMEOUT:
            return "No drive_status is coming from arm_simulation or hardware_bridge."
        return None

    def drive_refusal(self) -> str | None:
        drive = self._motion.drive
        if drive.state == DriveState.ENABLED:
            return None
        what = "is disabled" if drive.state == DriveState.DISABLED else "has a fault"
        return f"The drive {what}. {drive.reason}".strip()
