"""The postures at which a move may end, for all its candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.body.body import Body
from sure_reach.geometry.ik import IK, MOST_USED
from sure_reach.planners.free_postures import bounded_posture, long_ways, wound_near
from sure_reach.planners.goals import aim_surcharges
from sure_reach.planners.posture_memory import distinct, recall_postures
from sure_reach.task.failure import BlockedError, ReachError, UnreachableError
from sure_reach.task.pointing import Pointing
from sure_reach.task.regions import JointRegion, PoseRegion, Target, fitted_region
from sure_reach.task.steps import Move, Step, blaming
from sure_reach.task.task import Task

_SEEDS = 640  # for all candidates together
_MOST_SEEDS = 128  # for one
_BATCH = 16  # seeds, which fill the kernels' lanes
_STEPS = 24


class Ends(NamedTuple):
    postures: Floats  # (count, joints)
    candidates: Ints  # (count,) the index of the one that each reaches
    surcharges: Floats


@dataclass(frozen=True, eq=False)
class StepSets:
    """Steps, with what the posture memory recalls for each move, by the step's index."""

    steps: tuple[Step, ...]
    recalled: Mapping[int, Ends]
    first: int = 0  # the steps before this are done


def recall_steps(body: Body, steps: Sequence[Step], seed: int) -> StepSets:
    """A move that has no postures is left to the planner, which will say why."""
    rng, free = np.random.default_rng(seed), Task.of(body.arm, body.arm.lower)
    moves = {index: step for index, step in enumerate(steps) if isinstance(step, Move)}
    recalled = {}
    for index, move in moves.items():
        with blaming(index, move.key):
            recalled[index] = ends_of(body, move.target, free, rng)
    return StepSets(tuple(steps), recalled)


def ends_of(
    body: Body,
    target: Target,
    task: Task,
    rng: np.random.Generator,
    sources: Floats | None = None,
    recalled: Ends | None = None,
    density: int = 1,
    keep: Pointing | None = None,
) -> Ends:
    """Half of the seeds are drawn towards `sources`, the best postures to come from.

    Above the usual `density`, joints also go the long way round, and all of a tolerance is tried.
    Where a candidate leaves the orientation some freedom, that of `keep` is tried too.
    """
    candidates, joints = target.candidates, len(body.arm.joints)
    count = density * _BATCH * max(min(_SEEDS // len(candidates), _MOST_SEEDS) // _BATCH, 1)
    found = [Ends(np.empty((0, joints)), np.empty(0, np.int64), np.empty(0))]
    for index, candidate in enumerate(candidates):
        try:
            region = fitted_region(body, candidate)
            if isinstance(region, JointRegion):
                postures = bounded_posture(body, task.start, region, task)
        except (UnreachableError, BlockedError):
            continue
        periods = region.periods(body)
        if isinstance(region, JointRegion):
            postures = postures if sources is None else postures.repeat(len(sources), axis=0)
        else:
            ik = IK(body, region, task.lower, task.upper, task.costs)
            seeds = ik.spread_over_bounds(rng.random((count, joints)))
            if recalled is not None:
                known = recalled.postures[recalled.candidates == index][:count]
                seeds[count - len(known) :] = known
            is_free = keep is not None and np.isinf(region.bounds[3:]).all()
            postures = seeds[:0] if is_free else _solved(ik, seeds, sources, periods, task, density)
            if keep is not None and (is_free or region.turn_tolerance):
                kept = IK(body, _pointed(region, keep), task.lower, task.upper, task.costs)
                more = _solved(kept, seeds, sources, periods, task, density)
                is_inside = ik.misses(more)[:, 1] <= MOST_USED * region.turn_tolerance
                postures, region = (
                    np.vstack([postures, more[is_inside]]),
                    kept.region if is_free else region,
                )
        if sources is not None and (task.upper - task.lower > periods).any():
            postures = wound_near(postures, np.resize(sources, postures.shape), periods, task)
            if density > 1:
                postures = np.vstack([postures, long_ways(postures, sources[0], periods, task)])
        postures = distinct(postures)
        surcharges = aim_surcharges(body, region, postures)
        found.append(Ends(postures, np.full(len(postures), index), surcharges))
    return Ends(*map(np.concatenate, zip(*found, strict=True)))


def _pointed(region: PoseRegion, keep: Pointing) -> PoseRegion:
    pointing = keep.region(region.position, region.tolerance)
    bounds = np.append(region.bounds[:3], pointing.bounds[3:])
    axes = region.orientation if region.shift_axes is None else region.shift_axes
    return replace(pointing, bounds=bounds, shift_axes=axes, pull=region.pull)


def _solved(
    ik: IK, seeds: Floats, sources: Floats | None, periods: Floats, task: Task, density: int
) -> Floats:
    anchors = None
    if sources is not None:
        drawn, anchors = len(seeds) // 2, seeds.copy()
        anchors[:drawn] = np.resize(sources, (drawn, seeds.shape[1]))
        own = min(len(sources), drawn // 2)
        seeds[:own] = sources[:own]
        if (task.upper - task.lower > periods).any():
            seeds = wound_near(seeds, anchors, periods, task)
    found = ik.solutions(ik.attempt(seeds, anchors, _STEPS * min(density, 4)))
    if density > 1 and (ik.region.tolerance or ik.region.turn_tolerance):
        return np.vstack([found, ik.solutions(ik.attempt(seeds, loosely=True))])
    return found


def why_none(
    body: Body, target: Target, task: Task, seed: int, keep: Pointing | None
) -> ReachError:
    """For a move that has no posture."""
    candidates, kept = target.candidates, "" if keep is None else ", with the direction to keep,"
    if len(candidates) > 1 and task.restrictions:
        free = Task.of(body.arm, task.start)
        if len(ends_of(body, target, free, np.random.default_rng(seed), keep=keep).postures):
            return BlockedError(f"No posture reaches any of the candidates{task.under}.")
    try:
        if isinstance(region := fitted_region(body, candidates[0]), JointRegion):
            bounded_posture(body, task.start, region, task)
        recall_postures(body, candidates[0], seed)
    except ReachError as error:
        if len(candidates) == 1:
            return error
        return type(error)(
            f"No posture reaches any of the {len(candidates)} candidates. Candidate 1: {error}"
        )
    return BlockedError(f"No posture that reaches the target{task.under}{kept} was found.")
