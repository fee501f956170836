"""Recordings from ROS 2 bags, MCAP or SQLite. No ROS is needed."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.calibration.file_options import FileOptions
from sure_reach.calibration.recording import MAX_ROWS, Recording
from sure_reach.calibration.tf_tree import TfTree, marker_poses
from sure_reach.calibration.tracker_rows import pose_row
from sure_reach.errors import Advice, SureReachError, require_extra

_JOINT_TYPES = ("sensor_msgs/msg/JointState",)
_HAND_TYPES = ("geometry_msgs/msg/PointStamped", "geometry_msgs/msg/PoseStamped")
_TF_TYPES = ("tf2_msgs/msg/TFMessage",)
# These have the right types, but say where the hand should go and not where it is.
_TARGETS = ("target", "next_target", "target_pose", "target_posture", "clicked_point", "goal_pose")
_OTHER_CLOCK = 0.5  # seconds


def read_bag(
    path: Path, joint_names: Sequence[str], arm: Arm | None, options: FileOptions, advice: Advice
) -> Recording:
    """A topic that is not named is the only one that fits, or the one with the usual name."""
    require_extra("rosbags", "bags")
    with _opened(path) as bag:
        joint_topics = _topics(bag, _JOINT_TYPES, options.joint_topic)
        with_joints = [name for name in joint_topics if _tells_of(bag, name, joint_names)]
        joint_topic = _chosen(with_joints or joint_topics, "joint_states", "joint_topic", advice)
        joints = _joint_table(bag, joint_topic, joint_names)
        hands, frame = _hands(bag, arm, options, advice)
    (joint_times, joint_delay), (hand_times, hand_delay) = _times(joints), _times(hands)
    if abs(hand_delay - joint_delay) > _OTHER_CLOCK:
        hand_times += hand_delay - joint_delay  # the fit learns what is left, as lag
    joint_order, hand_order = (np.argsort(t, kind="stable") for t in (joint_times, hand_times))
    joint_times = joint_times[joint_order]
    postures = _completed(joint_times, joints[joint_order, 2:])
    return Recording(
        tuple(joint_names),
        joint_times,
        postures,
        hand_times[hand_order],
        hands[hand_order, 2:5],
        frame,
        None if np.isnan(hands[:, 5:]).all() else hands[hand_order, 5:],
    )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY)) as bag:
            yield bag
    except SureReachError:
        raise
    except Exception as error:  # rosbags passes on whatever its storage back ends raise
        raise SureReachError(
            f"it is not a whole ROS 2 bag ({str(error).rstrip('.') or type(error).__name__}). "
            "If the recorder was killed, try `ros2 bag reindex`"
        ) from error


def _fitting(bag: Any, types: Sequence[str], named: str) -> list[str]:
    fitting = sorted({c.topic for c in bag.connections if c.msgtype in types and c.msgcount})
    if named:
        return [topic for topic in fitting if topic.strip("/") == named.strip("/")]
    return [topic for topic in fitting if topic.rpartition("/")[2] not in _TARGETS]


def _topics(bag: Any, types: Sequence[str], named: str) -> list[str]:
    if not (chosen := _fitting(bag, types, named)):
        raise SureReachError(
            f"it has no topic {named or 'with messages'} of the type {' or '.join(types)}; "
            f"its topics are {', '.join(sorted(bag.topics)) or 'none'}"
        )
    return chosen


def _chosen(topics: list[str], usual_name: str, option: str, advice: Advice) -> str:
    topics = [topic for topic in topics if topic.rpartition("/")[2] == usual_name] or topics
    if len(topics) > 1:
        flag = option.replace("_", "-")
        cause = f"The topics {' and '.join(topics)} would all fit; choose one with --{flag}."
        advice.add(cause, **{option: topics[0]})
    return topics[0]


def _received(bag: Any, topic: str) -> Iterator[tuple[float, Any]]:
    connections = [connection for connection in bag.connections if connection.topic == topic]
    if sum(connection.msgcount for connection in connections) > MAX_ROWS:
        raise SureReachError(f"{topic} has more than the limit of {MAX_ROWS:,} messages")
    for connection, received, data in bag.messages(connections):
        yield received * 1e-9, bag.deserialize(data, connection.msgtype)


def _stamp(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec * 1e-9)


def _messages(bag: Any, topic: str) -> Iterator[tuple[tuple[float, float], Any]]:
    """Each message, after the times at which it was stamped and received."""
    return (((_stamp(one), received), one) for received, one in _received(bag, topic))


def _tells_of(bag: Any, topic: str, joint_names: Sequence[str]) -> bool:
    first = zip(range(1000), _messages(bag, topic), strict=False)
    return any(len(m.position) and set(m.name) & set(joint_names) for _, (_, m) in first)


def _joint_table(bag: Any, topic: str, joint_names: Sequence[str]) -> Floats:
    """Stamps, receipts and positions, with inf for a joint that a message leaves out."""
    values, names = array("d"), set[str]()
    for times, message in _messages(bag, topic):
        positions = dict(zip(message.name, message.position.tolist(), strict=False))
        names.update(positions)
        if not positions.keys().isdisjoint(joint_names):
            values.extend([*times, *(positions.get(name, np.inf) for name in joint_names)])
    if missing := [name for name in joint_names if name not in names]:
        raise SureReachError(
            f"{topic} has no position for {', '.join(missing)}; "
            f"it has {', '.join(sorted(names)[:40]) or 'none'}"
        )
    return np.frombuffer(values).reshape(-1, 2 + len(joint_names))


def _hands(bag: Any, arm: Arm | None, options: FileOptions, advice: Advice) -> tuple[Floats, str]:
    """Stamps, receipts, positions and quaternions; and their frame."""
    if options.marker_frame or not (options.hand_topic or _fitting(bag, _HAND_TYPES, "")):
        tree = _tf_tree(bag, arm) if arm else None
        if tree and (options.marker_frame or tree.measured_frames()):
            return marker_poses(tree, options, advice)
        if options.marker_frame:
            raise SureReachError("a tf frame is read with the arm, and not its joints' names")
    topics = _topics(bag, _HAND_TYPES, options.hand_topic)
    return _hand_table(bag, _chosen(topics, "hand_position", "hand_topic", advice))


def _tf_tree(bag: Any, arm: Arm) -> TfTree:
    tree = TfTree(arm)
    for topic in _fitting(bag, _TF_TYPES, ""):
        for received, message in _received(bag, topic):
            for one in message.transforms:
                tree.add(one, (_stamp(one), received), topic.endswith("tf_static"))
    return tree


def _hand_table(bag: Any, topic: str) -> tuple[Floats, str]:
    values, frames = array("d"), set[str]()
    for times, message in _messages(bag, topic):
        if hasattr(message, "pose"):
            values.extend([*times, *pose_row(message.pose.position, message.pose.orientation)])
        else:
            point = message.point
            values.extend([*times, point.x, point.y, point.z, *[np.nan] * 4])
        frames.add(message.header.frame_id.lstrip("/"))
    if len(frames := frames - {""}) > 1:
        shown = " and ".join(sorted(frames)[:5])
        raise SureReachError(f"{topic} mixes the frames {shown}; a recording needs one")
    return np.frombuffer(values).reshape(-1, 9), "".join(frames)


def _times(table: Floats) -> tuple[Floats, float]:
    """The stamps, or the receipts if the sender set none; and how late messages came."""
    stamps, receipts = table[:, 0], table[:, 1]
    if np.ptp(stamps) == 0:
        return receipts.copy(), 0.0
    delay = float(np.median((receipts - stamps)[stamps != 0]))
    return np.where(stamps != 0, stamps, receipts - delay), delay


def _completed(times: Floats, postures: Floats) -> Floats:
    """Some drivers report each joint in a message of its own."""
    for column in postures.T:
        is_absent = np.isposinf(column)
        if is_absent.any() and not is_absent.all():
            known = column[~is_absent]
            before = (np.cumsum(~is_absent) - 1).clip(0)
            turned = np.unwrap(np.nan_to_num(known))  # so that a wrap is not swept through
            between = np.interp(times, times[~is_absent], turned) + (known - turned)[before]
            column[is_absent] = between[is_absent]
    return postures
