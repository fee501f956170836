"""What travels between the nodes arrives as it was sent."""

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.control.peers import Peers
from sure_reach.control.signals import Answer, Drive, DriveState, PathAhead
from sure_reach.errors import SureReachError
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.nodes.messages.basics import duration_message
from sure_reach.nodes.messages.goals import answer_message, answer_of
from sure_reach.nodes.messages.joints import PostureReader
from sure_reach.nodes.messages.paths import trajectory_bytes
from sure_reach.nodes.messages.statuses import drive_message, drive_status_of
from sure_reach.task.regions import PostureSet
from sure_reach.task.targets import HandTarget, PostureTarget

ARM = read_arm(bundled.URDF, bundled.TIP, collisions=False)
TRIPLES = st.lists(st.floats(-10, 10), min_size=3, max_size=3)
TARGETS = st.one_of(
    st.builds(HandTarget, TRIPLES, st.sampled_from([None, (0.0, 0.0, 1.0, 0.0)])),
    st.builds(PostureTarget, TRIPLES),
)


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


@given(TARGETS, st.lists(TRIPLES, min_size=1), st.integers(0, 2 * 10**18))
def test_a_posture_set_keeps_its_target_and_stamp(target, postures, stamp):
    weights = np.arange(1.0, len(postures) + 1)
    goals = PostureSet(target, np.array(postures), weights / weights.sum())
    answer = answer_of(sent(answer_message(ARM, Answer(stamp, goals, halts=7))), ARM)
    assert (repr(answer.outcome.target), answer.stamp, answer.halts) == (repr(target), stamp, 7)
    assert answer.outcome.postures.tolist() == postures
    assert np.allclose(answer.outcome.weights, goals.weights)


@given(TRIPLES)
def test_a_drive_s_setpoint_keeps_every_digit(setpoint):
    drive = Drive(DriveState.FAULT, "Too hot.", 0.5, setpoint=np.array(setpoint), hardware=True)
    status = drive_status_of(sent(drive_message(drive, "bridge", "a1")), ARM)
    assert status.setpoint.tolist() == setpoint
    assert (status.max_joint_speed, status.max_hand_speed) == (0.5, np.inf)
    assert (status.reason, status.instance, status.hardware) == ("Too hot.", "a1", True)


def joint_state(second, **positions):
    header = Header(stamp=Time(sec=second))
    return JointState(header=header, name=list(positions), position=list(positions.values()))


def test_postures_are_gathered_by_name_and_only_from_new_readings():
    reader = PostureReader(["a", "b"])
    assert reader.read([joint_state(1, finger=9.0, b=2.0)]) is None
    assert reader.read([joint_state(1, a=1.0)]).tolist() == [1, 2]
    assert reader.read([joint_state(1, a=1.0, b=2.0)]) is None, "a repeated stamp"
    assert reader.read([joint_state(2, a=1.0), joint_state(3, a=1.0)]) is None, "b is silent"
    for _ in range(2):
        assert reader.read([joint_state(0, b=4.0, a=3.0)]).tolist() == [3, 4], "no stamps"


def test_a_restart_is_told_from_a_rival():
    peers = Peers()
    peers.hear(0.0, "old")
    peers.hear(0.5, "new")
    assert peers.running(0.6) == 1
    peers.hear(0.7, "old")
    assert (peers.running(0.8), peers.running(5.0)) == (2, 0)


@pytest.mark.parametrize("value", [True, "0.5", float("nan"), 1.5, [0.5]])
def test_a_parameter_refuses_other_types_and_values(value):
    share = Parameter("share", 0.5, "", range=(0, 1))
    assert share.checked(1) == 1.0
    with pytest.raises(SureReachError, match="share must be a number from 0 to 1"):
        share.checked(value)


@given(st.lists(st.text("aü_1", min_size=1, max_size=9), min_size=1, max_size=7), st.integers(1, 6))
def test_a_trajectory_reads_as_rclpy_would_have_written_it(names, count):
    numbers = np.random.default_rng(count).random((2, count, len(names)))
    path, stamp = PathAhead(0.7 * np.arange(count), *numbers), Time(sec=3, nanosec=4)
    read = deserialize_message(trajectory_bytes(names, path, stamp), JointTrajectory)
    points = [
        JointTrajectoryPoint(
            positions=posture, velocities=velocity, time_from_start=duration_message(time)
        )
        for time, posture, velocity in zip(path.times, *numbers.tolist(), strict=True)
    ]
    assert read == JointTrajectory(header=Header(stamp=stamp), joint_names=names, points=points)
