"""Joint readings and hand positions as they come, and the recording that they make."""

import time
from array import array
from collections import deque
from typing import Any

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.frames import fixed_frames
from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.calibration.recording import Recording
from sure_reach.errors import SureReachError
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, xyz
from sure_reach.nodes.messages.joints import PostureReader

_SHORTEST_GAP = 0.004  # seconds between two rows of a kind; more would teach nothing
_CLOCK_STEP = 0.5  # seconds by which stamps and receipts part, if a clock is off or jumps

Arrivals = list[tuple[Any, dict[str, int]]]


class Take:
    """Rows are kept from `begin` on. Each holds a receipt time, a stamp and the values."""

    def __init__(self, arm: Arm, frame_prefix: str = "") -> None:
        self._names, self._reader = arm.joint_names, PostureReader(arm.joint_names)
        self._fixed = {"": np.eye(4), **fixed_frames(arm)}
        self._fixed |= {frame_prefix + name: pose for name, pose in fixed_frames(arm).items()}
        self._postures, self._hands = array("d"), array("d")
        self._seen: deque[tuple[float, Floats]] = deque(maxlen=200)
        self._is_rolling = self.has_posture = self.has_hand = False
        self.posture = np.zeros(len(self._names))
        self.tracker_frame = ""  # empty if positions are in the root frame

    @property
    def tracker_samples(self) -> int:
        return len(self._hands) // 5

    def begin(self) -> None:
        self._is_rolling = True

    def add(self, joint_states: Arrivals, hand_positions: Arrivals) -> None:
        steady_less_wall = time.monotonic() - time.time()
        for message, info in joint_states:
            posture = self._reader.read([message])
            if posture is not None and np.isfinite(posture).all():
                self.posture, self.has_posture = posture, True
                receipt = info["received_timestamp"] / BILLION + steady_less_wall
                self._keep(self._postures, receipt, message, posture)
        for message, info in hand_positions:
            if np.isfinite(position := np.array(xyz(message.point))).all():
                position = self._placed(position, message.header.frame_id.lstrip("/"))
                receipt = info["received_timestamp"] / BILLION + steady_less_wall
                self._seen.append((receipt, position))
                self._keep(self._hands, receipt, message, position)

    def hand_since(self, moment: float) -> Floats | None:
        """The median sample, if there are enough and they are in the root frame."""
        seen = [position for receipt, position in self._seen if receipt >= moment]
        return np.median(seen, axis=0) if len(seen) >= 3 and not self.tracker_frame else None

    def recording(self) -> Recording:
        postures = np.array(self._postures).reshape(-1, len(self._names) + 2)
        hands = np.array(self._hands).reshape(-1, 5)
        posture_times, hand_times = on_one_clock(postures[:, :2], hands[:, :2])
        return Recording(
            self._names,
            posture_times,
            postures[:, 2:],
            hand_times,
            hands[:, 2:],
            self.tracker_frame,
        )

    def _placed(self, position: Floats, frame: str) -> Floats:
        own_frame = "" if frame in self._fixed else frame
        if self.has_hand and own_frame != self.tracker_frame:
            raise SureReachError(f"The hand positions have changed their frame, to {frame!r:.80}.")
        self.tracker_frame, self.has_hand = own_frame, True
        return position if own_frame else moved(position[None], self._fixed[frame])[0]

    def _keep(self, rows: "array[float]", receipt: float, message: Any, values: Floats) -> None:
        stamp, width = nanoseconds_of(message.header.stamp) / BILLION, len(values) + 2
        is_new = not rows or max(receipt - rows[-width], stamp - rows[1 - width]) >= _SHORTEST_GAP
        if self._is_rolling and is_new:
            rows.extend([receipt, stamp, *values])


def on_one_clock(*streams: Floats) -> list[Floats]:
    """Each stream's times, from its (rows, 2) receipt times and stamps.

    Stamps are more exact, and are taken as they are if all come from one clock that never jumps.
    Otherwise each stretch of them is moved onto our clock, and what the messages' travel times
    differ by is learned as the tracker's lag.
    """
    delays = [stream[:, 0] - stream[:, 1] for stream in streams]
    stamped = [(np.diff(stream[:, 1]) > 0).mean() > 0.5 for stream in streams]
    breaks = [np.flatnonzero(np.abs(np.diff(delay)) > _CLOCK_STEP) + 1 for delay in delays]
    agree = np.ptp([np.median(delay) for delay in delays]) < _CLOCK_STEP / 10
    if all(stamped) and agree and not any(map(len, breaks)):
        return [stream[:, 1] for stream in streams]
    times = []
    for stream, delay, at, has_stamps in zip(streams, delays, breaks, stamped, strict=True):
        shifts = [np.full(len(part), np.quantile(part, 0.1)) for part in np.split(delay, at)]
        times.append(stream[:, 1] + np.concatenate(shifts) if has_stamps else stream[:, 0])
    return times
