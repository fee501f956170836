"""Single postures: for a target, how far one is from it, and to rest in."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from sure_reach.arm.side_joints import gripper_of, robot_of, side_joints_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.ik import IK
from sure_reach.geometry.simd import WIDTH
from sure_reach.task.failure import BlockedError, UnreachableError
from sure_reach.task.regions import JointRegion, Target
from sure_reach.task.targets import HandTarget, NamedTarget
from sure_reach.task.task import Term

_HASTY_BATCHES, _MOST_BATCHES = 256 // WIDTH, 1024 // WIDTH
_PATIENT_STEPS = 150
_CANDIDATES = 1024
_AMPLE = 0.05  # of the arm's size


def any_posture(body: Body, target: HandTarget) -> Floats | None:
    """The first posture found that reaches the target within the limits. It may not be free."""
    try:
        ik, batches = IK(body, target.region(body).fitted_to(body)), _seed_batches(body)
    except UnreachableError:
        return None
    for seeds in batches[:_HASTY_BATCHES]:
        if (found := ik.first_exact(seeds)) is not None:
            return found
    attempts = ik.attempt(np.concatenate(batches[_HASTY_BATCHES:]), steps=_PATIENT_STEPS)
    return next(iter(ik.solutions(attempts)), None)


def distance_to(body: Body, target: Target, posture: Floats) -> float:
    """Metres from the hand to the nearest place that the target asks for, tolerances aside."""
    region = target.region(body)
    if isinstance(region, JointRegion):
        is_there = posture.tolist() == region.posture.tolist()
        return 0.0 if is_there else math.dist(*body.hand_position([posture, region.posture]))
    if not region.bounds[:3].any():  # with all its digits
        return math.dist(body.hand_position(posture), region.position)
    return float(IK(body, region).misses(posture[None])[0, 0])


@lru_cache(maxsize=16)
def _seed_batches(body: Body) -> Floats:
    seeds = body.arm.random_postures(_MOST_BATCHES * WIDTH, np.random.default_rng(0))
    return seeds.reshape(_MOST_BATCHES, WIDTH, -1)


def checker_at_rest(body: Body, obstacles: Iterable[Term] = ()) -> CollisionChecker:
    """With the fingers anywhere, and other side joints where a simulated arm starts them."""
    robot, gripper = robot_of(body.arm), gripper_of(body.arm)
    spans = {
        name: (robot.rest_position(joint), robot.rest_position(joint))
        for name, joint in side_joints_of(body.arm).items()
        if gripper is None or name not in gripper.joints
    }
    return CollisionChecker(body, obstacles).given(side_joints=spans)


def resting_posture(body: Body, obstacles: Iterable[Term] = ()) -> Floats:
    """A free, unfolded posture, away from limits and singularities. It is always the same."""
    arm, space, checker = body.arm, workspace_of(body), checker_at_rest(body, obstacles)
    lower, upper = arm.lower.clip(-np.pi, None), arm.upper.clip(None, np.pi)
    lower, upper = np.where(lower < upper, (lower, upper), (arm.lower, arm.upper))
    offsets = np.random.default_rng(0).uniform(-1, 1, (_CANDIDATES, len(lower)))
    offsets *= np.linspace(0, 1, _CANDIDATES)[:, None] ** 0.25
    postures = (lower + upper + offsets * (upper - lower)) / 2
    clearances = checker.clearance(postures, _AMPLE * space.size)
    if clearances.max() <= 0:
        contact = checker.contact(postures[clearances.argmax()])
        raise BlockedError(f"The arm has no free posture to rest in: {contact}.")
    places = body.segment_poses(postures)[:, 1:, :3, 3]
    hands = body.hand_position(postures)
    heights = np.minimum(places[:, 1:, 2].min(axis=1, initial=np.inf), hands[:, 2]) - min(
        body.chain.origins[0, 2, 3], 0.0
    )
    stretch = np.linalg.norm(hands - body.chain.origins[0, :3, 3], axis=1) / space.size
    dexterity = _dexterity(body, postures)
    scores = (
        2 * clearances / clearances.max()
        + 2 * np.minimum(dexterity / max(np.quantile(dexterity, 0.8), 1e-9), 1)
        + 2 * np.minimum(heights / (0.15 * space.size), 1) * (not space.is_planar)
        - 3 * np.abs(stretch - 0.65)
        - 2 * (offsets**2).mean(axis=1)
        - np.abs(offsets).max(axis=1)
    )
    return postures[np.where(clearances > 0, scores, -np.inf).argmax()]


NamedTarget.defaults["rest"] = lru_cache(maxsize=16)(resting_posture)


def _dexterity(body: Body, postures: Floats) -> Floats:
    """The least singular value of the hand's Jacobian, of those that this arm ever has."""
    poses, slides = body.segment_poses(postures)[:, 1:], body.chain.prismatic[:, None]
    axes = np.einsum("pjab,jb->pja", poses[..., :3, :3], body.chain.axes)
    levers = (body.hand_position(postures)[:, None] - poses[..., :3, 3]) / workspace_of(body).size
    jacobians = np.where(slides, axes, np.cross(axes, levers))
    if len(slides) >= 6:
        jacobians = np.concatenate([jacobians, 0.3 * axes * ~slides], axis=2)
    values = np.linalg.svd(jacobians, compute_uv=False)
    typical = np.median(values, axis=0)
    return values[:, np.count_nonzero(typical >= 0.03 * typical[0]) - 1]
