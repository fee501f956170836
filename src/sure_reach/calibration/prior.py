"""What is believed of an arm before it moves: most values are near the URDF's, a few far off.

The hand's positions leave some things open, such as where along its own axis a link sits. This
belief settles those, and so puts the links' shapes in their places.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.survey import Survey

QUARTER_TURN = np.pi / 2
_QUARTER_TURN_COST = 4.5  # costs are negative log odds
_FLIP_COST = 2.5
_UPSIDE_DOWN_COST = 1.0  # more for the first joint, whose flip a camera's pose can stand in for
_OTHER_AXIS_COST = 8.0
_STUBBORNNESS = 0.02  # how many measured values a default spread counts as
_ZERO = 0.03  # radians, a joint's usual error
_WIDEST = 4.0  # times a default spread
_HINT = 2.0
_LUCK = 1.4  # so many fewer values give a spread's expected size, and not its likeliest
_SQUARE = 0.02  # radians by which a marker that is mounted parallel to the tip is off
_APART = 3.0
_NEVER = 1e-9
_LIKELY = 0.1  # the chance of a blunder from which the uncertainty covers it
_SCALE_ERRORS = 0.01, 0.04  # a tracker's, as from a tag that is badly measured, or not at all
_SCALE_ODDS = 0.125, 1.0  # of each: for any tracker, and for a tag that its user has printed
_SHRINKAGE = 0.002  # of all links alike, as of printed ones


@dataclass(frozen=True, eq=False)
class Prior:
    """Each value is drawn from a narrow Gaussian or, if it is a blunder, from a wide one."""

    layout: Layout
    narrow: Floats
    wide: Floats
    odds: Floats  # of a blunder
    parts: Ints  # values of one part blunder together; each holds its part's first index
    families: tuple[Ints, ...]  # values that share one narrow spread
    survey: Survey | None = None

    @classmethod
    def default(cls, layout: Layout) -> "Prior":
        size, units, slides = layout.size, layout.joint_units, layout.arm.prismatic
        table, parts = np.zeros((3, layout.count)), np.arange(layout.count)
        angles = np.append(layout.tilts, layout.turns[slides])
        links = np.array([joint.origin[:3, 3] for joint in layout.arm.joints])
        known, beside = layout.known, max(0.07 * size, 0.06)
        marker_turn = _SQUARE if "marker-turn" in known else 10.0
        # A marker that is said to be beside the tip must not draw the last link towards itself.
        is_apart = layout.has_own_tip and "marker-place" not in known
        marker = (_APART * beside,) * 2 if is_apart else (0.002 * size, beside)
        for indices, narrow, wide, odds in [
            (np.append(layout.mounts[0], layout.spots), 10.0, 10.0, 1.0),
            (layout.marker_turn, marker_turn, marker_turn, 1.0),
            (layout.scale, _SCALE_ERRORS[1], 0.3, 0.05),
            (layout.shifts, 0.002 * size, 0.05 * size, np.where(abs(links) > 1e-3, 0.02, 0.002)),
            (angles, 0.01, 0.7, 0.001),
            (layout.turns[~slides], _ZERO, 1.0, 0.05),
            (layout.hand, *marker, _NEVER if "marker-place" in known else 1.0),
            (layout.tip, 0.002 * size, beside, 1.0 if layout.spot_names else _NEVER),
            (layout.gain, 0.01, 0.3, 0.01),
            (layout.sag, 0.02 * units, 0.2 * units, 0.02),
            (layout.backlash, 0.01 * units, 0.1 * units, 0.02),
            (layout.lag, 0.2, 0.2, 1.0),
            (layout.smoothing, 0.02, 0.02, 1.0),
            (layout.droop, 0.02 * size, 0.02 * size, 1.0),
        ]:
            table[:, indices] = [np.full(indices.shape, each) for each in (narrow, wide, odds)]
        pairs = np.vstack([layout.tilts, layout.hand[:2], layout.tip[:2]])
        parts[pairs[:, 1]] = pairs[:, 0]
        shifts = np.concatenate([*layout.shifts, layout.tip, *[layout.hand] * (not is_apart)])
        families = shifts, angles, layout.turns[~slides], layout.gain, layout.sag, layout.backlash
        return cls(layout, table[0], table[1], table[2], parts, families)

    def searching(self) -> "Prior":
        """For fits from far away: zeros and the hand are free, and links resist growing."""
        spreads = self.wide.copy()
        spreads[self.layout.shifts] *= 0.2
        spreads[self.layout.turns] *= 10.0
        return replace(self, narrow=spreads, wide=spreads)

    def cost(self, values: Floats) -> Floats:
        """Of (..., count) values."""
        usual, blunder = self._log_densities(self.offsets(values))
        quarter_turns = np.abs(self._quarter_turns(values)) % 4 > 0
        return _QUARTER_TURN_COST * quarter_turns.sum(-1) - np.logaddexp(usual, blunder).sum(-1)

    def cost_of(self, guess: Guess) -> float:
        other_axes, flips = np.abs(guess.agreement) < 0.99, guess.agreement <= -0.99
        discrete = _OTHER_AXIS_COST * other_axes.sum() + _FLIP_COST * flips.sum()
        discrete += _UPSIDE_DOWN_COST * (self.layout.has_tracker_frame and flips[0])
        return float(self.cost(guess.values) + discrete)

    def is_near_urdf(self, guess: Guess) -> bool:
        """Whether its geometry has no flip, no quarter turn and no other blunder."""
        geometry = np.append(self.layout.mounts[1:], self.layout.hand)
        return bool(
            not guess.changed_axes.any()
            and not self._quarter_turns(guess.values).any()
            and (self.blunders(guess.values)[geometry] < 0.5).all()
        )

    def smooth_cost(self, values: Floats) -> float:
        """Without the steps between quarter turns, which a descent could not cross."""
        cost = -float(np.logaddexp(*self._log_densities(self.offsets(values))).sum())
        return cost + ((self.survey.equations(values)[0] ** 2).sum() / 2 if self.survey else 0.0)

    def normal_equations(self, values: Floats, free: Ints) -> tuple[Floats, Floats]:
        """That cost's curvature, and its downhill slope."""
        precisions = self.precisions(values)[free]
        curvature, slope = np.diag(precisions), -precisions * self.offsets(values)[free]
        if self.survey:
            misses, rows = self.survey.equations(values)
            rows = rows[:, free]
            curvature, slope = curvature + np.einsum("ri,rj", rows, rows), slope + misses @ rows
        return curvature, slope

    def offsets(self, values: Floats) -> Floats:
        """The values, with zeros measured from the nearest quarter turn."""
        offsets = values.copy()
        offsets[..., self._zeros] -= QUARTER_TURN * self._quarter_turns(values)
        return offsets

    def blunders(self, values: Floats) -> Floats:
        """The probability that each value is one."""
        usual, blunder = self._log_densities(self.offsets(values))
        return np.exp(blunder - np.logaddexp(usual, blunder))[self._firsts.searchsorted(self.parts)]

    def precisions(self, values: Floats) -> Floats:
        """Of the one Gaussian that pulls on these values as the mixture does."""
        blunders = self.blunders(values)
        return (1 - blunders) / self.narrow**2 + blunders / self.wide**2

    def refined(self, values: Floats, variances: Floats, free: Ints) -> "Prior":
        """Narrow spreads as this arm has them, so what went unmeasured is as far off as the rest.

        This is MacKay's evidence rule, except that a spread stops at the measurement's accuracy.
        """
        default, narrow = Prior.default(self.layout).narrow, self.narrow.copy()
        squares, counts, accuracies = self._evidence(values, variances, free)
        for family in self.families:
            total = squares[family].sum() + _STUBBORNNESS
            count = counts[family].sum() + _STUBBORNNESS
            if np.isin(family, self._zeros).any():
                # Few zeros can be measured, and the tilts, refined before, hint at their size.
                total += _HINT * (narrow[self.layout.tilts[0, 0]] / default[family[0]]) ** 2
                count += _HINT
            else:
                total += accuracies[family].sum()
            narrow[family] = default[family] * min(np.sqrt(total / count), _WIDEST)
        return replace(self, narrow=narrow)

    def _evidence(self, values: Floats, variances: Floats, free: Ints) -> Floats:
        """Each value's square, how far it is measured, and how well; in default spreads."""
        default, spreads = Prior.default(self.layout).narrow, np.zeros(len(values))
        spreads[free] = variances
        measured = (1 - spreads * self.precisions(values)).clip(0)
        terms = (self.offsets(values) / default) ** 2, measured
        weights = self.is_among(free) * (1 - self.blunders(values))
        return weights * [*terms, measured * (spreads / default**2).clip(0, 1)]

    def widened(self, values: Floats, variances: Floats, free: Ints, overruns: Floats) -> "Prior":
        """Wider where the recording leaves room for a blunder, though the best fit has none.

        This is a step of expectation propagation: each value gets the Gaussian that gives it the
        same second moment as the mixture does, beside all else that is known of it. A joint's
        overrun of its stops is a clue to its zero.
        """
        means, spreads = self._without_prior(values, variances, free)
        squares, odds = [], np.zeros(len(values))
        for sign, own in ((-1, self.narrow[free] ** 2), (1, self.wide[free] ** 2)):
            odds[free] += sign * _log_density(means, spreads + own)
            share = own / (spreads + own)
            squares.append(share * spreads + (share * means) ** 2)
        odds = self._by_part(odds)[self._firsts.searchsorted(self.parts)] + np.log(self.odds)
        chances = expit(odds[free])
        moments = (1 - chances) * squares[0] + chances * squares[1]
        wanted = (1 / moments - 1 / spreads).clip(self.wide[free] ** -2.0)
        is_open = (chances > _LIKELY) & (wanted < self.precisions(values)[free])
        narrow, wide = self.narrow.copy(), self.wide.copy()
        # Zeros that are set by eye may be much further off than the links' tilts hint.
        total, count, _ = self._evidence(values, variances, free)[:, self._zeros].sum(axis=1)
        spread = _ZERO * min(np.sqrt(total / max(count - _LUCK, 0.5)), _WIDEST)
        narrow[self._zeros] = narrow[self._zeros].clip(spread)
        narrow[self.layout.turns] = narrow[self.layout.turns].clip(overruns)
        opened = free[is_open]
        narrow[opened] = wide[opened] = np.maximum(wanted[is_open] ** -0.5, narrow[opened])
        # That a marker fits at the URDF's tip is no proof, where it would fit elsewhere too.
        is_anywhere = self.odds >= 1
        narrow[is_anywhere] = wide[is_anywhere] = self.wide[is_anywhere]
        return replace(self, narrow=narrow, wide=wide)

    def chance_of_scale(self, values: Floats, variance: Floats, is_tag: bool) -> float:
        """That the tracker's scale is off, and not all links alike."""
        (mean,), (spread,) = self._without_prior(values, variance, self.layout.scale)
        right, *wrong = (
            _log_density(mean, spread + own**2) for own in (_SHRINKAGE, *_SCALE_ERRORS)
        )
        return float(expit(np.logaddexp(*wrong) - right + np.log(_SCALE_ODDS[int(is_tag)])))

    def _without_prior(
        self, values: Floats, variances: Floats, free: Ints
    ) -> tuple[Floats, Floats]:
        """The mean and variance of each value, by the recording and the other values' priors."""
        left = (1 / variances - self.precisions(values)[free]).clip(1e-3 / self.wide[free] ** 2)
        means = self.offsets(values)[free] / variances / left
        return means, 1 / left

    def is_among(self, indices: Ints) -> Bools:
        return np.bincount(indices, minlength=self.layout.count) > 0

    def _quarter_turns(self, values: Floats) -> Floats:
        return np.round(values[..., self._zeros] / QUARTER_TURN)

    def _log_densities(self, offsets: Floats) -> tuple[Floats, Floats]:
        """(..., parts) each, for no blunder and for one."""
        usual, blunder = self._peaks
        squares = -0.5 * offsets**2
        return (
            usual + self._by_part(squares / self.narrow**2),
            blunder + self._by_part(squares / self.wide**2),
        )

    @cached_property
    def _peaks(self) -> tuple[Floats, Floats]:
        widening = self._by_part(np.log(self.wide / self.narrow))
        blunder = np.log(self.odds[self._firsts]) - widening
        return np.zeros_like(blunder), blunder

    def _by_part(self, terms: Floats) -> Floats:
        return np.add.reduceat(terms, self._firsts, axis=-1)

    @cached_property
    def _firsts(self) -> Ints:
        return np.unique(self.parts)

    @cached_property
    def _zeros(self) -> Ints:
        return self.layout.turns[~self.layout.arm.prismatic]


def _log_density(offset: Floats, variance: Floats) -> Floats:
    return -(np.log(variance) + offset**2 / variance) / 2
