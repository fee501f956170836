"""Joint readings and a tracker's samples as they come, and the recording that they make."""

import time
from array import array
from bisect import bisect
from collections import deque
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.description import Arm
from sure_reach.arm.frames import fixed_frames
from sure_reach.arm.poses import moved
from sure_reach.arrays import Bools, Floats
from sure_reach.calibration.recording import Recording
from sure_reach.control.tracker_samples import TrackerSample, check_frame
from sure_reach.errors import SureReachError
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of
from sure_reach.nodes.messages.joints import PostureReader

_SHORTEST_GAP = 0.004  # seconds between two rows of a kind; more would teach nothing
_CLOCK_STEP = 0.5  # seconds by which stamps and receipts part, if a clock is off or jumps
_SAMPLE_WIDTH = 9
_BLINK = 0.15  # seconds without a sample that do not yet mean a hidden marker
_MOST_VIEWS = 300

Arrivals = list[tuple[Any, dict[str, int]]]


class Take:
    """Rows are kept from `begin` on. Each holds a receipt time, a stamp and the values."""

    def __init__(self, arm: Arm, frame_prefix: str = "", camera_on_hand: bool = False) -> None:
        self._arm, self._prefix, self.camera_on_hand = arm, frame_prefix, camera_on_hand
        self._names, self._reader = arm.joint_names, PostureReader(arm.joint_names)
        self._fixed = {"": np.eye(4), **fixed_frames(arm)}
        self._fixed |= {frame_prefix + name: pose for name, pose in fixed_frames(arm).items()}
        self._postures, self._samples = array("d"), array("d")
        self._seen: deque[tuple[float, Floats]] = deque(maxlen=200)
        self._last_stamp = 0.0
        self._is_rolling = self.has_posture = self.has_hand = self.has_poses = False
        self.posture = np.zeros(len(self._names))
        self.tracker_frame = ""  # empty if positions are in the root frame
        self.marker_frame = ""

    @property
    def tracker_samples(self) -> int:
        return len(self._samples) // _SAMPLE_WIDTH

    def begin(self) -> None:
        self._is_rolling = True

    def add(self, joint_states: Arrivals, samples: list[TrackerSample]) -> None:
        steady_less_wall = time.monotonic() - time.time()
        for message, info in joint_states:
            posture = self._reader.read([message])
            if posture is not None and np.isfinite(posture).all():
                self.posture, self.has_posture = posture, True
                receipt = info["received_timestamp"] / BILLION + steady_less_wall
                stamp = nanoseconds_of(message.header.stamp) / BILLION
                self._keep(self._postures, receipt, stamp, posture)
        for sample in samples:
            pose, receipt = self._placed(sample), sample.received + steady_less_wall
            if not self._is_repeated(sample.stamp, pose[:3]):
                self._seen.append((receipt, pose[:3]))
                self._keep(self._samples, receipt, sample.stamp, pose)

    def seen_since(self, moment: float) -> Floats | None:
        """The positions, if there are enough and they are in the root frame."""
        seen = [position for receipt, position in self._seen if receipt >= moment]
        return np.array(seen) if len(seen) >= 3 and not self.tracker_frame else None

    def views(self) -> tuple[Floats, Bools] | None:
        """Recorded postures, and whether the tracker saw its marker at about each one's time."""
        if self.tracker_samples < 2:
            return None
        postures = _some_rows(self._postures, len(self._names) + 2)
        # A slice of a view copies nothing. The rows can grow again once it is released.
        with memoryview(self._samples) as samples, samples[::_SAMPLE_WIDTH] as receipts:
            count = len(receipts)
            gaps = [
                receipts[at] - receipts[at - 1] for at in range(1, count, count // _MOST_VIEWS + 1)
            ]
            afters = (bisect(receipts, moment, 1, count - 1) for moment in postures[:, 0])
            around = np.reshape([(receipts[at - 1], receipts[at]) for at in afters], (-1, 2))
        nearest = np.abs(around - postures[:, :1]).min(axis=1)
        return postures[:, 2:], nearest < max(2 * np.median(gaps), _BLINK)

    def recording(self) -> Recording:
        postures = np.array(self._postures).reshape(-1, len(self._names) + 2)
        samples = np.array(self._samples).reshape(-1, _SAMPLE_WIDTH)
        posture_times, hand_times = on_one_clock(postures[:, :2], samples[:, :2])
        return Recording(
            self._names,
            posture_times,
            postures[:, 2:],
            hand_times,
            samples[:, 2:5],
            self.tracker_frame,
            samples[:, 5:] if np.isfinite(samples[:, 5:]).any() else None,
        )

    def _placed(self, sample: TrackerSample) -> Floats:
        """Its position and quaternion, in the root frame if theirs is fixed to it."""
        frame, turn = sample.frame, sample.orientation
        check_frame(self._arm, frame, self._prefix, self.camera_on_hand)
        if self.camera_on_hand and turn is None:
            raise SureReachError(
                "A camera on the hand must give the tag's whole pose, and not a point. "
                "Launch with marker_frame:= or marker_pose:=."
            )
        own_frame = "" if frame in self._fixed else frame
        if self.has_hand and own_frame != self.tracker_frame:
            raise SureReachError(f"The hand positions have changed their frame, to {frame!r:.80}.")
        self.tracker_frame, self.has_hand = own_frame, True
        self.has_poses, self.marker_frame = turn is not None, sample.marker_frame
        pose = self._fixed["" if own_frame else frame]
        if turn is not None and np.isfinite(turn).all():
            turn = (Rotation.from_matrix(pose[:3, :3]) * Rotation.from_quat(turn)).as_quat()
        position = moved(sample.position[None], pose)[0]
        return np.append(position, np.full(4, np.nan) if turn is None else turn)

    def _is_repeated(self, stamp: float, position: Floats) -> bool:
        """A relay goes on sending a hidden tag's last sample."""
        is_old, self._last_stamp = stamp == self._last_stamp, stamp
        return is_old and bool(self._seen) and bool((position == self._seen[-1][1]).all())

    def _keep(self, rows: "array[float]", receipt: float, stamp: float, values: Floats) -> None:
        width = len(values) + 2
        is_new = not rows or max(receipt - rows[-width], stamp - rows[1 - width]) >= _SHORTEST_GAP
        if self._is_rolling and is_new:
            rows.extend([receipt, stamp, *values])


def _some_rows(values: "array[float]", width: int) -> Floats:
    """An even choice, with no copy of the others."""
    rows = np.frombuffer(values).reshape(-1, width)
    return rows[:: len(rows) // _MOST_VIEWS + 1].copy()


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
