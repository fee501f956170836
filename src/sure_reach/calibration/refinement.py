"""From the search's rough body to the final one, with only those effects that prove real."""

from dataclasses import dataclass, replace

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.calibration.guess import Guess, loadings
from sure_reach.calibration.layout import EFFECTS
from sure_reach.calibration.levenberg_marquardt import Noise, minimise, misfit
from sure_reach.calibration.look_alikes import look_alikes
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.registration import registered
from sure_reach.calibration.samples import Comparison, Samples

_CONVINCING = 2.5  # standard errors
_IN_MOTION = ("lag", "smoothing")
_TAKE_UPS = 1.0, 0.001, 3.0  # gears; a drive that drags its link; a soft one
_FEW = 500  # samples, for choices between a few bodies
_UNMEASURED = 0.1
_CHANCE = 12.0  # log odds that a few more values can win by fitting the noise
_CLOSE_CALL = 2.5  # log odds
# Of the arm's size, by term. More is a tracker's distortion, and must stay unexplained.
_MOST_DROOP = np.array([0.08, 0.03, 0.08])


class Folds:
    """A fit's evidence, block by block. Neighbours in time are too alike to test each other."""

    def __init__(self, fit: Comparison, prior: Prior, free: Ints) -> None:
        self.noise, self._fit, self._free = Noise.shaped(fit.residuals), fit, free
        self._jacobian = fit.jacobian(free)
        starts = np.unique(fit.samples.blocks, return_index=True)[1][1:]
        self._blocks = np.split(np.arange(len(fit.samples)), starts)
        sums = [
            self.noise.normal_equations(self._jacobian[block], fit.residuals[block])
            for block in self._blocks
        ]
        self._curvatures, self._slopes = (np.array(part) for part in zip(*sums, strict=True))
        self._pull = prior.precisions(fit.guess.values)[free]
        self._offsets = prior.offsets(fit.guess.values)[free]

    def residuals(self, without: Ints | None = None) -> Floats:
        """Each sample's residual under a fit that saw nothing of its block."""
        is_kept = (
            np.ones(len(self._free), bool) if without is None else ~np.isin(self._free, without)
        )
        curvatures = self._curvatures.sum(axis=0) - self._curvatures + np.diag(self._pull)
        slopes = self._slopes.sum(axis=0) - self._slopes - self._pull * self._offsets
        steps = np.tile(np.where(is_kept, 0.0, -self._offsets), (len(slopes), 1))
        slopes = slopes - np.einsum("bij,bj->bi", curvatures, steps)
        kept = curvatures[:, is_kept][:, :, is_kept]
        steps[:, is_kept] = np.linalg.solve(kept, slopes[:, is_kept, None])[..., 0]
        moves = [
            self._jacobian[block] @ step for block, step in zip(self._blocks, steps, strict=True)
        ]
        return self._fit.residuals - np.concatenate(moves)

    def support(self, values: Ints) -> float:
        """By how many standard errors these values lower the held-out loss."""
        gains = self.noise.losses(self.residuals(values)) - self.noise.losses(self.residuals())
        by_block = np.array([gains[block].sum() for block in self._blocks])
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
        curvature = trust * self._curvatures.sum(axis=0) + np.diag(self._pull)
        scales = np.outer(*[np.sqrt(curvature.diagonal())] * 2)
        return np.linalg.inv(curvature / scales) / scales

    def measured(self, covariance: Floats) -> Floats:
        """How much of each free value comes from the recording and not the prior, from 0 to 1."""
        return 1 - covariance.diagonal() * self._pull


@dataclass(frozen=True, eq=False)
class Estimate:
    fit: Comparison
    prior: Prior
    effects: tuple[str, ...]  # those that were kept
    covariance: Floats  # of all values
    unmeasured: Ints  # values that stay at the URDF's, since the recording cannot fix them
    held_out: Floats  # each sample's residual
    rival: Guess | None  # other signs and zeros that are about as likely

    @property
    def guess(self) -> Guess:
        return self.fit.guess


def refine(guess: Guess, samples: Samples) -> Estimate:
    layout, prior = guess.layout, Prior.default(guess.layout)
    effects = [name for name in EFFECTS if samples.moves_smoothly or name not in _IN_MOTION]
    effects.remove("droop")  # it joins last, or it would hide which loading explains the sag
    samples = samples.accelerated_as(guess)
    few, free = samples.at_most(_FEW), layout.geometry_and(*effects)
    guess, rival = _likeliest(guess, few, prior, free)
    fit = minimise(_best_forms(guess, few, prior, free), samples, prior, free, precise=True)
    if Folds(fit, prior, free := layout.geometry_and(*effects, "droop")).supports(layout.droop):
        effects.append("droop")
        fit = minimise(fit.guess, samples, prior, free, precise=True)
    fit, effects = _supported(fit, prior, effects)
    free, trust = layout.geometry_and(*effects), 1.0
    for _ in range(2):
        folds = Folds(fit, prior, free)
        trust = folds.trust()
        prior = prior.refined(fit.guess.values, folds.covariance(trust).diagonal(), free)
        fit = minimise(
            registered(fit.guess, prior), samples, prior, free, precise=True, trust=trust
        )
    # A gain or sag too small to prove may still be there, and matter outside the recorded range.
    doubted = layout.geometry_and(*effects, "gain", "sag")
    prior = _with_bounds_on_dropped(fit, prior, np.setdiff1d(doubted, free), doubted, trust)
    folds = Folds(fit, prior, doubted)
    covariance = np.zeros((layout.count, layout.count))
    covariance[np.ix_(doubted, doubted)] = own = folds.covariance(trust)
    is_usual = prior.blunders(fit.guess.values)[doubted] < 0.5
    unmeasured = np.intersect1d(doubted[(folds.measured(own) < _UNMEASURED) & is_usual], free)
    free, values = np.setdiff1d(free, unmeasured), fit.guess.values
    guess = fit.guess.with_values(unmeasured, (values - prior.offsets(values))[unmeasured])
    fit = minimise(guess, samples, prior, free, precise=True, trust=trust)
    held_out = Folds(fit, prior, free).residuals()
    return Estimate(fit, prior, tuple(effects), covariance, unmeasured, held_out, rival)


def _likeliest(
    guess: Guess, samples: Samples, prior: Prior, free: Ints
) -> tuple[Guess, Guess | None]:
    """Among bodies that the search cannot tell apart; and the runner-up, if it is close."""

    def ranked(starts: list[Guess], chance: float = 0.0) -> list[tuple[float, Guess]]:
        """Misfits within `chance` of the least count as equal."""
        fits = [minimise(registered(start, prior), samples, prior, free) for start in starts]
        fits = [minimise(registered(fit.guess, prior), samples, prior, free) for fit in fits]
        least = min(misfit(fit.residuals) for fit in fits)
        costs = [
            max(misfit(fit.residuals) - least, chance)
            + prior.cost_of(fit.guess)
            + _CHANCE * (fit.idle_joints() & (fit.guess.agreement < 0.99)).any()
            for fit in fits
        ]
        return [(costs[index], fits[index].guess) for index in np.argsort(costs)]

    # The last joint may move the marker so little that its sign shows only beside the effects.
    last, middle = len(guess.axes) - 1, np.median(samples.postures()[:, -1])
    guess = ranked([guess, guess.flipped_about(last, middle)])[0][1]
    if prior.is_near_urdf(guess):
        return guess, None
    others = [registered(other, prior) for other in look_alikes(guess, prior)[:6]]
    others = [other for other in others if prior.cost_of(other) < prior.cost_of(guess) + 30]
    (least, guess), *rest = ranked([guess, *sorted(others, key=prior.cost_of)[:3]], _CHANCE)
    rivals = [other for cost, other in rest if cost < least + _CLOSE_CALL and _differ(other, guess)]
    return guess, rivals[0] if rivals else None


def _best_forms(guess: Guess, samples: Samples, prior: Prior, free: Ints) -> Guess:
    """Where the weight lies, and how soon the backlash is crossed."""

    def best(options: list[Guess]) -> Guess:
        """The first, unless another fits clearly better."""
        fits = [minimise(option, samples, prior, free, steps=2) for option in options]
        costs = [misfit(fit.residuals) + _CHANCE * (index > 0) for index, fit in enumerate(fits)]
        return fits[np.argmin(costs)].guess

    guess = best([replace(guess, take_up=take_up) for take_up in _TAKE_UPS])
    return best([replace(guess, loading=loading) for loading in loadings(guess.layout.arm)])


def _differ(one: Guess, other: Guess) -> bool:
    """In a sign, or by a half turn of any link but the last, which `registered` places."""
    turns = one.layout.turns[:-1]
    half_turned = np.cos(one.values[turns] - other.values[turns]) < 0
    return bool((one.agreement * other.agreement < 0).any() or half_turned.any())


def _supported(fit: Comparison, prior: Prior, effects: list[str]) -> tuple[Comparison, list[str]]:
    """Drop the least supported effect until held-out samples support all that remain."""
    layout = fit.guess.layout
    while effects:
        folds = Folds(fit, prior, layout.geometry_and(*effects))
        weakest = min(effects, key=lambda name: folds.support(layout.effect(name)))
        if (np.abs(fit.guess.values[layout.droop]) > _MOST_DROOP * layout.size).any():
            weakest = "droop"
        elif folds.supports(layout.effect(weakest)):
            break
        effects = [name for name in effects if name != weakest]
        guess = fit.guess.with_values(layout.effect(weakest), 0.0)
        fit = minimise(guess, fit.samples, prior, layout.geometry_and(*effects), precise=True)
    return fit, effects


def _with_bounds_on_dropped(
    fit: Comparison, prior: Prior, dropped: Ints, doubted: Ints, trust: float
) -> Prior:
    """A prior in which the dropped values are as large as could have gone unnoticed."""
    if not len(dropped):
        return prior
    trial = minimise(fit.guess, fit.samples, prior, doubted, steps=1, precise=True, trust=trust)
    variances = Folds(trial, prior, doubted).covariance(trust).diagonal()
    bounded = prior.refined(trial.guess.values, variances, doubted).narrow
    return replace(prior, narrow=np.where(prior.is_among(dropped), bounded, prior.narrow))
