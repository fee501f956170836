"""The topics that a display of an arm listens to."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats
from sure_reach.control.peers import SILENT_AFTER
from sure_reach.control.signals import Answer, Report
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Handler, Inbox, in_order
from sure_reach.nodes.base.lasting import ChangesInbox
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.goals import GoalsInbox
from sure_reach.nodes.messages.joints import PostureReader, positions_of
from sure_reach.nodes.messages.paths import waypoints_of
from sure_reach.nodes.messages.statuses import report_of
from sure_reach.viewer.status import Status


class DisplayTopics:
    """`pass_on` calls the given functions with what has come."""

    def __init__(
        self,
        node: BaseNode,
        arm: Arm,
        *,
        posture: Callable[[Floats], None],
        scene: Callable[[MarkerArray], None],
        goals: Callable[[Answer], None],
        next_goals: Callable[[Answer], None],
        path: Callable[[Floats], None],
        report: Callable[[Report], None],
    ) -> None:
        self._node, self._on_posture = node, posture
        self._postures, self._joints = PostureReader(arm.joint_names), robot_of(arm).joints
        self.positions: dict[str, float] = {}  # the last of each of the URDF's joints
        self._posture_at = self._controller_at = -math.inf
        self._joint_states = Inbox(node, JointState, "joint_states", qos.SENSOR)
        self._heartbeats = Inbox(node, DiagnosticStatus, "heartbeat", qos.RELIABLE)
        self.sources: list[tuple[Inbox, Handler]] = [
            (ChangesInbox(node, "scene"), scene),
            (GoalsInbox(node, "goal_postures", arm), goals),
            (GoalsInbox(node, "chosen_postures", arm), goals),
            (GoalsInbox(node, "next_goal_postures", arm), next_goals),
            (
                Inbox(node, JointTrajectory, "planned_path", qos.LAST),
                lambda message: path(waypoints_of(message, arm.joint_names)),
            ),
            (
                Inbox(node, DiagnosticStatus, "reach_status", qos.LATCHED_LOSSLESS),
                lambda message: report(report_of(message)),
            ),
        ]

    @property
    def has_heard_controller(self) -> bool:
        return self._controller_at > -math.inf

    @property
    def silence(self) -> Status | None:
        """A latched status outlives its truth."""
        if (now := time.monotonic()) - self._controller_at > SILENT_AFTER:
            return Status("waiting", "bad", "No motor_controller is heard.")
        if now - self._posture_at > SILENT_AFTER:
            joints = ", ".join(self._postures.missing)
            return Status("waiting", "bad", f"No usable joint_states come for {joints}.")
        return None

    def pass_on(self, last: Iterable[tuple[Handler, Any]] = ()) -> None:
        """A preview goes `last`, since the report of an older target would erase it."""
        posture = self._postures.read(states := self._joint_states.take())
        for name, position in (item for state in states for item in positions_of(state).items()):
            if name in self._joints and math.isfinite(position):
                self.positions[name] = position
        if posture is not None and np.isfinite(posture).all():
            self._on_posture(posture)
            self._posture_at = time.monotonic()
        if any(beat.name == "motor_controller" for beat in self._heartbeats.take()):
            self._controller_at = time.monotonic()
        for handle, message in [*in_order(self.sources), *last]:
            try:
                handle(message)
            except SureReachError as error:
                self._node.complain(str(error))
