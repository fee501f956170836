"""One request's search for paths, within a budget of work."""

import time
from collections import Counter
from itertools import cycle

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.collision.continuous_check import CLEAR, obstruction
from sure_reach.geometry.collision.swept_clearance import World
from sure_reach.planners.free_postures import under
from sure_reach.planners.interface import TIME_LIMIT
from sure_reach.planners.shortening import CHECKS, EFFORT, counters_for, shortened
from sure_reach.planners.tree.rrt_connect import grow, joined_path, new_trees
from sure_reach.task.failure import BlockedError
from sure_reach.task.task import Task

MOST_GOALS = 512
_GROWING_TIME = 0.75 * TIME_LIMIT
_SLICE = 512  # collision checks between looks at the clock
_FIRST_RUN = 2048
_STRIDES = (0.11, 0.04, 0.11, 0.015)  # of the bounds' diagonal
_MOST_CAPACITY = 32768  # nodes per tree
_ENDLESS_SPAN = 1.25 * np.pi  # to either side of the start, for a continuous joint


class Search:
    """Work is counted in collision checks, so that the machine's load never changes a path.

    The thread's processor time only ends a search that is slow for its work, as in a huge scene.
    """

    def __init__(self, checker: CollisionChecker, start: Floats, task: Task, seed: int) -> None:
        self.checker, self.start, self.task = checker, start, task
        self._counters = counters_for(seed)
        self._seconds: list[float] = []  # of each slice
        self._blamed = self._counters[:0]

    @property
    def work(self) -> int:
        return int(self._counters[CHECKS])

    def is_clear(self, world: World, a: Floats, b: Floats) -> bool:
        return obstruction(world, a, b, self._counters) == CLEAR

    def connect(
        self, world: World, goals: Floats, budget: int, longest: float = np.inf
    ) -> tuple[Floats, int] | None:
        """A path to one of the goals and that goal's index, if `budget` collision checks find one.

        Only postures that a path of cost `longest` could pass are sampled. Each fresh start gets
        twice the work and another stride, since narrow passages need short ones.
        """
        until, goals = self.work + budget, goals[:MOST_GOALS].copy()
        bounds, run = self._bounds(goals, longest), _FIRST_RUN
        for stride in cycle(_STRIDES):
            if self.work >= until or self.is_late():
                break
            trees = new_trees(bounds, min(max(run // 2, 2 * MOST_GOALS), _MOST_CAPACITY))
            pause, end, run = self.work, min(until, self.work + run), 2 * run
            while pause <= self.work < end and not self.is_late():  # short of a pause, it is full
                pause = min(end, self.work + _SLICE)
                began = time.thread_time()
                have_met = grow(world, trees, self.start, goals, stride, self._counters, pause)
                self._seconds.append(time.thread_time() - began)
                if have_met:
                    return joined_path(trees)
                self._blamed = trees.blamed
        return None

    def is_late(self) -> bool:
        """The first slice does not count, since it may have had to compile its kernels."""
        return sum(self._seconds[1:]) > _GROWING_TIME

    def shorten(self, world: World, path: Floats, effort: int = EFFORT) -> Floats:
        return shortened(world, path, self.task.costs, self._counters, effort)

    def failure(self) -> BlockedError:
        """Names what the trees ran into most. An obstacle explains more than the arm itself."""
        culprits = self._blamed[self._blamed != CLEAR].tolist()
        links = {link.name for link in self.checker.body.arm.links}
        tally = Counter(self.checker.names_of(culprit)[::-1] for culprit in culprits)
        reason = f"No free path to the target was found{under(self.task)}"
        if not tally:
            return BlockedError(f"{reason}.")
        other, link = max(tally, key=lambda pair: (pair[0] not in links, tally[pair]))
        return BlockedError(f"{reason}: {other} is in the way of {link}.")

    def _bounds(self, goals: Floats, longest: float) -> Floats:
        """A joint that starts outside its range goes no further out."""
        body, start, task = self.checker.body, self.start, self.task
        lower, upper = np.minimum(task.lower, start), np.maximum(task.upper, start)
        if longest < np.inf or body.arm.continuous.any():
            lowest, highest = goals.min(axis=0), goals.max(axis=0)
            is_endless = np.isinf(lower)
            lower = np.where(is_endless, np.minimum(start - _ENDLESS_SPAN, lowest - 1), lower)
            upper = np.where(is_endless, np.maximum(start + _ENDLESS_SPAN, highest + 1), upper)
            lower = np.maximum(lower, (start + lowest - longest / task.costs) / 2)
            upper = np.minimum(upper, (start + highest + longest / task.costs) / 2)
        scales = np.where(body.arm.prismatic, 2 / workspace_of(body).size, 1.0)
        diagonal = (upper - lower) * scales
        return np.array([lower, upper, scales / max(np.sqrt(diagonal @ diagonal), 1e-9)])
