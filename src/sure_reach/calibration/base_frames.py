"""Positions in a frame that the URDF fixes to its root."""

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.description import Arm
from sure_reach.arm.frames import fixed_frames
from sure_reach.arm.poses import inverse
from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats
from sure_reach.calibration.guess import Guess

_SAME_TURN = 0.1  # radians
_SAME_PLACE = 0.02  # of the arm's size


def base_frames(arm: Arm) -> dict[str, Floats]:
    """Those at the root or at the first joint's link. The place of any other is only a guess."""
    frames, first = fixed_frames(arm), robot_of(arm).joints[arm.joint_names[0]]
    bases = np.array([np.zeros(3), frames.get(first.parent, np.eye(4))[:3, 3]])
    return {
        name: pose
        for name, pose in frames.items()
        if np.linalg.norm(bases - pose[:3, 3], axis=1).min() < 1e-6
    }


def likelier_frame(guess: Guess) -> str | None:
    """A fixed link in whose frame the first joint would be where the URDF has it, as it is not."""
    layout = guess.layout

    def fits(pose: Floats) -> bool:
        miss = inverse(guess.rests[1]) @ pose @ guess.chain.origins[0]
        is_placed = np.linalg.norm(miss[:3, 3]) < _SAME_PLACE * layout.size
        return bool(is_placed and Rotation.from_matrix(miss[:3, :3]).magnitude() < _SAME_TURN)

    frames = {} if fits(np.eye(4)) else base_frames(layout.arm)
    return next((name for name, pose in frames.items() if fits(pose)), None)
