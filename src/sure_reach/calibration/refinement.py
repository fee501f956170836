"""From the search's rough body to the final one, with only those effects that prove real."""

from dataclasses import dataclass, replace

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.folds import Folds
from sure_reach.calibration.guess import Guess, loadings
from sure_reach.calibration.layout import EFFECTS
from sure_reach.calibration.levenberg_marquardt import minimise, misfit_of
from sure_reach.calibration.limits import overruns
from sure_reach.calibration.look_alikes import look_alikes
from sure_reach.calibration.noise import deviation_of
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.registration import registered
from sure_reach.calibration.samples import Samples
from sure_reach.calibration.unexplained import Unexplained, unexplained_by

_IN_MOTION = ("lag", "smoothing")
_TAKE_UPS = 1.0, 0.001, 3.0  # gears; a drive that drags its link; a soft one
_JOINT_NOISES = 0.3, 0.8, 0.95, 0.99, 0.998
_CAMERA_NOISE = 5e-4  # metres
_FEW = 500  # samples, for choices between a few bodies
_UNMEASURED = 0.1
_DOUBTFUL = 0.3  # a chance
_FOLDED = 0.3  # of a joint's lever
_CHANCE = 12.0  # log odds that a few more values can win by fitting the noise
_CLOSE_CALL = 2.5  # log odds
# Of the arm's size, by term. More is a tracker's distortion, and must stay unexplained.
_MOST_DROOP = np.array([0.08, 0.03, 0.08])


@dataclass(frozen=True, eq=False)
class Estimate:
    fit: Comparison
    prior: Prior
    effects: tuple[str, ...]  # those that were kept
    dropped: tuple[str, ...]  # those that were tried in vain
    covariance: Floats  # of all values
    unmeasured: Ints  # values that stay at the URDF's, since the recording cannot fix them
    held_out: Floats  # each sample's residual
    unexplained: Unexplained
    rival: Guess | None  # other signs and zeros that are about as likely
    is_scale_doubted: bool  # though not kept

    @property
    def guess(self) -> Guess:
        return self.fit.guess


def refine(guess: Guess, samples: Samples, prior: Prior) -> Estimate:
    layout = guess.layout
    effects = [name for name in EFFECTS if samples.moves_smoothly or name not in _IN_MOTION]
    tried = [name for name in effects if layout.is_tracked or name != "droop"]
    effects.remove("droop")  # it joins last, or it would hide which loading explains the sag
    scale = ["scale"] if len(np.intersect1d(layout.adjustable(layout.scale), layout.scale)) else []
    samples = samples.accelerated_as(guess)
    few, free = samples.at_most(_FEW), layout.geometry_and(*effects, *scale)
    if layout.spot_names:
        guess = _with_joint_noise(guess, few, prior, free)
    guess, rival = _likeliest(guess, few, prior, free)
    fit = minimise(_best_forms(guess, few, prior, free), samples, prior, free, precise=True)
    free = layout.geometry_and(*effects, *scale, "droop")
    if "droop" in tried and Folds(fit, prior, free).supports(layout.droop):
        effects.append("droop")
        fit = minimise(fit.guess, samples, prior, free, precise=True)
    fit, effects = _supported(fit, prior, effects, scale)
    free, trust = layout.geometry_and(*effects, *scale), 1.0
    for _ in range(2):
        folds = Folds(fit, prior, free)
        trust = folds.trust()
        prior = prior.refined(fit.guess.values, folds.covariance(trust).diagonal(), free)
        fit = minimise(
            registered(fit.guess, prior), samples, prior, free, precise=True, trust=trust
        )
    doubt = np.zeros(layout.count)  # what a scale would change that may be off, but is not kept
    if scale:
        variance = Folds(fit, prior, free).covariance(trust).diagonal()[free == layout.scale]
        if (chance := prior.chance_of_scale(fit.guess.values, variance, _is_tag(fit))) > 0.5:
            effects += scale
        else:
            free, scaled = layout.geometry_and(*effects), fit.guess
            fit = minimise(_unscaled(scaled), samples, prior, free, precise=True, trust=trust)
            doubt = (scaled.values - fit.guess.values) * np.sqrt(chance) * (chance > _DOUBTFUL)
    # A gain or sag too small to prove may still be there, and matter outside the recorded range.
    doubted = layout.geometry_and(*effects, "gain", "sag")
    prior = _with_bounds_on_dropped(fit, prior, np.setdiff1d(doubted, free), doubted, trust)
    unexplained = unexplained_by(fit, prior, free)
    folds = Folds(fit, prior, doubted)
    own = folds.covariance(trust)
    is_usual = prior.blunders(fit.guess.values)[doubted] < 0.5
    unmeasured = np.intersect1d(doubted[(folds.measured(own) < _UNMEASURED) & is_usual], free)
    clues = np.append(overruns(fit.guess, fit.postures)[:-1], 0.0)  # `open_turn` heeds the last
    wider = prior.widened(folds.optimum(trust), own.diagonal(), doubted, clues)
    folds.heed(wider)
    covariance = np.outer(doubt, doubt)
    covariance[np.ix_(doubted, doubted)] += folds.covariance(min(trust, unexplained.trust))
    guess, free = _as_described(fit.guess, prior, unmeasured), np.setdiff1d(free, unmeasured)
    fit = minimise(guess, samples, prior, free, precise=True, trust=trust)
    held_out = fit.unweighted(Folds(fit, prior, free).residuals())
    kept, dropped = tuple(effects), tuple(name for name in tried if name not in effects)
    found = covariance, unmeasured, held_out, unexplained, rival, bool(doubt.any())
    return Estimate(fit, prior, kept, dropped, *found)


def _is_tag(fit: Comparison) -> bool:
    """Poses as noisy as a camera's."""
    return fit.guess.layout.has_orientations and deviation_of(fit.misses) > _CAMERA_NOISE


def _unscaled(guess: Guess) -> Guess:
    """The tracker's scale is handed to the arm, so that a fit begins where the last one ended."""
    layout, values, scale = guess.layout, guess.values.copy(), guess.scale
    values[layout.shifts] += (scale - 1) * guess.chain.origins[:, :3, 3]
    values[layout.hand] += (scale - 1) * guess.chain.hand[:3, 3] @ guess.hand_basis
    values[layout.shifts[0]] -= (scale - 1) * guess.tracker_pose[:3, 3]
    values[layout.scale] = 0.0
    if layout.has_tracker_frame:
        values[layout.mounts[0, :3]] -= values[layout.shifts[0]]
        values[layout.shifts[0]] = 0.0
    return replace(guess, values=values)


def _with_joint_noise(guess: Guess, samples: Samples, prior: Prior, free: Ints) -> Guess:
    """The search knew of none, and may have made up a body that lessens it."""

    def fitted(starts: list[Guess]) -> list[Comparison]:
        """An arm that stacks its spots on an axis has none of that joint's noise."""
        fits = [minimise(start, samples, prior, free) for start in starts]
        sound = [fit for fit in fits if not fit.guess.is_misshapen]
        return [fit for fit in sound if fit.lever_shares().min() > _FOLDED] or fits

    def best(starts: list[Guess]) -> Guess:
        return min(fitted(starts), key=lambda fit: misfit_of(fit) + prior.cost_of(fit.guess)).guess

    layout = guess.layout
    starts = [guess] if layout.is_tracked else [guess, Guess.as_described(layout)]
    guess = best([replace(start, joint_noise=np.median(_JOINT_NOISES)) for start in starts])
    blunders = np.flatnonzero(prior.blunders(guess.values) > 0.5)
    for index in np.intersect1d(blunders, layout.mounts[1:])[:, None]:
        guess = best([guess, _as_described(guess, prior, index)])
    # The weights' own share of the likelihood counts only here: it would favour short levers.
    fits = fitted([replace(guess, joint_noise=share) for share in _JOINT_NOISES])
    return min(
        fits, key=lambda fit: misfit_of(fit) - sum(part.log_weight() for part in fit.measurements)
    ).guess


def _as_described(guess: Guess, prior: Prior, indices: Ints) -> Guess:
    """With the URDF's values there, but for quarter turns."""
    return guess.with_values(indices, (guess.values - prior.offsets(guess.values))[indices])


def _likeliest(
    guess: Guess, samples: Samples, prior: Prior, free: Ints
) -> tuple[Guess, Guess | None]:
    """Among bodies that the search cannot tell apart; and the runner-up, if it is close."""
    is_touched = not guess.layout.is_tracked

    def ranked(starts: list[Guess], chance: float = 0.0) -> list[tuple[float, Guess]]:
        """Misfits within `chance` of the least count as equal."""
        fits = [minimise(registered(start, prior), samples, prior, free) for start in starts]
        fits = [minimise(registered(fit.guess, prior), samples, prior, free) for fit in fits]
        least = min(misfit_of(fit) for fit in fits)
        costs = [
            max(misfit_of(fit) - least, chance)
            + prior.cost_of(fit.guess)
            + _CHANCE * ((fit.idle_joints() | is_touched) & fit.guess.changed_axes).any()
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
        costs = [misfit_of(fit) + _CHANCE * (index > 0) for index, fit in enumerate(fits)]
        return fits[np.argmin(costs)].guess

    guess = best([replace(guess, take_up=take_up) for take_up in _TAKE_UPS])
    return best([replace(guess, loading=loading) for loading in loadings(guess.layout.arm)])


def _differ(one: Guess, other: Guess) -> bool:
    """In a sign, or by a half turn of any link but the last, which `registered` places."""
    turns = one.layout.turns[:-1]
    half_turned = np.cos(one.values[turns] - other.values[turns]) < 0
    return bool((one.agreement * other.agreement < 0).any() or half_turned.any())


def _supported(
    fit: Comparison, prior: Prior, effects: list[str], others: list[str]
) -> tuple[Comparison, list[str]]:
    """Drop the least supported effect until held-out samples support all that remain."""
    layout = fit.guess.layout
    while effects:
        folds = Folds(fit, prior, layout.geometry_and(*effects, *others))
        weakest = min(effects, key=lambda name: folds.support(layout.effect(name)))
        if (np.abs(fit.guess.values[layout.droop]) > _MOST_DROOP * layout.size).any():
            weakest = "droop"
        elif folds.supports(layout.effect(weakest)):
            break
        effects = [name for name in effects if name != weakest]
        guess = fit.guess.with_values(layout.effect(weakest), 0.0)
        free = layout.geometry_and(*effects, *others)
        fit = minimise(guess, fit.samples, prior, free, precise=True)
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
