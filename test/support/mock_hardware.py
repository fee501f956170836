"""The real ros2_control on its mock hardware, with our nodes. It needs a sourced ROS."""

import json
import sys
import time
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import yaml
from ament_index_python.packages import get_package_prefix
from control_msgs.msg import SpeedScalingFactor
from controller_manager_msgs.srv import SwitchController
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool

from support.ros import START_PATIENCE, wait_until
from sure_reach.body.model_file import load_model
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.messages.basics import nanoseconds_of
from sure_reach.nodes.messages.joints import positions_of
from sure_reach.task.failure import LIVE_STATES

# The plug-in, its rate, the bridge's output and that output's topic.
CONTROLLERS = {
    "trajectory": (
        "joint_trajectory_controller/JointTrajectoryController",
        *(500, "trajectory", "joint_trajectory"),
    ),
    "forward": (
        "forward_command_controller/ForwardCommandController",
        100,
        "positions",
        "commands",
    ),
}

GRIPPER_CONTROLLERS = {
    "GripperCommand": "position_controllers/GripperActionController",
    "ParallelGripperCommand": "parallel_gripper_action_controller/GripperActionController",
}


class MockGripper(NamedTuple):
    joint: str
    action: str = ""  # a key of GRIPPER_CONTROLLERS; with none it is in the arm's controller
    offset: float = 0.0  # of its reading from its command, as if it squeezed something
    allow_stalling: bool = False


class Reach(NamedTuple):
    state: str
    speeds: np.ndarray  # of the fastest joint, in each cycle that moved one
    step: float
    first_speed: float
    way: float


def with_mock_hardware(urdf, start, gripper):
    """The URDF's text. `start` holds each joint's first position."""
    robot = ElementTree.parse(urdf).getroot()
    _add_system(robot, "mock", start, 0.0)
    if gripper is not None:
        _add_system(robot, "mock_gripper", {gripper.joint: 0.3}, gripper.offset)
    return ElementTree.tostring(robot, "unicode")


def _add_system(robot, name, start, offset):
    system = ElementTree.SubElement(robot, "ros2_control", name=name, type="system")
    hardware = ElementTree.SubElement(system, "hardware")
    ElementTree.SubElement(hardware, "plugin").text = "mock_components/GenericSystem"
    following = ElementTree.SubElement(hardware, "param", name="position_state_following_offset")
    following.text = str(offset)
    for joint_name, position in start.items():
        joint = ElementTree.SubElement(system, "joint", name=joint_name)
        ElementTree.SubElement(joint, "command_interface", name="position")
        for kind, value in (("position", position), ("velocity", 0.0)):
            state = ElementTree.SubElement(joint, "state_interface", name=kind)
            ElementTree.SubElement(state, "param", name="initial_value").text = str(value)


class MockHardware:
    """The arm goes between the two postures in `ends`. `parameters` are the controller's."""

    def __init__(self, ros, urdf, model, ends, controller, parameters, gripper=None):
        self._gripper, self._requests = gripper, 0
        self.ros, self.probe, self._ends = ros, ros.probe, np.array(ends, float)
        self._joints, self._posture = list(load_model(model).arm.joint_names), self._ends[0]
        plugin, self._rate, output, topic = CONTROLLERS[controller]
        start = dict(zip(self._joints, ends[0], strict=True))
        description = with_mock_hardware(urdf, start, gripper)
        self.probe.publisher(String, "robot_description", 0, qos.LATCHED).publish(
            String(data=description)
        )
        self._states = Inbox(self.probe.node, JointState, "joint_states", QoSProfile(depth=100_000))
        self._drives = self.probe.listen(
            DiagnosticStatus, "drive_status", qos.SENSOR, lambda status: status.message
        )
        self.processes = {"driver": self._start_driver(model.parent, plugin, parameters)}
        remap = ("-r", f"{topic}:=arm/{topic}")
        self.processes["hardware_bridge"] = ros.start(
            "hardware_bridge", *remap, model=model, output=output
        )
        for node in ("posture_memory", "motor_controller"):
            self.processes[node] = ros.start(node, model=model)
        self.probe.publisher(String, "motion_request", 0)
        self.probe.wait_for_discovery()
        wait_until(lambda: self.probe.reports, "the controller", START_PATIENCE)
        self.probe.client(SwitchController, "controller_manager/switch_controller")

    def _start_driver(self, folder, plugin, parameters):
        manager = {
            "update_rate": self._rate,
            "arm": {"type": plugin},
            "broadcaster": {"type": "joint_state_broadcaster/JointStateBroadcaster"},
        }
        interfaces = {f"{kind}_interfaces": ["position"] for kind in ("command", "state")}
        arm = {"joints": self._joints, "interface_name": "position", **interfaces, **parameters}
        nodes = {"controller_manager": manager, "arm": arm}
        if (gripper := self._gripper) and gripper.action:
            manager["hand"] = {"type": GRIPPER_CONTROLLERS[gripper.action]}
            nodes["hand"] = {"joint": gripper.joint, "allow_stalling": gripper.allow_stalling}
        elif gripper:
            arm["joints"] = [gripper.joint, *self._joints]
        config = folder / "controllers.yaml"
        config.write_text(yaml.dump({key: {"ros__parameters": nodes[key]} for key in nodes}))
        programs = Path(get_package_prefix("controller_manager"), "lib", "controller_manager")
        command = [programs / "ros2_control_node", "--ros-args", "--params-file", config]
        driver = self.ros.start_command("driver", list(map(str, command)))
        spawner = self.ros.start_command(
            "spawner", [str(programs / "spawner"), "broadcaster", *list(nodes)[1:]]
        )
        assert spawner.wait(START_PATIENCE) == 0
        return driver

    def set_active(self, is_active, controller="arm"):
        change = {"activate_controllers" if is_active else "deactivate_controllers": [controller]}
        service, strict = "controller_manager/switch_controller", SwitchController.Request.STRICT
        assert self.probe.call(SwitchController, service, strictness=strict, **change).ok

    def scale(self, factor):
        topic = "arm/speed_scaling_input"
        self.probe.publisher(SpeedScalingFactor, topic, 1, qos.LATCHED).publish(
            SpeedScalingFactor(factor=factor)
        )

    def refusal(self, words):
        """Whether `enable` and the doctor both fail, with these words."""
        doctor = self.ros.start_command("doctor", [sys.executable, "-m", "sure_reach", "doctor"])
        is_found = doctor.wait(START_PATIENCE) == 1 and words in self.ros.output(doctor)
        answer = self.probe.call(SetBool, "enable", data=True)
        return is_found and not answer.success and words in answer.message

    def enable(self):
        def is_enabled():
            time.sleep(0.1)  # it refuses until the arm is at rest
            return self.probe.call(SetBool, "enable", data=True).success

        wait_until(is_enabled, "the bridge to be enabled")
        count = len(self._drives)
        wait_until(lambda: "enabled" in self._drives[count:], "the drive's status")
        self.probe.wait_out_hold_off()

    def send(self):
        """To the further end. Returns the target's stamp."""
        self._states.take()
        goal = max(self._ends, key=lambda end: np.abs(end - self._posture).max())
        message = JointState(name=self._joints, position=goal.tolist())
        return self.probe.send_target(message, "target_posture")

    def request(self, fields):
        """Send it on `motion_request`, and return its id."""
        self._requests += 1
        name = f"request {self._requests}"
        self.probe.publish("motion_request", String(data=json.dumps({"id": name, **fields})))
        return name

    def ending(self, name, timeout=120):
        def is_last(report):
            return report.id == name and report.state not in LIVE_STATES

        return self.probe.report(is_last, timeout=timeout)

    def take_states(self):
        """The seconds and the positions of all `joint_states` since they were last taken."""
        taken = self._states.take()
        states = [(nanoseconds_of(item.header.stamp) / 1e9, positions_of(item)) for item in taken]
        if states:
            self._posture = np.array([states[-1][1][name] for name in self._joints])
        return states

    def reach(self, fault=None, *details):
        self.enable()
        stamp = self.send()
        if fault is not None:
            time.sleep(0.8)
            fault(self, *details)
        return self.outcome(stamp)

    def outcome(self, stamp):
        state, messages = self.probe.outcome(stamp).state, self._states.take()
        postures = np.array(
            [[positions_of(item)[name] for name in self._joints] for item in messages]
        )
        self._posture, steps = postures[-1], np.abs(np.diff(postures, axis=0)).max(axis=1)[1:]
        # A state is the command of the cycle before, and a message may stand for several cycles.
        gaps = np.diff([nanoseconds_of(item.header.stamp) for item in messages]) / 1e9
        speeds = (steps / np.maximum(gaps[1:], gaps[:-1]).clip(1 / self._rate))[steps > 0]
        return Reach(state, speeds, steps.max(), speeds[0] if len(speeds) else 0.0, steps.sum())
