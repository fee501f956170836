"""From a message's frame to the URDF's root frame."""

from importlib.util import find_spec
from typing import Any

from rclpy.time import Time
from std_msgs.msg import Header

from sure_reach.arm.frames import fixed_frames
from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.nodes.base.frame_prefix import FOUND_PREFIX, DriverPrefix
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, xyz, xyzw
from sure_reach.task.failure import RejectedError
from sure_reach.task.values import Placed, finite_vector, placed, pose_matrix, unit_quaternion

PARAMETERS = (
    Parameter(
        "frame_prefix",
        "",
        "What stands before the links' names in tf, such as `left/`. If empty, the arm's "
        "robot_state_publisher is asked.",
    ),
)
_OLDEST_TRANSFORM = 1.0  # seconds
_ASKING_PERIOD = 0.2


class Frames:
    """Knows the frames fixed to the root and the tracker's, and asks tf2_ros for others.

    It declares the node's `frame_prefix`. RViz takes a prefix only at its start, so `drawn_root`
    and `drawn_tip`, the frames for markers, have one only if it is given.
    """

    def __init__(self, node: BaseNode, body: Body) -> None:
        arm, self._clock = body.arm, node.get_clock()
        self._root, self._tip, self._links = arm.root, arm.tip, {link.name for link in arm.links}
        self._fixed, self._tracker = fixed_frames(arm), body.tracker_frame.lstrip("/")
        if body.tracker_pose is not None:
            self._fixed[self._tracker] = body.tracker_pose
        node.declare(PARAMETERS)
        self._prefix = str(node.values["frame_prefix"]).lstrip("/")
        self.drawn_root, self.drawn_tip = self._prefix + arm.root, self._prefix + arm.tip
        self._driver = DriverPrefix(node, node.resolve_topic_name("joint_states"), arm.joint_names)
        self._asking = node.every(_ASKING_PERIOD, lambda: self._ask_driver(node))
        self._buffer: Any = None
        if find_spec("tf2_ros") is not None:
            import tf2_ros

            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)

    @property
    def prefix(self) -> str:
        return self._prefix

    def is_fixed(self, header: Header) -> bool:
        return self._resolve(header)[1] is not None

    def is_tip(self, header: Header) -> bool:
        return str(header.frame_id).lstrip("/") in (self._tip, self._prefix + self._tip)

    def position_in_root(self, position: Floats, header: Header) -> Floats:
        return moved(position[None], self.pose_of(header))[0]

    def in_root(self, thing: Placed, header: Header) -> Placed:
        """A target or an obstacle that was given in the header's frame."""
        pose = self.pose_of(header)
        return thing if pose is self._fixed[self._root] else placed(thing, pose)

    def _ask_driver(self, node: BaseNode) -> None:
        if (prefix := self._driver.ask()) is not None:
            self._prefix = self._prefix or prefix
            self._asking.cancel()
            node.declare([Parameter(FOUND_PREFIX, prefix, "The arm's robot_state_publisher's.")])

    def _resolve(self, header: Header) -> tuple[str, Floats | None]:
        """The frame's name in tf, and its pose if that is known without tf."""
        if not (name := str(header.frame_id).lstrip("/")):
            return self._prefix + self._root, self._fixed[self._root]
        link = name.removeprefix(self._prefix)
        if name == self._tracker:
            return name, self._fixed.get(name)
        if link != name and link in self._links:
            return name, self._fixed.get(link)
        if name in self._links and not self._is_another_robots(name):
            return self._prefix + name, self._fixed.get(name)
        return name, None

    def _is_another_robots(self, link: str) -> bool:
        """An arm's prefix may be there because the cart below it has a `base_link` too."""
        if not self._prefix or self._buffer is None:
            return False
        return bool(self._buffer.can_transform(self._prefix + self._root, link, Time()))

    def pose_of(self, header: Header) -> Floats:
        """Of the header's frame, at its time."""
        frame, pose = self._resolve(header)
        if pose is not None:
            return pose
        if self._buffer is None:
            known = (self._prefix * (name in self._links) + name for name in self._fixed)
            raise self._unknown(frame, f". Without tf2_ros the known frames are {', '.join(known)}")
        transform, what = self._look_up(frame, header), f"The transform of {frame}"
        turn = unit_quaternion(what, xyzw(transform.rotation))
        return pose_matrix(finite_vector(what, xyz(transform.translation)), turn)

    def _look_up(self, frame: str, header: Header) -> Any:
        """The transform at the header's time or, since tf lags behind, a recent one."""
        from tf2_ros import TransformException

        stamp = nanoseconds_of(header.stamp) or self._clock.now().nanoseconds
        root, at_stamp = self._prefix + self._root, Time(nanoseconds=max(stamp, 0))
        known = self._buffer.can_transform(root, frame, at_stamp)
        try:
            found = self._buffer.lookup_transform(root, frame, at_stamp if known else Time())
        except TransformException as error:
            raise self._unknown(frame, f": {error}") from error
        found_stamp = nanoseconds_of(found.header.stamp)  # zero if the frame is static
        if found_stamp and (gap := abs(stamp - found_stamp) / BILLION) > _OLDEST_TRANSFORM:
            raise RejectedError(f"The transform of {frame} is {gap:.0f} s off the message's time.")
        return found.transform

    def _unknown(self, frame: str, cause: str) -> RejectedError:
        sentence = f"The frame {frame!r:.80} is unknown{cause.rstrip('. ')}."
        if not self._prefix and (start := frame.removesuffix(self._root)) not in ("", frame):
            sentence += f" If it is this arm's root, launch with frame_prefix:={start:.80}"
        return RejectedError(sentence)
