"""`PointCloud2` on `obstacle_cloud`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import PointCloud2, PointField

from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.cloud import MAX_POINTS

FLOAT_TYPES = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


def points_in(message: PointCloud2) -> NDArray[Any]:
    """(count, 3), NaN included."""
    width, height, step = message.width, message.height, message.point_step
    if not width * height:
        if len(message.data):
            raise RejectedError(f"It has data, but a width of {width} and a height of {height}.")
        return np.empty((0, 3), np.float32)
    if width * height > MAX_POINTS:
        raise RejectedError(f"It has {width * height} points; the limit is {MAX_POINTS}.")
    row_step = message.row_step if height > 1 and message.row_step else width * step
    if row_step < width * step or len(message.data) < (height - 1) * row_step + width * step:
        raise RejectedError(
            f"Its {len(message.data)} bytes don't hold {height} rows of {width} points, "
            f"with a point_step of {step} and a row_step of {message.row_step}."
        )
    columns = [
        np.ndarray((height, width), kind, message.data, offset, (row_step, step))
        for kind, offset in (_field(message, axis) for axis in "xyz")
    ]
    points = np.empty((height, width, 3), np.result_type(*columns).newbyteorder("="))
    for axis, column in enumerate(columns):
        points[..., axis] = column
    return points.reshape(-1, 3)


def _field(message: PointCloud2, name: str) -> tuple[np.dtype[Any], int]:
    fields = [field for field in message.fields if field.name == name]
    if len(fields) != 1 or fields[0].datatype not in FLOAT_TYPES:
        raise RejectedError(f"It needs one field {name} of type FLOAT32 or FLOAT64, in metres.")
    kind = np.dtype((">" if message.is_bigendian else "<") + FLOAT_TYPES[fields[0].datatype])
    if fields[0].offset + kind.itemsize > message.point_step:
        raise RejectedError(f"Its field {name} ends beyond its point_step of {message.point_step}.")
    return kind, fields[0].offset
