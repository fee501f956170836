"""The tip is at a spot, which is as unknown as the arm."""

from collections.abc import Iterator

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematics import drooped, segment_frames
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.measurements.measurement import Measurement, carried
from sure_reach.calibration.motions import joint_motions
from sure_reach.calibration.samples import Samples

_SMALLEST = 0.05  # times the URDF's size
_LEVER = 0.4  # of the arm's size: a usual one, so that residuals stay near metres
_RIDGE = 1e-3


class Touch(Measurement):
    """Residuals are weighed by their noise, or the best arm would be one that has little of it.

    The tip's play in a spot would shrink the arm to a point, and the joints' backlash would draw
    the spots towards their axes. So this is total least squares, in the Gauss-Helmert form.
    """

    def __init__(self, guess: Guess, samples: Samples, postures: Floats) -> None:
        super().__init__(guess, samples, postures)
        layout, share = guess.layout, guess.joint_noise
        self.points, self.blind = carried(self.last, guess.tip), layout.tracked
        self._tips = drooped(guess.chain, self.points)
        self._size = max(1 + float(layout.growth @ guess.values), _SMALLEST)
        misses = guess.values[layout.spots][samples.spots] - self._tips
        self._weights = np.tile(np.eye(3) / self._size, (len(misses), 1, 1))
        if share:
            units = layout.joint_units / (_LEVER * layout.size)
            levers = joint_motions(guess, self.frames, self.points) * units
            variances, axes = np.linalg.eigh(share * levers @ levers.swapaxes(1, 2))
            variances += (1 - share) * self._size**2
            self._weights = axes / np.sqrt(variances[:, None]) @ axes.swapaxes(1, 2)
            slips = np.einsum("nij,ni->nj", levers, self._weighed(self._weighed(misses)))
            self.frames = segment_frames(guess.chain, postures + share * units * slips)
            self.points = carried(self.last, guess.tip)
        self.residuals = self._weighed(misses)

    def viewed(self, motions: Floats) -> Floats:
        return np.einsum("nij,njk->nik", self._weights, motions)

    def unweighted(self, residuals: Floats) -> Floats:
        return np.linalg.solve(self._weights, residuals[..., None])[..., 0] / self._size

    def log_weight(self) -> float:
        return float(np.linalg.slogdet(self._weights * self._size)[1].sum())

    def own_columns(self) -> Iterator[tuple[Ints, Floats]]:
        layout = self.guess.layout
        for spot, indices in enumerate(layout.spots):
            yield indices, (self.samples.spots == spot)[:, None, None] * -self._weights
        growing, share = np.flatnonzero(layout.growth), 1 - self.guess.joint_noise
        rates = share * self._size * self._weighed(self._weighed(self.residuals))
        yield growing, rates[..., None] * layout.growth[growing]

    def _weighed(self, vectors: Floats) -> Floats:
        return np.einsum("nij,nj->ni", self._weights, vectors)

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
