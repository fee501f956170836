"""What the driver's controller and its manager tell of themselves."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from sure_reach.arrays import Floats
from sure_reach.control.bridge.feedback import Cadence

_PAUSED = 0.01  # speed scaling


@dataclass(frozen=True, eq=False)
class Reference:
    """A trajectory controller's own setpoint."""

    time: float  # on our steady clock
    posture: Floats
    is_still: bool
    scaling: float  # how fast it plays a trajectory; 1 is as timed
    others: Mapping[str, float] = field(default_factory=dict)  # its joints besides ours


class Driver:
    """Whoever finds the controller sets the attributes."""

    def __init__(self) -> None:
        self.problem: str | None = None  # why it would not take our commands as they are meant
        self.jitter = 0.0  # seconds by which its messages are held up, and so our commands too
        self.begin("")

    def begin(self, name: str) -> None:
        """Forget the controller before."""
        self.name = name or "of the driver"
        self.has_reference = False  # it publishes one in each cycle that it is active
        self.has_activity = False  # its manager tells each change of its state at once
        self.set_scaling = 1.0  # by its parameters
        self.reference: Reference | None = None
        self.active_at = -math.inf  # when its manager last called it active
        self._state = "active"
        self._references = Cadence()

    @property
    def is_watched(self) -> bool:
        """Whether a pause would show at once."""
        return self.has_reference or self.has_activity

    @property
    def scaling(self) -> float:
        return self.set_scaling if self.reference is None else self.reference.scaling

    def hear_reference(self, now: float, reference: Reference) -> None:
        self.reference = reference
        self._references.beat(now)

    def hear_state(self, now: float, state: str) -> None:
        """Take its lifecycle state's label."""
        self._state = state
        self.active_at = now if state == "active" else -math.inf

    def is_overdue(self, now: float) -> bool:
        return self.has_reference and self._references.is_overdue(now)

    def fresh_reference(self, now: float, timeout: float) -> Reference | None:
        return self.reference if now - self._references.heard_at <= timeout else None

    def inactivity(self, now: float, timeout: float) -> str | None:
        """Why it would not act on our commands."""
        if self._state != "active":
            return f"The controller {self.name} is {self._state}. Activate it."
        if self.has_reference and self.fresh_reference(now, timeout) is None:
            return (
                f"The controller {self.name} sends no controller_state: it is inactive or frozen."
            )
        if self.scaling < _PAUSED:
            return f"The controller {self.name} is paused: its speed scaling is {self.scaling:.2g}."
        return None
