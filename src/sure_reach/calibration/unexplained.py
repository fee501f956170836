"""How much of a fit's residual is a flaw of the model, and not the instrument's noise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sure_reach.arrays import Floats, Ints
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.folds import Folds
from sure_reach.calibration.noise import Noise
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.samples import Kind

_NOISE_MEMORY = 0.1  # seconds, after which a tracker's noise has started afresh
_SLOWEST_STREAM = 0.9  # seconds between two samples
_HALVINGS = 3
_FEWEST_SPOTS = 3  # for one to be held out whole
_INDEPENDENT = 0.7  # the least worth of a sample whose neighbours do not err with it
_ROWS_PER_JOINT = 20  # fewer may hide that they do


class Unexplained(NamedTuple):
    """Root mean squares, for each kind of measurement."""

    shown: Floats  # what is shown to be no noise
    counted: Floats  # what is not shown to be noise
    trust: float = 1.0  # what one sample is worth, as whole regions of postures err together


def unexplained_by(fit: Comparison, prior: Prior, free: Ints) -> Unexplained:
    """Noise differs between two visits to nearly the same posture; a flaw of the model does not.

    A stream of samples shows that. Between postures that were measured one by one, a cable's
    stretch or a gear's error changes as noise does. So if they show any flaw, or are too few to,
    all counts by which a fit misses a region that it has not seen.
    """
    samples, layout = fit.samples, fit.guess.layout
    postures = fit.postures * fit.levers().clip(0.01 * layout.size / layout.joint_units)
    inliers = np.flatnonzero(~Noise.shaped(fit.residuals, samples.groups).outliers(fit.residuals))
    groups = [inliers[samples.kinds[inliers] == kind] for kind, _, _ in samples.by_kind]
    residuals = fit.unweighted(fit.residuals)
    shown = np.array([_shared(samples.times[g], postures[g], residuals[g]) for g in groups])
    if samples.moves_smoothly and np.median(np.diff(samples.times[groups[0]])) < _SLOWEST_STREAM:
        return Unexplained(shown, shown)
    is_touch, blocks = samples.kinds == Kind.TOUCH, _regions(postures)
    if by_spot := len(layout.spot_names) >= _FEWEST_SPOTS:
        blocks[is_touch] = samples.spots[is_touch] % 2**_HALVINGS
    folds = Folds(Comparison(fit.guess, replace(samples, blocks=blocks)), prior, free)
    trust, is_many = folds.trust(), len(groups[0]) >= _ROWS_PER_JOINT * (len(fit.guess.axes) + 1)
    if is_many and trust > _INDEPENDENT and not shown[0]:
        return Unexplained(shown, shown)
    # From which side a joint came to rest is only a guess, so its backlash counts too.
    misses = fit.unweighted(folds.residuals(without=layout.backlash))
    for spot in range(by_spot * len(layout.spot_names)):  # a fit that has not seen it has no place
        own = is_touch & (samples.spots == spot)
        misses[own] -= np.median(misses[own], axis=0)
    squares = (misses**2).sum(axis=1)
    held_out = np.sqrt([squares[group].mean() for group in groups])
    return Unexplained(shown, np.maximum(shown, held_out), trust)


def _regions(postures: Floats) -> Ints:
    """Each is halved again and again, across the direction in which it is widest."""
    labels = np.zeros(len(postures), np.int64)
    for _ in range(_HALVINGS):
        labels *= 2
        for label in np.unique(labels):
            own = postures[labels == label] - postures[labels == label].mean(axis=0)
            along = own @ np.linalg.eigh(np.einsum("ni,nj", own, own))[1][:, -1]
            labels[labels == label] += along > np.median(along)
    return labels


def _shared(times: Floats, postures: Floats, residuals: Floats) -> float:
    """With the nearest other posture."""
    apart = np.unique((times - times[0]) // _NOISE_MEMORY, return_index=True)[1]
    postures, residuals = postures[apart], residuals[apart]
    if len(postures) < 10:
        return 0.0
    first, second = KDTree(postures).query(postures, k=2, eps=0.5)[1].T
    neighbours = np.where(second == np.arange(len(postures)), first, second)  # at rest, they tie
    products = (residuals * residuals[neighbours]).sum(axis=1)
    chance = 2 * products.std() * np.sqrt(2 / len(products))
    return float(np.sqrt(products.mean())) if products.mean() > chance else 0.0
