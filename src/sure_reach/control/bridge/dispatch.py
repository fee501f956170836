"""When a trajectory starts for the driver, and what the driver has if it came too late."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.signals import LONGEST_SILENCE, PathAhead

_SAME_CLOCK = 0.02  # seconds within which the quickest reading comes, if it shares our clock
_CLOCK_JUMP = 0.03
_LATE = 0.05  # seconds that the sending of a command may take
_SHORTEST_COMMAND = 0.15  # seconds; a driver rejects one that has ended by the time it comes


@dataclass(frozen=True, eq=False)
class Command:
    path: PathAhead
    start: float | None = None  # seconds on the driver's clock, or None for "when it arrives"


class DriverClock:
    """It is known only while the stamps of the readings agree with our system clock."""

    def __init__(self) -> None:
        self._ages: deque[float] = deque(maxlen=100)

    def add(self, age: float) -> None:
        """Take the system time at which a reading came, less its stamp."""
        self._ages.append(age)

    def offset(self, system_offset: float) -> float | None:
        """Its lead over the steady clock, given that of the system clock. It errs to the past."""
        least = min(self._ages, default=np.inf)
        if 0 <= least <= _SAME_CLOCK and self._ages[-1] <= least + _CLOCK_JUMP:
            return system_offset - least
        return None


class Dispatch:
    """A stamped trajectory is joined at the right point however late it comes, or else rejected.

    One without a stamp would be played from its start, and so pull the arm back.
    """

    def __init__(self) -> None:
        self.must_repeat = False
        # Where the driver's setpoint may rest, if it may not have got the last command.
        self.possible_ends: list[Floats] = []
        self._ends: deque[Floats] = deque(maxlen=2)
        self._offset: float | None = None
        self._stamped_with: float | None = None
        self._sent_at = -np.inf
        self._duration, self._was_late = 0.0, False

    def begin_step(self, now: float, clock_offset: float | None) -> None:
        self._offset, self.must_repeat, self._was_late = clock_offset, self._was_late, False
        if (
            self._stamped_with is None
            or self.possible_ends
            or now > self._sent_at + LONGEST_SILENCE
        ):
            return
        # After a jump of its clock, the driver may have rejected the command, or keep it for later.
        self.must_repeat = (
            clock_offset is None or abs(clock_offset - self._stamped_with) > _CLOCK_JUMP
        )

    def note_sent(self, now: float) -> None:
        if self._stamped_with is None:
            self._was_late = now > self._sent_at + _LATE
        elif now > self._sent_at + self._duration:
            self.possible_ends = list(self._ends)

    def rest_at(self, setpoint: Floats) -> None:
        self._ends.append(setpoint)
        self.possible_ends = []

    def withhold(self) -> None:
        """In place of a command: the driver keeps the one before."""
        self.possible_ends = self.possible_ends or [self._ends[-1]]

    def command(self, now: float, path: PathAhead) -> Command:
        """For a path that starts `now`."""
        self.rest_at(path.postures[-1])
        if self._offset is not None and path.times[-1] < _SHORTEST_COMMAND:
            rows = [*range(len(path.times)), -1]
            times = np.append(path.times, _SHORTEST_COMMAND + 0.01)
            path = PathAhead(times, path.postures[rows], path.velocities[rows])
        self._duration, self._sent_at, self._stamped_with = path.times[-1], now, self._offset
        return Command(path, None if self._offset is None else now + self._offset)
