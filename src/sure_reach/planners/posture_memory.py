"""The posture memory of any arm: a diverse set of postures for a target, from the body model."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from sure_reach.arm.description import MAX_JOINTS, Arm
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import ROUNDING, checker_of
from sure_reach.geometry.ik import EXACT, IK, NEAR, Attempts
from sure_reach.task.failure import UnreachableError
from sure_reach.task.regions import JointRegion, PostureSet, Target, fitted_region
from sure_reach.task.targets import NamedTarget, PostureTarget

_QUICK_SEEDS, _QUICK_STEPS = 128, 16
_ROUNDS = ((256, 40), (1024, 60), (2048, 150))  # seeds and steps, until a round finds enough
_ENOUGH = 16
_SAME = 0.02  # radians
_UNRELATED = np.exp(np.sqrt(np.arange(MAX_JOINTS) + 0.5))
_NEAR_A_LIMIT = 0.1  # of a joint's range


def recall_postures(body: Body, target: Target, seed: int = 0, dense: bool = False) -> PostureSet:
    """Postures near a joint's limit weigh less. Those in which the arm touches itself are left
    out, unless all do. A plan needs no `dense` set, since it samples more where few are free."""
    region = fitted_region(body, target)
    if isinstance(region, JointRegion):
        named = isinstance(target, NamedTarget)  # displays need not look it up again
        return PostureSet(
            PostureTarget(region.posture) if named else target, region.posture[None], np.ones(1)
        )
    ik = IK(body, region)
    seeds = ik.spread_over_bounds(_quick_shares(len(body.arm.joints), seed))
    if dense or len(found := ik.attempt(seeds, steps=_QUICK_STEPS).within(EXACT)) < _ENOUGH:
        attempts = search_everywhere(ik, len(body.arm.joints), np.random.default_rng(seed))
        if not len(found := ik.solutions(attempts)):
            raise UnreachableError(_why_unreachable(body, ik, attempts))
    postures = distinct(found)
    free = postures.compress(checker_of(body, ()).clearance(postures, ROUNDING) > 0, 0)
    postures = free if len(free) else postures
    weights = _ease(body.arm, postures)
    return PostureSet(target, postures, weights / weights.sum())


@lru_cache(maxsize=16)
def _quick_shares(joints: int, seed: int) -> Floats:
    return np.random.default_rng([seed, 3]).random((_QUICK_SEEDS, joints))


def search_everywhere(ik: IK, joints: int, rng: np.random.Generator) -> Attempts:
    attempts = Attempts(np.empty((0, joints)), np.empty((0, 2)))
    for count, steps in _ROUNDS:
        more = ik.attempt(ik.spread_over_bounds(rng.random((count, joints))), steps=steps)
        attempts = attempts.joined(more)
        if len(ik.solutions(attempts)) >= _ENOUGH:
            break
    return attempts


def distinct(postures: Floats) -> Floats:
    """The first of the postures in each small cell of joint space, in their order."""
    keys = (np.rint(postures / _SAME) @ _UNRELATED[: postures.shape[1]]).tolist()
    firsts = dict(zip(keys[::-1], range(len(keys))[::-1], strict=True))
    return postures if len(firsts) == len(keys) else postures.take(sorted(firsts.values()), 0)


def _ease(arm: Arm, postures: Floats) -> Floats:
    slack = np.minimum(postures - arm.lower, arm.upper - postures) / _near_limits(arm)
    return np.maximum(slack.min(axis=1, initial=1.0), 0.1)


@lru_cache(maxsize=16)
def _near_limits(arm: Arm) -> Floats:
    return _NEAR_A_LIMIT * np.where(arm.continuous, 1.0, arm.upper - arm.lower).clip(1e-9)


def _why_unreachable(body: Body, ik: IK, attempts: Attempts) -> str:
    if np.isfinite((region := ik.region).bounds[3:]).any():
        ik = IK(body, replace(region, bounds=np.append(region.bounds[:3], [np.inf] * 3)))
        attempts = search_everywhere(ik, len(body.arm.joints), np.random.default_rng(0))
    gap = ik.misses(attempts.postures)[:, 0].min()
    if gap <= max(NEAR[0], region.tolerance):
        return "The hand can reach that position, but not with that orientation."
    return f"The target is out of reach: the hand comes no nearer than {gap:.4g} m."
