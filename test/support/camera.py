"""A tracker with the faults of real ones, for the rig."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from support.rig import TICK

EPOCH = 1.8e9  # of the joints' stamps


@dataclass
class Camera:
    """`hand` gives the true hand for the links' posture. Times are seconds."""

    hand: Callable
    shift: tuple = (0.0, 0.0, 0.0)
    noise: float = 0.0
    outliers: float = 0.0
    step: float = 0.0  # its resolution
    period: float = 0.03
    late: float = 0.0
    repeat: float | None = None  # the period of a relay that sends the newest sample again
    stamps: str = "taken"  # or "sent", or "zero"
    clock: float = 0.0  # how far it is ahead of the joints' clock
    blind: bool = False  # it takes no samples, though a relay goes on
    seed: int = 0

    def __post_init__(self):
        self._rng, self._under_way, self._newest = np.random.default_rng(self.seed), deque(), None

    def tick(self, now, links, loop):
        if _is_due(now, self.period) and not self.blind:
            self._under_way.append((now, self._sample(links)))
        while self._under_way and self._under_way[0][0] + self.late <= now:
            self._newest = self._under_way.popleft()
            if self.repeat is None:
                self._send(now, loop)
        if self.repeat is not None and self._newest is not None and _is_due(now, self.repeat):
            self._send(now, loop)

    def _sample(self, links):
        spread = 0.1 if self._rng.random() < self.outliers else self.noise
        seen = self.hand(links) + self.shift + self._rng.normal(0, spread, 3)
        return np.round(seen / self.step) * self.step if self.step else seen

    def _send(self, now, loop):
        taken, position = self._newest
        stamp = EPOCH + self.clock + (taken if self.stamps == "taken" else now)
        loop.observe_hand(now, position, 0.0 if self.stamps == "zero" else stamp, EPOCH + now)


def _is_due(now, period):
    return round(now / TICK) % round(period / TICK) == 0
