"""`path_ahead` and `planned_path`."""

import struct
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from trajectory_msgs.msg import JointTrajectory

from sure_reach.arrays import Floats
from sure_reach.control.signals import PathAhead
from sure_reach.errors import SureReachError
from sure_reach.nodes.messages.basics import (
    BILLION,
    LITTLE_ENDIAN_CDR,
    cdr_text,
    nanoseconds_of,
)


def path_ahead_of(message: JointTrajectory, names: Sequence[str]) -> PathAhead:
    """With its columns in the order of `names`."""
    times = np.array([nanoseconds_of(point.time_from_start) for point in message.points]) / BILLION
    if not len(times) or times[0] != 0 or (np.diff(times) <= 0).any():
        raise SureReachError("The times of a path ahead must begin at 0 and increase.")
    return PathAhead(
        times, _table(message, "positions", names), _table(message, "velocities", names)
    )


def trajectory_bytes(names: Sequence[str], path: PathAhead, stamp: Time) -> bytes:
    """A `JointTrajectory`. An object for each point would take longer than the rest of a cycle."""
    head = struct.pack("<iI", stamp.sec, stamp.nanosec) + cdr_text("") + _count(len(names))
    head += b"".join(map(cdr_text, names)) + _count(len(path.times))
    numbers = "<f8", (len(names),)
    # Each list's count is padded to 8 bytes, and the last two lists are empty.
    lists = [("count", "<u8"), ("postures", *numbers), ("again", "<u8"), ("velocities", *numbers)]
    points = np.zeros(len(path.times), [*lists, ("empty", "<u8"), ("time", "<u4", (2,))])
    points["count"] = points["again"] = len(names)
    points["postures"], points["velocities"] = path.postures, path.velocities
    points["time"] = np.column_stack(divmod(np.rint(path.times * BILLION).astype(int), BILLION))
    data = points.tobytes()
    return LITTLE_ENDIAN_CDR + head + (data[:4] + data[8:] if len(head) % 8 else data)


def _count(number: int) -> bytes:
    return struct.pack("<I", number)


def waypoints_of(message: JointTrajectory, names: Sequence[str]) -> Floats:
    """(waypoints, joints)."""
    return _table(message, "positions", names)


def _table(message: JointTrajectory, field: str, names: Sequence[str]) -> Floats:
    if sorted(message.joint_names) != sorted(names):
        raise SureReachError(
            f"A path must have the joints {', '.join(names)}, not {message.joint_names!r:.200}."
        )
    rows = [getattr(point, field) for point in message.points]
    if any(len(row) != len(names) for row in rows) or not np.isfinite(rows).all():
        raise SureReachError(f"Each point of a path needs {len(names)} finite {field}.")
    columns = [message.joint_names.index(name) for name in names]
    return np.ascontiguousarray(np.reshape(rows, (-1, len(names)))[:, columns])
