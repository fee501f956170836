"""The body model: a smooth map from a posture to the hand and to each link."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.body.kinematics import Chain, drooped, segment_frames
from sure_reach.body.report import Report
from sure_reach.errors import SureReachError


class Recorded(NamedTuple):
    """The range of each joint that a body was learned from, and its expected error within them."""

    lower: Floats
    upper: Floats
    hand_error: float


@dataclass(frozen=True, eq=False)
class Body:
    """An arm's geometry as learned, in the URDF's root frame.

    Postures are joint readings, shaped (joints,) or (..., joints). They describe a joint in the
    middle of its backlash: after it has moved upwards, the link is at `reading - backlash / 2`.
    """

    arm: Arm
    chain: Chain
    backlash: Floats  # (joints,), its full width; below 0 if the link leads the reading
    # (segments, segments): how many metres one segment's shapes may be off their modelled place,
    # as seen from the other. Row 0 is the margin to obstacles, and column 0 the margin to the
    # base's own links, which may be less. The rest is symmetric.
    margins: Floats
    hand_error: float = 0.0  # the expected mean error of the modelled hand, in metres
    hand_turn_error: float = 0.0  # the same for its orientation, in radians
    tracker_lag: float = 0.0  # seconds
    tracker_frame: str = ""  # the fixed camera's frame, if hand positions came in one
    tracker_pose: Floats | None = None  # that frame in the root frame
    report: Report | None = None  # None unless it was learned from a recording
    tracker_scale: float = 1.0  # what the tracker gives for one metre
    marker: Floats | None = None  # its pose in the last segment, unless it is the hand
    # If a camera rides on the hand, its frame. It is the marker, and the tracker's frame the tag's.
    camera_frame: str = ""
    recorded: Recorded | None = None
    marker_error: float = 0.0  # like `hand_error`, of the positions that a `marker` is seen at
    # Radians by which the last link may be turned, unseen. Its shapes are then its envelope.
    open_turn: float = 0.0

    @classmethod
    def as_described(cls, arm: Arm) -> "Body":
        """The body of an arm whose URDF is right."""
        count = len(arm.joints)
        masses, moments = np.zeros(count + 1), np.zeros((count + 1, 3))
        for link in arm.links:
            pose = link.pose_in_segment
            masses[link.segment] += link.mass
            moments[link.segment] += link.mass * (pose[:3, :3] @ link.mass_centre + pose[:3, 3])
        chain = Chain(
            origins=np.array([joint.origin for joint in arm.joints]),
            axes=np.array([joint.axis for joint in arm.joints]),
            prismatic=arm.prismatic,
            hand=np.array(arm.tip_pose),
            gains=np.ones(count),
            compliances=np.zeros(count),
            masses=masses[1:],
            mass_centres=moments[1:] / np.where(masses > 0, masses, 1.0)[1:, None],
            droop=np.zeros(3),
        )
        return cls(arm, chain, np.zeros(count), np.zeros((count + 1, count + 1)))

    @property
    def pointing_error(self) -> float:
        """`hand_turn_error` without the `open_turn`, which no accepted target minds."""
        return max(self.hand_turn_error**2 - (self.open_turn / 2) ** 2, 0.0) ** 0.5

    @property
    def open_zero(self) -> str:
        """A clause for messages, if there is an `open_turn`."""
        return (
            f"the recording left the zero of {self.arm.joint_names[-1]} open. If the URDF has it "
            "right, learn again with --known last-zero"
        )

    def segment_poses(self, postures: ArrayLike) -> Floats:
        """(..., segments, 4, 4), before droop."""
        given, count = np.asarray(postures, dtype=np.float64), len(self.arm.joints)
        if given.shape[-1:] != (count,):
            raise SureReachError(f"A posture has {count} joints, but the shape is {given.shape}.")
        frames = segment_frames(self.chain, given.reshape(-1, count).copy())
        return frames.reshape(*given.shape[:-1], count + 1, 4, 4)

    def hand_pose(self, postures: ArrayLike) -> Floats:
        """(..., 4, 4)."""
        return self.hand_on(self.segment_poses(postures)[..., -1, :, :])

    def hand_on(self, last_segment: Floats) -> Floats:
        """The hand's poses, droop included, for (..., 4, 4) poses of the last segment."""
        return self._carried(last_segment @ self.chain.hand)

    def hand_position(self, postures: ArrayLike) -> Floats:
        """(..., 3)."""
        return self.hand_pose(postures)[..., :3, 3]

    def marker_pose(self, postures: ArrayLike) -> Floats:
        """(..., 4, 4), of what a tracker sees."""
        return self.marker_on(self.segment_poses(postures)[..., -1, :, :])

    def marker_on(self, last_segment: Floats) -> Floats:
        marker = self.chain.hand if self.marker is None else self.marker
        return self._carried(last_segment @ marker)

    def expected_error(self, postures: ArrayLike) -> Floats:
        """(...): the hand's, in metres. It is less within the ranges that were recorded.

        From there it rises to `hand_error`, until any joint is halfway on to its limit.
        """
        given = np.asarray(postures, dtype=np.float64)
        if self.recorded is None:
            return np.full(given.shape[:-1], self.hand_error)
        lower, upper, within = self.recorded
        arm, middle, half = self.arm, (lower + upper) / 2, (upper - lower) / 2
        offsets = given - middle - arm.whole_turns(given - middle)
        limits = np.where(offsets > 0, arm.upper - middle, middle - arm.lower)
        unrecorded = np.where(arm.continuous, np.pi, limits) - half
        shares = (np.abs(offsets) - half) / unrecorded.clip(1e-9)
        return np.interp(shares.max(axis=-1), [0, 0.5], [within, self.hand_error])

    def _carried(self, poses: Floats) -> Floats:
        poses[..., :3, 3] = drooped(self.chain, poses[..., :3, 3])
        return poses
