"""How far a request's steps have got, and the stretches that the arm runs without a stop."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import gripper_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.control.path import LARGEST_RADIUS, SAME_PLACE, Styles, clear_radius
from sure_reach.control.scene import Scene
from sure_reach.geometry.collision.checker import CollisionChecker, checker_of
from sure_reach.geometry.ik import chord_of
from sure_reach.planners.departure import is_clear_once_left
from sure_reach.planners.keeping import bend_of
from sure_reach.planners.plan import Plan, Stage, path_through
from sure_reach.planners.sequence.posture_sets import StepSets
from sure_reach.task.failure import BlockedError, ReachError, RejectedError
from sure_reach.task.follow import Follow, faded_in, marks_of
from sure_reach.task.pointing import Pointing
from sure_reach.task.regions import Target
from sure_reach.task.steps import Line, Motion, Move, at_step, placed_failure
from sure_reach.task.targets import PostureTarget

_TURN_LEVER = 0.1  # of the arm's size, at which a turn of the hand counts towards a blend
_CUTS = 8  # of each side of the triangle that holds a rounded corner
_GRID = np.array([(a, b) for a in range(_CUTS + 1) for b in range(_CUTS + 1 - a)]) / _CUTS
_HALVINGS = 8
_OFF_A_WAYPOINT = 2e-3  # radians by which the corners of a given path are cut


@dataclass(frozen=True, eq=False)
class Stretch:
    """Moves in a row that may touch the same, or else one line."""

    stages: Sequence[Stage]

    @classmethod
    def first_of(cls, stages: Sequence[Stage]) -> "Stretch":
        joined = takewhile(lambda pair: _blend(*pair) > 0, pairwise(stages))
        return cls(stages[: 1 + sum(1 for _ in joined)])

    @property
    def path(self) -> Floats:
        return path_through(self.stages)

    @cached_property
    def length(self) -> float:
        return float(marks_of(self.path)[-1])

    def path_from(self, start: Floats, shift: Floats | float) -> Floats:
        """For an arm that rests a little off the planned start.

        A line keeps the `shift` that a tracker has called for, and evenly loses the rest.
        """
        path = self.path
        if isinstance(step := self.stages[0].step, Move) or len(path) < 2:
            return np.vstack([start, path[1:]])
        path = path + shift * isinstance(step, Line)
        return faded_in(path, start - path[0])

    def steps_passed(self, remaining: float) -> int:
        """With this much of the path left. The last step counts only on arrival."""
        lengths = [np.linalg.norm(np.diff(at.path, axis=0), axis=1).sum() for at in self.stages]
        return int(np.count_nonzero(np.cumsum(lengths[:0:-1]) > remaining))

    def styles(self, checker: CollisionChecker) -> Styles:
        if isinstance(given := self.stages[0].step, Follow):
            return _styles_of(given)
        path, steps = self.path, [at.step for at in self.stages for _ in at.path[1:]]
        motions = [step for step in steps if isinstance(step, Motion)]
        radii = np.full(len(path), LARGEST_RADIUS)
        # Waypoints in one place are one corner, which is as strict as any of them.
        moving = np.flatnonzero(np.linalg.norm(np.diff(path, axis=0), axis=1) > SAME_PLACE)
        owners = np.repeat(range(len(self.stages)), [len(at.path) - 1 for at in self.stages])
        for before, after in pairwise(moving):
            legs = np.array([path[before] - path[before + 1], path[after + 1] - path[after]])
            legs /= np.linalg.norm(legs, axis=1, keepdims=True)
            corner, radius = path[after], LARGEST_RADIUS
            if owners[before] != owners[after]:
                stages = self.stages[owners[before] : owners[after] + 1]
                cut = min(_blend(*pair) for pair in pairwise(stages))
                radius = min(radius, cut / _cut_per_radius(checker.body, corner, legs))
            for step in {motions[before], motions[after]}:
                if isinstance(step, Move) and step.keep is not None:
                    radius = _radius_that_keeps(checker, step.keep, corner, legs, radius)
            if isinstance(motions[after], Move) and checker.may_touch:  # and must not cut into it
                corners = np.array([path[before], corner, path[after + 1]])
                shorter = np.linalg.norm(np.diff(corners, axis=0), axis=1).min()
                radius = clear_radius(
                    corners, min(radius, shorter / 2), checker.given(may_touch=())
                )
            radii[before + 1] = radius
        return Styles(radii[1:], np.reshape([(at.speed, np.inf) for at in motions], (-1, 2)))


class Program:
    """`done` counts the steps that are over, and `stages` has the plan for the others."""

    def __init__(self, sets: StepSets, given: Plan | None = None) -> None:
        self._sets, self.done = sets, 0
        self.given = given  # it is checked rather than planned anew, until the arm has begun it
        self._passed = 0.0  # of the stretch under way
        self.stages: Sequence[Stage] = ()
        self.has_begun = False
        self.shift: Floats | float = 0.0  # the last arrival's
        self._is_anchored = False  # whether the hand is at a place that a target has named
        self.remark = ""  # for the reason of `reached`
        self._stretch: tuple[int, Stretch] | None = None  # under way, from this step on
        self._checked_for: Scene | None = None

    @property
    def step(self) -> int:
        """The index of the one under way, or of the last."""
        return min(self.done, len(self._sets.steps) - 1)

    def failure(self, body: Body, error: ReachError) -> ReachError:
        """With its step. A request on which the arm has moved is no longer merely rejected."""
        if isinstance(error, RejectedError) and self.has_begun:
            error = error.reworded(str(error), BlockedError)
        error = at_step(error, self.step, self._sets.steps[self.step].key)
        return placed_failure(body, error, self._sets.steps)

    def remainder(self, arm: Arm, posture: Floats) -> StepSets:
        """To plan anew from here. A line or a given path that is next still ends where it did."""
        steps = list(self._sets.steps)
        for index, stage in enumerate(self.stages, start=self.done):
            if isinstance(line := stage.step, Line) and stage.goals is not None and self.has_begun:
                steps[index] = Line(
                    to=stage.goals.target,
                    keep=line.keep,
                    may_touch=line.may_touch,
                    speed=line.speed,
                )
            if isinstance(given := stage.step, Follow) and self.has_begun:
                is_under_way = self._stretch is not None
                steps[index] = given.resumed(arm, posture, self._passed) if is_under_way else given
            if isinstance(stage.step, Motion):
                break
        return replace(self._sets, steps=tuple(steps), first=self.done)

    def take(self, stages: Sequence[Stage], scene: Scene) -> None:
        """A plan for the remainder, made in this scene."""
        self.stages, self._checked_for, self._stretch = stages, scene, None
        self.shift = 0.0

    def arrival_target(self, last: Stage) -> Target:
        """For the stretch under way, which ends with this stage.

        A shift from no named place is known only on the model, so a tracker has no say in it.
        """
        assert last.goals is not None
        step = self._sets.steps[self.done]
        if not (isinstance(step, Line) and step.target is None):
            self._is_anchored = not isinstance(last.goals.target, PostureTarget)
        return last.goals.target if self._is_anchored else PostureTarget(last.path[-1])

    def set_out(self, stretch: Stretch) -> None:
        self._stretch, self._passed = (self.done, stretch), 0.0

    def observe(self, remaining: float) -> None:
        if self._stretch is not None:
            first, stretch = self._stretch
            self._passed = stretch.length - remaining
            self._advance(max(first + stretch.steps_passed(remaining) - self.done, 0))

    def finish(self) -> None:
        """The stretch under way, or else the next step."""
        first, stretch = self._stretch or (self.done, Stretch(self.stages[:1]))
        self._advance(first + len(stretch.stages) - self.done)
        self._stretch = None

    def still_holds(self, scene: Scene) -> bool:
        """Whether the other terms are the same, and the motions clear of today's obstacles."""
        before, self._checked_for, body = self._checked_for, scene, scene.base.body
        if before is None or scene.other_terms != before.other_terms:
            return False
        if scene.base is before.base:
            return True
        base, gripper = checker_of(body, scene.obstacles), gripper_of(body.arm)
        own = () if gripper is None else gripper.joints
        others = {name: at for name, at in scene.situation.side_joints.items() if name not in own}
        for stage in self.stages:
            situation = replace(
                stage.situation, side_joints={**stage.situation.side_joints, **others}
            )
            if isinstance(stage.step, Motion) and not is_clear_once_left(
                situation.checker(base, stage.may_touch),
                situation.checker(base, stage.may_touch | situation.leaving),
                stage.path,
            ):
                return False
        return True

    def _advance(self, steps: int) -> None:
        self.done, self.stages = self.done + steps, self.stages[steps:]


def _styles_of(given: Follow) -> Styles:
    legs = np.diff(given.path, axis=0)
    lengths = np.linalg.norm(legs, axis=1)
    moves, radii = lengths > SAME_PLACE, np.zeros(len(legs))
    turns = np.linalg.norm(np.diff(legs[moves] / lengths[moves, None], axis=0), axis=1)
    radii[np.flatnonzero(moves)[:-1]] = 4 * _OFF_A_WAYPOINT / turns.clip(1e-9)
    as_timed = np.inf if given.times is None else lengths / np.diff(given.times)
    speeds = np.broadcast_arrays(np.full(len(legs), given.speed), as_timed)
    return Styles(radii.clip(0.0, LARGEST_RADIUS), np.column_stack(speeds))


def _blend(stage: Stage, following: Stage) -> float:
    """The metres by which the hand may cut the corner between two steps; at 0 the arm stops."""
    first, second = stage.step, following.step
    if isinstance(first, Move) and isinstance(second, Move):
        return min(first.blend, second.blend) * (stage.may_touch == following.may_touch)
    return 0.0


def _cut_per_radius(body: Body, corner: Floats, legs: Floats) -> float:
    """A parabola passes its corner at a quarter of its radius, times the two legs' directions."""
    nudge = 1e-3
    before, after = body.hand_pose([corner, corner + nudge * legs.sum(axis=0) / 4])
    lever = _TURN_LEVER * workspace_of(body).size
    change = (after - before)[:3] * [lever, lever, lever, 1.0]
    return 1.1 * max(float(np.linalg.norm(change, axis=0).max()) / nudge, 1e-9)


def _radius_that_keeps(
    checker: CollisionChecker, keep: Pointing, corner: Floats, legs: Floats, radius: float
) -> float:
    """This and each smaller parabola lie in a triangle, on which a grid bounds the tilt."""
    body = checker.body
    turns = np.abs(np.vstack([legs, legs[0] - legs[1]]) * body.chain.gains) @ ~body.arm.prismatic
    for _ in range(_HALVINGS):
        tilt = keep.tilts(body.hand_pose(corner + radius * _GRID @ legs)).max()
        between = bend_of(checker) * (radius * turns.max() / _CUTS) ** 2 / 6
        if chord_of(tilt) + between <= chord_of(keep.tolerance):
            return radius
        radius /= 2
    return 0.0
