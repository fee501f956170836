"""The doctor, and the bridge's check of its controller, on drivers that are set up wrongly."""

import os
import subprocess
import sys
import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.parameter_service import ParameterService
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory

from support.desk_arm import JOINTS
from support.hardware import DOMAINS
from support.ros import Ros, wait_until
from sure_reach.nodes.base import qos
from sure_reach.nodes.drives.driver_link import DriverLink

NAMESPACES = ("unwired", "renamed", "doubled", "gripper")


def publish_joint_states(node, topic, names):
    publisher = node.create_publisher(JointState, topic, 10)

    def publish():
        header = Header(stamp=node.get_clock().now().to_msg())
        publisher.publish(JointState(header=header, name=names, position=[0.0] * len(names)))

    node.create_timer(0.02, publish)


@pytest.fixture(scope="module")
def reports(desk_files):
    """By namespace, in each of which something else is wrong."""
    with Ros(domains=DOMAINS) as ros:
        node, model = ros.probe.node, desk_files[1]
        ros.start("hardware_bridge", "-r", "__ns:=/unwired", model=model)
        node.create_subscription(JointTrajectory, "/arm_controller/joint_trajectory", print, 1)
        node.create_subscription(DiagnosticStatus, "/unwired/drive_status", print, qos.LATCHED)
        publish_joint_states(node, "/renamed/joint_states", [f"left_{name}" for name in JOINTS])
        for namespace, others in (("doubled", JOINTS), ("gripper", ["grip"])):
            for names in (JOINTS, others):
                publish_joint_states(node, f"/{namespace}/joint_states", names)
        ros.probe.wait_for_discovery()
        command = [sys.executable, "-m", "sure_reach", "doctor", "--model", model, "--namespace"]
        options = {"env": os.environ | ros.environment, "stdout": subprocess.PIPE, "text": True}
        doctors = {name: subprocess.Popen([*command, name], **options) for name in NAMESPACES}
        texts = {name: doctor.communicate()[0] for name, doctor in doctors.items()}
    assert [doctor.returncode for doctor in doctors.values()] == [1] * len(NAMESPACES)
    return texts


def test_the_doctor_names_each_problem_and_its_fix(reports):
    for namespace, *phrases in [
        ("unwired", "No joint states are coming on /unwired/joint_states", "joint_states:=/"),
        ("unwired", "Nobody listens", "joint_trajectory:=/arm_controller/joint_trajectory"),
        ("unwired", "/probe cannot hear /unwired/hardware_bridge: incompatible QoS"),
        ("unwired", "motor_controller is not running", "The drive cannot be enabled"),
        ("renamed", "don't match the model: it lacks pan", "left_pan", "--namespace /unwired"),
        ("doubled", "Two sources report pan"),
        ("gripper", "ok      /gripper/joint_states has pan, lift, elbow, wrist"),
    ]:
        for phrase in phrases:
            assert phrase in reports[namespace]


@pytest.mark.parametrize(
    ("parameters", "forward", "words"),
    [
        ({"joints": ["grip", *JOINTS], "interface_name": "position"}, True, None),
        ({"joints": list(JOINTS), "interface_name": "velocity"}, True, "commands velocity"),
        ({"joints": ["pan"], "interface_name": "position"}, True, "has no joint lift"),
        ({}, True, "has told its parameter joints"),
        ({"joints": ["grip", *JOINTS], "allow_partial_joints_goal": False}, False, None),
        ({"joints": ["grip", *JOINTS], "allow_partial_joints_goal": True}, False, None),
        ({"joints": list(JOINTS), "interpolation_method": "none"}, False, "interpolation_method"),
        ({}, False, None),
    ],
)
def test_the_bridge_reads_its_controllers_parameters(parameters, forward, words):
    with Ros(domains=DOMAINS) as ros:
        node, kind = ros.probe.node, Float64MultiArray if forward else JointTrajectory
        link = DriverLink(node, node.create_publisher(kind, "commands", 1), JOINTS, forward)
        assert "Nothing subscribes" in link.problem(time.monotonic())
        node.declare_parameters("", list(parameters.items()))
        ParameterService(node)
        node.create_subscription(kind, "commands", print, 1)

        def is_judged():
            problem = link.problem(time.monotonic())
            return problem is None if words is None else words in problem

        wait_until(is_judged, "the verdict", 20)
    holds_grip = words is None and parameters and not parameters.get("allow_partial_joints_goal")
    assert link.order == (("grip", *JOINTS) if holds_grip else JOINTS)
