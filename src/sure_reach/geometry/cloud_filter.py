"""Which of a camera's points lie on the arm, on what it holds, or on obstacles that are known.

A voxel is left out only if all of it is within the padding, so nothing further off is ever hidden.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.description import Link
from sure_reach.arm.hull_trees import leaves_of
from sure_reach.arm.poses import inverse
from sure_reach.arm.side_joints import poses_in_segments
from sure_reach.arm.touching import hull_distances
from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.body.body import Body
from sure_reach.body.kinematics import drooped
from sure_reach.geometry.collision.box_trees import NODE, Pieces, box_tree, cloud_of
from sure_reach.geometry.forward_kinematics import Table
from sure_reach.geometry.simd import inline_kernel, inner_kernel, leaf_kernel
from sure_reach.task.shapes.cloud import Cloud
from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.values import pose_matrix

PADDING = 0.02  # metres
_BOX, _CYLINDER, _HULLS, _TREE = range(4)


class _Shape(NamedTuple):
    """What a link or a compound is made of. A row of sizes says which of the two is meant."""

    corners: Floats = np.empty((0, 3))
    starts: Ints = np.empty(0, np.int64)
    boxes: Floats = np.empty((0, 7))  # of each hull: its lowest and highest corner, and its padding
    nodes: Table = np.empty(0, NODE)
    pieces: Pieces = np.empty((0, 2, 3), np.float32)


def on_arm(
    cloud: Cloud,
    body: Body,
    positions: Mapping[str, float],
    held: Sequence[Primitive] = (),
    padding: float = PADDING,
) -> Bools:
    """For each voxel. `positions` has the arm's joints; a side joint that it lacks is at rest."""
    arm = body.arm
    segments = body.segment_poses([positions[name] for name in arm.joint_names])
    marks = on_obstacles(cloud, held, padding, body.hand_on(segments[-1]))
    for link, pose in zip(arm.links, poses_in_segments(arm, positions), strict=True):
        if link.hulls is not None:
            shape, centre, sizes = _link_shape(link)
            pose = segments[link.segment] @ pose @ centre
            if link.segment:
                pose[:3, 3] = drooped(body.chain, pose[:3, 3])
            _mark_near(cloud, pose[None], sizes, shape, padding, marks)
    return marks


def on_obstacles(
    cloud: Cloud,
    obstacles: Sequence[Primitive],
    padding: float = PADDING,
    frame: Floats | None = None,
) -> Bools:
    """For each voxel. `frame` is the pose of the obstacles' frame, if that is not the root."""
    marks = np.zeros(len(box_tree(cloud).pieces), bool)
    if not obstacles:
        return marks
    poses = np.tile(np.eye(4), (len(obstacles), 1, 1))
    poses[:, :3, :3] = Rotation.from_quat([item.orientation for item in obstacles]).as_matrix()
    poses[:, :3, 3] = [item.position for item in obstacles]
    poses, sizes = poses if frame is None else frame @ poses, np.array([*map(_sizes, obstacles)])
    is_plain = sizes[:, 0] != _TREE
    _mark_near(cloud, poses[is_plain], sizes[is_plain], _Shape(), padding, marks)
    for index, item in enumerate(obstacles):
        if isinstance(item, Compound):
            shape = _Shape(nodes=box_tree(item).nodes, pieces=box_tree(item).pieces)
            _mark_near(cloud, poses[[index]], sizes[[index]], shape, padding, marks)
    return marks


def without(cloud: Cloud, voxels: Bools) -> Cloud:
    return cloud_of(box_tree(cloud).only(~voxels), cloud) if voxels.any() else cloud


def _sizes(obstacle: Primitive) -> list[float]:
    """Its kind, its skin, and the half extents of a box about its origin that holds the rest."""
    half = [extent / 2 for extent in obstacle.extents]
    if isinstance(obstacle, Compound):
        return [_TREE, obstacle.skin, *half]
    if obstacle.shape == "sphere":
        return [_BOX, half[0], 0, 0, 0]
    return [_CYLINDER if obstacle.shape == "cylinder" else _BOX, 0, *half]


@lru_cache(maxsize=256)
def _link_shape(link: Link) -> tuple[_Shape, Floats, Floats]:
    """About its middle; the pose of that middle; and its row of sizes."""
    assert link.hulls is not None
    hulls, centre = leaves_of(link.hulls), np.eye(4)
    corners = np.concatenate([hull.corners for hull in hulls])
    centre[:3, 3] = middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    boxes = np.array(
        [[*at.corners.min(0) - middle, *at.corners.max(0) - middle, at.padding] for at in hulls]
    )
    starts = np.cumsum([0, *(len(hull.corners) for hull in hulls)])
    half = np.ptp(corners, axis=0) / 2 + boxes[:, 6].max()
    return _Shape(corners - middle, starts, boxes), centre, np.array([[_HULLS, 0.0, *half]])


def _mark_near(
    cloud: Cloud, poses: Floats, sizes: Floats, shape: _Shape, padding: float, marks: Bools
) -> None:
    tree, into_shapes = (
        box_tree(cloud),
        inverse(poses) @ pose_matrix(cloud.position, cloud.orientation),
    )
    scratch = np.zeros((7, 3)), np.eye(4)  # a point, a triangle and a simplex; no movement
    _fill_marks(tree.nodes, tree.pieces, into_shapes, sizes, shape, float(padding), marks, *scratch)


@leaf_kernel
def _fill_marks(
    nodes: Table,
    voxels: Pieces,
    poses: Floats,
    sizes: Floats,
    shape: _Shape,
    padding: float,
    marks: Bools,
    work: Floats,
    upright: Floats,
) -> None:
    """Each node is taken as the ball about its box, which is all near, all far, or opened."""
    point = work[0]
    for index in range(len(poses)):
        pose, size, at = poses[index], sizes[index], 0
        while at < len(nodes):
            node = nodes[at]
            radius = _place_ball(node.low, node.high, pose, point)
            at, child = int(node.after), at + 1
            if _to_bound(point, size) > padding + radius:
                continue
            if radius <= padding and _is_within(work, upright, size, shape, padding - radius):
                for voxel in range(node.first, node.first + node.count):
                    marks[voxel] = True
            elif radius > 4 * padding or _is_within(work, upright, size, shape, padding + radius):
                if at != child:
                    at = child
                    continue
                for voxel in range(node.first, node.first + node.count):
                    radius = _place_ball(voxels[voxel, 0], voxels[voxel, 1], pose, point)
                    if not marks[voxel] and radius <= padding:
                        marks[voxel] = _is_within(work, upright, size, shape, padding - radius)


@inline_kernel
def _place_ball(low: Pieces, high: Pieces, pose: Floats, centre: Floats) -> float:
    """Returns its radius."""
    x, y, z = (low[0] + high[0]) / 2, (low[1] + high[1]) / 2, (low[2] + high[2]) / 2
    for axis in range(3):
        centre[axis] = pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
    return np.sqrt((high[0] - x) ** 2 + (high[1] - y) ** 2 + (high[2] - z) ** 2)


@inline_kernel
def _to_bound(point: Floats, size: Floats) -> float:
    """The distance to a box, a sphere or a cylinder, and at most that to any other shape."""
    x, y = max(abs(point[0]) - size[2], 0.0), max(abs(point[1]) - size[3], 0.0)
    if size[0] == _CYLINDER:
        x, y = max(np.sqrt(point[0] ** 2 + point[1] ** 2) - size[2], 0.0), 0.0
    return np.sqrt(x * x + y * y + max(abs(point[2]) - size[4], 0.0) ** 2) - size[1]


@inline_kernel
def _is_near_box(point: Floats, low: Floats, high: Floats, reach: float) -> bool:
    square = 0.0
    for axis in range(3):
        square += max(low[axis] - point[axis], point[axis] - high[axis], 0.0) ** 2
    return square <= reach * reach


@inline_kernel
def _is_within(work: Floats, upright: Floats, size: Floats, shape: _Shape, reach: float) -> bool:
    """Whether the point `work[0]` is."""
    if size[0] <= _CYLINDER:
        return _to_bound(work[0], size) <= reach
    return _is_near_pieces(work, upright, size[1], shape, reach)


@inner_kernel
def _is_near_pieces(
    work: Floats, upright: Floats, skin: float, shape: _Shape, reach: float
) -> bool:
    point, triangle, simplex = work[0], work[1:4], work[4:7]
    for hull in range(len(shape.boxes)):
        box, enough = shape.boxes[hull], reach + shape.boxes[hull, 6]
        if _is_near_box(point, box[:3], box[3:], enough):
            corners = shape.corners[shape.starts[hull] : shape.starts[hull + 1]]
            if hull_distances(corners, work[:1], upright, enough, simplex, enough)[1] <= enough:
                return True
    at, enough = 0, reach + skin
    while at < len(shape.nodes):
        node = shape.nodes[at]
        if not _is_near_box(point, node.low, node.high, enough):
            at = int(node.after)
            continue
        at += 1
        for piece in range(node.first, node.first + node.count * (node.after == at)):
            own = shape.pieces[piece]
            if len(own) == 2:
                if _is_near_box(point, own[0], own[1], enough):
                    return True
                continue
            for corner in range(9):
                triangle[corner // 3, corner % 3] = own[corner // 3, corner % 3]
            if hull_distances(triangle, work[:1], upright, enough, simplex, enough)[1] <= enough:
                return True
    return False
