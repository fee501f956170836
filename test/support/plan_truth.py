"""Replays a plan of steps in independent geometry: PyBullet's distances, and `Truth`'s poses."""

from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from support.sphere_truth import dense
from support.truth import Truth


def pose_of(obstacle):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_quat(obstacle.orientation).as_matrix()
    pose[:3, 3] = obstacle.position
    return pose


def step_paths(plan):
    return [plan.path[a : b + 1] for a, b in pairwise([0, *plan.step_ends])]


def line_deviation(truth, path, step=0.002):
    """The furthest that the hand gets from the straight line between a path's ends."""
    hands = np.array([truth.hand_position(posture) for posture in dense(path, step)])
    along = (hands[-1] - hands[0]) / np.linalg.norm(hands[-1] - hands[0])
    return np.linalg.norm(np.cross(hands - hands[0], along), axis=1).max()


def worst_tilt(truth, path, keep, step=0.005):
    axes = np.array([truth.hand_pose(at)[:3, :3] @ keep.axis for at in dense(path, step)])
    return np.arccos((axes @ keep.direction).clip(-1, 1)).max()


class PlanTruth(Truth):
    """For Panda. Its fingers stop at `width` when they close, which is the object's radius."""

    HAND = ("panda_hand", "panda_leftfinger", "panda_rightfinger")

    def least_clearance(self, steps, obstacles, plan, width, step=0.02):
        """Between all that moves and all that it may not touch."""
        poses = {item: pose_of(item) for item in obstacles}
        held, fingers, least, leaving = {}, 0.04, np.inf, set()
        for action, path in zip(steps, step_paths(plan), strict=True):
            hand, own = self.hand_pose(path[0]), getattr(action, "name", None)
            if action.key == "grip":
                fingers = max(action.position, width)
            elif action.key == "attach":
                held |= {
                    at: np.linalg.inv(hand) @ poses.pop(at) for at in obstacles if at.name == own
                }
            elif action.key == "release":
                poses |= {at: hand @ held.pop(at) for at in obstacles if at.name == own}
                leaving.add(own)
            else:
                excused, leaving = {*action.may_touch, *leaving}, set()
                for posture in dense(path, step):
                    least = min(least, self._least(posture, fingers, held, poses, excused))
        return least

    def _least(self, posture, fingers, held, poses, excused):
        links, hand = (
            self._place(posture, {"panda_finger_joint1": fingers}),
            self.hand_pose(posture),
        )
        arm = [s for link, own in links.items() if link not in self.HAND for s in own]
        moving = [
            s
            for link in links
            if link not in self.HAND and self.joints_moving(link)
            for s in links[link]
        ]
        carried = [self._moved(item, hand @ pose) for item, pose in held.items()]
        there = {item: self._moved(item, pose) for item, pose in poses.items()}
        kept = [solid for item, solid in there.items() if item.name not in excused]
        gripper = [*carried, *(solid for link in self.HAND for solid in links[link])]
        pairs = (moving, there.values()), (gripper, kept), (carried, arm)
        return min(self._distance(these, those, 0.005) for these, those in pairs)

    def _moved(self, item, pose):
        turn = Rotation.from_matrix(pose[:3, :3]).as_quat()
        self._bullet.resetBasePositionAndOrientation(
            solid := self._obstacle(item), pose[:3, 3], turn
        )
        return solid
