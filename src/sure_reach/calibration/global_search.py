"""Finding the body among flipped signs, wrong zeros and wrong axes, from several starts."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from sure_reach.arrays import Ints
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.levenberg_marquardt import minimise
from sure_reach.calibration.noise import deviation_of, misfit
from sure_reach.calibration.prior import QUARTER_TURN, Prior
from sure_reach.calibration.rotations import alignment
from sure_reach.calibration.samples import Samples

_SAMPLES = 160
_CLOSE = 0.03  # a residual, as a share of the hand's spread, that small errors can explain
_RANDOM_STARTS = 24
_WILD_STARTS = 24
_WORTHWHILE = 8.0  # the least drop in cost that counts as another optimum


class Search:
    """Fits a few samples of one kind from many starts, and judges each fit on others."""

    def __init__(self, layout: Layout, samples: Samples, rng: np.random.Generator) -> None:
        self._layout, self._rng, self._spread = layout, rng, samples.spread
        is_held_out = samples.blocks % 4 == 2
        self._fitted = samples.where(~is_held_out).at_most(_SAMPLES)
        self._held_out = samples.where(is_held_out).at_most(_SAMPLES)
        self._prior = Prior.default(layout)
        self._stiff_prior = self._prior.searching()
        self._urdf = Guess.as_described(layout)
        self._middle = np.median(self._fitted.postures(), axis=0)
        own = [layout.hand, layout.scale if layout.is_tracked else layout.spots]
        own += [layout.lag] * samples.moves_smoothly
        zeros = layout.turns[~layout.arm.prismatic]
        self._stiff = layout.adjustable(zeros, layout.shifts, *own)
        self._loose = layout.adjustable(layout.mounts, *own)

    def run(self, thorough: bool = True) -> Guess:
        """First with the axes' directions held, so that no fit bends the arm out of shape."""
        best = self._climbed([self._urdf], stiff=True)
        if not self._is_close(best):
            starts = [self._random_start() for _ in range(_RANDOM_STARTS)]
            best = self._climbed([best, *starts], stiff=True)
        bent = self._climbed([best], stiff=False)
        if not thorough:
            return bent
        blunders = self._prior.blunders(bent.values)[self._layout.mounts[1:, :4]] > 0.5
        if not self._is_close(best) or blunders.sum() > 1:
            starts = [*self._other_axes(self._urdf), *self._other_axes(best)]
            best = self._best([best, *starts], stiff=True)
            bent = self._climbed([bent, self._climbed([best], stiff=True)], stiff=False)
        if not self._is_close(bent):
            starts = [self._tilted(self._random_start()) for _ in range(_WILD_STARTS)]
            bent = self._climbed([bent, *starts], stiff=False)
        return bent

    def _climbed(self, starts: list[Guess], stiff: bool) -> Guess:
        """The best of the starts, with one joint after another flipped for as long as it helps."""
        best = self._best(starts, stiff)
        for _ in range(2 * len(self._middle)):
            rival = self._best(self._flips(best, stiff), stiff)
            if self._cost(rival, stiff) > self._cost(best, stiff) - _WORTHWHILE:
                break
            best = rival
        return best

    def _best(self, starts: Iterable[Guess], stiff: bool) -> Guess:
        prior, free = (self._stiff_prior, self._stiff) if stiff else (self._prior, self._loose)
        fits = [
            minimise(self._aligned(start), self._fitted, prior, free, steps=15).guess
            for start in starts
        ]
        best = min(fits, key=lambda fit: self._cost(fit, stiff))
        return minimise(best, self._fitted, prior, free).guess

    def _cost(self, guess: Guess, stiff: bool) -> float:
        prior = self._stiff_prior if stiff else self._prior
        return misfit(Comparison(guess, self._held_out).residuals) + prior.cost_of(guess)

    def _deviation(self, guess: Guess) -> float:
        return deviation_of(Comparison(guess, self._held_out).residuals)

    def _is_close(self, guess: Guess) -> bool:
        return self._deviation(guess) < _CLOSE * self._spread

    def _flips(self, guess: Guess, stiff: bool) -> Iterator[Guess]:
        for joint, middle in enumerate(self._middle):
            yield guess.flipped_about(joint, middle)
            if stiff:
                yield self._reset(guess.flipped(joint))

    def _other_axes(self, guess: Guess) -> Iterator[Guess]:
        for joint, axis in product(range(len(self._middle)), [*np.eye(3), *-np.eye(3)]):
            if abs(axis @ guess.axes[joint]) < 0.9:
                yield self._reset(guess.with_axis(joint, axis))

    def _random_start(self) -> Guess:
        zeros, guess = self._layout.turns[~self._layout.arm.prismatic], self._urdf
        for joint in np.flatnonzero(self._rng.random(len(self._middle)) < 0.5):
            guess = guess.flipped(int(joint))
        return guess.with_values(
            zeros, self._rng.choice(QUARTER_TURN * np.arange(-1.0, 3.0), len(zeros))
        )

    def _tilted(self, guess: Guess) -> Guess:
        tilts: Ints = np.intersect1d(self._layout.tilts, self._loose)
        return guess.with_values(tilts, self._rng.normal(0, 0.7, len(tilts)))

    def _reset(self, guess: Guess) -> Guess:
        return guess.with_values(np.arange(self._layout.count), 0.0)

    def _aligned(self, guess: Guess) -> Guess:
        """With the tracker's frame where it best lays its samples onto this guess's hands."""
        if not self._layout.has_tracker_frame:
            return guess
        guess = guess.with_values(self._layout.mounts[1], 0.0).with_tracker(np.eye(4))
        guess = guess.with_values(self._layout.scale, 0.0)
        seen = self._fitted.seen
        hands = seen - Comparison(guess, self._fitted).residuals
        near = np.linalg.norm(seen - np.median(seen, axis=0), axis=1) < 3 * self._spread
        return guess.with_tracker(alignment(seen[near], hands[near]))
