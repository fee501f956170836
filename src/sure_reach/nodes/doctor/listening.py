"""What the doctor hears in a few seconds, and one line of its report."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import ListParameters
from rclpy.node import Node
from sensor_msgs.msg import JointState

from sure_reach.control.signals import Drive
from sure_reach.control.tracker_samples import TrackerSample
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos, visit
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.tracker_inbox import MARKER_FRAME, TrackerInbox
from sure_reach.nodes.base.visit import topics_of
from sure_reach.nodes.messages.statuses import drive_status_of, heartbeat_of

OUR_NODES = ("hardware_bridge", "arm_simulation", "motor_controller", "posture_memory")
_DISCOVERY = 5.0  # seconds, at the most
_LISTENING = 1.5


class Finding(NamedTuple):
    kind: Literal["ok", "note", "PROBLEM"]
    text: str
    fix: str = ""


@dataclass
class Observations:
    node: Node
    joints: Sequence[str] | None = None
    instances: dict[str, set[str]] = field(default_factory=dict)  # of the nodes that were heard
    drive: Drive | None = None
    joint_topic: str = ""
    joint_states: list[tuple[JointState, dict[str, Any]]] = field(default_factory=list)
    tracker: str = ""  # its topics or its frame, in words
    tracker_samples: list[TrackerSample] = field(default_factory=list)
    tracker_silence: str = ""
    tracker_ignored: str = ""  # why, by the controller

    def name(self, relative: str) -> str:
        return f"{self.node.get_namespace().rstrip('/')}/{relative}"

    def topics_of_type(self, kind: type) -> list[str]:
        return visit.topics_of_type(self.node, kind)


def observed(node: Node, joints: Sequence[str] | None, marker_frame: str) -> Observations:
    seen = Observations(node, joints)
    beats, drives = (
        Inbox(node, DiagnosticStatus, topic, qos.SENSOR) for topic in ("heartbeat", "drive_status")
    )

    def hear_nodes() -> bool:
        with suppress(SureReachError):
            for beat in map(heartbeat_of, beats.take()):
                seen.instances.setdefault(beat.node, set()).add(beat.instance)
                if beat.node == "motor_controller":
                    seen.tracker_ignored = beat.tracker_ignored
            for seen.drive in map(drive_status_of, drives.take()):
                seen.instances.setdefault(seen.drive.source, set()).add(seen.drive.instance)
        is_known = all(topics_of(node, name, JointState) for name in seen.instances)
        return len(seen.instances) >= 3 and is_known

    visit.wait(hear_nodes, _DISCOVERY)
    if joints is None and "motor_controller" in seen.instances:
        seen.joints = _joints_of_controller(node)
    seen.joint_topic = _joint_topic(seen)
    joint_states = Inbox(node, JointState, seen.joint_topic, qos.SENSOR)
    if not marker_frame and "motor_controller" in seen.instances:
        marker_frame = visit.text_parameters(node, MARKER_FRAME.name)[0]
    tracker = TrackerInbox(node, qos.SENSOR, marker_frame, "motor_controller")

    def hear_readings() -> None:
        hear_nodes()
        seen.joint_states += joint_states.take_with_info()
        seen.tracker_samples += tracker.take()

    visit.wait(lambda: bool(seen.joint_states), _LISTENING, hear_readings)
    visit.wait(bool, _LISTENING, hear_readings)
    seen.tracker, seen.tracker_silence = tracker.name, tracker.silence
    return seen


def _joint_topic(seen: Observations) -> str:
    """The topic that our nodes really read, after any remapping."""
    readers = ("hardware_bridge", "motor_controller")
    topics = [topic for name in readers for topic in topics_of(seen.node, name, JointState)]
    commands = topics_of(seen.node, "motor_controller", JointState, published=True)
    commands.append(seen.name("gripper_commands"))
    return next((topic for topic in topics if topic not in commands), seen.name("joint_states"))


def _joints_of_controller(node: Node) -> list[str] | None:
    client = node.create_client(ListParameters, "motor_controller/list_parameters")
    response = visit.call(node, client, ListParameters.Request())
    names = response.result.names if response else []
    locks = [name for name in names if name.startswith("joints.") and name.endswith(".locked")]
    return [name.removeprefix("joints.").removesuffix(".locked") for name in locks] or None
