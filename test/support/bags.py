"""ROS 2 bags, written without ROS."""

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

STORE = get_typestore(Stores.ROS2_JAZZY)


def message(kind, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(stamp, frame=""):
    time = message("builtin_interfaces/Time", int(stamp), round(stamp % 1 * 1e9))
    return message("std_msgs/Header", time, frame)


def joints(stamp, **positions):
    values, none = np.array(list(positions.values()), float), np.zeros(0)
    return message("sensor_msgs/JointState", header(stamp), list(positions), values, none, none)


def point(stamp, x, frame="camera"):
    place = message("geometry_msgs/Point", x, 2.0, 3.0)
    return message("geometry_msgs/PointStamped", header(stamp, frame), place)


def pose(stamp, x):
    return pose_stamped(stamp, "camera", [x, 2, 3, 0, 0, 0, 1])


def pose_stamped(stamp, frame, row):
    place = message("geometry_msgs/Pose", *_parts("Point", row))
    return message("geometry_msgs/PoseStamped", header(stamp, frame), place)


def tf(stamp, *edges):
    """Each edge is a parent, a child, and a row or a matrix."""
    transforms = [
        message(
            "geometry_msgs/TransformStamped",
            header(stamp, parent),
            child,
            message("geometry_msgs/Transform", *_parts("Vector3", row)),
        )
        for parent, child, row in edges
    ]
    return message("tf2_msgs/TFMessage", transforms)


def _parts(kind, row):
    if np.ndim(row) == 2:
        row = [*row[:3, 3], *Rotation.from_matrix(row[:3, :3]).as_quat()]
    return message(f"geometry_msgs/{kind}", *row[:3]), message("geometry_msgs/Quaternion", *row[3:])


def write_bag(path, topics, storage=StoragePlugin.SQLITE3):
    """`topics` maps each name to (time of receipt, message) pairs."""
    with Writer(path, version=9, storage_plugin=storage) as writer:
        for topic, messages in topics.items():
            kind = messages[0][1].__msgtype__
            connection = writer.add_connection(topic, kind, typestore=STORE)
            for time, item in messages:
                writer.write(connection, round(time * 1e9), STORE.serialize_cdr(item, kind))
    return path
