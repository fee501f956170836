"""Feeds the arm's page from the topics."""

import math
import time
from collections import ChainMap
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

from sure_reach.control.marker_scene import FLOOR_KEY
from sure_reach.control.peers import SILENT_AFTER
from sure_reach.control.signals import Answer
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox, in_order
from sure_reach.nodes.base.lasting import ChangesInbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.demo.tour import TOUR_TOPIC
from sure_reach.nodes.messages.goals import GoalsInbox
from sure_reach.nodes.messages.joints import PostureReader, positions_of
from sure_reach.nodes.messages.obstacles import held_of, scene_of
from sure_reach.nodes.messages.paths import waypoints_of
from sure_reach.nodes.messages.statuses import report_of
from sure_reach.nodes.page.controls import RosControls
from sure_reach.task.regions import PostureSet
from sure_reach.viewer.arm_page import ArmPage
from sure_reach.viewer.site import Site
from sure_reach.viewer.status import Status

_NO_CONTROLLER = Status("waiting", "bad", "No motor_controller is heard.")


class ArmFeed:
    def __init__(self, node: BaseNode, host: str, port: int) -> None:
        model = model_at(node.values["model"])
        self._node, self._arm = node, model.arm
        self._controls = RosControls(node, model.arm, lambda text: self.site.notify(text))
        self.site: Site = Site(host, port, self._controls.stop)
        self._page = ArmPage(self.site, model, self._controls)
        self._postures = PostureReader(model.arm.joint_names)
        self._tours, self._tour = Inbox(node, String, TOUR_TOPIC, qos.LATCHED), ""
        self._posture_at = self._controller_at = -math.inf
        self._joint_states = Inbox(node, JointState, "joint_states", qos.SENSOR)
        self._heartbeats = Inbox(node, DiagnosticStatus, "heartbeat", qos.RELIABLE)
        self._sources: list[tuple[Inbox, Callable[[Any], None]]] = [
            (ChangesInbox(node, "scene"), self._show_scene),
            (GoalsInbox(node, "goal_postures", model.arm), self._page.show_goals),
            (GoalsInbox(node, "chosen_postures", model.arm), self._page.show_goals),
            (GoalsInbox(node, "next_goal_postures", model.arm), self._show_next_goals),
            (Inbox(node, JointTrajectory, "planned_path", qos.LAST), self._show_path),
            (
                Inbox(node, DiagnosticStatus, "reach_status", qos.LATCHED_LOSSLESS),
                lambda message: self._page.show_report(report_of(message)),
            ),
        ]

    def update(self) -> None:
        now, controls, page = time.monotonic(), self._controls, self._page
        previewed = controls.poll()
        page.narrator.hear_drive(controls.drive)
        posture = self._postures.read(states := self._joint_states.take())
        self._page.view.show_side_joints(dict(ChainMap(*map(positions_of, reversed(states)))))
        if posture is not None and np.isfinite(posture).all():
            self._page.show_posture(posture)
            self._posture_at = now
        if any(beat.name == "motor_controller" for beat in self._heartbeats.take()):
            self._controller_at = now
        news = in_order(self._sources)
        if previewed is not None:  # last, since the report of an older target would erase it
            news.append((partial(page.show_preview, is_own=controls.was_own_reply), previewed))
        for show, message in news:
            try:
                show(message)
            except SureReachError as error:
                self._node.complain(str(error))
        if (settings := controls.news_of_joints(now, self.site.is_watched)) is not None:
            page.show_joints(settings)
        page.animate()
        status = self._silence(now) or page.status
        self.site.show_status(status, self._banner(), page.narrator.needs_enabling)

    def _banner(self) -> str:
        for message in self._tours.take():
            self._tour = message.data
        return self._tour if self._tours.subscription.get_publisher_count() else ""

    def _silence(self, now: float) -> Status | None:
        """A latched status outlives its truth."""
        if now - self._controller_at > SILENT_AFTER:
            return _NO_CONTROLLER
        if now - self._posture_at > SILENT_AFTER:
            joints = ", ".join(self._postures.missing)
            return Status("waiting", "bad", f"No usable joint_states come for {joints}.")
        return None

    def _show_scene(self, message: MarkerArray) -> None:
        self._page.view.show_held(held_of(message, self._node.complain))
        obstacles = scene_of(message, self._node.complain)
        floor = obstacles.pop(FLOOR_KEY, None)
        self._page.show_scene(obstacles, floor)

    def _show_next_goals(self, answer: Answer) -> None:
        if not isinstance(answer.outcome, PostureSet):
            self._page.show_next_goals(None)
        elif answer.stamp not in self._controls.stamps:
            self._page.show_next_goals(answer.outcome)

    def _show_path(self, message: JointTrajectory) -> None:
        self._page.view.show_path(waypoints_of(message, self._arm.joint_names))
