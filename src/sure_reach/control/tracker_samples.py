"""A tracker's samples: which are measurements, and what the model expects of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arm.description import Arm, Link
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError


@dataclass(frozen=True, eq=False)
class TrackerSample:
    """Of the marker in the tracker's frame, or of a fixed tag in a camera's on the hand."""

    position: Floats
    orientation: Floats | None  # x, y, z, w; None for a point, and NaN if it is no rotation
    frame: str
    stamp: float  # seconds on the tracker's clock, or 0
    received: float = 0.0  # seconds on the wall clock
    marker_frame: str = ""  # if it came on tf


def check_marker_frame(arm: Arm, marker_frame: str, prefix: str) -> None:
    if _link_named(arm, marker_frame, prefix):
        raise SureReachError(
            f"The marker's frame {marker_frame} is a link of the URDF, which tf places by the "
            "joints and not by a measurement. Name the frame that the tracker publishes."
        )


def check_frame(arm: Arm, frame: str, prefix: str, camera_on_hand: bool) -> None:
    """Of the frame that samples come in, which must be on the tracker's side of the joints."""
    link = _link_named(arm, frame or arm.root, prefix)
    if camera_on_hand and link and link.segment == 0:
        raise SureReachError(
            f"A camera on the hand must give the tag in its own frame, and not in "
            f"{frame or arm.root}, which is fixed."
        )
    if not camera_on_hand and link and link.segment == len(arm.joints):
        raise SureReachError(
            f"The tracker's frame {frame} moves with the hand. If it is a camera's, "
            "record and learn with --camera-on-hand."
        )


def measured_point(
    body: Body, sample: TrackerSample, prefix: str, in_root: Callable[[Floats], Floats]
) -> Floats:
    """What to hold against `modelled_points`. Raises if the model cannot tell what it means.

    `in_root` takes a position from the sample's frame to the root's.
    """
    # A point on `hand_position` says by its name that it is the hand.
    if sample.orientation is not None and not _knows_marker(body):
        raise SureReachError(
            "The model was learned without it, and does not know where on the hand the marker is. "
            "sure-reach record can use it."
        )
    check_frame(body.arm, sample.frame, prefix, bool(body.camera_frame))
    if body.camera_frame:
        if body.camera_frame.lstrip("/") not in (sample.frame, sample.frame.removeprefix(prefix)):
            raise SureReachError(
                f"The model's camera has the frame {body.camera_frame}, not {sample.frame!r:.80}. "
                "Name the frame after --camera-on-hand when you learn."
            )
        return sample.position / body.tracker_scale
    origin = np.zeros(3) if body.tracker_pose is None else body.tracker_pose[:3, 3]
    return origin + (in_root(sample.position) - origin) / body.tracker_scale


def modelled_points(body: Body, postures: ArrayLike) -> Floats:
    """(..., 3): the marker in the root frame, or the fixed tag in the frame of a hand's camera."""
    poses = body.marker_pose(postures)
    if not body.camera_frame:
        return poses[..., :3, 3]
    assert body.tracker_pose is not None
    to_tag = body.tracker_pose[:3, 3] - poses[..., :3, 3]
    return np.asarray(np.einsum("...ji,...j->...i", poses[..., :3, :3], to_tag))


def _knows_marker(body: Body) -> bool:
    return body.marker is not None or (body.report is not None and body.report.sightings > 0)


def _link_named(arm: Arm, frame: str, prefix: str) -> Link | None:
    names = (frame, frame.removeprefix(prefix))
    return next((link for link in arm.links if link.name in names), None)
