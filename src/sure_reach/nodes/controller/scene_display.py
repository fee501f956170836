"""The topic `scene`: all that the executor avoids or holds."""

from collections.abc import Sequence

from rclpy.node import Node
from std_msgs.msg import Int32MultiArray

from sure_reach.control.marker_scene import Key, SceneKeys, is_same
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.budget import Budget
from sure_reach.nodes.base.lasting import LastingMarkers
from sure_reach.nodes.messages.marker_bytes import PlainMarker
from sure_reach.nodes.messages.obstacles import scene_marker
from sure_reach.task.shapes.obstacle import Primitive

_BUDGET = 1 / 6, 0.02  # the share of the time, and seconds in a row


class SceneDisplay:
    """The markers of obstacles that have not changed are kept."""

    def __init__(self, node: Node, root: str, tip: str) -> None:
        self._topic, self._keys = LastingMarkers(node, "scene"), SceneKeys()
        self._root, self._tip, self._budget = root, tip, Budget(*_BUDGET)
        self._receipts = node.create_publisher(Int32MultiArray, "receipts", qos.LATCHED)
        self._revision, self.confirmed = 0, tuple[int, ...]()
        self._shown: dict[Key, tuple[Primitive, PlainMarker]] | None = None

    @property
    def is_paused(self) -> bool:
        return self._budget.is_spent

    def show(
        self,
        standing: Sequence[tuple[Key, Primitive]],
        held: Sequence[Primitive],
        obstacles: Sequence[Primitive],
    ) -> None:
        """`standing` gives the keys. Nothing is sent if nothing has changed."""
        with self._budget.spending():
            before = self._shown
            self._shown = shown = {
                key: (item, self._marker(key, item, is_held))
                for key, (item, is_held) in self._keys.of(standing, held, obstacles).items()
            }
            if before is None or _identities(before) != _identities(shown):
                self._revision += 1
                self._topic.show((marker for _, marker in shown.values()), str(self._revision))

    def confirm(self, receipts: tuple[int, ...]) -> None:
        """Tell the senders of these that what was shown last follows their markers."""
        self.confirmed = receipts
        self._receipts.publish(Int32MultiArray(data=[self._revision, *receipts]))

    def repeat_if_due(self) -> None:
        self._topic.repeat_if_due()

    def _marker(self, key: Key, obstacle: Primitive, is_held: bool) -> PlainMarker:
        shown, marker = (self._shown or {}).get(key, (None, None))
        if marker is not None and marker.frame_locked == is_held and is_same(obstacle, shown):
            return marker
        return scene_marker(obstacle, key, self._tip if is_held else self._root, is_held)


def _identities(shown: dict[Key, tuple[Primitive, PlainMarker]]) -> list[int]:
    return [id(marker) for _, marker in shown.values()]
