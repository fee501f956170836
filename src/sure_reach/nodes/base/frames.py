"""From a message's frame to the URDF's root frame."""

from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header

from sure_reach.arm.frames import fixed_frames
from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, xyz, xyzw
from sure_reach.task.failure import RejectedError
from sure_reach.task.values import Placed, finite_vector, placed, pose_matrix, unit_quaternion

_OLDEST_TRANSFORM = 1.0  # seconds


class Frames:
    """Knows the frames fixed to the root and the tracker's, and asks tf2_ros for others."""

    def __init__(self, node: Node, body: Body) -> None:
        self._root, self._tip, self._clock = body.arm.root, body.arm.tip, node.get_clock()
        self._fixed = fixed_frames(body.arm)
        if body.tracker_pose is not None:
            self._fixed[body.tracker_frame.lstrip("/")] = body.tracker_pose
        self._buffer: Any = None
        if find_spec("tf2_ros") is not None:
            import tf2_ros

            self._buffer = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._buffer, node)

    def is_fixed(self, header: Header) -> bool:
        return self._frame(header) in self._fixed

    def is_tip(self, header: Header) -> bool:
        return self._frame(header) == self._tip

    def position_in_root(self, position: Floats, header: Header) -> Floats:
        return moved(position[None], self.pose_of(header))[0]

    def in_root(self, thing: Placed, header: Header) -> Placed:
        """A target or an obstacle that was given in the header's frame."""
        return thing if self._frame(header) == self._root else placed(thing, self.pose_of(header))

    def _frame(self, header: Header) -> str:
        return str(header.frame_id).lstrip("/") or self._root

    def pose_of(self, header: Header) -> Floats:
        """Of the header's frame, at its time."""
        frame = self._frame(header)
        if frame in self._fixed:
            return self._fixed[frame]
        if self._buffer is None:
            raise RejectedError(
                f"The frame {frame!r:.80} is unknown. Without tf2_ros the known frames are "
                f"{', '.join(self._fixed)}."
            )
        transform, what = self._look_up(frame, header), f"The transform of {frame}"
        turn = unit_quaternion(what, xyzw(transform.rotation))
        return pose_matrix(finite_vector(what, xyz(transform.translation)), turn)

    def _look_up(self, frame: str, header: Header) -> Any:
        """The transform at the header's time or, since tf lags behind, a recent one."""
        from tf2_ros import TransformException

        stamp = nanoseconds_of(header.stamp) or self._clock.now().nanoseconds
        at_stamp = Time(nanoseconds=max(stamp, 0))
        known = self._buffer.can_transform(self._root, frame, at_stamp)
        try:
            found = self._buffer.lookup_transform(self._root, frame, at_stamp if known else Time())
        except TransformException as error:
            raise RejectedError(f"The frame {frame!r:.80} is unknown: {error}") from error
        found_stamp = nanoseconds_of(found.header.stamp)  # zero if the frame is static
        if found_stamp and (gap := abs(stamp - found_stamp) / BILLION) > _OLDEST_TRANSFORM:
            raise RejectedError(f"The transform of {frame} is {gap:.0f} s off the message's time.")
        return found.transform
