"""`arm_simulation` alone: its gripper, its obstacles and the truth that it tells."""

import time
from itertools import count

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from support.gantry import OPEN, gantry
from support.ros import Ros, wait_until
from sure_reach.arm.side_joints import gripper_of
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.body.model_file import save_model
from sure_reach.control.signals import GripCommand
from sure_reach.errors import SureReachError
from sure_reach.nodes.arm_simulation import typed_side_joints
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.joints import grip_message, grip_of, positions_of
from sure_reach.nodes.messages.obstacles import obstacle_marker, replacing_markers
from sure_reach.nodes.messages.statuses import drive_status_of
from sure_reach.task.shapes import Box


def test_it_closes_on_an_obstacle_among_many_and_tells_the_truth(tmp_path):
    save_model(Model(Body.as_described(gantry()), "tree"), model := tmp_path / "gantry.npz")
    far = [Box([2 + 0.02 * at, 0, 0], [0.01] * 3, name=f"far {at}") for at in range(2000)]
    near = [Box([0.3, 0.01, 0.0125], [0.025] * 3, name="cube"), Box([0, 0, -0.5], [1, 1, 1])]
    markers = (obstacle_marker(item, ("", at), "base") for at, item in enumerate(far + near))
    numbers = count(1)
    with Ros() as ros:
        probe = ros.probe
        ros.start("arm_simulation", model=model, start="0.3, 0, 0.015", side_start=f"left={OPEN}")
        states = probe.listen(JointState, "joint_states", convert=positions_of)
        drives = probe.listen(DiagnosticStatus, "drive_status", convert=drive_status_of)
        objects = probe.listen(MarkerArray, "true_objects", qos.LATCHED_LOSSLESS)
        contacts = probe.listen(DiagnosticArray, "true_contacts")
        probe.publisher(MarkerArray, "scene", 0, qos.LATCHED).publish(replacing_markers(markers))
        probe.wait_for_discovery()
        commands = probe.publisher(JointState, "gripper_commands")
        commands.publish(JointState(name=["left"]))

        def grip(position):
            command = GripCommand(next(numbers), position)

            def is_done():
                commands.publish(grip_message(gripper_of(gantry()), command, Time()))
                time.sleep(0.01)
                return drives and drives[-1].grip == command.number and not drives[-1].gripping

            wait_until(is_done, "the grip")
            return states[-1]["left"]

        wait_until(lambda: grip(OPEN) and grip(0.0) > 0.01, "the scene to be read")
        assert states[-1]["right"] == pytest.approx(-0.0125, abs=0.001)
        (held,) = wait_until(lambda: [at for at in objects[-1].markers if at.ns == "held"])
        assert held.text == "cube" and abs(held.pose.position.y) < 0.001
        touched = {(item.name, item.message) for array in contacts for item in array.status}
        assert ("left_finger", "cube") in touched


@pytest.mark.parametrize(
    ("frame", "names", "positions", "words"),
    [
        ("", ["left"], [0.0], "frame_id"),
        ("0", ["left"], [0.0], "frame_id"),
        ("1", ["x"], [0.0], "one position, for left"),
        ("1", ["left"], [], "one position"),
        ("1", ["left"], [np.nan], "finite"),
    ],
)
def test_a_malformed_gripper_command_is_named(frame, names, positions, words):
    message = JointState(name=names, position=positions)
    message.header.frame_id = frame
    with pytest.raises(SureReachError, match=words):
        grip_of(message, gripper_of(gantry()))


@pytest.mark.parametrize("text", ["left", "left=1", "right=0", "left=nan"])
def test_a_bad_side_start_lists_the_side_joints(text):
    with pytest.raises(SureReachError, match=r"left 0 to 0\.03"):
        typed_side_joints(text, gantry())
