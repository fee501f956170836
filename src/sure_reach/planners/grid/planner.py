"""The grid planner."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.departure import departure
from sure_reach.planners.goals import local_goal, plan_of, refine_goals
from sure_reach.planners.grid.lattice import lattice_way, load_kernel, quick_way
from sure_reach.planners.grid.layout import fits_grid
from sure_reach.planners.grid.problem import Problem
from sure_reach.planners.grid.recall import remembered
from sure_reach.planners.grid.room import with_room
from sure_reach.planners.grid.steering import gates_for, goal_for, read_out
from sure_reach.planners.grid.weights import Weights, learn_weights, networks_of
from sure_reach.planners.interface import Plan
from sure_reach.planners.memory import recall_postures
from sure_reach.planners.targets import checked_target
from sure_reach.task.posture_set import PostureSet
from sure_reach.task.targets import HandTarget, Target
from sure_reach.task.task import Task

__all__ = ["GridPlanner", "fits_grid", "learn_weights"]


class GridPlanner:
    """The learned networks choose the end and the way, and the body model makes both exact.

    `room` is the clearance from obstacles, in metres, that paths keep where they can.
    """

    def __init__(self, body: Body, weights: Weights, room: float = 0.0) -> None:
        self._body, self._room = body, float(room)
        self._networks = networks_of(weights, len(body.arm.joints))
        self._code = self._networks.postures
        self._own_checker = CollisionChecker(body)
        load_kernel(self._own_checker)

    @property
    def posture_axes(self) -> tuple[Floats, ...]:
        """The neurons' preferred positions, for each joint."""
        return self._code.axes

    def recall(self, target: Target, seed: int = 0) -> PostureSet:
        target = checked_target(self._body, target)
        if isinstance(target, HandTarget) and (
            postures := remembered(self._networks, self._own_checker, target)
        ):
            return postures
        return recall_postures(self._body, target, seed)

    def plan(self, start: Floats, goals: PostureSet, task: Task, seed: int = 0) -> Plan:
        checker = CollisionChecker(self._body, task.obstacles)
        lead_in = departure(checker, start, task)
        problem = self._problem(checker, lead_in[-1], goals, task, seed)
        way = self._on_own_branch(problem)
        if way is None:
            way = self._by_networks(problem)
        if way is None:
            # A narrow way may end on a stretch of the goal set that falls between two neurons.
            dense = recall_postures(self._body, goals.target, seed)
            both = PostureSet(
                goals.target,
                np.vstack([goals.postures, dense.postures]),
                np.append(goals.weights, dense.weights) / 2,
            )
            problem = self._problem(checker, problem.start, both, task, seed)
            way = lattice_way(problem, self._code.spacing)
        path = with_room(problem, way, self._code.spacing, self._room, seed)
        return plan_of(self._body, np.vstack([lead_in[:-1], path]), problem.goals)

    def spreading(self, start: Floats, goals: PostureSet, task: Task, seed: int = 0) -> Floats:
        """The strongest muscle's activation after each sweep, shaped (sweeps, *posture_axes).

        It takes what `plan` takes, and raises likewise if the start or all goals are not free.
        """
        checker = CollisionChecker(self._body, task.obstacles)
        problem = self._problem(checker, departure(checker, start, task)[-1], goals, task, seed)
        sweeps = self._networks.sweeps(
            goal_for(self._code, problem), gates_for(self._code, problem)
        )
        return np.array([layers.max(axis=0).reshape(self._code.counts) for layers in sweeps])

    def _problem(
        self, checker: CollisionChecker, start: Floats, goals: PostureSet, task: Task, seed: int
    ) -> Problem:
        choices = refine_goals(checker, start, goals, task, seed, self._room)
        return Problem.of(checker, task, start, choices)

    def _on_own_branch(self, problem: Problem) -> Floats | None:
        """The way to a target so near that a drag may have led there."""
        goal = local_goal(problem.checker, problem.start, problem.goals.target, problem.task)
        return None if goal is None else quick_way(problem, goal, self._code.spacing)

    def _by_networks(self, problem: Problem) -> Floats | None:
        """The read-out's way, or the straight one to its end, if either is clear."""
        goal, gates = goal_for(self._code, problem), gates_for(self._code, problem)
        way = read_out(self._code, self._networks.spread(goal, gates), problem)
        return next((path for path in (way[[0, -1]], way) if problem.checker.is_clear(path)), None)
