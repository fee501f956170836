"""Texts, points, poses, and times as whole nanoseconds."""

import struct
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion
from numpy.typing import ArrayLike

from sure_reach.task.values import UPRIGHT, quaternion_of

BILLION = 1_000_000_000
LITTLE_ENDIAN_CDR = b"\0\1\0\0"  # begins a message's bytes; alignment is counted from its end


def cdr_text(text: str) -> bytes:
    """Padded to a multiple of four bytes."""
    data = text.encode() + b"\0"
    return struct.pack("<I", len(data)) + data + bytes(-len(data) % 4)


def xyz(vector: Any) -> list[float]:
    """Of a `Point` or a `Vector3`."""
    return [vector.x, vector.y, vector.z]


def xyzw(quaternion: Quaternion) -> list[float]:
    return [quaternion.x, quaternion.y, quaternion.z, quaternion.w]


def point_message(position: ArrayLike) -> Point:
    x, y, z = np.asarray(position, dtype=float).tolist()
    return Point(x=x, y=y, z=z)


def pose_message(position: ArrayLike, orientation: ArrayLike = UPRIGHT) -> Pose:
    x, y, z, w = np.asarray(orientation, dtype=float).tolist()
    return Pose(position=point_message(position), orientation=Quaternion(x=x, y=y, z=z, w=w))


def matrix_message(pose: Any) -> Pose:
    """From a 4 x 4 matrix."""
    return pose_message(pose[:3, 3], quaternion_of(pose))


def nanoseconds_of(stamp: Any) -> int:
    """Of a `Time` or a `Duration`."""
    return int(stamp.sec * BILLION + stamp.nanosec)


def stamp_message(nanoseconds: int) -> Time:
    seconds, rest = divmod(nanoseconds, BILLION)
    return Time(sec=seconds, nanosec=rest)


def duration_message(seconds: float) -> Duration:
    whole, rest = divmod(round(seconds * BILLION), BILLION)
    return Duration(sec=whole, nanosec=rest)
