"""RRT-Connect to a goal set: which goals to try, for how long, and how to do better.

Work is counted in collision checks, so that the machine's load never changes a path. The thread's
processor time only ends a search that is slow for its work, as in a huge scene.
"""

import threading
import time
from bisect import bisect
from collections import Counter
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.collision.continuous_check import CHECKS, CLEAR
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.ik import EXACT
from sure_reach.planners.free_postures import long_ways, many_free_postures
from sure_reach.planners.goals import drawbacks, ranked
from sure_reach.planners.problem import Problem, Way
from sure_reach.planners.shortening import EFFORT, GOAL, Ends, cost_of, counters_for
from sure_reach.planners.tree.rrt_connect import Run, Trees, new_trees, rrt_connect
from sure_reach.task.failure import BlockedError, Collision
from sure_reach.task.regions import JointRegion, PoseRegion
from sure_reach.task.task import Task

_MOST_GOALS = 512
_GROWING_TIME = 1.5  # seconds
_AT_ONCE = 0.11, 0.9  # a run's stride and nearness
_AT_ONCE_EFFORT = 32  # a quarter more would save 1% of the path, for 10% more time
_RUNS = (0.11, 1.0), (0.11, 0.5), (0.04, 0.5), (0.11, 0.0), (0.015, 0.5)
_SMALL = 2 * _MOST_GOALS  # nodes per tree
_FREE = np.zeros(_MOST_GOALS)  # of surcharges
_KEPT = threading.local()
_MOST_CAPACITY = 32768  # nodes per tree
_MOST_RETRIES = 8
_FAVOURITES = 2
_WORTH_A_RETRY = 0.11
_MOST_SLIDES = 4
_GAIN = 1e-3  # radians that a slide must save
# Shortening: a path that is far above its bound has most to gain, unless room undoes that.
_ROUGH, _PER_DETOUR, _WIDE_DETOUR = 50, 1600, 0.25
_SLIDES = np.linspace(1, 0, 16, endpoint=False)[:, None] ** 2  # of the last leg
# Budgets, in collision checks.
_SLICE = 512  # between looks at the clock
_RETRY = 400
BRIEF = 3_000
_IMPROVEMENT = 2_000
_USUAL = 30_000
_PATIENT = 250_000


class _Candidate(NamedTuple):
    path: Floats
    surcharge: float  # its goal's
    cost: float  # with that


def at_once(
    checker: CollisionChecker, start: Floats, goal: Floats, task: Task, seed: int
) -> Floats | None:
    """A short path to a (1, joints) goal, if the first run finds one. Neither end need be free."""
    trees, limits = _small_trees(len(start)), (task.lower, task.upper, task.costs)
    run = Run(*_AT_ONCE, workspace_of(checker.body).size, np.inf, 1, _AT_ONCE_EFFORT, True)
    world, counters = checker.strict_world, counters_for(seed)
    count = rrt_connect(world, trees, start, (goal, _FREE), limits, run, counters, _SLICE, True)
    return trees.path[:count].copy() if count else None


def rrt_search(problem: Problem) -> Way | None:
    """The cheapest path found. Unless the problem is brief, it raises if there is none."""
    if problem.is_brief:
        found = connect(problem, problem.world, problem.goals.postures, BRIEF)
        return None if found is None else Way(found[0], "rrt", shortcuts=EFFORT)
    best = _first(problem)
    if not (isinstance(problem.goals.region, JointRegion) and (problem.task.costs == 1).all()):
        best = _improved(problem, best)
    detour = best.cost / max(problem.goals.costs.item(0), 1e-9) - 1
    effort = 1 if problem.room else _ROUGH + int(_PER_DETOUR * min(max(detour, 0), _WIDE_DETOUR))
    return Way(_slid(problem, best), "rrt", shortcuts=effort)


def connect(
    problem: Problem,
    world: World,
    goals: Floats,
    budget: int,
    longest: float = np.inf,
    blamed: list[int] | None = None,
    shortcuts: int = 0,
    others: Ends | None = None,
) -> tuple[Floats, int] | None:
    """A path to one of the goals and that goal's index, if `budget` checks find one.

    Only postures that a path of cost `longest` could pass are sampled. Each fresh start gets twice
    the work and another stride, since narrow passages need short ones. The goals may be the first
    of `others`, at any of which the path can end as `shortcuts` are tried.
    """
    counters, start, roots = problem.counters, problem.start, min(len(goals), _MOST_GOALS)
    ends = others or (goals[:roots].copy(), _FREE)
    task, size = problem.task, workspace_of(problem.checker.body).size
    until, work, limits = (
        int(counters[CHECKS]) + budget,
        _SLICE,
        (task.lower, task.upper, task.costs),
    )
    for settings in cycle(_RUNS):
        first = pause = int(counters[CHECKS])
        if first >= until or _is_late(problem):
            break
        run = Run(*settings, size, longest, roots, shortcuts, work == _SLICE)
        is_small = work // 2 <= _SMALL
        trees = (
            _small_trees(len(start))
            if is_small
            else new_trees(len(start), min(work // 2, _MOST_CAPACITY))
        )
        end, work = min(until, first + work), 2 * work
        # Short of a pause, a tree is full.
        while pause <= (done := int(counters[CHECKS])) < end and not _is_late(problem):
            pause, began = min(end, done + _SLICE), time.thread_time()
            count = rrt_connect(
                world, trees, start, ends, limits, run, counters, pause, done == first
            )
            problem.seconds.append(time.thread_time() - began)
            if count:
                return trees.path[:count].copy(), int(counters[GOAL])
        if blamed is not None:
            blamed[:] = trees.blamed[trees.blamed > CLEAR].tolist()
    return None


def _small_trees(joints: int) -> Trees:
    """Each thread keeps its own, since to make them would take a tenth of a usual plan's time."""
    if (trees := vars(_KEPT).get(key := str(joints))) is None:
        trees = vars(_KEPT)[key] = new_trees(joints, _SMALL)
    return trees


def _is_late(problem: Problem) -> bool:
    """The first slice does not count, since it may have had to compile its kernels."""
    return sum(problem.seconds[1:]) > _GROWING_TIME


def _first(problem: Problem) -> _Candidate:
    """The search widens: the best goals, all of them, a denser set, and the long ways round."""
    checker, start, task, choices = problem.checker, problem.start, problem.task, problem.goals
    region, postures = choices.region, choices.postures
    blamed: list[int] = []
    stages = [(_FAVOURITES, _RETRY)] if len(postures) > _FAVOURITES else []
    for count, budget in [*stages, (len(postures), _USUAL)]:
        if found := _attempt(problem, count, budget, blamed=blamed):
            return found
    if isinstance(region, PoseRegion):
        more = many_free_postures(checker, start, region, task, problem.seed)
        postures = np.vstack([postures[: _MOST_GOALS // 8], more[: _MOST_GOALS * 3 // 4]])
    others = long_ways(postures, start, region.periods(checker.body), task)
    for goals, budget in [(postures, _USUAL), (np.vstack([postures, others]), _PATIENT)]:
        if way := connect(problem, problem.world, goals, budget, np.inf, blamed, _ROUGH):
            return _candidate(problem, way[0], choices.surcharges.max())
    raise no_path(problem, blamed)


def no_path(problem: Problem, blamed: list[int]) -> BlockedError:
    kept = " that keeps the hand's direction" * len(problem.world.cones)
    under, blame = problem.task.under, _blame(problem.checker, blamed)
    cause = f": {blame}" if blame else ""
    return BlockedError(f"No free path to the target{kept} was found{under}{cause}.", blame)


def _blame(checker: CollisionChecker, culprits: list[int]) -> Collision | None:
    """What the trees ran into most. An obstacle explains more than the arm itself."""
    links = {link.name for link in checker.body.arm.links}
    if not (tally := Counter(map(checker.names_of, culprits))):
        return None
    link, other = max(tally, key=lambda pair: (pair[1] not in links, tally[pair]))
    return Collision.of(f"{other} is in the way of {link}", link, other)


def _candidate(problem: Problem, path: Floats, surcharge: float) -> _Candidate:
    return _Candidate(path, surcharge, cost_of(path, problem.task.costs) + surcharge)


def _attempt(
    problem: Problem,
    roots: int,
    budget: int,
    longest: float = np.inf,
    blamed: list[int] | None = None,
) -> _Candidate | None:
    """Search from the best goals, and shorten towards any."""
    ends = postures, surcharges = problem.goals.postures, problem.goals.surcharges
    found = connect(problem, problem.world, postures[:roots], budget, longest, blamed, _ROUGH, ends)
    return found and _candidate(problem, found[0], surcharges.item(found[1]))


def _improved(problem: Problem, best: _Candidate) -> _Candidate:
    """Search again, each time among the goals that could still do better."""
    choices, until = problem.goals, problem.counters[CHECKS] + _IMPROVEMENT
    costs, least_surcharge = choices.costs.tolist(), min(choices.surcharges.tolist())
    for retry in range(_MOST_RETRIES):
        hopeful = bisect(costs, best.cost - _WORTH_A_RETRY * (best.cost - best.surcharge))
        if hopeful == 0 or problem.counters[CHECKS] > until or _is_late(problem):
            break
        roots = hopeful if retry % 2 == 0 else min(hopeful, _FAVOURITES)
        other = _attempt(problem, roots, _RETRY, best.cost - least_surcharge)
        best = other if other and other.cost < best.cost else best
    return best


def _slid(problem: Problem, best: _Candidate) -> Floats:
    """With its end moved towards the last corner, among the postures that reach the target.

    A mere curve of such postures is sampled closely enough as it is.
    """
    checker, task, region, path = problem.checker, problem.task, problem.goals.region, best.path
    if (ik := problem.ik) is None or task.next_weight or ik.redundancy < 2:
        return path
    surcharge = best.surcharge
    for _ in range(min(ik.redundancy - 1, _MOST_SLIDES)):
        anchors = path[-1] + _SLIDES * (path[-2] - path[-1])
        ends = ik.attempt(path[-1:].repeat(len(anchors), 0), anchors, steps=8).within(EXACT)
        surcharges = drawbacks(checker, region, ends, problem.room)
        options = ranked(region, ends, surcharges, path[-2], task)
        better = bisect(options.costs.tolist(), cost_of(path[-2:], task.costs) + surcharge - _GAIN)
        is_clear = partial(problem.is_clear, problem.world, path[-2])
        at = next((at for at in range(0, better, 2) if is_clear(options.postures[at])), None)
        if at is None:
            break
        path = np.concatenate([path[:-1], options.postures[at : at + 1]])
        path, surcharge = problem.shortened(problem.world, path), options.surcharges.item(at)
    return path
