"""Trajectories: those that clients get, at the speed that they ask for, and those they hand in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sure_reach.api.client.preview import Preview
from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.moveit.fields import seconds_of
from sure_reach.moveit.robot import Robot
from sure_reach.moveit.scene import PlanningScene
from sure_reach.task.failure import RejectedError
from sure_reach.task.follow import (
    AT_THE_START,
    MAX_WAYPOINTS,
    OVER_LIMIT,
    Follow,
    marks_of,
    thinned,
)
from sure_reach.task.steps import Grip
from sure_reach.task.values import MAX_MAGNITUDE, number_within

MOST_POINTS = 100_000
_SLOWEST = 0.01
_STEADY = 5  # of so many points at a steady velocity, one is given
_STALLED = 1.5e-3  # radians a second; the controller takes a little less for no progress
_AT_REST = 1e-3  # radians a second
_THINNING = 1e-5 * 2.0 ** np.arange(9)  # radians, each tried until a path is short enough


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The node makes a `JointTrajectory` of it."""

    names: Sequence[str]
    times: Floats
    positions: Floats  # (points, joints)
    velocities: Floats

    @classmethod
    def through(cls, names: Sequence[str], times: Any, positions: Any) -> "Trajectory":
        """At rest at both ends."""
        times, positions = np.array(times, float), np.array(positions, float)
        velocities = _rates(positions, times)
        velocities[[0, -1]] = 0.0
        return cls(names, times, positions, velocities)

    @classmethod
    def of(cls, message: Any, arm: Arm) -> "Trajectory":
        """Of a `RobotTrajectory`. Its points and their times say how it moves."""
        given = message.joint_trajectory
        names, points = list(given.joint_names), given.points
        if message.multi_dof_joint_trajectory.points:
            raise RejectedError("The arm has no multi-DOF joints.")
        if seconds_of(given.header.stamp):
            raise RejectedError("A trajectory starts at once: leave its stamp at zero.")
        if not 0 < len(points) <= MOST_POINTS:
            raise RejectedError(
                f"A trajectory needs 1 to {MOST_POINTS:,} points, not {len(points)}."
            )
        if not 0 < len(names) == len({*names}):
            raise RejectedError("A trajectory must name each of its joints once.")
        if any(len(point.positions) != len(names) for point in points):
            raise RejectedError(f"Each point of the trajectory needs {len(names)} positions.")
        positions = np.array([point.positions for point in points], float)
        if not np.abs(positions).max() <= MAX_MAGNITUDE:
            raise RejectedError("A trajectory's positions must be finite.")
        times = np.array([seconds_of(point.time_from_start) for point in points])
        if times[0] < 0 or (np.diff(times) <= 0).any():
            raise RejectedError("A trajectory's time_from_start must increase from point to point.")
        if len(points) > 1:  # a single one is often a copy of joint_states
            if any(any(point.effort) for point in points):
                raise RejectedError(
                    "The arm is driven by positions: a point cannot have an effort."
                )
            _check_rates(names, points, arm)
            if not np.abs(points[-1].velocities).max(initial=0.0) <= _AT_REST:
                raise RejectedError("A trajectory must end at rest.")
        return cls.through(names, times, positions)

    @property
    def accelerations(self) -> Floats:
        return _rates(self.velocities, self.times)

    def step(self, scene: PlanningScene) -> Follow | Grip:
        """That runs it. The arm's joints that it does not name stay."""
        robot, columns = scene.robot, dict(zip(self.names, self.positions.T, strict=True))
        if columns.keys() <= robot.fingers.keys():
            return Grip(self._grip(robot), scene.grippable())
        path = np.tile(robot.posture_of(scene.joints), (len(self.times), 1))
        for name, column in columns.items():
            if name in robot.arm.joint_names:
                path[:, robot.arm.joint_index(name)] = column
            else:
                _check_stays(name, column, scene)
        return follow(robot, path, self.times, scene.touchable())

    def _grip(self, robot: Robot) -> float:
        steps = np.diff(self.positions, axis=0)
        if ((steps.max(axis=0, initial=0) > 1e-4) & (steps.min(axis=0, initial=0) < -1e-4)).any():
            raise RejectedError("The gripper goes one way at a time: split its trajectory.")
        return robot.grip_of(dict(zip(self.names, self.positions[-1].tolist(), strict=True)))


@dataclass(frozen=True)
class Speed:
    """A request's limits. A plan has one share for both, and is then slowed as a whole."""

    velocity: float
    acceleration: float
    link: str
    link_speed: float  # metres a second

    @classmethod
    def of(cls, request: Any) -> "Speed":
        velocity, acceleration = (
            number_within(f"Unless it is 0, {name}", getattr(request, name) or 1, _SLOWEST, 1)
            for name in ("max_velocity_scaling_factor", "max_acceleration_scaling_factor")
        )
        most = getattr(request, "max_cartesian_speed", 0.0)
        if math.isnan(most):
            raise RejectedError("max_cartesian_speed must be a number.")
        link = getattr(request, "cartesian_speed_limited_link", "")
        return cls(velocity, acceleration, link, most if most > 0 else math.inf)

    @property
    def share(self) -> float:
        return min(max(self.velocity, self.velocity**2 / self.acceleration), 1.0)

    def trajectory(self, plan: Preview, scene: PlanningScene) -> Trajectory:
        """Of a plan that was made with `share`."""
        robot, share = scene.robot, self.share
        pace = min(self.velocity / share, math.sqrt(self.acceleration / share), 1.0)
        times, velocities = plan.times / pace, plan.velocities * pace
        if self.link_speed < math.inf and len(times) > 1:
            stretches = self._stretches(plan.postures, np.diff(times), scene)
            times = np.append(0.0, (np.diff(times) * stretches).cumsum())
            velocities /= np.maximum(np.append(stretches, 1), np.append(1, stretches))[:, None]
        # Each point costs both ends time, and those at a steady velocity say little.
        changes = np.abs(np.diff(velocities, axis=0)).max(axis=1) > 1e-9
        kept = np.append(True, changes) | np.append(changes, True)
        kept[::_STEADY] = True
        return Trajectory(robot.arm.joint_names, times[kept], plan.postures[kept], velocities[kept])

    def _stretches(self, postures: Floats, seconds: Floats, scene: PlanningScene) -> Floats:
        """How many times as long each leg must take, for the link to keep to its speed."""
        poses = scene.robot.poses_of(self.link or scene.robot.tip, scene.joints, postures)
        metres = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1)
        stretches = np.maximum(metres / self.link_speed / seconds, 1.0)
        speeds = np.diff(marks_of(postures)) / seconds / stretches
        if (speeds[stretches > 1] < _STALLED).any():
            raise RejectedError(
                f"At a max_cartesian_speed of {self.link_speed:g} m/s, the arm would seem to stall."
            )
        return stretches


def follow(
    robot: Robot, path: Floats, times: Floats | None, may_touch: list[str], speed: float = 1.0
) -> Follow:
    """With no more waypoints than a request may have."""
    marks = np.arange(len(path), dtype=float) if times is None else times
    kept = np.arange(len(path))
    for tolerance in _THINNING:
        if len(kept) <= MAX_WAYPOINTS:
            break
        kept = thinned(path, marks, tolerance * robot.arm.joint_scales)
    return Follow(path[kept], None if times is None else times[kept], may_touch, speed)


def _check_rates(names: list[str], points: Sequence[Any], arm: Arm) -> None:
    """They do not steer the arm, but a trajectory that states wrong ones is not to be trusted."""
    for field, limits in (
        ("velocities", {at.name: at.max_speed for at in arm.joints}),
        ("accelerations", {at.name: at.max_acceleration for at in arm.joints}),
    ):
        rows = [getattr(point, field) for point in points]
        if {*map(len, rows)} - {0, len(names)}:
            raise RejectedError(f"A point of the trajectory needs {len(names)} {field}, or none.")
        rates = np.abs([row if len(row) else [0.0] * len(names) for row in rows])
        if not np.isfinite(rates).all():
            raise RejectedError(f"A trajectory's {field} must be finite.")
        most = np.array([limits.get(name, np.inf) for name in names])
        point, joint = np.unravel_index((rates / most).argmax(), rates.shape)
        if rates[point, joint] > OVER_LIMIT * most[joint]:
            raise RejectedError(
                f"The {field} of point {point + 1} have {names[joint]} at "
                f"{rates[point, joint]:.3g}, and its limit is {most[joint]:.3g}."
            )


def _check_stays(name: str, positions: Floats, scene: PlanningScene) -> None:
    if (joint := scene.robot.tree.joints.get(name)) is None:
        known = ", ".join(scene.robot.arm.joint_names)
        raise RejectedError(f"The arm has no joint {name!r:.80}; its joints are {known}.")
    if joint.leader in scene.robot.arm.joint_names:  # it follows by itself
        return
    leeway = AT_THE_START * min(joint.upper - joint.lower, 1.0)
    if not np.abs(positions - scene.joints.get(name, np.nan)).max() <= leeway:
        raise RejectedError(
            f"{name} does not move with the arm. Give the gripper a trajectory of its own."
        )


def _rates(values: Floats, times: Floats) -> Floats:
    return np.gradient(values, times, axis=0) if len(times) > 1 else np.zeros_like(values)
