"""The topic `scene`, at a cost that the controller's cycle can bear."""

import time

from rclpy.node import Node
from visualization_msgs.msg import Marker

from sure_reach.nodes.base.lasting import LastingMarkers
from sure_reach.nodes.controller.scene import is_same
from sure_reach.nodes.messages.obstacles import Key, obstacle_marker
from sure_reach.task.shapes.obstacle import Primitive

_PAUSE = 5  # times the work of one message, before the next


class SceneDisplay:
    """Making a thousand markers takes several cycles, so those that have not changed are kept."""

    def __init__(self, node: Node, frame: str) -> None:
        self._topic = LastingMarkers(node, "scene")
        self._frame, self._paused_until = frame, 0.0
        self._shown: dict[Key, tuple[Primitive, Marker]] = {}
        self.unpublished: dict[Key, Primitive] | None = None

    def publish(self) -> None:
        if self.unpublished is None or time.monotonic() < self._paused_until:
            self._topic.repeat_if_due()
            return
        began, obstacles, self.unpublished = time.thread_time(), self.unpublished, None
        self._shown = {key: (item, self._marker(key, item)) for key, item in obstacles.items()}
        self._topic.show(marker for _, marker in self._shown.values())
        self._paused_until = time.monotonic() + _PAUSE * (time.thread_time() - began)

    def _marker(self, key: Key, obstacle: Primitive) -> Marker:
        shown, marker = self._shown.get(key, (None, None))
        return marker if is_same(obstacle, shown) else obstacle_marker(obstacle, key, self._frame)
