"""The scatter of residuals, and the robust loss. Each kind of measurement has its own."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Bools, Floats
from sure_reach.kernels import kernel

_FINEST_NOISE = 2e-5  # metres or radians
_MEDIAN_DISTANCE = 1.538  # of a unit Gaussian in three dimensions
_CAUCHY_WIDTH = 4.0  # standard deviations
_CAUCHY_SHRINKAGE = 0.78  # the mean curvature of that loss under Gaussian noise
_OUTLIER = 5.0
_FLATTEST = 0.15  # the least ratio between the noise along two directions

Groups = tuple[slice, ...]
_ALL = (slice(None),)


@dataclass(frozen=True, eq=False)
class Noise:
    """Each group of rows has a whitening, which takes them to standard deviations."""

    whitenings: list[Floats]
    groups: Groups

    @classmethod
    def round(cls, residuals: Floats, groups: Groups = _ALL) -> "Noise":
        return cls([np.eye(3) / deviation_of(residuals[rows]) for rows in groups], groups)

    @classmethod
    def shaped(cls, residuals: Floats, groups: Groups = _ALL) -> "Noise":
        """With a direction, since a camera sees depth worst."""
        return cls([_shaped_whitening(residuals[rows]) for rows in groups], groups)

    def squares(self, residuals: Floats) -> Floats:
        pairs = zip(self.groups, self.whitenings, strict=True)
        return np.concatenate([((residuals[rows] @ own) ** 2).sum(axis=1) for rows, own in pairs])

    def outliers(self, residuals: Floats) -> Bools:
        return self.squares(residuals) > _OUTLIER**2

    def losses(self, residuals: Floats) -> Floats:
        squares = self.squares(residuals) / _CAUCHY_WIDTH**2
        return _CAUCHY_WIDTH**2 / 2 * np.log1p(squares) / _CAUCHY_SHRINKAGE

    def weights(self, residuals: Floats) -> Floats:
        return 1 / (1 + self.squares(residuals) / _CAUCHY_WIDTH**2) / _CAUCHY_SHRINKAGE

    def normal_equations(
        self, jacobian: Floats, residuals: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """The loss's curvature, and its downhill slope. Rows of no weight cost no time."""
        curvatures, slopes = zip(
            *(
                weighted_sums(jacobian[rows], residuals[rows], whitening, weights[rows])
                for rows, whitening in zip(self.groups, self.whitenings, strict=True)
            ),
            strict=True,
        )
        return sum(curvatures[1:], curvatures[0]), sum(slopes[1:], slopes[0])


def _shaped_whitening(residuals: Floats) -> Floats:
    kept = residuals[~Noise.round(residuals).outliers(residuals)]
    variances, axes = np.linalg.eigh(kept.T @ kept / len(kept))
    least = max(_FLATTEST**2 * variances[-1], _FINEST_NOISE**2)
    whitening = axes / np.sqrt(variances.clip(least))
    # Outliers near the edge inflate a covariance, but hardly a median.
    scale = np.median(np.linalg.norm(residuals @ whitening, axis=1)) / _MEDIAN_DISTANCE
    return np.asarray(whitening / np.clip(scale, 0.7, 1.0))


def deviation_of(residuals: Floats) -> float:
    """Along one axis, with no regard to outliers."""
    squares, middle = (residuals**2).sum(axis=1), len(residuals) // 2
    return max(np.sqrt(np.partition(squares, middle)[middle]) / _MEDIAN_DISTANCE, _FINEST_NOISE)


def misfit(residuals: Floats, groups: Groups = _ALL) -> float:
    """The negative log likelihood under Student's t, at each group's own scale."""
    total = 0.0
    for rows in groups:
        squares, variance = (residuals[rows] ** 2).sum(axis=1), deviation_of(residuals[rows]) ** 2
        for _ in range(5):
            variance = np.mean(7 / 3 * squares / (4 + squares / variance)) + _FINEST_NOISE**2
        total += float((3.5 * np.log1p(squares / variance / 4) + 1.5 * np.log(variance)).sum())
    return total


@kernel(fastmath=True)
def weighted_sums(
    jacobian: Floats, residuals: Floats, whitening: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """JᵀWJ and JᵀWr. BLAS would spread this over threads, which stall on a busy machine."""
    count = jacobian.shape[2]
    curvature, slope, rows = np.zeros((count, count)), np.zeros(count), np.empty((3, count))
    for index in range(len(jacobian)):
        own, root = jacobian[index], np.sqrt(weights[index])
        if root == 0:
            continue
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
