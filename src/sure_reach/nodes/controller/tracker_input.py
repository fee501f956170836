"""The tracker's samples on their way to the executor."""

from functools import partial
from typing import Any

from std_msgs.msg import Header

from sure_reach.body.body import Body
from sure_reach.control.executor import Executor
from sure_reach.control.tracker_samples import check_marker_frame, measured_point
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.base.tracker_inbox import MARKER_FRAME, TrackerInbox
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, stamp_message


class TrackerInput:
    """Samples go on with their stamps, by which the executor tells their age."""

    def __init__(self, node: BaseNode, body: Body, frames: Frames, executor: Executor) -> None:
        self._node, self._body, self._frames, self._executor = node, body, frames, executor
        self._inbox = TrackerInbox(node, qos.SENSOR, node.values[MARKER_FRAME.name])
        check_marker_frame(body.arm, self._inbox.marker_frame, frames.prefix)
        self.ignored = ""  # why the last sample was

    def pass_on(self, now: float, joints_stamp: Any) -> None:
        for sample in self._inbox.take():
            stamp = stamp_message(round(sample.stamp * BILLION))
            header = Header(frame_id=sample.frame, stamp=stamp)
            in_root = partial(self._frames.position_in_root, header=header)
            try:
                point = measured_point(self._body, sample, self._frames.prefix, in_root)
            except SureReachError as error:
                if str(error) != self.ignored:
                    self._node.complain(f"The tracker ({self._inbox.name}) is ignored. {error}")
                self.ignored = str(error)
            else:
                self.ignored, read_at = "", nanoseconds_of(joints_stamp) / BILLION
                self._executor.observe_hand(now, point, sample.stamp, read_at)
