"""A `MotionPlanRequest`, from its fields to its trajectory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sure_reach.api.client.preview import Preview
from sure_reach.arrays import Floats
from sure_reach.moveit.cartesian import path_constraints, plan_along, trace
from sure_reach.moveit.codes import Code, MoveItError, refusing
from sure_reach.moveit.constraints import Constraints, Place
from sure_reach.moveit.fields import check_known, xyz
from sure_reach.moveit.goals import exact_target, postures_for
from sure_reach.moveit.setting import Setting
from sure_reach.moveit.trajectories import Speed, Trajectory
from sure_reach.task.failure import RejectedError
from sure_reach.task.pointing import Pointing
from sure_reach.task.regions import Target
from sure_reach.task.shapes import Box
from sure_reach.task.steps import Grip, Move
from sure_reach.task.targets import AnyOf, PostureTarget
from sure_reach.task.values import finite_vector, placed

_FIELDS = (
    "workspace_parameters start_state goal_constraints path_constraints trajectory_constraints "
    "reference_trajectories pipeline_id planner_id group_name num_planning_attempts "
    "allowed_planning_time max_velocity_scaling_factor max_acceleration_scaling_factor "
    "cartesian_speed_limited_link max_cartesian_speed"
)
_MOST_GOALS = 100
_MOST_POSTURES = 200  # for all goals that are given to the planner as postures
_GRIP_TIME = 1.0  # seconds in a gripper's trajectory; the gripper has its own speed


def plan_motion(setting: Setting, request: Any) -> Trajectory:
    with refusing(Code.INVALID_GOAL_CONSTRAINTS):
        check_known(request, _FIELDS)
        if request.trajectory_constraints.constraints:
            raise RejectedError("trajectory_constraints are not supported: use path_constraints.")
        if request.planner_id in ("CIRC", "POLYLINE"):
            raise RejectedError(f"There is no {request.planner_id}: use compute_cartesian_path.")
        if len(request.goal_constraints) > _MOST_GOALS:
            raise RejectedError(f"There may be {_MOST_GOALS} goal_constraints.")
        scene, speed = setting.scene, Speed.of(request)
        goals = [Constraints.of(given, scene) for given in request.goal_constraints]
        # pymoveit2 leaves an empty one at the end.
        if not (goals := [goal for goal in goals if goal.joints or goal.is_on_pose]):
            raise RejectedError("The request has no goal_constraints.")
        along = _within(setting, path_constraints(setting, request.path_constraints), request)
        if all(_is_grip(goal) for goal in goals):
            return _grip(setting, goals[0])
        scene.robot.check_arm_group(request.group_name)
        for goal in goals:
            goal.check_side_joints(scene.joints)
        plan = _Problem(setting, goals, along, speed.share).solve(request.planner_id)
        return speed.trajectory(plan, scene)


class _Problem:
    """The planner holds joint ranges and a pointing. Other path constraints are checked after."""

    def __init__(
        self, setting: Setting, goals: list[Constraints], along: Constraints, share: float
    ) -> None:
        self._setting, self._goals, self._along, self._share = setting, goals, along, share

    def solve(self, planner_id: str) -> Preview:
        failures = []
        for attempt in self._attempts(planner_id):
            try:
                return self._checked(attempt())
            except MoveItError as error:
                failures.append(error)
        raise failures[0]

    def _attempts(self, planner_id: str) -> Iterator[Callable[[], Preview]]:
        """LIN and PTP are the names of Pilz's planners, which promise a shape of the path."""
        if planner_id == "LIN":
            yield self._line
            return
        target = self._target()
        if planner_id == "PTP":
            ends = self._move(target, None).path[[0, -1]]
            yield partial(plan_along, self._setting, ends, self._share)
            return
        for turn in self._along.turns[:1]:
            yield from (partial(self._move, target, cone) for cone in turn.cones())
        yield partial(self._move, target, None)
        if self._along.is_on_pose:
            yield partial(self._line, target)

    def _target(self) -> Target:
        start, along, candidates = self._setting.start, self._along, list[Target]()
        for goal in self._goals:
            exact = exact_target(goal, start)
            if isinstance(exact, PostureTarget):
                candidates += [exact] if along.hold(exact.posture[None])[0] else []
            elif exact is not None and not along.is_on_pose:
                candidates.append(exact)
            else:
                found = postures_for(goal.joined(along), start)
                candidates += map(PostureTarget, _some(found, _MOST_POSTURES // len(self._goals)))
        if candidates:
            return candidates[0] if len(candidates) == 1 else AnyOf(candidates)
        if (along.joints or along.is_on_pose) and any(
            not goal.is_on_pose or len(postures_for(goal, start)) for goal in self._goals
        ):
            raise MoveItError(
                Code.GOAL_VIOLATES_PATH_CONSTRAINTS, "The goal is outside the path constraints."
            )
        raise MoveItError(Code.NO_IK_SOLUTION, "No posture meets the goal's constraints.")

    def _move(self, target: Target, keep: Pointing | None) -> Preview:
        setting = self._setting
        move = Move(target, keep, setting.scene.touchable(), self._share)
        is_plain = self._share == 1 and not (keep or move.may_touch) and setting.grip is None
        return setting.plan(target if is_plain else move, self._along.ranges(setting.start))

    def _line(self, target: Target | None = None) -> Preview:
        """Of the goal's own point, to where the nearest of its postures has that."""
        setting, goal = self._setting, self._goals[0]
        robot, first = goal.robot, (target or self._target()).candidates[0]
        body = robot.ending_at(goal.places[0].point if goal.places else setting.scene.on_hand(""))
        ends = first.posture[None] if isinstance(first, PostureTarget) else None
        if not len(ends := postures_for(goal, setting.start) if ends is None else ends):
            raise MoveItError(Code.NO_IK_SOLUTION, "No posture meets the goal's constraints.")
        traced = trace(body, setting.start, [body.hand_pose(ends[0])], self._along)
        if traced.why:
            raise MoveItError(Code.PLANNING_FAILED, f"No straight line leads there. {traced.why}")
        return plan_along(setting, traced.path, self._share)

    def _checked(self, plan: Preview) -> Preview:
        if not any(goal.hold(plan.postures[-1:])[0] for goal in self._goals):
            raise MoveItError(
                Code.GOAL_CONSTRAINTS_VIOLATED,
                "The arm comes near the goal, but not within its tolerances. Widen them.",
            )
        if not self._along.hold(plan.postures).all():
            raise MoveItError(
                Code.PLANNING_FAILED, "No path was found that stays within the path constraints."
            )
        return plan


def _some(postures: Floats, most: int) -> Floats:
    """The first ones, and an even choice of the others."""
    if len(postures) <= most:
        return postures
    others = np.linspace(most // 2, len(postures) - 1, most - most // 2).astype(int)
    return postures[[*range(most // 2), *others]]


def _within(setting: Setting, along: Constraints, request: Any) -> Constraints:
    """With the workspace as a bound on the tip, unless it is empty or the clients' default."""
    given, scene = request.workspace_parameters, setting.scene
    lower, upper = (
        finite_vector("A corner of the workspace", xyz(corner))
        for corner in (given.min_corner, given.max_corner)
    )
    if not (lower.any() or upper.any()) or ((lower == -1).all() and (upper == 1).all()):
        return along
    box = Box((lower + upper) / 2, upper - lower, name="the workspace")
    place = Place(scene.on_hand(""), [placed(box, scene.frame_of(given.header))])
    if not place.holds(scene.robot, setting.start[None])[0]:
        raise MoveItError(
            Code.START_STATE_VIOLATES_PATH_CONSTRAINTS, "The tip starts outside the workspace."
        )
    return replace(along, places=[*along.places, place])


def _is_grip(goal: Constraints) -> bool:
    return not goal.is_on_pose and goal.joints.keys() <= goal.robot.fingers.keys()


def _grip(setting: Setting, goal: Constraints) -> Trajectory:
    robot, joints, ends = goal.robot, setting.scene.joints, {}
    for name, span in goal.joints.items():
        within = min(max(span.position, robot.fingers[name].lower), robot.fingers[name].upper)
        ends[name] = within if span.lower <= within <= span.upper else span.position
    setting.plan(Grip(robot.grip_of(ends), setting.scene.grippable()))
    positions = [[joints.get(name, end) for name, end in ends.items()], list(ends.values())]
    return Trajectory.through(list(ends), [0.0, _GRIP_TIME], positions)
