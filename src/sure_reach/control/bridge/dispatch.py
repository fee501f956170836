"""When a trajectory starts for the driver, and what the driver has if it came too late."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sure_reach.control.bridge.spline import Spline
from sure_reach.control.signals import LONGEST_SILENCE, PathAhead

_SAME_CLOCK = 0.02  # seconds within which the quickest reading comes, if it shares our clock
_CLOCK_JUMP = 0.03
LATE = 0.05  # seconds that the making or the sending of a command may take
_SHORTEST_COMMAND = 0.15  # seconds; a driver rejects one that has ended by the time it comes
_PICK_UP = 0.003  # seconds from sending until the driver's next cycle, as a rule


@dataclass(frozen=True, eq=False)
class Command:
    path: PathAhead
    start: float | None = None  # seconds on the driver's clock, or None for "when it arrives"
    age: float = 0.0  # seconds of the path that lie in the past as it is sent


class DriverClock:
    """It is known only while the stamps of the readings agree with our system clock."""

    def __init__(self) -> None:
        self._ages: deque[float] = deque(maxlen=100)

    def add(self, age: float) -> None:
        """Take the system time at which a reading came, less its stamp."""
        self._ages.append(age)

    @property
    def jitter(self) -> float:
        """Seconds by which the readings' delays differ, whichever clock stamps them."""
        return max(self._ages, default=0.0) - min(self._ages, default=0.0)

    def offset(self, system_offset: float) -> float | None:
        """Its lead over the steady clock, given that of the system clock."""
        least = min(self._ages, default=np.inf)
        is_ours = 0 <= least <= _SAME_CLOCK and self._ages[-1] <= least + _CLOCK_JUMP
        return system_offset if is_ours else None


class Dispatch:
    """A stamped trajectory is joined at the right point however late it comes, or else rejected.

    One without a stamp would be played from its start, and so pull the arm back.
    """

    def __init__(self) -> None:
        self.must_repeat = False
        self._offset: float | None = None
        self._stamped_with: float | None = None
        self._sent_at = -np.inf
        self._duration, self._was_late = 0.0, False

    def begin_step(self, now: float, clock_offset: float | None) -> None:
        self._offset, self.must_repeat, self._was_late = clock_offset, self._was_late, False
        if self._stamped_with is not None and now <= self._sent_at + LONGEST_SILENCE:
            # After a jump of its clock, the driver may have rejected the command, or keep it.
            self.must_repeat = (
                clock_offset is None or abs(clock_offset - self._stamped_with) > _CLOCK_JUMP
            )

    def has_expired(self, now: float) -> bool:
        """Whether the command that has just left was too late for the driver to take it."""
        self._was_late = self._stamped_with is None and now > self._sent_at + LATE
        return self._stamped_with is not None and now > self._sent_at + self._duration

    def command(self, now: float, spline: Spline, time: float, scaling: float) -> Command:
        """For a driver that is `now` at `time` on the spline, and plays it `scaling` times as fast.

        The driver does not scale a trajectory's age. An unforeseen delay thus sets a stamped one
        forward by 1 - `scaling` times that delay, and an unstamped one back by `scaling` times.
        """
        self._sent_at, self._stamped_with = now, self._offset if scaling >= 0.5 else None
        if self._stamped_with is None:
            return Command(spline.after(time + (scaling < 1) * scaling * _PICK_UP))
        time -= (1 - scaling) * 2 * _PICK_UP  # a step back keeps the speed limit more easily
        # Before a trajectory's start, a driver would set out from the measured posture.
        times = spline.path.times - time
        rows = np.arange(max(int(np.searchsorted(times, -_SAME_CLOCK)) - 1, 0), len(times))
        times = times[rows]
        if times[-1] < _SHORTEST_COMMAND:
            rows, times = np.append(rows, -1), np.append(times, _SHORTEST_COMMAND + 0.01)
        self._duration = times[-1]
        path = PathAhead(times - times[0], spline.path.postures[rows], spline.path.velocities[rows])
        return Command(path, now + self._stamped_with + times[0], -times[0])
