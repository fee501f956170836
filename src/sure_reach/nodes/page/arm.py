"""Feeds the arm's page from the topics."""

import time
from functools import partial

from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from sure_reach.control.marker_scene import FLOOR_KEY
from sure_reach.control.signals import Answer
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.display_topics import DisplayTopics
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.demo.tour import TOUR_TOPIC
from sure_reach.nodes.messages.obstacles import held_of, scene_of
from sure_reach.nodes.page.controls import RosControls
from sure_reach.task.regions import PostureSet
from sure_reach.viewer.arm_page import ArmPage
from sure_reach.viewer.site import Site


class ArmFeed:
    def __init__(self, node: BaseNode, host: str, port: int) -> None:
        self._node, model = node, model_at(node.values["model"])
        self._controls = RosControls(node, model.arm, lambda text: self.site.notify(text))
        self.site: Site = Site(host, port, self._controls.stop)
        self._page = page = ArmPage(self.site, model, self._controls)
        self._tours, self._tour = Inbox(node, String, TOUR_TOPIC, qos.LATCHED), ""
        self._topics = DisplayTopics(
            node,
            model.arm,
            posture=page.show_posture,
            scene=self._show_scene,
            goals=page.show_goals,
            next_goals=self._show_next_goals,
            path=page.view.show_path,
            report=page.show_report,
        )

    def update(self) -> None:
        controls, page, topics = self._controls, self._page, self._topics
        previewed = controls.poll()
        page.narrator.hear_drive(controls.drive)
        show_preview = partial(page.show_preview, is_own=controls.was_own_reply)
        topics.pass_on([] if previewed is None else [(show_preview, previewed)])
        page.view.show_side_joints(topics.positions)
        settings = controls.news_of_joints(time.monotonic(), self.site.is_watched)
        if settings is not None:
            page.show_joints(settings)
        page.animate()
        status = topics.silence or page.status
        self.site.show_status(status, self._banner(), page.narrator.needs_enabling)

    def _banner(self) -> str:
        for message in self._tours.take():
            self._tour = message.data
        return self._tour if self._tours.subscription.get_publisher_count() else ""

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
