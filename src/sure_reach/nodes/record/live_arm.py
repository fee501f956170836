"""An arm behind running nodes, as `sure-reach record` sees and moves it."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.control.marker_scene import Key
from sure_reach.control.signals import Drive, DriveState, Report
from sure_reach.control.tracker_samples import check_marker_frame
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos, visit
from sure_reach.nodes.base.ending import note_signals
from sure_reach.nodes.base.frame_prefix import controllers_prefixes
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.lasting import ChangesInbox
from sure_reach.nodes.base.tracker_inbox import MARKER_FRAME, TrackerInbox
from sure_reach.nodes.base.visit import topics_of
from sure_reach.nodes.messages.basics import stamp_message
from sure_reach.nodes.messages.joints import joint_state_message
from sure_reach.nodes.messages.obstacles import scene_of
from sure_reach.nodes.messages.paths import waypoints_of
from sure_reach.nodes.messages.statuses import drive_status_of, report_of
from sure_reach.nodes.record.take import Take
from sure_reach.task.failure import LIVE_STATES
from sure_reach.task.shapes.obstacle import Primitive

_EVERY_READING = QoSProfile(depth=2000, reliability=ReliabilityPolicy.BEST_EFFORT)
_START_PATIENCE = 10.0  # seconds
_ANSWER_PATIENCE = 10.0
_LONGEST_SILENCE = 3.0


class LiveArm:
    """Ctrl-C, a closed terminal and SIGTERM raise `KeyboardInterrupt`, but only inside `listen`."""

    def __init__(self, node: Node, arm: Arm, marker_frame: str, camera_on_hand: bool) -> None:
        """Without a `marker_frame`, the tracker is the one that the controller hears."""
        self._node, self._arm = node, arm
        if not visit.wait(lambda: topics_of(node, "motor_controller", JointState), _START_PATIENCE):
            raise SureReachError(
                f"No motor_controller is running in the namespace {node.get_namespace()}. "
                "Launch hardware.launch.xml first; sure-reach doctor tells more."
            )
        visit.wait(lambda: _is_discovered(node), _START_PATIENCE)
        given, found = controllers_prefixes(node)
        marker_frame = marker_frame or visit.text_parameters(node, MARKER_FRAME.name)[0]
        self._tracker = TrackerInbox(node, _EVERY_READING, marker_frame, "motor_controller")
        check_marker_frame(arm, self._tracker.marker_frame, given or found)
        joint_topic = (topics_of(node, "motor_controller", JointState) or ["joint_states"])[0]
        self._joint_states = Inbox(node, JointState, joint_topic, _EVERY_READING)
        self._drives = Inbox(node, DiagnosticStatus, "drive_status", qos.SENSOR)
        self._statuses = Inbox(node, DiagnosticStatus, "reach_status", qos.LATCHED_LOSSLESS)
        self._scenes = ChangesInbox(node, "scene")
        self._paths = Inbox(node, JointTrajectory, "planned_path", qos.RELIABLE)
        self._targets = node.create_publisher(JointState, "target_posture", qos.RELIABLE)
        self._stop = node.create_client(Trigger, "stop")
        self.take = Take(arm, given or found, camera_on_hand)
        self.scene: dict[Key, Primitive] | None = None  # a new object after each change
        self._drive: Drive | None = None
        self._drive_time = -np.inf
        self._reports: deque[Report] = deque(maxlen=100)
        self._signals = note_signals()

    def wait_until_ready(self) -> None:
        visit.wait(lambda: self._lack() is None, _START_PATIENCE, self._poll)
        if (lack := self._lack()) is not None:
            raise SureReachError(lack)
        self.listen()

    def listen(self, seconds: float = visit.POLL) -> None:
        """Take what comes for that long. Raises if the arm may no longer move."""
        visit.wait(bool, seconds, self._poll)
        if self._drive is None or time.monotonic() > self._drive_time + _LONGEST_SILENCE:
            raise SureReachError("No drive_status is coming from hardware_bridge.")
        if self._drive.state != DriveState.ENABLED:
            raise SureReachError(f"The drive is not enabled. {self._drive.reason}")

    def go(self, goal: Floats, allows: Callable[[Floats], bool]) -> Report:
        """Send a target, and return its last report. Whatever cuts that short calls `stop`.

        The way there is the controller's choice, so `allows` is asked about it, and again about
        the rest of it when the obstacles change.
        """
        stamp, sent_at, scene = time.time_ns(), time.monotonic(), self.scene
        self.listen(0)
        self._paths.take()
        self._targets.publish(
            joint_state_message(self._arm.joint_names, goal, stamp_message(stamp))
        )
        try:
            while True:
                self.listen()
                own = [report for report in self._reports if report.target_id == stamp]
                if own and own[-1].state not in LIVE_STATES:
                    return own[-1]
                if not own and time.monotonic() > sent_at + _ANSWER_PATIENCE:
                    raise SureReachError("The controller does not answer target_posture.")
                ways = [waypoints_of(path, self._arm.joint_names) for path in self._paths.take()]
                if scene is not self.scene:
                    scene, ways = self.scene, [*ways, np.array([self.take.posture, goal])]
                if not all(map(allows, ways)):
                    raise SureReachError("The arm's way leaves the range or nears an obstacle.")
        except BaseException:
            visit.call(self._node, self._stop, Trigger.Request())
            raise

    def _poll(self) -> None:
        if self._signals:
            raise KeyboardInterrupt
        self.take.add(self._joint_states.take_with_info(), self._tracker.take())
        for message in self._drives.take():
            self._drive, self._drive_time = drive_status_of(message), time.monotonic()
        self._reports.extend(map(report_of, self._statuses.take()))
        for message in self._scenes.take():
            self.scene = scene_of(message)

    def _lack(self) -> str | None:
        advice = "sure-reach doctor tells more."
        if not self.take.has_posture:
            return (
                f"Nothing on {self._joint_states.subscription.topic_name} has this model's joints, "
                f"{', '.join(self._arm.joint_names)}; {advice}"
            )
        if not self.take.has_hand:
            return (
                f"{self._tracker.silence} See that it has its marker in "
                "view, and name it at launch with marker_frame:=, marker_pose:= or "
                "hand_position:=. With no tracker, use --touch."
            )
        is_heard = self._targets.get_subscription_count() and self._stop.service_is_ready()
        is_linked = is_heard and self._paths.subscription.get_publisher_count()
        if not (is_linked and self._drive and self._reports and self.scene is not None):
            return f"The nodes are not all there; {advice}"
        return None


def _is_discovered(node: Node) -> bool:
    """The controller makes its heartbeat's publisher after all its subscriptions."""
    published = topics_of(node, "motor_controller", DiagnosticStatus, published=True)
    return any(topic.endswith("/heartbeat") for topic in published)
