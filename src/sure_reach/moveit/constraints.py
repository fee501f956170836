"""MoveIt's constraints, and whether postures meet them."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.moveit.fields import check_known, pose_of, shift_of, turn_of
from sure_reach.moveit.robot import Joints, Robot
from sure_reach.moveit.scene import PlanningScene
from sure_reach.moveit.shapes import CONE, solid_of
from sure_reach.task.failure import RejectedError
from sure_reach.task.pointing import Pointing
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.terms import JointRange
from sure_reach.task.values import MAX_MAGNITUDE, finite_number, placed, pose_matrix

FREE = 3.14  # radians of tolerance, from which on a turn is free
# Metres and radians that are granted beyond a tolerance, which may be 0: IK is no finer.
_SLACK, _TURN_SLACK, _JOINT_SLACK = 2e-5, 1e-4, 1e-6
_MOST = 100  # constraints of a kind, and volumes of a region
_NARROWEST_KEEP = 0.002  # radians


class Span(NamedTuple):
    """A joint constraint."""

    position: float
    lower: float
    upper: float

    def within(self, other: "Span") -> "Span":
        lower, upper = max(self.lower, other.lower), min(self.upper, other.upper)
        if lower > upper:
            raise RejectedError("Two constraints on one joint exclude each other.")
        return Span(min(max(self.position, lower), upper), lower, upper)


_WIDEST = Span(0.0, -MAX_MAGNITUDE / 2, MAX_MAGNITUDE / 2)


class Place(NamedTuple):
    """A position constraint: a point on the hand is in one of the volumes."""

    point: Floats  # 4 x 4 in the hand's frame
    volumes: list[Primitive]  # in the root frame

    @classmethod
    def of(cls, message: Any, scene: PlanningScene) -> "Place":
        check_known(message, "header link_name target_point_offset constraint_region weight")
        region, frame = message.constraint_region, scene.frame_of(message.header)
        if region.meshes or any(primitive.type == CONE for primitive in region.primitives):
            raise RejectedError("A constraint's region may have boxes, spheres and cylinders.")
        if not 0 < len(region.primitives) == len(region.primitive_poses) <= _MOST:
            raise RejectedError(
                f"A constraint's region needs 1 to {_MOST} shapes, each with a pose."
            )
        volumes = [
            placed(solid_of(primitive, 1e-9), frame @ pose_of("a constraint's region", pose))
            for primitive, pose in zip(region.primitives, region.primitive_poses, strict=True)
        ]
        offset = shift_of("a constraint's offset", message.target_point_offset)
        return cls(scene.on_hand(message.link_name) @ offset, volumes)

    def holds(self, robot: Robot, postures: Floats) -> Bools:
        points = robot.ending_at(self.point).hand_position(postures)
        return np.any([_is_inside(points, volume) for volume in self.volumes], axis=0)


class Turn(NamedTuple):
    """An orientation constraint. Both frames are turned so that they have the tolerances' axes."""

    axes: Floats  # 4 x 4 in the hand's frame
    wanted: Floats  # 4 x 4 in the root frame
    tolerances: Floats
    is_vector: bool  # the error is a rotation vector, and not intrinsic XYZ Euler angles

    @classmethod
    def of(cls, message: Any, scene: PlanningScene) -> "Turn":
        names = [f"absolute_{axis}_axis_tolerance" for axis in "xyz"]
        check_known(
            message, f"header orientation link_name parameterization weight {' '.join(names)}"
        )
        if message.parameterization not in (0, 1):
            raise RejectedError(f"There is no parameterization {message.parameterization}.")
        tolerances = np.array([_tolerance(name, getattr(message, name)) for name in names])
        given, is_vector = (
            turn_of("a constraint", message.orientation),
            message.parameterization == 1,
        )
        # Since Jazzy, a rotation vector is taken along the axes of the header's frame.
        onto = given.T if is_vector else np.eye(4)
        wanted = scene.frame_of(message.header) @ given @ onto
        return cls(scene.on_hand(message.link_name) @ onto, wanted, tolerances, is_vector)

    def holds(self, robot: Robot, postures: Floats) -> Bools:
        errors = self.wanted[:3, :3].T @ (robot.body.hand_pose(postures) @ self.axes)[:, :3, :3]
        if self.is_vector:
            angles = Rotation.from_matrix(errors).as_rotvec()
        else:
            x = np.arctan2(-errors[:, 1, 2], errors[:, 2, 2])
            z = np.arctan2(-errors[:, 0, 1], errors[:, 0, 0])
            angles = np.column_stack([x, np.arcsin(errors[:, 0, 2].clip(-1, 1)), z])
        is_within = (np.abs(angles) <= self.tolerances + _TURN_SLACK) | (self.tolerances >= FREE)
        return is_within.all(axis=1)

    @property
    def loosest(self) -> int:
        """The axis with the widest tolerance; of equal ones, the last."""
        return 2 - int(self.tolerances[::-1].argmax())

    def cones(self) -> list[Pointing]:
        """For the loosest axis, which leave the turn about it open. They come widest first."""
        tilt, axis = np.delete(self.tolerances, self.loosest).min(), self.loosest
        # With half a turn about the axis, a rotation vector counts its tilt pi / 2 times.
        tilts = (tilt, tilt * 2 / math.pi) if self.is_vector else (tilt,)
        wanted, own = self.wanted[:3, axis], self.axes[:3, axis]
        return [Pointing(wanted, at, own) for at in tilts if _NARROWEST_KEEP <= at < FREE]


@dataclass(frozen=True, eq=False)
class Constraints:
    """All of them hold together, so their weights do not matter."""

    robot: Robot
    joints: dict[str, Span]
    places: list[Place]
    turns: list[Turn]

    @classmethod
    def of(cls, message: Any, scene: PlanningScene) -> "Constraints":
        kinds = [f"{kind}_constraints" for kind in ("joint", "position", "orientation")]
        check_known(message, f"name visibility_constraints {' '.join(kinds)}")
        if message.visibility_constraints:
            raise RejectedError("Visibility constraints are not supported.")
        if any(len(getattr(message, kind)) > _MOST for kind in kinds):
            raise RejectedError(f"There may be {_MOST} constraints of a kind.")
        joints: dict[str, Span] = {}
        for given in message.joint_constraints:
            joints[given.joint_name] = _span_of(given, scene.robot, joints.get(given.joint_name))
        places = [Place.of(given, scene) for given in message.position_constraints]
        turns = [Turn.of(given, scene) for given in message.orientation_constraints]
        return cls(scene.robot, joints, places, turns)

    @property
    def body(self) -> Body:
        return self.robot.body

    @property
    def is_on_pose(self) -> bool:
        return bool(self.places or self.turns)

    def joined(self, other: "Constraints") -> "Constraints":
        """IK goes by the first place and turn, so the tightest come first."""
        joints = {**other.joints, **self.joints}
        for name in self.joints.keys() & other.joints.keys():
            joints[name] = self.joints[name].within(other.joints[name])
        turns = sorted(
            [*self.turns, *other.turns], key=lambda at: at.tolerances.clip(0, FREE).sum()
        )
        return Constraints(self.robot, joints, [*self.places, *other.places], turns)

    def arm_spans(self, near: Floats) -> dict[int, Span]:
        """By index. A continuous joint's is whole turns nearer to the posture."""
        arm, spans = self.robot.arm, {}
        for index, name in enumerate(arm.joint_names):
            if (span := self.joints.get(name)) is not None:
                turns = round((near[index] - span.position) / math.tau) * arm.continuous[index]
                spans[index] = Span(*(end + math.tau * float(turns) for end in span))
        return spans

    def ranges(self, near: Floats) -> list[JointRange]:
        names, spans = self.robot.arm.joint_names, self.arm_spans(near)
        return [JointRange(names[index], at.lower, at.upper) for index, at in spans.items()]

    def hold(self, postures: Floats) -> Bools:
        """(count,) for (count, joints) postures. Side joints are not judged."""
        holds, arm = np.ones(len(postures), bool), self.robot.arm
        for index, span in self.arm_spans(np.zeros(len(arm.joints))).items():
            above = postures[:, index] - span.lower + _JOINT_SLACK
            above = above % math.tau if arm.continuous[index] else above
            holds &= (above >= 0) & (above <= span.upper - span.lower + 2 * _JOINT_SLACK)
        on_pose: list[Place | Turn] = [*self.places, *self.turns]
        for constraint in on_pose if len(postures) else ():
            holds &= constraint.holds(self.robot, postures)
        return holds

    def check_side_joints(self, joints: Joints) -> None:
        """The arm's movement leaves them where they are."""
        for name, span in self.joints.items():
            if name not in self.robot.arm.joint_names and not (
                span.lower - 1e-3 <= joints.get(name, math.nan) <= span.upper + 1e-3
            ):
                raise RejectedError(
                    f"{name} does not move with the arm, and is not known to be at "
                    f"{span.position:g}. Give the gripper a goal of its own."
                )


def _span_of(message: Any, robot: Robot, other: Span | None) -> Span:
    check_known(message, "joint_name position tolerance_above tolerance_below weight")
    if (name := message.joint_name) not in robot.tree.joints:
        known = ", ".join([*robot.arm.joint_names, *robot.fingers])
        raise RejectedError(f"The arm has no joint {name!r:.80}; it has {known}.")
    position = finite_number(f"The position of {name}", message.position)
    lower = position - _tolerance("tolerance_below", message.tolerance_below)
    upper = position + _tolerance("tolerance_above", message.tolerance_above)
    return Span(position, lower, upper).within(other or _WIDEST)


def _tolerance(name: str, value: float) -> float:
    if not value >= 0:
        raise RejectedError(f"A constraint's {name} must be 0 or more, not {value}.")
    return min(value, MAX_MAGNITUDE)


def _is_inside(points: Floats, volume: Primitive) -> Bools:
    local = (points - volume.position) @ pose_matrix((0, 0, 0), volume.orientation)[:3, :3]
    halves = np.array(volume.extents) / 2 + _SLACK
    round_axes = {"box": 0, "cylinder": 2, "sphere": 3}[volume.shape]
    is_within = np.linalg.norm(local[:, :round_axes], axis=1) <= halves[0]
    return is_within & (np.abs(local) <= halves).all(axis=1)
