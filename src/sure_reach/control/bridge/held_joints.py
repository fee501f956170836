"""The joints that the driver's controller commands besides ours, such as a gripper."""

import math
from collections import deque
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.bridge.spline import STEP, Spline
from sure_reach.control.signals import PathAhead

_MOVED = 0.003  # radians or metres; two steps of a hobby servo's encoder
_NOTICE = 0.04  # seconds for which a new trajectory agrees with the one before
_KEPT = 64  # commands of the past
_SAME_TIME = 0.002  # seconds between two points


class HeldJoints:
    """A held joint's command stays the same from movement to movement, so that it cannot sink.

    If something else has moved it between two movements, it is held at its new place.
    """

    def __init__(self, own: Sequence[str]) -> None:
        self._own = tuple(own)
        self.order = self._own  # of the joints that the driver's controller needs
        self.optional: Sequence[str] = ()  # those that it also takes
        self.commands: dict[str, float] = {}
        self._readings: dict[str, float] = {}
        self._left_at: dict[str, float] = {}
        self._moves: deque[tuple[float, dict[str, float]]] = deque(maxlen=_KEPT)
        self._has_moved: set[str] = set()

    @property
    def names(self) -> tuple[str, ...]:
        """Of a command's columns. An optional joint is left to the driver until we move it."""
        return *self.order, *(name for name in self.optional if name in self._has_moved)

    @property
    def unknown(self) -> list[str]:
        return [name for name in self._others(self.order) if name not in self._readings]

    def observe(self, positions: Mapping[str, float]) -> None:
        for name in self._others([*self.order, *self.optional]):
            if math.isfinite(position := positions.get(name, math.nan)):
                self._readings[name] = position

    def set_out(self, told: Mapping[str, float] | None = None, kept: Collection[str] = ()) -> None:
        """`told` has the driver's own setpoints, which unlike readings hold a grip's squeeze."""
        for name, reading in self._readings.items():
            is_moved = abs(reading - self._left_at.get(name, math.inf)) > _MOVED
            if name not in self.commands or (is_moved and name not in kept):
                self.commands[name] = (told or {}).get(name, reading)
                self._moves.clear()

    def move(self, now: float, commands: Mapping[str, float]) -> None:
        """A trajectory takes them up smoothly, a moment later."""
        if not self._moves or self._moves[-1][0] < now - _NOTICE:
            self._moves.append((now - 2 * STEP, dict(self.commands)))
        self.commands |= commands
        self._has_moved |= commands.keys()
        self._moves.append((now, dict(self.commands)))

    def added_to(
        self, path: PathAhead, now: float = math.inf, age: float = 0.0, scaling: float = 1.0
    ) -> PathAhead:
        """With a column for each of `names`. A driver is `age` along it `now`, if that is given."""
        others = self._others(self.names)
        self._left_at = dict(self._readings)
        if self._moves and now < self._moves[-1][0] + _NOTICE:
            times = age + scaling * (np.array([at for at, _ in self._moves]) + _NOTICE - now)
            path = _with_points(path, times[times > age - _NOTICE])
            past = np.array([[moved[name] for _, moved in self._moves] for name in others])
            held = np.array([np.interp(path.times, times, column) for column in past]).T
            held[-1] = past[:, -1]
        else:
            held = np.tile([self.commands[name] for name in others], (len(path.times), 1))
        columns = [(*self._own, *others).index(name) for name in self.names]
        return PathAhead(
            path.times,
            np.hstack([path.postures, held])[:, columns],
            np.hstack([path.velocities, _slopes(path.times, held)])[:, columns],
        )

    def _others(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self._own]


def _with_points(path: PathAhead, times: Floats) -> PathAhead:
    """The same movement, with points at those times too."""
    merged = list(path.times)
    for time in times[times > 0]:
        if np.abs(np.subtract(merged, time)).min() > _SAME_TIME:
            merged.append(time)
    return PathAhead(times := np.sort(merged), *Spline(path).states(times))


def _slopes(times: Floats, values: Floats) -> Floats:
    """The lesser of those before and after each point, so that no cubic overshoots."""
    after = np.vstack([np.diff(values, axis=0) / np.diff(times)[:, None], 0 * values[:1]])
    before = np.vstack([after[:1], after[:-1]])
    return np.where(before * after > 0, np.where(abs(before) < abs(after), before, after), 0.0)
