"""The postures that reach a target under a task's bounds and obstacles, or why none does."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.geometry.ik import IK
from sure_reach.planners.posture_memory import distinct, recall_postures, search_everywhere
from sure_reach.task.failure import BlockedError
from sure_reach.task.regions import JointRegion, PoseRegion, PostureSet, Region, fitted_region
from sure_reach.task.task import AT_THE_LOCK, Task

LEAST_CLEARANCE = 4 * ROUNDING
_MOST_SEEDS = 256
_DENSE = 8192
_PULLED, _SETTLING = 15, 10  # postures drawn to the start per spare joint, and steps after that
_ENOUGH = 4
_NUDGES = (0.5, 0.3, 0.15, 0.1, 0.05, 0.02)  # radians
_PARENTS = 16


def free_postures(
    checker: CollisionChecker, start: Floats, goals: PostureSet, task: Task, seed: int
) -> tuple[Region, Floats]:
    """The region to reach, and a posture or more. Joints go the short way round from `start`."""
    body, region = checker.body, fitted_region(checker.body, goals.target)
    if task.conflict is not None:
        raise BlockedError(task.conflict)
    if isinstance(region, JointRegion):
        goal = bounded_posture(body, start, region, task)
        if checker.clearance(goal, ROUNDING)[0] <= 0:
            contact = checker.contact(goal)
            raise BlockedError(f"The target's posture is not free: {contact}.", contact)
        return region, goal
    ik, periods = IK(body, region, task.lower, task.upper, task.costs), region.periods(body)
    winds = np.count_nonzero(task.upper - task.lower > periods) or task.restrictions

    def wound(postures: Floats) -> Floats:
        if not winds:
            return postures
        return wound_near(postures, start, periods, task).clip(task.lower, task.upper)

    seeds = goals.postures
    if len(seeds) > _MOST_SEEDS:
        seeds = seeds[np.argsort(-goals.weights, kind="stable")[:_MOST_SEEDS]]
    found = ik.solutions(attempts := ik.attempt(wound(seeds)))
    # Under a pull or a next target, only a short stretch of the set is good.
    if task.restrictions or not len(found) or region.pull or task.next_weight:
        rng = np.random.default_rng([seed, 1])
        attempts = attempts.joined(search_everywhere(ik, len(start), rng))
        found = wound(ik.solutions(attempts))
    redundancy = ik.redundancy
    nearest = ((found - start) ** 2 @ task.costs**2).argsort()[: _PULLED * min(redundancy, 4)]
    pulled = ik.attempt(np.concatenate([start[None], found.take(nearest, 0)]), start, _SETTLING)
    if not len(found := distinct(wound(ik.solutions(pulled.joined(attempts))))):
        recall_postures(body, goals.target, seed)  # raises if the task is not to blame
        raise BlockedError(f"No posture reaches the target{task.under}.")
    if len(free := _free(checker, found)) >= (_ENOUGH if redundancy else 1):
        return region, free
    more = _search_for_clearance(checker, ik, found, task, np.random.default_rng([seed, 4]))
    return region, distinct(np.vstack([free, wound(more)]))


def _free(checker: CollisionChecker, postures: Floats) -> Floats:
    return postures.compress(checker.clearance(postures, 2 * LEAST_CLEARANCE) > LEAST_CLEARANCE, 0)


def many_free_postures(
    checker: CollisionChecker, start: Floats, region: PoseRegion, task: Task, seed: int
) -> Floats:
    """A dense, fresh sample, for when the usual one lies in pockets with no way in."""
    ik = IK(checker.body, region, task.lower, task.upper)
    shares = np.random.default_rng([seed, 2]).random((_DENSE, len(start)))
    found = distinct(ik.solutions(ik.attempt(ik.spread_over_bounds(shares), loosely=True)))
    free = _free(checker, found)
    return wound_near(free, start, region.periods(checker.body), task).clip(task.lower, task.upper)


def _search_for_clearance(
    checker: CollisionChecker,
    ik: IK,
    found: Floats,
    task: Task,
    rng: np.random.Generator,
) -> Floats:
    """Sample anew, and around the postures that come closest to being free."""
    clearances = checker.clearance(found, 2 * LEAST_CLEARANCE)
    for nudge in _NUDGES:
        parents = found[np.argsort(-clearances, kind="stable")[:_PARENTS]]
        nudged = rng.normal(np.repeat(parents, 8, axis=0), nudge)
        fresh = ik.spread_over_bounds(rng.random((_MOST_SEEDS, found.shape[1])))
        more = distinct(ik.solutions(ik.attempt(np.vstack([nudged, fresh]), loosely=True)))
        found = np.vstack([found, more])
        clearances = np.append(clearances, checker.clearance(more, 2 * LEAST_CLEARANCE))
        if np.count_nonzero(clearances > LEAST_CLEARANCE) >= _ENOUGH:
            break
    if clearances.max() <= LEAST_CLEARANCE:
        raise none_free(checker, found[clearances.argmax()], task)
    return found[clearances > LEAST_CLEARANCE]


def none_free(checker: CollisionChecker, best: Floats, task: Task) -> BlockedError:
    tight = checker.changed(margins=checker.world.margins + 2 * LEAST_CLEARANCE)
    contact = checker.contact(best) or tight.contact(best)
    return BlockedError(
        f"No posture that reaches the target{task.under} is free. In the best one, {contact}.",
        contact,
    )


def bounded_posture(body: Body, start: Floats, region: JointRegion, task: Task) -> Floats:
    """(1, joints). Raises if a lock or a range keeps the arm from it."""
    arm, goal = body.arm, region.posture[None]
    if arm.has_continuous:
        goal = wound_near(goal, start, region.periods(body), task)
    if task.restrictions:
        allowed = goal.clip(task.lower, task.upper)
        slack = AT_THE_LOCK * arm.joint_scales * task.locked + 1e-9
        if (beyond := np.abs(allowed - goal)[0] > slack).any():
            index = beyond.argmax()
            name, term = arm.joint_names[index], "lock on" if task.locked[index] else "range of"
            raise BlockedError(f"The {term} {name} keeps it from {goal[0, index]:g}.")
        goal = allowed
    return goal


def wound_near(postures: Floats, near: Floats, periods: Floats, task: Task) -> Floats:
    """Each joint turned as near to `near` as the task's bounds allow."""
    fewest = np.ceil((task.lower - postures) / periods)
    most = np.floor((task.upper - postures) / periods)
    turns = np.rint((near - postures) / periods)
    turns = np.where(fewest <= most, np.minimum(np.maximum(turns, fewest), most), turns)
    return np.where(np.isnan(periods), postures, postures + turns * periods)


def long_ways(postures: Floats, start: Floats, periods: Floats, task: Task) -> Floats:
    """The same postures, with one joint at a time going round the other way."""
    flips = np.diag(np.nan_to_num(periods))[~np.isnan(periods)]
    others = postures[:, None] + np.where(postures > start, -1.0, 1.0)[:, None] * flips
    others = others.reshape(-1, len(start))
    return others[((task.lower <= others) & (others <= task.upper)).all(axis=1)]
