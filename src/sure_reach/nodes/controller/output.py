"""What the controller publishes."""

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState, PointCloud2
from trajectory_msgs.msg import JointTrajectory

from sure_reach.arm.description import Arm
from sure_reach.control.signals import Report, Step
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import stamp_message
from sure_reach.nodes.messages.goals import goals_message
from sure_reach.nodes.messages.joints import command_message
from sure_reach.nodes.messages.paths import path_ahead_message, waypoints_message
from sure_reach.nodes.messages.statuses import GOOD_STATES, LIVE_STATES, status_message
from sure_reach.task.failure import State
from sure_reach.task.regions import PostureSet

SHUT_DOWN = "The motor_controller has been shut down."


class ControllerOutput:
    def __init__(self, node: BaseNode, arm: Arm) -> None:
        self._node, self._arm = node, arm
        self._commands = node.create_publisher(JointState, "motor_commands", qos.LOSSLESS)
        self._path_ahead = node.create_publisher(JointTrajectory, "path_ahead", qos.RELIABLE)
        self._path = node.create_publisher(JointTrajectory, "planned_path", qos.RELIABLE)
        self._goals = node.create_publisher(PointCloud2, "chosen_postures", qos.RELIABLE)
        self._status = node.create_publisher(DiagnosticStatus, "reach_status", qos.LATCHED)
        self._standing: Report | None = None

    def publish(self, step: Step, goals: PostureSet | None, reading_stamp: Time) -> None:
        names = self._arm.joint_names
        if step.activations is not None:
            self._commands.publish(command_message(self._arm, step.activations, self._node.stamp()))
        # Building this message costs more than the rest of a cycle, and a simulator needs none.
        if step.path_ahead is not None and self._path_ahead.get_subscription_count():
            self._path_ahead.publish(path_ahead_message(names, step.path_ahead, reading_stamp))
        for report in step.reports:
            self._report(report)
            self._standing = report
        if step.new_path is not None and goals is not None and self._standing is not None:
            stamp = self._standing.target_id
            self._path.publish(waypoints_message(names, step.new_path, stamp_message(stamp)))
            self._goals.publish(goals_message(self._arm, goals, stamp))

    def report_aside(self, report: Report) -> None:
        """Answer a target that the loop never saw, and leave the latched state as it was."""
        self._report(report)
        if self._standing is not None and self._standing.state in LIVE_STATES:
            self._status.publish(status_message(self._standing))

    def _report(self, report: Report) -> None:
        self._status.publish(status_message(report))
        if report.state == State.IDLE:
            self._node.get_logger().info(report.reason or "Ready for a target.")
        elif report.state not in GOOD_STATES and report.reason != SHUT_DOWN:
            self._node.complain(f"{report.state}: {report.reason}")
