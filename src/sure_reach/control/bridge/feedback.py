"""What the bridge knows from `joint_states`."""

from collections import deque
from statistics import median

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.following_error import LARGEST_SAG
from sure_reach.control.readings import Readings

_GRACE = 0.015  # seconds by which a reading may be later than usual
_DISTRUST_TIME = 1.0  # seconds for which a bad reading keeps the bridge from being enabled
_DISPLACED = 0.05  # radians that a resting arm may move away from its setpoint
_UNDISTURBED = 0.005
_LEAD, _LEAD_TIME = 0.15, 0.5  # radians, and seconds at the top speed; above the executor's own


class Cadence:
    """When a topic's messages come."""

    def __init__(self) -> None:
        self._intervals: deque[float] = deque([0.05], maxlen=15)
        self.heard_at = -np.inf

    def beat(self, now: float) -> None:
        self._intervals.append(min(now - self.heard_at, 0.1))
        self.heard_at = now

    def is_overdue(self, now: float) -> bool:
        return now - self.heard_at > median(self._intervals) + _GRACE


class Feedback:
    """Stamps only tell readings apart. Ages are by our own clock, as no other may agree with it."""

    def __init__(self, body: Body, top_speed: float) -> None:
        self.names, self.scales = body.arm.joint_names, body.arm.joint_scales
        self.readings, self._top_speed = Readings(body), top_speed
        self._receipts: deque[tuple[float, int]] = deque(maxlen=64)
        self._cadence = Cadence()
        self._complaint, self._complained_at = "", -np.inf
        self._closest = np.full(len(self.names), np.inf)
        self.posture = np.zeros(len(self.names))  # as reported, even if the joint wraps

    def add(self, now: float, posture: Floats, stamp: int) -> str | None:
        """Take a reading with its stamp in nanoseconds. Returns what is wrong with it."""
        self._cadence.beat(now)
        complaint = self.readings.add(now, posture, max(2 * self._top_speed, 1.5))
        if stamp == 0:
            complaint = "They have no stamps, by which old commands are told from new ones."
        if complaint is not None:
            self._complaint, self._complained_at = f"Bad joint_states. {complaint}", now
            return self._complaint
        self.posture = posture
        self._receipts.append((now, stamp))
        return None

    def is_overdue(self, now: float) -> bool:
        return self._cadence.is_overdue(now)

    def age_of(self, now: float, stamp: int) -> float:
        """Of the reading with this stamp, which we may have skipped for a neighbour."""
        ages = (now - time + abs(stamp - known) / 1e9 for time, known in self._receipts)
        return min(ages, default=np.inf)

    def hindrance(self, now: float, timeout: float) -> str | None:
        """Why no movement may begin from these readings."""
        if now - self._complained_at < _DISTRUST_TIME:
            return self._complaint
        if now - self._cadence.heard_at > timeout:
            return f"No joint_states with {', '.join(self.names)} are coming."
        return None

    def is_at_rest(self, since: float = -np.inf) -> bool:
        return self.readings.at_rest(since)

    def straying(self, setpoint: Floats, is_moving: bool) -> str | None:
        """What is wrong with where the arm is. Once its setpoint rests, it may only come nearer."""
        errors = self.gaps(setpoint, self.posture)
        self._closest = np.full_like(errors, np.inf) if is_moving else self._closest.clip(0, errors)
        if (away := errors - self._closest).max() > _DISPLACED:
            return f"Something else has moved {self.names[away.argmax()]} off its setpoint."
        if errors.max() > _LEAD + _LEAD_TIME * self._top_speed:
            return (
                f"The arm does not follow: {self.names[errors.argmax()]} is far off its setpoint."
            )
        return None

    def starting_setpoint(self, last_sent: Floats | None, reference: Floats | None) -> Floats:
        """The driver's setpoint: its own word; our last, if the arm is still there; or the reading.

        A sagging arm would sink at each enabling if it always began at the reading.
        """
        if reference is not None:
            self._closest = self.gaps(reference, self.posture)
            return reference
        if last_sent is not None:
            errors = self.gaps(last_sent, self.posture)
            if (errors <= np.minimum(self._closest + _UNDISTURBED, LARGEST_SAG)).all():
                return last_sent
        self._closest = np.zeros_like(self._closest)
        return self.posture

    def gaps(self, one: Floats, other: Floats) -> Floats:
        """Between two postures, in radians or their like."""
        return np.abs(self.readings.shortest(one - other)) / self.scales
