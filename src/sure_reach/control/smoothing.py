"""A moving average over time, which limits a trajectory's jerk.

An average keeps each limit of position, speed and acceleration that the trajectory keeps. Over a
window T, accelerations within ±a change by 2a / T a second at most. It stays on a straight leg, and
in a corner cuts inside by a T² / 24 at most, which the corner's proof of clearance allows for.
"""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats

_DEEPEST_CUT = 1e-3  # radians
_POWERS = np.arange(6)


class Smoothing(NamedTuple):
    window: float  # seconds
    accelerations: Floats  # the most that the trajectory may have before it is averaged
    cuts: Floats  # by which each joint may leave the path
    span: float  # the distance before and after a corner's parabola within which it may do so

    @classmethod
    def within(
        cls, speeds: Floats, accelerations: Floats, jerks: Floats, scales: Floats, period: float
    ) -> "Smoothing":
        """Where the window for a low jerk would cut too deep, the acceleration is lowered.

        It is no shorter than the period, or a driver's cubic would overshoot as the arm sets off.
        """
        room = 24 * _DEEPEST_CUT * scales
        longest = np.maximum(np.sqrt(room / accelerations), np.cbrt(2 * room / jerks)).min()
        window = float(min(max(*2 * accelerations / jerks, period), longest))
        accelerations = np.minimum(accelerations, jerks * window / 2)
        span = float(np.linalg.norm(speeds)) * window / 2
        return cls(window, accelerations, accelerations * window**2 / 24, span)


class Pieces(NamedTuple):
    """Postures as a piecewise quartic in time. The last piece has no end."""

    starts: Floats  # (count,), seconds
    coefficients: Floats  # (count, 5, joints), of the powers of the time since the piece's start

    @classmethod
    def steady(cls, posture: Floats, velocity: Floats, since: float) -> "Pieces":
        """At this posture at time 0."""
        coefficients = np.zeros((1, 5, len(posture)))
        coefficients[0, :2] = posture + since * velocity, velocity
        return cls(np.array([since]), coefficients)

    @property
    def rests_since(self) -> float:
        """Inf if the last piece moves."""
        moving = np.flatnonzero(self.coefficients[:, 1:].any(axis=(1, 2)))
        return float(np.append(self.starts, np.inf)[moving[-1] + 1]) if len(moving) else -np.inf

    def followed_by(self, other: "Pieces") -> "Pieces":
        return Pieces(*map(np.concatenate, zip(self, other, strict=True)))

    def before(self, time: float, window: float) -> "Pieces":
        """Those of the window that ends at `time`, which becomes time 0."""
        first = self.starts.searchsorted(time - window, side="right") - 1
        rows = slice(max(first, 0), self.starts.searchsorted(time))
        return Pieces(self.starts[rows] - time, self.coefficients[rows])

    def averaged(self, times: Floats, window: float) -> tuple[Floats, Floats]:
        """The mean posture in the window before each time, and how fast that changes."""
        # Counted from a posture nearby, so that a short window's difference keeps its digits.
        origin, coefficients = self.coefficients[0, 0], self.coefficients.copy()
        coefficients[:, 0] -= origin
        wholes = np.diff(self.starts)[:, None, None] ** _POWERS[1:] / _POWERS[1:]
        passed = np.zeros((len(self.starts), len(origin)))
        np.cumsum((wholes @ coefficients[:-1])[:, 0], axis=0, out=passed[1:])
        ends = np.concatenate([times, times - window])
        rows = self.starts[1:].searchsorted(ends, side="right")
        powers = (ends - self.starts[rows])[:, None] ** _POWERS
        sums = np.stack([powers[:, 1:] / _POWERS[1:], powers[:, :-1]], axis=1) @ coefficients[rows]
        sums[:, 0] += passed[rows]
        means = (sums[: len(times)] - sums[len(times) :]) / window
        return origin + means[:, 0], means[:, 1]
