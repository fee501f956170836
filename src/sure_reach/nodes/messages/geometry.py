"""Points and poses."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from numpy.typing import ArrayLike

from sure_reach.task.obstacles import UPRIGHT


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
