"""A tracker's samples as `PointStamped`, `PoseStamped`, or transforms in a `TFMessage`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseStamped, Transform, TransformStamped, Vector3
from std_msgs.msg import Header

from sure_reach.arrays import Floats
from sure_reach.control.tracker_samples import TrackerSample
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, pose_message, xyz, xyzw

_UNIT_SLACK = 0.1


def samples_of(message: Any, received: int, marker_frame: str) -> Iterator[TrackerSample]:
    """`received` is in nanoseconds."""

    def sample(header: Header, position: Any, turn: Any = None) -> TrackerSample:
        return TrackerSample(
            np.array(xyz(position)),
            None if turn is None else _rotation_or_nan(np.array(xyzw(turn))),
            header.frame_id.lstrip("/"),
            nanoseconds_of(header.stamp) / BILLION,
            received / BILLION,
        )

    if isinstance(message, PointStamped):
        yield sample(message.header, message.point)
    elif isinstance(message, PoseStamped):
        yield sample(message.header, message.pose.position, message.pose.orientation)
    else:
        for one in message.transforms:
            if one.child_frame_id.lstrip("/") == marker_frame:
                yield sample(one.header, one.transform.translation, one.transform.rotation)


def transform_message(
    header: Header, child: str, position: Floats, orientation: Floats
) -> TransformStamped:
    x, y, z = position.tolist()
    rotation = pose_message(position, orientation).orientation
    transform = Transform(translation=Vector3(x=x, y=y, z=z), rotation=rotation)
    return TransformStamped(header=header, child_frame_id=child, transform=transform)


def _rotation_or_nan(quaternion: Floats) -> Floats:
    length = np.hypot.reduce(quaternion)
    return quaternion / length if abs(length - 1) < _UNIT_SLACK else np.full(4, np.nan)
