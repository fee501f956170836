"""Rigid transforms as 4 x 4 matrices, and URDF's way to write them."""

import math
from collections.abc import Sequence

import numpy as np

from sure_reach.arrays import Floats


def motion(axis: Floats, amount: float, prismatic: bool = False) -> Floats:
    """A turn about a unit axis, or a slide along it."""
    pose = np.eye(4)
    if prismatic:
        pose[:3, 3] = amount * axis
    else:
        x, y, z = axis
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        pose[:3, :3] += np.sin(amount) * cross + (1 - np.cos(amount)) * cross @ cross
    return pose


def motions(axis: Floats, amounts: Floats, prismatic: bool) -> Floats:
    """(amounts, 4, 4): `motion` for each."""
    if prismatic:
        return np.eye(4) + amounts[:, None, None] * (motion(axis, 1.0, True) - np.eye(4))
    ahead, back = motion(axis, np.pi / 2), motion(axis, -np.pi / 2)
    fixed, turns = (ahead + back) / 2, amounts[:, None, None]
    return fixed + np.sin(turns) * (ahead - fixed) + np.cos(turns) * (np.eye(4) - fixed)


def turn_z_onto(direction: Floats) -> Floats:
    """The quaternion of the least turn that takes z to a unit vector."""
    x, y, z = direction.tolist()
    if (length := math.hypot(x, y, 1 + z)) < 1e-6:
        return np.array([1.0, 0.0, 0.0, 0.0])
    return np.array([-y, x, 0.0, 1 + z]) / length


def pose_of(xyz: Sequence[float], rpy: Sequence[float]) -> Floats:
    roll, pitch, yaw = (motion(axis, angle) for axis, angle in zip(np.eye(3), rpy, strict=True))
    pose = yaw @ pitch @ roll
    pose[:3, 3] = xyz
    return pose


def rpy_of(pose: Floats) -> Floats:
    """Roll, pitch and yaw. Roll takes up what yaw leaves, so a pitch of 90° is exact too."""
    yaw = np.arctan2(pose[1, 0], pose[0, 0])
    rest = motion(np.eye(3)[2], -yaw) @ pose
    return np.array([np.arctan2(-rest[1, 2], rest[1, 1]), np.arctan2(-rest[2, 0], rest[0, 0]), yaw])


def inverse(poses: Floats) -> Floats:
    return np.asarray(np.linalg.inv(poses), dtype=np.float64)


def moved(points: Floats, pose: Floats) -> Floats:
    """(p, 3) points under one pose, or (..., p, 3) under (..., 4, 4) poses."""
    turned = points @ np.swapaxes(pose[..., :3, :3], -1, -2)
    turned += pose[..., None, :3, 3]
    return turned
