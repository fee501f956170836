"""Straight lines of a link through waypoints, as far as they get."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sure_reach.api.client.preview import Preview
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.moveit.codes import Code, MoveItError
from sure_reach.moveit.constraints import Constraints
from sure_reach.moveit.fields import check_known, pose_of
from sure_reach.moveit.setting import Setting
from sure_reach.moveit.trajectories import MOST_POINTS, Speed, Trajectory, follow
from sure_reach.planners.lines import HandLines
from sure_reach.task.failure import RejectedError, UnreachableError
from sure_reach.task.follow import marks_of
from sure_reach.task.steps import Line
from sure_reach.task.targets import HandTarget
from sure_reach.task.task import Task
from sure_reach.task.values import finite_number, number_within, quaternion_of

_FIELDS = (
    "header start_state group_name link_name waypoints max_step jump_threshold "
    "prismatic_jump_threshold revolute_jump_threshold avoid_collisions path_constraints "
    "max_velocity_scaling_factor max_acceleration_scaling_factor cartesian_speed_limited_link "
    "max_cartesian_speed"
)
_MOST_WAYPOINTS = 1_000
_FINEST = 2e-3  # radians, to which the end of a blocked path is found and which it then stays back
_TURN_STEP = 3.5  # radians for each metre of `max_step`, as in MoveIt


class Traced(NamedTuple):
    """A path that is straight in joint space between its waypoints."""

    path: Floats
    fractions: Floats  # at each waypoint; each line counts the same, as in MoveIt
    why: str  # it ends early

    def at(self, fractions: Floats) -> Floats:
        return np.column_stack([np.interp(fractions, self.fractions, at) for at in self.path.T])

    def until(self, fraction: float, why: str) -> "Traced":
        fractions = np.append(self.fractions[self.fractions < fraction], fraction)
        return Traced(self.at(fractions), fractions, why)


def cartesian_path(setting: Setting, request: Any) -> tuple[Trajectory, float, str]:
    """Of a `GetCartesianPath`: the trajectory, its fraction, and why that is below 1."""
    check_known(request, _FIELDS)
    scene, speed = setting.scene, Speed.of(request)
    scene.robot.check_arm_group(request.group_name)
    max_step = number_within("max_step", request.max_step, 1e-4, 1e6)
    body = scene.robot.ending_at(scene.on_hand(request.link_name))
    along = path_constraints(setting, request.path_constraints)
    poses = _waypoints(setting, request)
    traced = trace(body, setting.start, poses, along)
    traced = _without_jumps(traced, body, request, _steps(body, traced, max_step))
    plan, traced = _clear_part(setting, traced, speed.share)
    trajectory = _subdivided(speed.trajectory(plan, scene), body, max_step)
    return trajectory, float(traced.fractions[-1]), traced.why


def path_constraints(setting: Setting, message: Any) -> Constraints:
    along = Constraints.of(message, setting.scene)
    along.check_side_joints(setting.scene.joints)
    if not along.hold(setting.start[None])[0]:
        raise MoveItError(
            Code.START_STATE_VIOLATES_PATH_CONSTRAINTS, "The start is outside the path constraints."
        )
    return along


def trace(body: Body, start: Floats, poses: list[Floats], along: Constraints) -> Traced:
    """For the hand of `body`, and with no eye on collisions."""
    task, path, fractions = Task.of(body.arm, start, along.ranges(start)), [start], [0.0]
    why = ""
    for index, pose in enumerate(poses):
        target = HandTarget(pose[:3, 3], quaternion_of(pose))
        try:
            lines = HandLines(body, task, Line(to=target), target, path[-1][None])
            sketch = lines.sketch(dense=True)
            found, shares = lines.trace(sketch.samples[0], sketch.holds[0], sketch.reached[0])
        except UnreachableError:  # it is off a planar arm's plane
            found, shares = path[-1][None], np.zeros(1)
        path += list(found[1:])
        fractions += list((index + shares[1:]) / len(poses))
        if shares[-1] < 1:
            why = f"On its way to waypoint {index + 1}, the arm comes to the end of its reach."
            break
    traced = Traced(np.array(path), np.array(fractions), why)
    if along.is_on_pose:
        marks = marks_of(traced.path)
        samples = np.interp(np.arange(0, marks[-1] + _FINEST, _FINEST), marks, traced.fractions)
        if not (holds := along.hold(traced.at(samples))).all():
            last = samples[max(holds.argmin() - 2, 0)]
            return traced.until(last, "There the path would leave its constraints.")
    return traced


def plan_along(setting: Setting, path: Floats, share: float) -> Preview:
    scene = setting.scene
    return setting.plan(follow(scene.robot, path, None, scene.touchable(), share))


def _waypoints(setting: Setting, request: Any) -> list[Floats]:
    """As in MoveIt, each that is in the link's own frame is relative to the one before."""
    if not 0 < len(request.waypoints) <= _MOST_WAYPOINTS:
        raise RejectedError(
            f"Give 1 to {_MOST_WAYPOINTS:,} waypoints, not {len(request.waypoints)}."
        )
    scene, poses = setting.scene, []
    frame = scene.frame_of(request.header)
    is_relative = request.header.frame_id == (request.link_name or scene.robot.tip)
    for index, waypoint in enumerate(request.waypoints, 1):
        poses.append(frame @ pose_of(f"waypoint {index}", waypoint))
        frame = poses[-1] if is_relative else frame
    return poses


def _travel(body: Body, postures: Floats) -> Floats:
    """For each leg, the hand's metres or, if that is more, its turn's equivalent."""
    changes = np.diff(body.hand_pose(postures), axis=0)
    turns = np.linalg.norm(changes[:, :3, :3], axis=(1, 2)) / np.sqrt(2)
    return np.maximum(np.linalg.norm(changes[:, :3, 3], axis=1), turns / _TURN_STEP)


def _steps(body: Body, traced: Traced, max_step: float) -> Floats:
    """The fractions of even steps along it, as MoveIt would take."""
    marks = np.append(0.0, _travel(body, traced.path).cumsum())
    if (count := int(marks[-1] / max_step) + 2) > MOST_POINTS / 2:
        raise RejectedError(f"A max_step of {max_step:g} m gives too many points for this path.")
    return np.interp(np.linspace(0, marks[-1], count), marks, traced.fractions)


def _without_jumps(traced: Traced, body: Body, request: Any, steps: Floats) -> Traced:
    """It is continuous, but near a singularity a joint moves far for a short step of the hand."""
    relative, prismatic, revolute = (
        max(finite_number(name, getattr(request, name)), 0.0) or np.inf
        for name in ("jump_threshold", "prismatic_jump_threshold", "revolute_jump_threshold")
    )
    changes = np.abs(np.diff(traced.at(steps), axis=0))
    jumps = (changes > np.where(body.arm.prismatic, prismatic, revolute)).any(axis=1)
    jumps |= changes.sum(axis=1) > relative * max(changes.sum(axis=1).mean(), 1e-9)
    if not jumps.any():
        return traced
    return traced.until(steps[jumps.argmax()], "There the joints would pass a jump threshold.")


def _clear_part(setting: Setting, traced: Traced, share: float) -> tuple[Preview, Traced]:
    """Only the controller knows all obstacles and locks, so it is asked, by bisection."""
    marks = marks_of(traced.path / setting.scene.robot.arm.joint_scales)

    def attempt(mark: float, why: str) -> tuple[Preview, Traced]:
        part = traced.until(float(np.interp(mark, marks, traced.fractions)), why)
        return plan_along(setting, part.path, share), part

    clear, blocked = 0.0, marks[-1]
    try:
        return plan_along(setting, traced.path, share), traced
    except MoveItError as error:
        if error.code in (Code.COMMUNICATION_FAILURE, Code.START_STATE_IN_COLLISION):
            raise
        why = str(error)
    while blocked - clear > _FINEST:
        try:
            attempt(mark := (clear + blocked) / 2, why)
            clear = mark
        except MoveItError:
            blocked = mark
    return attempt(max(clear - _FINEST, 0.0), why)


def _subdivided(trajectory: Trajectory, body: Body, max_step: float) -> Trajectory:
    """With points on its legs, so that the hand moves `max_step` at most between two."""
    steps = np.linalg.norm(np.diff(body.hand_position(trajectory.positions), axis=0), axis=1)
    cuts = np.append(0, (1.02 * steps // max_step + 1).cumsum())
    times = np.interp(np.arange(cuts[-1] + 1), cuts, trajectory.times)
    positions, velocities = (
        np.column_stack([np.interp(times, trajectory.times, column) for column in table.T])
        for table in (trajectory.positions, trajectory.velocities)
    )
    return replace(trajectory, times=times, positions=positions, velocities=velocities)
