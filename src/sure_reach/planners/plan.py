"""What planning returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.planners.situation import Situation
from sure_reach.task.regions import PostureSet
from sure_reach.task.steps import Step


@dataclass(frozen=True, eq=False)
class Stage:
    """One step as it was planned."""

    step: Step
    path: Floats  # from where the step before ended; one posture if the arm stays
    situation: Situation  # during the step
    may_touch: frozenset[str]
    goals: PostureSet | None = None  # of a motion; their target is the candidate that was chosen
    grip: float | None = None  # the position, for a grip


@dataclass(frozen=True, eq=False)
class Plan:
    """A way to a target, or through steps.

    The path, (waypoints, joints), begins exactly at the start and runs straight between
    waypoints. All of it is clear, and its end reaches the target on the body model.
    """

    path: Floats
    goals: PostureSet  # the last motion's set, as the task refined and weighted it
    error: float  # metres from the end's hand to the target, as where a planar arm wobbles
    search: str  # which found it: networks, rrt, line, or the name of the user's own
    activation: Any = field(default=None, repr=False)  # the networks', to go on from
    chosen: tuple[int | None, ...] = (None,)  # per step, the index of its candidate, if it has any
    stages: tuple[Stage, ...] = field(default=(), repr=False)  # none for a bare target

    @property
    def step_ends(self) -> tuple[int, ...]:
        """For each step, the index in `path` of its last waypoint."""
        legs = [len(stage.path) - 1 for stage in self.stages] or [len(self.path) - 1]
        return tuple(accumulate(legs))

    def lightened(self) -> "Plan":
        """With only what running it takes, for keeping many."""

        def chosen(goals: PostureSet, end: Floats) -> PostureSet:
            return PostureSet(goals.target, end[None], np.ones(1))

        stages = tuple(
            replace(at, situation=Situation(), goals=at.goals and chosen(at.goals, at.path[-1]))
            for at in self.stages
        )
        goals = chosen(self.goals, self.path[-1])
        return replace(self, goals=goals, activation=None, stages=stages)


def path_through(stages: Sequence[Stage]) -> Floats:
    return np.concatenate([stages[0].path[:1], *(stage.path[1:] for stage in stages)])
