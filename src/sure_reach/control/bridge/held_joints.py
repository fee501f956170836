"""The joints that the driver's controller commands besides ours, such as a gripper."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from sure_reach.control.signals import PathAhead

_MOVED = 0.003  # radians or metres; two steps of a hobby servo's encoder


class HeldJoints:
    """A held joint's command stays the same from movement to movement, so that it cannot sink.

    If something else has moved it between two movements, it is held at its new place.
    """

    def __init__(self, own: Sequence[str]) -> None:
        self._own = tuple(own)
        self.order = self._own  # of all joints, as the driver's controller has them
        self._readings: dict[str, float] = {}
        self._commands: dict[str, float] = {}
        self._left_at: dict[str, float] = {}

    @property
    def unknown(self) -> list[str]:
        return [name for name in self._others() if name not in self._readings]

    def observe(self, positions: Mapping[str, float]) -> None:
        for name in self._others():
            if math.isfinite(position := positions.get(name, math.nan)):
                self._readings[name] = position

    def set_out(self) -> None:
        for name in self._others():
            if abs(self._readings[name] - self._left_at.get(name, math.inf)) > _MOVED:
                self._commands[name] = self._readings[name]

    def added_to(self, path: PathAhead) -> PathAhead:
        """With a column for each joint in `order`."""
        others = self._others()
        self._left_at = dict(self._readings)
        held = np.tile([self._commands[name] for name in others], (len(path.times), 1))
        columns = [(*self._own, *others).index(name) for name in self.order]
        return PathAhead(
            path.times,
            np.hstack([path.postures, held])[:, columns],
            np.hstack([path.velocities, np.zeros_like(held)])[:, columns],
        )

    def _others(self) -> list[str]:
        return [name for name in self.order if name not in self._own]
