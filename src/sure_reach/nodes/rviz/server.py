"""Serves interactive markers, where the package interactive_markers is installed."""

import time
from collections.abc import Callable, Collection
from importlib.util import find_spec
from typing import Any

from geometry_msgs.msg import Pose
from visualization_msgs.msg import InteractiveMarker

from sure_reach.nodes.base import qos
from sure_reach.nodes.base.runtime import BaseNode


class Server:
    """Say in each cycle what is to be shown, and `flush`. Only what has changed is sent.

    RViz takes one update in each frame and skips none, so a slow one needs a `pause` between them.
    """

    def __init__(
        self,
        node: BaseNode,
        namespace: str,
        frame: str,
        on_feedback: Callable[[Any], None] | None = None,
        pause: float = 0.0,
    ) -> None:
        self._frame, self._on_feedback = frame, on_feedback
        self._pause, self._paused_until = pause, 0.0
        self._looks: dict[str, object] = {}
        self._server: Any = None
        if find_spec("interactive_markers") is not None:
            from interactive_markers import InteractiveMarkerServer

            # Its own depth of 1 would lose a press or a release among the poses.
            self._server = InteractiveMarkerServer(node, namespace, feedback_sub_qos=qos.LOSSLESS)

    def show(
        self, name: str, look: object, make: Callable[[], InteractiveMarker], pose: Pose
    ) -> None:
        """`make` is called only if `look` differs from the last one of that name."""
        if self._server is None:
            return
        if name not in self._looks or self._looks[name] != look:
            self._looks[name], marker = look, make()
            marker.name, marker.header.frame_id, marker.pose = name, self._frame, pose
            self._server.insert(marker, feedback_callback=self._on_feedback)
        elif self._server.get(name).pose != pose:
            self._server.setPose(name, pose)

    def flush(self, kept: Collection[str] | None = None) -> None:
        """All but the `kept` ones are erased."""
        for name in [] if kept is None else self._looks.keys() - kept:
            del self._looks[name]
            self._server.erase(name)
        is_due = self._server is not None and time.monotonic() >= self._paused_until
        if is_due and self._server.pending_updates:
            self._paused_until = time.monotonic() + self._pause
            self._server.applyChanges()

    def close(self) -> None:
        if self._server is not None:
            self._server.shutdown()
        self._server, self._looks = None, {}
