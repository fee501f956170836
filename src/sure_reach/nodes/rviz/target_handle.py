"""Serves the interactive markers. It needs the package interactive_markers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from interactive_markers import InteractiveMarkerServer
from visualization_msgs.msg import InteractiveMarkerFeedback, Marker

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import pose_message, xyz
from sure_reach.nodes.rviz.drawing import GREEN, Drawing
from sure_reach.nodes.rviz.handle_markers import HANDLE, ghosts_marker, handle_marker
from sure_reach.task.targets import HandTarget
from sure_reach.viewer.rviz_drag import Drag


class TargetHandle:
    """Only a drag calls `on_target`: neither showing the handle nor a click on it does."""

    def __init__(
        self, node: BaseNode, body: Body, drawing: Drawing, on_target: Callable[[Floats], None]
    ) -> None:
        self._space, self._root = workspace_of(body), drawing.frame
        self._drawing, self._on_target, self._drag = drawing, on_target, Drag(self._space)
        # The server's own depth of 1 would lose a press or a release among the poses.
        self._server = InteractiveMarkerServer(node, "target_handle", feedback_sub_qos=qos.LOSSLESS)
        self._ghosts = InteractiveMarkerServer(node, "faint_arms")

    def move_to(self, position: Floats) -> None:
        """Show it there, unless the user holds it."""
        if self._drag.place is None:
            ball = self._drawing.target(HandTarget(position), "", (*GREEN[:3], 0.4))[0]
            marker = handle_marker(self._space, ball, self._root)
            self._server.insert(marker, feedback_callback=self._on_feedback)
        self._drag.put(position)
        self._put_back()

    def let_go(self) -> None:
        self._drag.release()

    def show_ghosts(self, ghosts: list[Marker]) -> None:
        self._ghosts.insert(ghosts_marker(ghosts, self._root))
        self._ghosts.applyChanges()

    def close(self) -> None:
        self._server.shutdown()
        self._ghosts.shutdown()

    def _put_back(self) -> None:
        if not self._drag.is_held and self._drag.place is not None:
            self._server.setPose(HANDLE, pose_message(self._drag.place))
            self._server.applyChanges()

    def _on_feedback(self, feedback: Any) -> None:
        place = np.array(xyz(feedback.pose.position))
        match feedback.event_type:
            case InteractiveMarkerFeedback.MOUSE_DOWN:
                self._drag.press(place)
            case InteractiveMarkerFeedback.POSE_UPDATE:
                if (target := self._drag.move(place)) is not None:
                    self._on_target(target)
            case InteractiveMarkerFeedback.MOUSE_UP:
                self._drag.release()
                self._put_back()
