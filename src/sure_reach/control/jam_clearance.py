"""How far the setpoint may go, so that the arm stays clear even if a joint does not follow.

A joint that jams takes the others off the checked path. Noticing that and then braking is too late
by the reaction time and the braking distance, so no command may lead that far in the first place.
"""

from functools import cache

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.checker import CollisionChecker

# The shares of a way at which it is sampled: densely at first, since tight places allow little.
SAMPLES = np.linspace(0.0, 1.0, 10) ** 2
_CATCHING_UP = np.arange(4)[:, None] / 4  # the shares of a joint's lag, crossed once it is freed
_KEPT_SHARE = 0.25  # of the path's own clearance, which also covers dips between samples
_MOST_KEPT = 0.01  # metres
_AMPLE = _MOST_KEPT / _KEPT_SHARE


def share_clear_of_jams(
    checker: CollisionChecker, path: Floats, way: Floats, unseen: float
) -> float:
    """The share of the way ahead that is clear with any one joint stuck anywhere on it.

    `way` begins with the measured posture and goes on through the postures expected at `SAMPLES`.
    `path` has the planned postures that correspond. A loss of `unseen` metres is always allowed.
    """
    stuck_at, others_at = _pairs(len(way))
    places = np.vstack([way[0] + _CATCHING_UP * (way[1] - way[0]), way[1:]])
    is_stuck = np.eye(way.shape[1], dtype=bool)
    postures = np.where(is_stuck, places[stuck_at, None], way[others_at, None])
    spare = np.full(len(way), np.inf)
    for clearance in (checker.obstacle_clearance, checker.own_clearance):
        kept = _kept(np.minimum.accumulate(clearance(path, _AMPLE)), unseen)
        left = clearance(postures.reshape(-1, way.shape[1]), _AMPLE).reshape(len(postures), -1)
        np.minimum.at(spare, others_at, left.min(axis=1) - kept[others_at])
    return _share_until_zero(spare[1:])


def share_clear_of_sinking(
    checker: CollisionChecker, posture: Floats, slide: Floats, unseen: float
) -> float:
    """The share of a slide of the setpoint that is clear if one joint comes along, or all do."""
    comes_along = np.vstack([np.eye(len(slide)), np.ones(len(slide))])
    postures = (posture + SAMPLES[:, None, None] * comes_along * slide).reshape(-1, len(slide))
    spare = np.full(len(SAMPLES), np.inf)
    for clearance in (checker.obstacle_clearance, checker.own_clearance):
        left = clearance(postures, _AMPLE).reshape(len(SAMPLES), -1).min(axis=1)
        spare = np.minimum(spare, left - _kept(left[:1], unseen))
    return _share_until_zero(spare)


def _kept(clearances: Floats, unseen: float) -> Floats:
    return np.minimum(_KEPT_SHARE * clearances, clearances - unseen)


def _share_until_zero(spare: Floats) -> float:
    first = int(np.argmax(spare < 0))
    if first == 0:
        return float(spare[0] >= 0)
    return float(np.interp(0.0, spare[[first, first - 1]], SAMPLES[[first, first - 1]]))


@cache
def _pairs(count: int) -> tuple[np.ndarray, ...]:
    """Each posture ahead, with each place before it."""
    stuck_at, others_at = np.triu_indices(count + len(_CATCHING_UP) - 1, 1)
    others_at -= len(_CATCHING_UP) - 1
    return stuck_at[others_at > 0], others_at[others_at > 0]
