"""A tracker's samples, from points, poses or a tf frame."""

from importlib.util import find_spec

from geometry_msgs.msg import PointStamped, PoseStamped
from rclpy.node import Node
from rclpy.qos import QoSProfile

from sure_reach.calibration.tracker_rows import tf_names
from sure_reach.control.tracker_samples import TrackerSample
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import visit
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.nodes.messages.tracker import samples_of

MARKER_FRAME = Parameter(
    "marker_frame",
    "",
    "The frame that a [tracker](trackers.md) publishes on `/tf`, in place of its topics.",
)
TOPICS = {PointStamped: "hand_position", PoseStamped: "marker_pose"}
_MOST_NAMED = 20


def tf_message_type() -> type:
    if find_spec("tf2_msgs") is None:
        raise SureReachError("A tracker on tf needs tf2_msgs. Source ROS 2 Jazzy or later.")
    from tf2_msgs.msg import TFMessage

    return TFMessage  # type: ignore[no-any-return]


class TrackerInbox:
    """It keeps to one source, since two may be different markers: points once any has come.

    A tf frame is read from the messages as they were sent. A lookup would interpolate across the
    time in which a tag was hidden, and go on answering after the last sample.
    """

    def __init__(self, node: Node, qos: QoSProfile, marker_frame: str, reader: str = "") -> None:
        """With a `reader`, the topics are those which that node reads, after its remapping."""
        self.marker_frame = marker_frame.lstrip("/")
        topics = {tf_message_type(): "/tf"} if self.marker_frame else TOPICS
        self._inboxes, self._others = [], set[str]()
        for kind, usual in topics.items():
            read = visit.topics_of(node, reader, kind) if reader else []
            topic = next((name for name in read if not name.endswith("tf_static")), usual)
            self._inboxes.append(Inbox(node, kind, topic, qos))

    @property
    def name(self) -> str:
        topics = " or ".join(inbox.subscription.topic_name for inbox in self._inboxes)
        return f"{topics}, frame {self.marker_frame}" if self.marker_frame else topics

    @property
    def silence(self) -> str:
        """In words, for when no sample has come."""
        others = f" The frames there are {', '.join(sorted(self._others))}." * bool(self._others)
        return f"No tracker is heard on {self.name}.{others}"

    def take(self) -> list[TrackerSample]:
        """Those that show the marker."""
        for rank, inbox in enumerate(self._inboxes):
            samples: list[TrackerSample] = []
            for message, info in inbox.take_with_info():
                samples += samples_of(message, info["received_timestamp"], self.marker_frame)
                if self.marker_frame and len(self._others) < _MOST_NAMED:
                    names = (tf_names(one)[1][:80] for one in message.transforms[:_MOST_NAMED])
                    self._others.update(names)
            if samples:
                del self._inboxes[rank + 1 :]
                return samples
        return []
