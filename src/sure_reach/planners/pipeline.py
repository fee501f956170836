"""Planning: leave the start, refine the goals, search, and shorten. Only the search differs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.geometry.collision.checker import CollisionChecker, checker_of
from sure_reach.geometry.postures import distance_to, resting_posture
from sure_reach.planners.departure import departure
from sure_reach.planners.free_postures import bounded_posture
from sure_reach.planners.goals import on_own_branch, ranked, refine_goals
from sure_reach.planners.grid.search import NetworkSearch
from sure_reach.planners.plan import Plan
from sure_reach.planners.posture_memory import recall_postures
from sure_reach.planners.problem import Problem, Search, Way
from sure_reach.planners.room import with_room
from sure_reach.planners.sequence.outline import check_let_go
from sure_reach.planners.sequence.planning import plan_steps
from sure_reach.planners.sequence.posture_sets import StepSets, recall_steps
from sure_reach.planners.shortening import EFFORT, counters_for
from sure_reach.planners.situation import Situation
from sure_reach.planners.tree.search import at_once, connect, no_path, rrt_search
from sure_reach.task.failure import ReachError, RejectedError
from sure_reach.task.regions import JointRegion, PostureSet, Target
from sure_reach.task.steps import Attach, Step, placed_failure
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.task import Task
from sure_reach.task.values import check_length, finite_vector, is_within_limits

# Metres that a path for a moving arm keeps from obstacles where it can: the arm slows near them.
PREFERRED_ROOM = 0.02
_AT_AN_END = 1e-6  # radians

OwnSearch = Callable[[Problem], ArrayLike | None]


class Planner:
    """A posture memory and a motor controller. The same arguments give the same result.

    `room` is the clearance in metres that paths keep where they can. The user's own `search` goes
    first, or else the `networks` do. Where that finds no way, RRT-Connect takes over.
    """

    def __init__(
        self,
        body: Body,
        room: float = 0.0,
        networks: NetworkSearch | None = None,
        search: OwnSearch | None = None,
    ) -> None:
        if not 0 <= room <= 1:
            raise SureReachError(f"The room to keep must be from 0 to 1 m, not {room}.")
        if not (search is None or callable(search)):
            raise RejectedError(f"A search is a function of a problem, not {search!r:.80}.")
        self.body, self.networks, self._room = body, networks, float(room)
        self._first = first = networks if search is None else partial(_checked_way, search)
        self._searches: list[Search] = [rrt_search] if first is None else [first, rrt_search]

    def recall(self, target: Target, seed: int = 0, dense: bool = False) -> PostureSet:
        """The posture memory. Raises `UnreachableError` or `RejectedError`."""
        remembered = self.networks and self.networks.recall(target)
        return remembered or recall_postures(self.body, target, seed, dense)

    def recall_goal(self, goal: Target | Sequence[Step], seed: int = 0) -> PostureSet | StepSets:
        if not isinstance(goal, Target):
            return recall_steps(self.body, goal, seed)
        try:
            return self.recall(goal, seed)
        except ReachError as error:
            raise placed_failure(self.body, error, goal) from None

    def plan_goal(self, goal: Target | Sequence[Step], task: Task, seed: int = 0) -> Plan:
        """All of it, from the task's start."""
        try:
            if isinstance(goal, Target):
                return self.plan(task.start, self.recall(goal, seed), task, seed)
            return self.plan_steps(StepSets(tuple(goal), {}), task, seed)
        except ReachError as error:
            raise placed_failure(self.body, error, goal) from None

    def plan(
        self, start: Floats, goals: PostureSet, task: Task, seed: int = 0, activation: Any = None
    ) -> Plan:
        """Raises a `ReachError` that names what is in the way.

        With the `activation` of a plan for the same goals and terms, the networks go on from it.
        """
        if plan := self._at_once(start, goals, task, seed):
            return plan
        lead_in, problem = self._problem(start, goals, task, seed, activation)
        choices = problem.goals
        near = on_own_branch(problem.checker, problem.start, problem.ik, problem.task)
        problems = [] if near is None else [replace(problem, goals=near, is_brief=True)]
        ways = (search(each) for each in (*problems, problem) for search in self._searches)
        way = next(filter(None, ways))  # the last search raises if it fails
        path = _finished(problem, way)
        return Plan(
            np.concatenate([lead_in[:-1], path]),
            PostureSet(goals.target, choices.postures, choices.weights),
            distance_to(self.body, goals.target, path[-1]),
            way.search,
            way.activation,
        )

    def plan_steps(self, sets: StepSets, task: Task, seed: int = 0) -> Plan:
        """From the task's start. Raises a `ReachError` that names the step."""
        check_length(self.body.arm, "The start", task.start)
        self._check_holding(task, sets.steps)
        effort = counters_for(seed), list[float]()

        def connected(
            checker: CollisionChecker, start: Floats, end: Floats, budget: int
        ) -> tuple[Floats, str]:
            goal = ranked(JointRegion(end), end[None], np.zeros(1), start, task)
            problem = Problem(checker, task, start, goal, self._room, seed, *effort)
            # Only RRT-Connect knows a path constraint.
            first = None if len(checker.world.cones) else self._first
            way = first(problem) if first else None
            if way is None or not np.allclose(way.path[-1], end):
                blamed: list[int] = []
                if not (found := connect(problem, problem.world, end[None], budget, blamed=blamed)):
                    raise no_path(problem, blamed)
                way = Way(found[0], "rrt", shortcuts=EFFORT)
            return _finished(problem, way), way.search

        return plan_steps(self.body, sets, task, self._room, seed, connected)

    def spreading(self, start: Floats, goals: PostureSet, task: Task, seed: int = 0) -> Floats:
        """The strongest muscle's activation after each sweep, with an axis for each joint.

        It takes what `plan` takes, and raises likewise if the start or all goals are not free.
        """
        if self.networks is None:
            raise SureReachError("Only a model of the grid planner has networks.")
        return self.networks.spreading(self._problem(start, goals, task, seed)[1])

    def warm_up(self) -> None:
        """Compile or load the kernels before anyone waits for a plan."""
        with suppress(ReachError):
            body, start = self.body, resting_posture(self.body)
            task, end = Task.of(body.arm, start), (start + 0.3).clip(body.arm.lower, body.arm.upper)
            for target in (HandTarget(body.hand_position(start)), PostureTarget(end)):
                for planner in (self, Planner(body)):
                    planner.plan(start, self.recall(target), task)

    def _at_once(self, start: Floats, goals: PostureSet, task: Task, seed: int) -> Plan | None:
        """Most plans to a posture take one call of a kernel, and less time than their checks."""
        body, target = self.body, goals.target
        if self._room or self._first or not (isinstance(target, PostureTarget) and task.is_plain):
            return None
        if start.shape != body.arm.lower.shape or not is_within_limits(body.arm, start):
            return None
        self._check_holding(task)
        checker = Situation.of(task).checker(checker_of(body, task.obstacles))
        goal = bounded_posture(body, start, target.region(body).fitted_to(body), task)
        if (path := at_once(checker, start, goal, task, seed)) is None:
            return None
        return Plan(
            path,
            PostureSet(target, goal, goals.weights[:1]),
            distance_to(body, target, goal[0]),
            "rrt",
        )

    def _check_holding(self, task: Task, steps: Sequence[Step] = ()) -> None:
        """The hand's envelope covers an open turn, but not what the hand holds."""
        if self.body.open_turn and (task.held or any(isinstance(at, Attach) for at in steps)):
            raise RejectedError(f"The hand cannot hold an object, since {self.body.open_zero}.")

    def _problem(
        self, start: Floats, goals: PostureSet, task: Task, seed: int, activation: Any = None
    ) -> tuple[Floats, Problem]:
        self._check_holding(task)
        base, situation = checker_of(self.body, task.obstacles), Situation.of(task)
        checker = lenient = situation.checker(base)
        if task.leaving:
            check_let_go(task.leaving, task.pressing, task.held)
            lenient = situation.checker(base, task.leaving)
        lead_in, room = departure(checker, lenient, start, task), self._room
        choices, task = refine_goals(checker, lead_in[-1], goals, task, seed, room)
        effort = counters_for(seed), list[float]()
        return lead_in, Problem(
            checker, task, lead_in[-1], choices, room, seed, *effort, activation
        )


def _finished(problem: Problem, way: Way) -> Floats:
    if not way.shortcuts:
        return way.path
    path = problem.shortened(problem.world, way.path, way.shortcuts)
    return with_room(problem, path) if problem.room else path


def _checked_way(search: OwnSearch, problem: Problem) -> Way | None:
    """`planned` is a promise, whoever searched."""
    if (found := search(problem)) is None:
        return None
    name = getattr(search, "__name__", type(search).__name__)
    what, (lower, upper) = f"The path of the search {name}", problem.bounds
    if not isinstance(found, Iterable):
        raise RejectedError(f"{what} must be a list of waypoints, or None.")
    path = np.array([finite_vector(f"{what}'s waypoint", row, len(lower)) for row in found])
    if len(path) < 2 or np.abs(path[0] - problem.start).max() > _AT_AN_END:
        raise RejectedError(f"{what} must begin at the start, and have a second waypoint.")
    gaps = np.abs(problem.goals.postures - path[-1]).max(axis=1)
    if gaps.min() > _AT_AN_END:
        raise RejectedError(f"{what} ends at none of the goals.")
    if (np.abs(path.clip(lower, upper) - path) > _AT_AN_END).any():
        raise RejectedError(f"{what} leaves the bounds of the joints.")
    path = np.vstack(
        [problem.start, path[1:-1].clip(lower, upper), problem.goals.postures[gaps.argmin()]]
    )
    if not problem.checker.is_clear(path):
        raise RejectedError(f"{what} is not clear.")
    return Way(path, name, shortcuts=EFFORT)
