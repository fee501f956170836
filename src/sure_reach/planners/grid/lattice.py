"""Spreading on ever finer lattices, for ways that are too narrow for the population code."""

import time
from itertools import product

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.collision.continuous_check import CLEAR
from sure_reach.planners.free_postures import under
from sure_reach.planners.goals import ranked
from sure_reach.planners.grid.layout import goes_round
from sure_reach.planners.grid.problem import Problem
from sure_reach.planners.grid.wavefront import Lattice, Wave, spread_wave
from sure_reach.planners.interface import TIME_LIMIT
from sure_reach.task.failure import BlockedError
from sure_reach.task.targets import PostureTarget
from sure_reach.task.task import Task

_LEVELS = 5  # each has half the spacing of the one before
_MOST_NODES = 400_000  # doubled for each joint that goes round, since it spans two turns
_FIRST_WORK = 30_000  # surveys, after which their speed is known
_BRIEF_WORK = 3_000
_GREED = 1.5  # shortening more than makes up for it


def lattice_way(problem: Problem, spacing: Floats) -> Floats:
    """A clear path to one of the goals, on the first lattice finer than `spacing` that has one."""
    # The thread's own time, so that the machine's load changes no answer.
    deadline = time.thread_time() + 0.9 * TIME_LIMIT
    most_work, culprit = _FIRST_WORK, CLEAR
    most_nodes = _MOST_NODES << int(goes_round(problem.checker.body.arm).sum())
    for level in range(1, _LEVELS + 1):
        lattice = lattice_through(problem, spacing / 2**level)
        if lattice.counts.prod() > most_nodes or most_work <= 0:
            break
        began = time.thread_time()
        path, wave = way_on(lattice, problem, most_work)
        if path is not None:
            return path
        now = time.thread_time()
        most_work = int((deadline - now) * max(wave.work[0], 1) / max(now - began, 1e-6))
        culprit = culprit if wave.culprit[0] == CLEAR else int(wave.culprit[0])
    raise BlockedError(_why_blocked(problem, culprit))


def quick_way(problem: Problem, end: Floats, spacing: Floats) -> Floats | None:
    """A clear path to one posture: the straight one, or what a brief spreading finds."""
    if problem.checker.is_clear(straight := np.array([problem.start, end])):
        return straight
    return way_on(lattice_through(problem, spacing / 2), problem.towards(end), _BRIEF_WORK)[0]


def load_kernel(checker: CollisionChecker) -> None:
    """Compile the wave now, and not when an obstacle first appears in front of a moving arm."""
    arm = checker.body.arm
    start = np.zeros(len(arm.joints))
    task = Task.of(arm, start)
    goals = ranked(PostureTarget(start), start[None], np.zeros(1), start, task)
    problem = Problem(checker, task, start, start, start, goals)
    way_on(lattice_through(problem, task.costs), problem, most_work=0)


def lattice_through(problem: Problem, spacing: Floats) -> Lattice:
    """Its nodes include the start, and the bounds, along which narrow ways often run."""
    axes = [
        np.unique([*np.arange(own, low, -step), *np.arange(own, high, step), low, high])
        for own, low, high, step in zip(
            problem.start, problem.lower, problem.upper, spacing, strict=True
        )
    ]
    counts = np.array([len(axis) for axis in axes])
    padded = [np.pad(axis, (0, counts.max() - len(axis)), "edge") for axis in axes]
    return Lattice(np.array(padded), counts, np.array(list(product((-1, 0, 1), repeat=len(axes)))))


def way_on(
    lattice: Lattice, problem: Problem, most_work: int, greed: float = _GREED
) -> tuple[Floats | None, Wave]:
    """The way from the start down the wave's values, if the wave gets there."""
    postures = np.vstack([problem.start, problem.goals.postures])
    places = np.abs(postures[:, :, None] - lattice.axes).argmin(axis=2)
    nodes = np.ravel_multi_index(tuple(places.T), tuple(lattice.counts))
    size = lattice.counts.prod()
    wave = Wave(
        np.full(size, np.inf), np.empty(size, np.int64), np.zeros(1, np.int64), np.array([CLEAR])
    )
    goals = (problem.goals.postures, problem.goals.surcharges, nodes[1:])
    world, costs, way = problem.checker.world, problem.task.costs, [int(nodes[0])]
    if not spread_wave(world, lattice, costs, *goals, way[0], greed, most_work, wave):
        return None, wave
    while (onward := int(wave.onward[way[-1]])) >= 0:
        way.append(onward)
    places = np.array(np.unravel_index(way, tuple(lattice.counts)))
    waypoints = np.take_along_axis(lattice.axes, places, axis=1).T
    return np.vstack([waypoints, problem.goals.postures[-1 - onward]]), wave


def _why_blocked(problem: Problem, culprit: int) -> str:
    reason = f"No way to the target was found{under(problem.task)}"
    if culprit == CLEAR:
        return f"{reason}."
    link, other = problem.checker.names_of(culprit)
    return f"{reason}: {link} cannot get past {other}."
