"""The part of the spline that the driver has been given, and where its setpoint is on that."""

import math

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.bridge.spline import STEP, Spline, spliced
from sure_reach.control.signals import PathAhead

# A driver that freezes skips to its command's end, so commands are short. One that is not renewed
# in time begins to brake, which slows the arm. On a busy computer they are longer.
_STEPS_AHEAD = 4
# Seconds for which a new command agrees with the one before, so that its delay makes no step.
_NOTICE = 0.01
_NOTICE_AT_REST = 0.03
_KEPT = 0.15  # seconds of the past
_SLIPS = np.array(sorted(np.arange(-0.05, 0.0505, 0.001), key=abs))
_CYCLE = 0.01  # seconds
_MOST_LATENESS = 0.07
_FORGETTING = 5.0


class Lateness:
    """How long this computer has been holding us up. It may do the same to a command."""

    def __init__(self) -> None:
        self.usual = 0.0  # seconds

    def observe(self, elapsed: float) -> None:
        """Take the time between two cycles."""
        latest = min(elapsed - _CYCLE, _MOST_LATENESS)
        self.usual = max(latest, self.usual * math.exp(-elapsed / _FORGETTING))


class Playback:
    """`command` is the trajectory that the driver has, and `time` its place on that.

    A driver that `streams` takes each position as it comes, and needs no notice.
    """

    def __init__(
        self, setpoint: Floats, accelerations: Floats, lateness: Lateness, streams: bool
    ) -> None:
        self._accelerations, self._lateness, self._streams = accelerations, lateness, streams
        self._spline = self.command = Spline.resting(setpoint)
        self._marks = np.array([[0.0, 1.0]])  # by point of the command: spline time and pace
        self.time = self._fixed_until = 0.0

    @property
    def setpoint(self) -> Floats:
        return self.command.state_at(self.time)[0]

    @property
    def has_more(self) -> bool:
        """Whether the spline goes on beyond the command."""
        return bool(self._marks[-1, 0] < self._spline.end)

    @property
    def is_moving(self) -> bool:
        return self.time < self.command.end or self.has_more

    def joined_by(self, path: PathAhead) -> tuple[Spline, Floats, float]:
        """The spline to `follow` for a new path, its gap to the old one, and the lag behind it."""
        along = self._marks[min(self._row_at(self._free_from()), len(self._marks) - 1), 0]
        return spliced(self._spline, along, Spline(path), self._accelerations)

    def follow(self, spline: Spline) -> None:
        self._spline = spline
        self.renew()

    def renew(self) -> None:
        self._fixed_until = self._free_from()
        steps = _STEPS_AHEAD + round(self._lateness.usual / STEP)
        self._rewrite(self._row_at(self._fixed_until), steps, self._accelerations)

    def brake(self, scaling: float) -> None:
        """A driver that scales time down by half can be given four times the deceleration."""
        self._rewrite(self._row_at(self.time), 0, self._accelerations / max(scaling, 0.05) ** 2)
        self.abandon()

    def abandon(self) -> None:
        """The spline ends with the command that the driver has."""
        times = self.command.path.times
        self._spline, self._marks = self.command, np.column_stack([times, np.ones_like(times)])

    def hold(self) -> None:
        """Stand at the setpoint, from which the spline can be taken up by degrees."""
        along = np.interp(self.time, self.command.path.times, self._marks[:, 0])
        self.command, self._marks = Spline.resting(self.setpoint), np.array([[along, 0.0]])
        self.time = self._fixed_until = 0.0

    def slip(self, posture: Floats, age: float) -> tuple[float, Floats, Floats]:
        """How much further on than expected the command is nearest to a posture, and its state."""
        expected = self.time - age
        time = self.command.nearest_time(posture, None, expected + _SLIPS)
        return time - expected, *self.command.state_at(time)

    def _free_from(self) -> float:
        notice = _NOTICE if self.time < self.command.end else _NOTICE_AT_REST + self._lateness.usual
        return self.time if self._streams else max(self.time + notice, self._fixed_until)

    def _row_at(self, time: float) -> int:
        """The first point from then on, counting on past the command's end."""
        return max(math.ceil((time - self.command.path.times[0]) / STEP - 1e-6), 0)

    def _rewrite(self, row: int, steps: int, accelerations: Floats) -> None:
        """The points up to `row` stay exactly as they are."""
        old, last = self.command.path, len(self._marks) - 1
        along, pace = self._marks[min(row, last)]
        new, marks = self._spline.retimed(along, pace, steps, accelerations)
        first = self._row_at(self.time - _KEPT)
        kept = np.arange(first, row + 1).clip(max=last)
        self._marks = np.vstack([self._marks[kept], marks[1:]])
        self.command = Spline(
            PathAhead(
                old.times[0] + STEP * (first + np.arange(len(self._marks))),
                np.vstack([old.postures[kept], new.postures[1:]]),
                np.vstack([old.velocities[kept], new.velocities[1:]]),
            )
        )
