"""Which touches meet in their dents, on an arm that may be far from its URDF.

Each touch is set against what all the others predict of it, and against how sure they are. So a
probe or a wrong link is learned, while a rest beside the dent is found out: at once, or when later
touches have shown enough. The fit proper cannot do this, since it takes the scatter from the
residuals, which a few touches lack.
"""

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.global_search import Search
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.joint_readings import without_wraps
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.touch_screening import fewest_touches, touch_samples

_STEPS = 10
_OFF = 5.0  # standard deviations
_MEDIAN_SQUARE = 2.37  # of a unit Gaussian in three dimensions
# The least scatter, as a share of the arm's size, is the first plus the second over the touches.
_FINEST, _UNPROVEN = 0.0003, 0.02
_STIFF = 2.0  # times the usual spreads
_FOUNDERS = 5  # a dent is where its first touches are
_POOR_SCATTER, _POOR_SHARE = 0.01, 0.7  # of the arm's size; of the touches, that meet
_SEARCH_EVERY = 4  # touches
_COST = attrgetter("cost")


@dataclass(frozen=True, eq=False)
class Meeting:
    """`postures` have their wraps undone, and `dents` count from 0."""

    guess: Guess
    postures: Floats
    dents: Ints
    misses: Floats  # metres between each touch and its dent, by the other touches
    deviations: Floats  # the same, in standard deviations
    scatter: float  # metres, along one axis
    free: Ints  # the arm's values, which are all that are fitted but the dents' places
    covariance: Floats  # of those
    cost: float  # the negative log probability, in which all touches that are off count alike

    @classmethod
    def of(cls, arm: Arm, postures: Floats, dents: Ints, before: "Meeting | None") -> "Meeting":
        """Of two touches or more. `before` is a start for the fit."""
        names = tuple(map(str, range(dents.max() + 1)))
        layout = Layout(arm, is_tracked=False, spot_names=names)
        postures = without_wraps(arm, postures)[0]
        starts = [Guess.as_described(layout)]
        if before is not None:
            starts.append(_carried_over(before.guess, layout))
        best = min((_fitted(start, postures, dents) for start in starts), key=_COST)
        beyond = len(dents) - fewest_touches(len(arm.joints))
        if best.is_poor and beyond >= 0 and beyond % _SEARCH_EVERY == 0:  # a joint may be flipped
            samples = touch_samples(layout, postures, dents)
            found = Search(layout, samples, np.random.default_rng(0)).run(thorough=False)
            lengths = np.append(layout.shifts, layout.hand)  # slips may have shrunk them
            best = min(best, _fitted(found.with_values(lengths, 0.0), postures, dents), key=_COST)
        return best

    @property
    def meets(self) -> Bools:
        return self.deviations < _OFF

    @property
    def is_poor(self) -> bool:
        is_loose = self.scatter > _POOR_SCATTER * self.guess.layout.size
        return bool(is_loose or self.meets.mean() < _POOR_SHARE)

    @property
    def places(self) -> Floats:
        """(dents, 3)."""
        return self.guess.values[self.guess.layout.spots]


def _carried_over(guess: Guess, layout: Layout) -> Guess:
    values, own = np.zeros(layout.count), slice(layout.spots[0, 0])
    values[own] = guess.values[own]
    return replace(guess, layout=layout, values=values)


def _precisions(prior: Prior, count: int) -> Floats:
    """Of one Gaussian as wide as the prior's mixture, so that a blunder is not taken for a slip.

    But an arm can be bent to fit a few touches wherever they are, so those get less room.
    """
    variances = (prior.narrow**2 + prior.odds * prior.wide**2) / (1 + prior.odds)
    if count < fewest_touches(len(prior.layout.arm.joints)):
        stiff = np.minimum(variances, (_STIFF * prior.narrow) ** 2)
        variances = np.where(prior.odds >= 1, variances, stiff)
    return 1 / variances


def _fitted(guess: Guess, postures: Floats, dents: Ints) -> Meeting:
    """Gauss-Newton steps, in which a touch counts less the further the others put it off."""
    layout, count = guess.layout, len(dents)
    samples, prior = touch_samples(layout, postures, dents), Prior.default(layout)
    free = layout.geometry_and("gain", "sag")
    precisions = _precisions(prior, count)[free]
    tips = -Comparison(guess.with_values(layout.spots, 0.0), samples).residuals
    for dent in np.unique(dents):
        place = np.median(tips[dents == dent][:_FOUNDERS], axis=0)
        guess = guess.with_values(layout.spots[dent], place * (1 + layout.growth @ guess.values))
    squares = (Comparison(guess, samples).residuals ** 2).sum(axis=1)
    least = layout.size * (_FINEST + _UNPROVEN / count)
    scatter = max(np.sqrt(np.median(squares) / _MEDIAN_SQUARE), least)
    squares /= scatter**2
    for _ in range(_STEPS):
        fit, weights = Comparison(guess, samples), 1 / (1 + (squares / (_OFF - 1) ** 2) ** 3)
        rows, residuals = fit.jacobian(free) / scatter, fit.residuals / scatter
        weighted = (rows * weights[:, None, None]).reshape(-1, len(free)).T
        covariance = np.linalg.inv(weighted @ rows.reshape(-1, len(free)) + np.diag(precisions))
        pull = weighted @ residuals.ravel() - precisions * prior.offsets(guess.values)[free]
        guess = guess.with_values(free, guess.values[free] + (step := covariance @ pull))
        leverages = rows @ covariance @ rows.swapaxes(1, 2)
        without = np.linalg.inv(np.eye(3) - weights[:, None, None] * leverages)
        misses = without @ (residuals - rows @ step)[..., None]
        variances = np.eye(3) + without @ leverages
        squares = (misses * np.linalg.solve(variances, misses)).sum(axis=(1, 2))
        metres = scatter * np.linalg.norm(misses[..., 0], axis=1)
        used, scatter = scatter, max(scatter * np.sqrt(np.median(squares) / _MEDIAN_SQUARE), least)
        squares *= (used / scatter) ** 2
    own = ~np.isin(free, layout.spots)
    cost = 3 * count * np.log(scatter) + squares.clip(0, _OFF**2).sum() / 2 + prior.cost_of(guess)
    found = metres, np.sqrt(squares), scatter, free[own], covariance[np.ix_(own, own)], cost
    return Meeting(guess, postures, dents, *found)
