"""A target that can be dragged in RViz. It needs the package interactive_markers."""

from typing import Any

from geometry_msgs.msg import PointStamped, Quaternion
from interactive_markers import InteractiveMarkerServer
from std_msgs.msg import Header
from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerControl,
    InteractiveMarkerFeedback,
)

from sure_reach.arrays import Floats
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.geometry import pose_message
from sure_reach.nodes.rviz.drawing import GREEN, Drawing
from sure_reach.task.targets import HandTarget

_NAME = "target"
_HALF = 0.5**0.5
# A control slides along its own x.
_AXES = {
    "x": Quaternion(w=1.0),
    "y": Quaternion(z=_HALF, w=_HALF),
    "z": Quaternion(y=-_HALF, w=_HALF),
}


class TargetHandle:
    """Only a drag sends a target: neither showing the handle nor a click on it does."""

    def __init__(self, node: BaseNode, drawing: Drawing, root: str) -> None:
        self._node, self._drawing, self._root = node, drawing, root
        self._targets = node.create_publisher(PointStamped, "target", qos.RELIABLE)
        self._server = InteractiveMarkerServer(node, "target_handle")
        self._is_shown = self._is_held = False

    def move_to(self, position: Floats) -> None:
        """Show it there, unless the user holds it."""
        if not self._is_shown:
            self._server.insert(self._marker(position), feedback_callback=self._on_feedback)
            self._is_shown = True
        elif not self._is_held:
            self._server.setPose(_NAME, pose_message(position))
        self._server.applyChanges()

    def close(self) -> None:
        self._server.shutdown()

    def _marker(self, position: Floats) -> InteractiveMarker:
        ball = self._drawing.target(HandTarget((0, 0, 0)), "", (*GREEN[:3], 0.4))[0]
        ball.header = Header()  # with no frame, it moves with the handle
        free = InteractiveMarkerControl(
            name="free",
            interaction_mode=InteractiveMarkerControl.MOVE_3D,
            always_visible=True,
            markers=[ball],
        )
        arrows = [
            InteractiveMarkerControl(
                name=name, interaction_mode=InteractiveMarkerControl.MOVE_AXIS, orientation=turn
            )
            for name, turn in _AXES.items()
        ]
        return InteractiveMarker(
            header=Header(frame_id=self._root),
            name=_NAME,
            pose=pose_message(position),
            scale=0.15 * self._drawing.span,
            controls=[free, *arrows],
        )

    def _on_feedback(self, feedback: Any) -> None:
        if feedback.event_type == InteractiveMarkerFeedback.POSE_UPDATE:
            header = Header(stamp=self._node.stamp(), frame_id=feedback.header.frame_id)
            self._targets.publish(PointStamped(header=header, point=feedback.pose.position))
        elif feedback.event_type != InteractiveMarkerFeedback.KEEP_ALIVE:
            self._is_held = feedback.event_type == InteractiveMarkerFeedback.MOUSE_DOWN
