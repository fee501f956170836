"""The arm as MoveIt's clients know it: by groups, links and the names of joints."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from sure_reach.arm.poses import inverse
from sure_reach.arm.side_joints import gripper_of, poses_in_segments, robot_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.urdf_export import hand_link
from sure_reach.errors import SureReachError
from sure_reach.moveit.codes import Code, MoveItError
from sure_reach.moveit.fields import transform_of
from sure_reach.task.failure import RejectedError
from sure_reach.task.values import finite_vector

Joints = Mapping[str, float]


class Robot:
    """Its links are where the URDF that it serves has them, but with the learned sag and droop."""

    def __init__(
        self, body: Body, arm_group: str = "arm", gripper_group: str = "gripper", tip: str = ""
    ) -> None:
        self.body, self.arm, self.tree = body, body.arm, robot_of(body.arm)
        self.arm_group, self.gripper_group = arm_group, gripper_group
        if not (arm_group and gripper_group) or arm_group == gripper_group:
            raise SureReachError("The arm's group and the gripper's need two different names.")
        self.links = {link.name: link for link in body.arm.links}
        self.gripper, to_hand = gripper_of(body.arm), inverse(body.chain.hand)
        own = () if self.gripper is None else self.gripper.joints
        self.fingers = {at.name: at for at in self.tree.joints.values() if at.leader in own}
        self._on_hand = {
            link.name: to_hand @ link.pose_in_segment
            for link in body.arm.links
            if link.rigid and link.segment == len(body.arm.joints)
        } | {hand_link(body): np.eye(4)}
        self.tip = tip or hand_link(body)
        self.on_hand(self.tip)

    def on_hand(self, link: str) -> Floats:
        """The link in the hand's frame."""
        if link not in self._on_hand:
            raise MoveItError(
                Code.INVALID_LINK_NAME,
                f"{link!r:.80} is no link that is fixed to the hand. "
                f"Those are {', '.join(self._on_hand)}.",
            )
        return self._on_hand[link]

    def has_link(self, link: str) -> bool:
        return link in self.links or link in self._on_hand

    def ending_at(self, offset: Floats) -> Body:
        """The body whose hand is this frame on ours."""
        return _ending_at(self.body, tuple(offset.round(12).flat))

    def poses_of(self, link: str, joints: Joints, postures: Floats | None = None) -> Floats:
        """(..., 4, 4), with the arm in these postures or else as `joints` has it."""
        postures = self.posture_of(joints) if postures is None else postures
        if link in self._on_hand:
            return self.ending_at(self._on_hand[link]).hand_pose(postures)
        if link not in self.links:
            raise MoveItError(Code.INVALID_LINK_NAME, f"The robot has no link {link!r:.80}.")
        own = poses_in_segments(self.arm, joints)[list(self.links).index(link)]
        return self.body.segment_poses(postures)[..., self.links[link].segment, :, :] @ own

    def posture_of(self, joints: Joints) -> Floats:
        return np.array([joints[name] for name in self.arm.joint_names])

    def with_posture(self, joints: Joints, posture: Floats) -> dict[str, float]:
        return {**joints, **dict(zip(self.arm.joint_names, posture.tolist(), strict=True))}

    def joints_in(self, state: Any) -> dict[str, float]:
        """Of a `RobotState`. It may name other robots' joints beside ours, as joint_states does."""
        for transform in state.multi_dof_joint_state.transforms:
            if not np.allclose(transform_of("a multi-DOF joint", transform), np.eye(4)):
                raise RejectedError("The arm's base is fixed: no multi-DOF joint can move it.")
        names, positions = list(state.joint_state.name), list(state.joint_state.position)
        if len(names) != len(positions):
            raise RejectedError(f"The state has {len(names)} names and {len(positions)} positions.")
        ours = [at for at, name in enumerate(names) if name in self.tree.joints]
        if names and not ours:
            raise RejectedError(
                f"The state names none of the arm's joints, {', '.join(self.arm.joint_names)}."
            )
        values = finite_vector("The state's positions", [positions[at] for at in ours]).tolist()
        if len(joints := dict(zip([names[at] for at in ours], values, strict=True))) < len(ours):
            raise RejectedError("The state names a joint twice.")
        return joints

    def check_arm_group(self, group: str) -> None:
        """Any name but the gripper's means the arm, so that a script can keep its own."""
        if group == self.gripper_group:
            raise MoveItError(
                Code.INVALID_GROUP_NAME, f"The group {group} takes only goals for its own joints."
            )

    def grip_of(self, positions: Joints) -> float:
        """The gripper's one position, at which these fingers' joints stand so."""
        assert self.gripper is not None
        joints = [(self.fingers[name], position) for name, position in positions.items()]
        grips = [(position - at.offset) / at.multiplier for at, position in joints if at.multiplier]
        if not grips or np.ptp(grips) > 0.05 * (self.gripper.upper - self.gripper.lower):
            raise RejectedError(
                f"The fingers move together, so they cannot stand at {dict(positions)!r:.200}."
            )
        return grips[0]


@lru_cache(maxsize=8)
def _ending_at(body: Body, numbers: tuple[float, ...]) -> Body:
    if np.allclose(offset := np.reshape(numbers, (4, 4)), np.eye(4), rtol=0, atol=1e-9):
        return body
    return replace(body, chain=body.chain._replace(hand=body.chain.hand @ offset))
