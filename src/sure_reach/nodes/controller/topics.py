"""The controller's topics: what the executor is told, and what it says."""

import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import gripper_of
from sure_reach.body.body import Body
from sure_reach.control.executor import Executor
from sure_reach.control.peers import DRIVE, NodeCount
from sure_reach.control.signals import CANCELLED, CLIENT_GONE, Answer, Report, Step, TakenUp
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.controller.tracker_input import TrackerInput
from sure_reach.nodes.messages.basics import stamp_message
from sure_reach.nodes.messages.goals import answer_message
from sure_reach.nodes.messages.joints import (
    PostureReader,
    command_message,
    grip_message,
    positions_of,
)
from sure_reach.nodes.messages.paths import trajectory_bytes
from sure_reach.nodes.messages.statuses import (
    GOOD_STATES,
    drive_status_of,
    heartbeat_of,
    status_message,
)
from sure_reach.task.failure import State

SHUT_DOWN = "The motor_controller has been shut down."


class Inputs:
    """Input counts as new when it is taken here, since its sender's clock may be anywhere."""

    def __init__(
        self, node: BaseNode, body: Body, frames: Frames, executor: Executor, now: float
    ) -> None:
        self._node, self._arm, self._executor = node, body.arm, executor
        self.postures, self.nodes = PostureReader(body.arm.joint_names), NodeCount(now)
        self._has_posture = self._has_drive = False
        self._seen_client = ""
        self._joint_states = Inbox(node, JointState, "joint_states", qos.SENSOR)
        self._others = [
            (Inbox(node, DiagnosticStatus, "heartbeat", qos.SENSOR), self._observe_heartbeat),
            (Inbox(node, DiagnosticStatus, "drive_status", qos.SENSOR), self._observe_drive),
            (Inbox(node, String, "cancel_request", qos.LOSSLESS), self._observe_cancel),
        ]
        self.tracker = TrackerInput(node, body, frames, executor)

    @property
    def awaited(self) -> str | None:
        """What has never come, in words."""
        if not self._has_posture:
            return f"joint_states with {', '.join(self.postures.missing)}"
        return None if self._has_drive else "drive_status from arm_simulation or hardware_bridge"

    def listen(self) -> tuple[float, list[JointState]]:
        """Returns the time, and the joint states that it took."""
        # In this order, or after a hold-up between the two, a reading would seem to have jumped.
        states, now = self._joint_states.take(), time.monotonic()
        for state in states:
            self._executor.observe_side_joints(now, positions_of(state))
        if (posture := self.postures.read(states)) is not None:
            self._has_posture = True
            self._executor.observe(now, posture)
        for inbox, observe in self._others:
            for message in inbox.take():
                try:
                    observe(now, message)
                except SureReachError as error:
                    self._node.complain(f"{inbox.subscription.topic_name} is ignored. {error}")
        self.tracker.pass_on(now, self.postures.stamp)
        return now, states

    def _observe_heartbeat(self, now: float, message: DiagnosticStatus) -> None:
        beat = heartbeat_of(message)
        self.nodes.hear(now, beat.node, beat.instance)
        self._executor.observe_client(now, beat.instance)

    def _observe_cancel(self, _: float, message: String) -> None:
        self._executor.cancel(message.data)

    def watch_client(self) -> None:
        """Ctrl-C in a program with rclpy's handler shuts ROS down before it can cancel."""
        client = self._executor.client
        is_there = bool(client) and client in self._node.get_node_names()
        if client and client == self._seen_client and not is_there:
            self._executor.halt(CLIENT_GONE)
        self._seen_client = client if is_there else ""

    def _observe_drive(self, now: float, message: DiagnosticStatus) -> None:
        drive, self._has_drive = drive_status_of(message, self._arm), True
        self.nodes.hear(now, DRIVE, drive.instance)
        self._executor.observe_drive(now, drive)


class Outputs:
    def __init__(self, node: BaseNode, arm: Arm) -> None:
        self._node, self._arm, self._gripper = node, arm, gripper_of(arm)
        self._commands = node.create_publisher(JointState, "motor_commands", qos.LOSSLESS)
        self._grips = node.create_publisher(JointState, "gripper_commands", qos.RELIABLE)
        self._path_ahead = node.create_publisher(JointTrajectory, "path_ahead", qos.RELIABLE)
        self._path = node.create_publisher(JointTrajectory, "planned_path", qos.RELIABLE)
        self._goals = node.create_publisher(PointCloud2, "chosen_postures", qos.RELIABLE)
        self._status = node.create_publisher(DiagnosticStatus, "reach_status", qos.LATCHED)
        self._answers = node.create_publisher(DiagnosticStatus, "request_status", qos.ANSWERS)

    def publish(self, step: Step, reading_stamp: Any) -> None:
        names = self._arm.joint_names
        if step.activations is not None:
            self._commands.publish(command_message(self._arm, step.activations, self._node.stamp()))
        if step.grip is not None and self._gripper is not None:
            self._grips.publish(grip_message(self._gripper, step.grip, reading_stamp))
        if step.path_ahead is not None and self._path_ahead.get_subscription_count():
            self._path_ahead.publish(trajectory_bytes(names, step.path_ahead, reading_stamp))
        for report in step.reports:
            self._report(report)
        if step.plan is not None:
            self.show(step.plan)

    def show(self, plan: TakenUp) -> None:
        """On any thread."""
        names, (stamp, path, goals) = self._arm.joint_names, plan
        if path is not None and self._path.get_subscription_count():
            self._path.publish(trajectory_bytes(names, path.sampled(), stamp_message(stamp)))
        if self._goals.get_subscription_count():
            self._goals.publish(answer_message(self._arm, Answer(stamp, goals)))

    def _report(self, report: Report) -> None:
        self._status.publish(message := status_message(report))
        if report.id:
            self._answers.publish(message)
        if report.state == State.IDLE:
            self._node.get_logger().info(report.reason or "Ready for a target.")
        elif report.state not in GOOD_STATES and report.reason not in (SHUT_DOWN, CANCELLED):
            self._node.complain(f"{report.state}: {report.reason}")
