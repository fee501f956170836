"""Robust Levenberg-Marquardt: the most probable values near a guess."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.samples import Comparison, Samples
from sure_reach.kernels import kernel

_FINEST_NOISE = 2e-5  # metres
_MEDIAN_DISTANCE = 1.538  # of a unit Gaussian in three dimensions
_CAUCHY_WIDTH = 4.0  # standard deviations
_CAUCHY_SHRINKAGE = 0.78  # the mean curvature of that loss under Gaussian noise
_OUTLIER = 5.0
_FLATTEST = 0.15  # the least ratio between the noise along two directions


@dataclass(frozen=True, eq=False)
class Noise:
    """The scatter of residuals. `whitening` takes them to standard deviations."""

    whitening: Floats

    @classmethod
    def round(cls, residuals: Floats) -> "Noise":
        return cls(np.eye(3) / deviation_of(residuals))

    @classmethod
    def shaped(cls, residuals: Floats) -> "Noise":
        """With a direction, since a camera sees depth worst."""
        kept = residuals[~cls.round(residuals).outliers(residuals)]
        variances, axes = np.linalg.eigh(kept.T @ kept / len(kept))
        least = max(_FLATTEST**2 * variances[-1], _FINEST_NOISE**2)
        whitening = axes / np.sqrt(variances.clip(least))
        # Outliers near the edge inflate a covariance, but hardly a median.
        scale = np.median(np.linalg.norm(residuals @ whitening, axis=1)) / _MEDIAN_DISTANCE
        return cls(whitening / np.clip(scale, 0.7, 1.0))

    def squares(self, residuals: Floats) -> Floats:
        return ((residuals @ self.whitening) ** 2).sum(axis=1)

    def outliers(self, residuals: Floats) -> Bools:
        return self.squares(residuals) > _OUTLIER**2

    def losses(self, residuals: Floats) -> Floats:
        squares = self.squares(residuals) / _CAUCHY_WIDTH**2
        return _CAUCHY_WIDTH**2 / 2 * np.log1p(squares) / _CAUCHY_SHRINKAGE

    def weights(self, residuals: Floats) -> Floats:
        return 1 / (1 + self.squares(residuals) / _CAUCHY_WIDTH**2) / _CAUCHY_SHRINKAGE

    def normal_equations(self, jacobian: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """The loss's curvature, and its downhill slope."""
        return weighted_sums(jacobian, residuals, self.whitening, self.weights(residuals))


def deviation_of(residuals: Floats) -> float:
    """Along one axis, with no regard to outliers."""
    squares, middle = (residuals**2).sum(axis=1), len(residuals) // 2
    return max(np.sqrt(np.partition(squares, middle)[middle]) / _MEDIAN_DISTANCE, _FINEST_NOISE)


def misfit(residuals: Floats) -> float:
    """The negative log likelihood under Student's t, at the residuals' own scale."""
    squares, variance = (residuals**2).sum(axis=1), deviation_of(residuals) ** 2
    for _ in range(5):
        variance = np.mean(7 / 3 * squares / (4 + squares / variance)) + _FINEST_NOISE**2
    return float((3.5 * np.log1p(squares / variance / 4) + 1.5 * np.log(variance)).sum())


def minimise(
    guess: Guess,
    samples: Samples,
    prior: Prior,
    free: Ints,
    *,
    steps: int = 30,
    precise: bool = False,
    trust: float = 1.0,
) -> Comparison:
    """Adjust the free values. `trust` is how many independent samples each sample is worth.

    The noise is estimated anew at each step, so the prior holds the geometry in shape while the
    residuals are large and lets go as they shrink.
    """
    current, damping, enough = Comparison(guess, samples), 1e-7, 0.02 if precise else 0.5
    for _ in range(steps):
        residuals, values = current.residuals, current.guess.values
        noise = Noise.shaped(residuals) if precise else Noise.round(residuals)
        curvature, slope = noise.normal_equations(current.jacobian(free), residuals)
        pull = prior.precisions(values)[free]
        curvature = trust * curvature + np.diag(pull)
        slope = trust * slope - pull * prior.offsets(values)[free]
        cost = trust * noise.losses(residuals).sum() + prior.smooth_cost(values)
        while True:
            step = np.linalg.solve(curvature + damping * np.diag(curvature.diagonal()), slope)
            trial = Comparison(current.guess.with_values(free, values[free] + step), samples)
            loss = trust * noise.losses(trial.residuals).sum()
            gained = cost - loss - prior.smooth_cost(trial.guess.values)
            if gained > 0:
                break
            if not step @ slope > enough or damping > 1e3:
                return current
            damping = max(30 * damping, 1e-8)
        current, damping = trial, damping / 30
        if gained < enough:
            break
    return current


@kernel(fastmath=True)
def weighted_sums(
    jacobian: Floats, residuals: Floats, whitening: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """JᵀWJ and JᵀWr. BLAS would spread this over threads, which stall on a busy machine."""
    count = jacobian.shape[2]
    curvature, slope, rows = np.zeros((count, count)), np.zeros(count), np.empty((3, count))
    for index in range(len(jacobian)):
        own, root = jacobian[index], np.sqrt(weights[index])
        for axis in range(3):
            x, y, z = (
                root * whitening[0, axis],
                root * whitening[1, axis],
                root * whitening[2, axis],
            )
            miss = x * residuals[index, 0] + y * residuals[index, 1] + z * residuals[index, 2]
            for column in range(count):
                rows[axis, column] = x * own[0, column] + y * own[1, column] + z * own[2, column]
                slope[column] += miss * rows[axis, column]
        for row in range(count):
            x, y, z = rows[0, row], rows[1, row], rows[2, row]
            for column in range(count):
                curvature[row, column] += (
                    x * rows[0, column] + y * rows[1, column] + z * rows[2, column]
                )
    return curvature, slope
