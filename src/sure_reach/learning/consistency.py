"""Checks that a stored body hangs together, since kernels check no bounds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sure_reach.arm.description import MAX_JOINTS, Arm, Link, Spheres
from sure_reach.arrays import Floats, Ints
from sure_reach.learning.body import Body
from sure_reach.learning.report import Report

_ROUNDING = 1e-5


def check_body(body: Body) -> None:
    """Raise a ValueError that names the first part that does not fit the rest."""
    _check_arm(body.arm)
    chain, count = body.chain, len(body.arm.joints)
    _check_poses("the joints' origins", chain.origins, count)
    _check_poses("the hand's pose", chain.hand)
    _check_axes("the joints' axes", chain.axes, count)
    _check_array("the joints' kinds", chain.prismatic, count, dtype=np.bool_)
    _require((chain.prismatic == body.arm.prismatic).all(), "the joints' kinds")
    for name in ("gains", "compliances", "masses"):
        _check_array(f"the {name}", getattr(chain, name), count)
    _check_array("the centres of mass", chain.mass_centres, count, 3)
    _check_array("the droop", chain.droop, 3)
    _check_array("the backlash", body.backlash, count)
    _check_array("the margins", body.margins, count + 1, count + 1)
    _require((body.margins >= 0).all(), "the margins")
    _require(0 <= body.hand_error < np.inf, "the hand's error")
    _require(0 <= body.hand_turn_error < np.inf, "the hand's error")
    _require(np.isfinite(body.tracker_lag), "the tracker's lag")
    _require(bool(body.tracker_frame) == (body.tracker_pose is not None), "the tracker's frame")
    if body.tracker_pose is not None:
        _check_poses("the tracker's pose", body.tracker_pose)
    if body.report is not None:
        _check_report(body.report)


def _check_arm(arm: Arm) -> None:
    _require(1 <= len(arm.joints) <= MAX_JOINTS, "the number of joints")
    _check_poses("the tip's pose", arm.tip_pose)
    for joint in arm.joints:
        _check_poses(f"the origin of {joint.name!r}", joint.origin)
        _check_axes(f"the axis of {joint.name!r}", joint.axis)
        bounded = bool(np.isfinite([joint.lower, joint.upper]).all())
        _require(
            joint.lower <= joint.upper
            and bounded != (joint.kind == "continuous")
            and joint.max_speed > 0
            and joint.max_acceleration > 0,
            f"the limits of {joint.name!r}",
        )
    for link in arm.links:
        _check_link(link, len(arm.joints))
    if arm.spheres is not None:
        _check_spheres(arm.spheres, arm)


def _check_link(link: Link, joints: int) -> None:
    _require(0 <= link.segment <= joints, f"the segment of {link.name!r}")
    _check_poses(f"the pose of {link.name!r}", link.pose_in_segment)
    _check_array(f"the centre of mass of {link.name!r}", link.mass_centre, 3)
    for shape in link.visuals + link.collisions:
        what = f"a shape of {link.name!r}"
        _check_array(what, shape.vertices, shape.vertices.size // 3, 3)
        _check_indices(what, shape.faces, len(shape.vertices), shape.faces.size // 3, 3)


def _check_spheres(spheres: Spheres, arm: Arm) -> None:
    count, pairs = spheres.radii.size, spheres.checked_pairs
    _check_array("the spheres' centres", spheres.centres, count, 3)
    _check_array("the spheres' radii", spheres.radii, count)
    _require((spheres.radii >= 0).all(), "the spheres' radii")
    _check_indices("the spheres' links", spheres.links, len(arm.links), count)
    _check_indices("the checked pairs", pairs, len(arm.links), pairs.size // 2, 2)
    order = [(arm.links[link].segment, link) for link in spheres.links]
    _require(order == sorted(order), "the spheres' order")


def _check_report(report: Report) -> None:
    count = report.held_out_times.size
    _check_array("the report", report.held_out_times, count)
    _check_array("the report", report.held_out_residuals, count, 3)
    _check_array("the report", report.urdf_distances, count)


def _check_poses(what: str, poses: Floats, *counts: int) -> None:
    _check_array(what, poses, *counts, 4, 4)
    turns = poses[..., :3, :3]
    _require(np.allclose(turns @ turns.swapaxes(-1, -2), np.eye(3), atol=_ROUNDING), what)
    _require(np.allclose(poses[..., 3, :], [0, 0, 0, 1]), what)


def _check_axes(what: str, axes: Floats, *counts: int) -> None:
    _check_array(what, axes, *counts, 3)
    _require(np.allclose(np.linalg.norm(axes, axis=-1), 1.0, atol=_ROUNDING), what)


def _check_indices(what: str, indices: Ints, limit: int, *shape: int) -> None:
    _check_array(what, indices, *shape, dtype=np.int64)
    _require(((indices >= 0) & (indices < limit)).all(), what)


def _check_array(what: str, array: NDArray[Any], *shape: int, dtype: type = np.float64) -> None:
    _require(array.shape == shape and array.dtype == dtype, what)


def _require(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} cannot be right")
