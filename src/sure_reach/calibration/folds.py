"""Cross-validation of a fit, and its covariance."""

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.noise import Noise
from sure_reach.calibration.prior import Prior

_CONVINCING = 2.5  # standard errors


class Folds:
    """A fit's evidence, block by block. Neighbours in time are too alike to test each other."""

    def __init__(self, fit: Comparison, prior: Prior, free: Ints) -> None:
        self.noise = Noise.shaped(fit.residuals, fit.samples.groups)
        self._fit, self._free, self._jacobian = fit, free, fit.jacobian(free)
        self._blocks = np.unique(fit.samples.blocks, return_inverse=True)[1]
        weights = self.noise.weights(fit.residuals)
        sums = [
            self.noise.normal_equations(
                self._jacobian, fit.residuals, weights * (self._blocks == at)
            )
            for at in range(self._blocks.max() + 1)
        ]
        self._curvatures, self._slopes = (np.array(part) for part in zip(*sums, strict=True))
        self.heed(prior)

    def heed(self, prior: Prior) -> None:
        values, free = self._fit.guess.values, self._free
        self._stiffness, self._pull = prior.normal_equations(values, free)
        self._precisions, self._offsets = (
            prior.precisions(values)[free],
            prior.offsets(values)[free],
        )

    def residuals(self, without: Ints | None = None) -> Floats:
        """Each sample's residual under a fit that saw nothing of its block."""
        is_kept = (
            np.ones(len(self._free), bool) if without is None else ~np.isin(self._free, without)
        )
        curvatures = self._curvatures.sum(axis=0) - self._curvatures + self._stiffness
        slopes = self._slopes.sum(axis=0) - self._slopes + self._pull
        steps = np.tile(np.where(is_kept, 0.0, -self._offsets), (len(slopes), 1))
        slopes = slopes - np.einsum("bij,bj->bi", curvatures, steps)
        kept = curvatures[:, is_kept][:, :, is_kept]
        steps[:, is_kept] = np.linalg.solve(kept, slopes[:, is_kept, None])[..., 0]
        return self._fit.residuals - np.einsum("nij,nj->ni", self._jacobian, steps[self._blocks])

    def optimum(self, trust: float) -> Floats:
        """All values, one exact step on."""
        values, slope = self._fit.guess.values.copy(), trust * self._slopes.sum(axis=0) + self._pull
        values[self._free] += self.covariance(trust) @ slope
        return values

    def support(self, values: Ints) -> float:
        """By how many standard errors these values lower the held-out loss."""
        gains = self.noise.losses(self.residuals(values)) - self.noise.losses(self.residuals())
        by_block = np.bincount(self._blocks, gains)
        return float(by_block.sum() / (by_block.std() * np.sqrt(len(by_block)) + 1e-6))

    def supports(self, values: Ints) -> bool:
        return self.support(values) > _CONVINCING

    def trust(self) -> float:
        """What one sample is worth: under 1 if whole blocks err together."""
        covariance = self.covariance(1.0)
        slopes = self._slopes - self._slopes.mean(axis=0)
        # A block's slope shrinks as the fit leans towards it, by its share of the evidence.
        shares = np.einsum("ij,bji->b", covariance, self._curvatures)
        measured = shares.sum()
        found = np.einsum("bi,ij,bj->", slopes, covariance, slopes)
        explained = np.einsum("ij,bjk->bik", covariance, self._curvatures)  # BLAS would thread
        expected = measured - np.einsum("bij,bji->", explained, explained)
        return float(np.clip(expected / max(found, 1e-12), 1e-3, 1.0))

    def covariance(self, trust: float) -> Floats:
        """Of the free values."""
        curvature = trust * self._curvatures.sum(axis=0) + self._stiffness
        scales = np.outer(*[np.sqrt(curvature.diagonal())] * 2)
        return np.linalg.inv(curvature / scales) / scales

    def measured(self, covariance: Floats) -> Floats:
        """How much of each free value comes from the recording and not the prior, from 0 to 1."""
        return 1 - covariance.diagonal() * self._precisions
