"""Markers that outlast RViz's Reset, which erases them and asks for no latched message again."""

import math
import time
from collections.abc import Iterable

from rclpy.node import Node
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.messages.marker_bytes import PlainMarkers, markers_of
from sure_reach.nodes.messages.obstacles import replacing_markers

_PERIOD = 1.0  # seconds
_MOST_A_SECOND = 200  # markers that are repeated: every subscriber has to read them
_BYTES_A_SECOND = 500_000


class LastingMarkers:
    """A latched topic whose last message is repeated, as bytes, which costs next to nothing."""

    def __init__(self, node: Node, topic: str) -> None:
        self._publisher = node.create_publisher(MarkerArray, topic, qos.LATCHED)
        self._message, self._period, self._sent_at = b"", math.inf, 0.0

    def show(self, markers: Iterable[Marker], note: str = "") -> None:
        """In place of all before them."""
        shown = list(markers)
        self._message = replacing_markers(shown, note)
        self._period = (
            max(_PERIOD, len(shown) / _MOST_A_SECOND, len(self._message) / _BYTES_A_SECOND)
            if shown
            else math.inf
        )
        self._send()

    def repeat_if_due(self) -> None:
        if time.monotonic() > self._sent_at + self._period:
            self._send()

    def _send(self) -> None:
        self._publisher.publish(self._message)
        self._sent_at = time.monotonic()


class ChangesInbox(Inbox):
    """Hears such a topic without its repeats."""

    def __init__(self, node: Node, topic: str) -> None:
        super().__init__(node, MarkerArray, topic, qos.LATCHED, raw=True)
        self._last = b""

    def take(self) -> list[PlainMarkers]:
        changes = [message for message in super().take()[-1:] if message != self._last]
        self._last = changes[0] if changes else self._last
        return [markers_of(data) for data in changes]
