"""`compute_fk` and `compute_ik`."""

from typing import Any

import numpy as np

from sure_reach.arm.poses import inverse
from sure_reach.geometry.collision.checker import ROUNDING
from sure_reach.moveit.codes import Code, MoveItError
from sure_reach.moveit.constraints import Constraints, Place, Turn
from sure_reach.moveit.fields import Fields, check_known, pose_fields, pose_of
from sure_reach.moveit.goals import postures_for
from sure_reach.moveit.scene_fields import state_fields
from sure_reach.moveit.setting import Setting
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes import Sphere

_IK_FIELDS = (
    "group_name robot_state constraints avoid_collisions ik_link_name pose_stamped ik_link_names "
    "pose_stamped_vector timeout"
)
_MOST_LINKS = 1_000


def forward(setting: Setting, request: Any) -> Fields:
    check_known(request, "header fk_link_names robot_state")
    scene, names, poses = setting.scene, list(request.fk_link_names), []
    if not 0 < len(names) <= _MOST_LINKS:
        raise MoveItError(Code.INVALID_LINK_NAME, f"Name 1 to {_MOST_LINKS:,} links.")
    root = inverse(scene.frame_of(request.header))
    header = {"frame_id": request.header.frame_id or scene.robot.arm.root}
    for name in names:
        if (pose := scene.known_frame(name)) is None:
            raise MoveItError(Code.INVALID_LINK_NAME, f"The robot has no link {name!r:.80}.")
        poses.append(
            {"header": header | {"stamp": request.header.stamp}, "pose": pose_fields(root @ pose)}
        )
    return {"pose_stamped": poses, "fk_link_names": names}


def inverse_kinematics(setting: Setting, request: Any) -> Fields:
    """Of a `PositionIKRequest`. The solution is the one nearest to its state."""
    check_known(request, _IK_FIELDS)
    scene, robot = setting.scene, setting.scene.robot
    robot.check_arm_group(request.group_name)
    if max(len(request.ik_link_names), len(request.pose_stamped_vector)) > 1:
        raise RejectedError("The arm has one tip, so IK takes one link and one pose.")
    [link] = request.ik_link_names or [request.ik_link_name]
    [given] = request.pose_stamped_vector or [request.pose_stamped]
    frame, pose = scene.on_hand(link), scene.frame_of(given.header) @ pose_of("IK", given.pose)
    more = Constraints.of(request.constraints, scene)
    more.check_side_joints(scene.joints)
    place, turn = Place(frame, [Sphere(pose[:3, 3], 1e-9)]), Turn(frame, pose, np.zeros(3), True)
    goal = Constraints(robot, {}, [place], [turn]).joined(more)
    if not len(postures := postures_for(goal, setting.start)):
        raise MoveItError(Code.NO_IK_SOLUTION, f"No posture puts {link or robot.tip} in that pose.")
    checkers = (setting.checker(), setting.hand_checker()) if request.avoid_collisions else ()
    for checker in filter(None, checkers):
        nearest = postures[0]
        if not len(postures := postures[checker.clearance(postures, 8 * ROUNDING) > 4 * ROUNDING]):
            contact = checker.contact(nearest) or "it comes too close"
            raise MoveItError(
                Code.NO_IK_SOLUTION, f"No posture for that pose is free. In the nearest, {contact}."
            )
    return {"solution": state_fields(scene.at(robot.with_posture(scene.joints, postures[0])))}
