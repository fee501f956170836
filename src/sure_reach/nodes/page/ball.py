"""Feeds a ball task's page from the topics."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Float32, Float32MultiArray, Int32, Int32MultiArray
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.errors import SureReachError
from sure_reach.nodes.ball.sentences import NO_AGENT, answer_of, progress_of
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import xyz, xyzw
from sure_reach.viewer.ball_page import BallPage, Prop
from sure_reach.viewer.site import Site
from sure_reach.viewer.solids import Solid
from sure_reach.viewer.status import Status

_KINDS: dict[int, str] = {Marker.CUBE: "box", Marker.CUBE_LIST: "box", Marker.SPHERE: "sphere"}
_NO_AGENT = Status("waiting", "bad", NO_AGENT)


class BallFeed:
    def __init__(self, node: BaseNode, host: str, port: int) -> None:
        self._node, self._status = node, _NO_AGENT
        goals = node.create_publisher(Int32, "ball/goal", qos.RELIABLE)
        self.site = Site(host, port)
        self._page = page = BallPage(self.site, lambda goal: goals.publish(Int32(data=goal)))
        sources: list[tuple[type, str, Callable[[Any], None]]] = [
            (MarkerArray, "markers", self._show_markers),
            (Float32MultiArray, "weights", self._show_weights),
            (Float32, "success_rate", lambda message: page.show_success_rate(message.data)),
            (Int32MultiArray, "task", self._show_task),
            (DiagnosticStatus, "agent_status", self._show_status),
            (DiagnosticStatus, "goal_status", lambda message: page.show_answer(answer_of(message))),
        ]
        self._sources = [
            (Inbox(node, kind, f"ball/{topic}", qos.LATCHED), show) for kind, topic, show in sources
        ]

    def update(self) -> None:
        for inbox, show in self._sources:
            for message in inbox.take():
                show(message)
        is_there = self._node.count_publishers(self._node.resolve_topic_name("ball/agent_status"))
        self.site.show_status(self._status if is_there else _NO_AGENT)

    def _show_markers(self, message: MarkerArray) -> None:
        added = [marker for marker in message.markers if marker.action == Marker.ADD]
        self._page.show_props([prop for marker in added for prop in _props_of(marker)])
        caption = next((item for item in added if item.type == Marker.TEXT_VIEW_FACING), Marker())
        self._page.show_caption(caption.text[:200], np.array(xyz(caption.pose.position)))

    def _show_weights(self, message: Float32MultiArray) -> None:
        shape = [dimension.size for dimension in message.layout.dim]
        if len(shape) != 3 or not 0 < len(message.data) == math.prod(shape):
            raise SureReachError(f"The data on ball/weights don't fit the layout {shape!r:.80}.")
        self._page.show_weights(np.reshape(message.data, shape))

    def _show_task(self, message: Int32MultiArray) -> None:
        if len(message.data) < 3:
            raise SureReachError("A message on ball/task lacks the number of effects.")
        self._page.show_task(message.data[2])

    def _show_status(self, message: DiagnosticStatus) -> None:
        self._status = Status(
            message.message, "good" if message.message == "ready" else "busy", progress_of(message)
        )


def _props_of(marker: Marker) -> list[Prop]:
    if marker.type not in _KINDS:
        return []
    colour = np.nan_to_num([marker.color.r, marker.color.g, marker.color.b]).clip(0, 1)
    red, green, blue = (255 * colour).astype(int).tolist()
    offsets = map(xyz, marker.points) if marker.type == Marker.CUBE_LIST else [[0.0] * 3]
    turn, size = np.array(xyzw(marker.pose.orientation)), np.array(xyz(marker.scale))
    return [
        Prop(
            Solid(_KINDS[marker.type], np.add(xyz(marker.pose.position), offset), turn, size),
            (red, green, blue),
            marker.color.a < 1,
        )
        for offset in offsets
    ]
