"""What of a tracker's output is a measurement, in a file, in a bag or live."""

from typing import Any

import numpy as np

from sure_reach.arrays import Bools, Floats
from sure_reach.calibration.joint_readings import is_number

_UNIT_SLACK = 0.1


def pose_row(position: Any, turn: Any) -> list[float]:
    """Of a ROS message's position and quaternion."""
    return [position.x, position.y, position.z, turn.x, turn.y, turn.z, turn.w]


def tf_names(stamped: Any) -> tuple[str, str]:
    """A `TransformStamped`'s parent and child, which tf reads without a leading slash."""
    return stamped.header.frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/")


def shows_marker(positions: Floats) -> Bools:
    """Trackers give NaN or zeros for one that they have lost."""
    return np.asarray(is_number(positions) & positions.any(axis=1))


def is_rotation(quaternions: Floats) -> Bools:
    is_unit = is_number(quaternions)
    is_unit[is_unit] = np.abs(np.linalg.norm(quaternions[is_unit], axis=1) - 1) < _UNIT_SLACK
    return is_unit
