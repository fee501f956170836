"""The tip is at a spot, which is as unknown as the arm."""

from collections.abc import Iterator

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematics import drooped
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.measurements.measurement import Measurement, carried
from sure_reach.calibration.samples import Samples

_SMALLEST = 0.05  # times the URDF's size
_RIDGE = 1e-3


class Touch(Measurement):
    """Residuals are those of an arm of the URDF's size, or the best arm would shrink to a point."""

    def __init__(self, guess: Guess, samples: Samples, last: Floats) -> None:
        super().__init__(guess, samples, last)
        layout = guess.layout
        self.points, self.blind = carried(last, guess.tip), layout.tracked
        self._tips = drooped(guess.chain, self.points)
        self._size = max(1 + float(layout.growth @ guess.values), _SMALLEST)
        self.residuals = (guess.values[layout.spots][samples.spots] - self._tips) / self._size

    def viewed(self, motions: Floats) -> Floats:
        return motions / self._size

    def own_columns(self) -> Iterator[tuple[Ints, Floats]]:
        layout, pull = self.guess.layout, -np.eye(3) / self._size
        for spot, indices in enumerate(layout.spots):
            yield indices, (self.samples.spots == spot)[:, None, None] * pull
        growing = np.flatnonzero(layout.growth)
        yield growing, self.residuals[..., None] * layout.growth[growing] / self._size

    def started(self) -> Guess:
        guess, tips, layout = self.guess, self._tips, self.guess.layout
        members = [self.samples.spots == spot for spot in range(len(layout.spots))]
        if layout.is_tracked:  # the tracker has fixed the arm, and left the tip alone
            turns = self.last[..., :3] @ guess.hand_basis
            rows = np.concatenate([turns, tips[..., None]], axis=2)
            rows = np.vstack([rows[own] - rows[own].mean(axis=0) for own in members if own.any()])
            sums = np.einsum("nij,nik->jk", rows, rows)
            shift = -np.linalg.solve(sums[:3, :3] + _RIDGE * np.eye(3), sums[:3, 3])
            guess = guess.with_values(layout.tip, guess.values[layout.tip] + shift)
            tips = tips + turns @ shift
        for indices, own in zip(layout.spots, members, strict=True):
            guess = guess.with_values(indices, np.median(tips[own], axis=0)) if own.any() else guess
        return guess
