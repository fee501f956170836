"""A tracker's samples as `PointStamped`, `PoseStamped`, or transforms in a `TFMessage`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseStamped, Transform, TransformStamped, Vector3
from std_msgs.msg import Header

from sure_reach.arrays import Floats
from sure_reach.calibration.tracker_rows import is_rotation, pose_row, shows_marker, tf_names
from sure_reach.control.tracker_samples import TrackerSample
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, pose_message, xyz


def samples_of(message: Any, received: int, marker_frame: str) -> Iterator[TrackerSample]:
    """Those that show the marker. `received` is in nanoseconds."""
    for header, row in _rows(message, marker_frame):
        position, turn = np.array([row[:3]]), np.array([row[3:]])
        if shows_marker(position)[0]:
            yield TrackerSample(
                position[0],
                np.where(is_rotation(turn), turn[0], np.nan) if turn.size else None,
                header.frame_id.lstrip("/"),
                nanoseconds_of(header.stamp) / BILLION,
                received / BILLION,
                marker_frame,
            )


def _rows(message: Any, marker_frame: str) -> Iterator[tuple[Header, Sequence[float]]]:
    if isinstance(message, PointStamped):
        yield message.header, xyz(message.point)
    elif isinstance(message, PoseStamped):
        yield message.header, pose_row(message.pose.position, message.pose.orientation)
    else:
        for one in message.transforms:
            if tf_names(one)[1] == marker_frame:
                yield one.header, pose_row(one.transform.translation, one.transform.rotation)


def transform_message(
    header: Header, child: str, position: Floats, orientation: Floats
) -> TransformStamped:
    x, y, z = position.tolist()
    rotation = pose_message(position, orientation).orientation
    transform = Transform(translation=Vector3(x=x, y=y, z=z), rotation=rotation)
    return TransformStamped(header=header, child_frame_id=child, transform=transform)
