"""The tracker of a simulated arm, on whichever topic a real one would use."""

from typing import TYPE_CHECKING, Any

from geometry_msgs.msg import PointStamped, PoseStamped
from std_msgs.msg import Header

from sure_reach.nodes.base import qos
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.base.tracker_inbox import TOPICS, tf_message_type
from sure_reach.nodes.messages.basics import point_message, pose_message
from sure_reach.nodes.messages.tracker import transform_message

if TYPE_CHECKING:
    from sure_reach.simulation.arm import SimulatedArm

_TF_FRAME = "marker"
TRACKER_PARAMETERS = (
    Parameter("tracker", True, "Whether the tracker publishes.", live=True),
    Parameter(
        "tracker_output",
        "point",
        f"It publishes `hand_position`, `marker_pose`, or the frame `{_TF_FRAME}` on `/tf`.",
        choices=("point", "pose", "tf"),
    ),
)


class TrackerTopic:
    def __init__(self, node: BaseNode, arm: "SimulatedArm") -> None:
        self._node, self._arm, body = node, arm, arm.body
        self._frame = body.camera_frame or body.tracker_frame or body.arm.root
        kinds = {"point": PointStamped, "pose": PoseStamped}
        self._kind = kinds.get(node.values["tracker_output"]) or tf_message_type()
        topic = TOPICS.get(self._kind, "/tf")
        self._publisher = node.create_publisher(self._kind, topic, qos.RELIABLE)

    def publish(self, stamp: Any) -> None:
        if not self._node.values["tracker"] or (seen := self._arm.tracked()) is None:
            return
        header = Header(stamp=stamp, frame_id=self._frame)
        if self._kind is PointStamped:
            message = PointStamped(header=header, point=point_message(seen[0]))
        elif self._kind is PoseStamped:
            message = PoseStamped(header=header, pose=pose_message(*seen))
        else:
            message = self._kind(transforms=[transform_message(header, _TF_FRAME, *seen)])
        self._publisher.publish(message)
