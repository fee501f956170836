"""A bounding-volume tree over the pieces of a mesh or a cloud: its triangles, or its voxels.

The pieces are sorted along a Morton curve and split where it jumps furthest (Lauterbach and others'
linear BVH), which is quick enough for each frame of a camera.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sure_reach.arrays import Bools, Ints
from sure_reach.geometry.forward_kinematics import Table
from sure_reach.geometry.simd import inline_kernel, leaf_kernel
from sure_reach.kernels import kernel
from sure_reach.task.shapes.cloud import Boxes, Cloud
from sure_reach.task.shapes.compound import Compound

LARGEST_VOXEL = 0.005  # metres; it is half a cloud's radius if that is less
DEEPEST = 64  # levels: one for each bit of a key
# In depth-first order. A node's first child follows it, and `after` skips all below it, so a
# leaf's `after` is the next node.
NODE = np.dtype(
    [("low", "f4", 3), ("high", "f4", 3), ("after", "i4"), ("first", "i4"), ("count", "i4")],
    align=True,
)
_LEAF_SIZES = {2: 16, 3: 8}  # the most boxes, and triangles
_INDEX_BITS, _AXIS_BITS = 24, 13  # of a key, which is a Morton code and then a piece's index
_INDEX = 2**_INDEX_BITS - 1

Pieces = NDArray[np.float32]
_Point = tuple[Any, Any, Any]


class BoxTree(NamedTuple):
    """In the obstacle's own frame. With no pieces, it has no nodes."""

    nodes: Table
    pieces: Pieces  # (count, 3, 3) triangles, or (count, 2, 3) lowest and highest corners of boxes
    keys: Ints

    def only(self, kept: Bools) -> "BoxTree":
        """Of those pieces alone."""
        return _tree(self.pieces.compress(kept, axis=0), self.keys.compress(kept))


def box_tree(obstacle: Compound) -> BoxTree:
    return obstacle.derived(_built)


def cloud_of(tree: BoxTree, like: Cloud) -> Cloud:
    """A cloud that is avoided as all of the tree's voxels, and shown as a point in each."""
    cloud = Cloud(_centres(tree.pieces), like.radius, like.position, like.orientation, like.name)
    cloud.derived(_built, tree)
    return cloud


def _built(obstacle: Any) -> BoxTree:
    voxel = 0.0
    if isinstance(obstacle, Cloud):
        pieces, voxel = obstacle.points.reshape(-1, 1, 3), min(obstacle.radius / 2, LARGEST_VOXEL)
    elif isinstance(obstacle, Boxes):
        pieces = obstacle.points[:, None] + np.float32(np.outer([-0.5, 0.5], obstacle.size))
    else:
        pieces = obstacle.triangles.astype(np.float32, order="C")
    if not len(pieces):
        return _tree(np.empty((0, 2, 3), np.float32), np.empty(0, np.int64))
    centres = pieces[:, 0] if voxel else _centres(pieces)
    # A few stray points must not squeeze all the others into one cell of the curve.
    sample = np.sort(pieces[:: len(pieces) // 500 + 1].reshape(-1, 3), axis=0).astype(np.float64)
    low, middle, high = sample[[len(sample) // 100, len(sample) // 2, -1 - len(sample) // 100]]
    cell = max(3 * (high - low).max() / 2**_AXIS_BITS, voxel, 1e-10)
    cell = min(cell, LARGEST_VOXEL) if voxel else cell
    keys = np.empty(len(pieces), np.int64)
    _fill_keys(centres.ravel(), tuple(middle.astype(np.float32)), np.float32(1 / cell), keys)
    keys.sort()
    if not voxel:
        return _tree(pieces.take(keys & _INDEX, axis=0), keys)
    boxes = np.empty((len(pieces), 2, 3), np.float32)
    count = _fill_voxels(centres.ravel(), keys, voxel, boxes.ravel())
    return _tree(boxes[:count], keys[:count])


def _centres(pieces: Pieces) -> Pieces:
    """Of their boxes."""
    centres = np.empty((len(pieces), 3), np.float32)
    _fill_centres(pieces.ravel(), pieces.shape[1], centres)
    centres.flags.writeable = False  # as a cloud's points are, or a kernel is compiled once more
    return centres


def _tree(pieces: Pieces, keys: Ints) -> BoxTree:
    nodes = np.empty(2 * len(pieces), NODE)
    count = _fill_nodes(pieces.ravel(), pieces.shape[1], _LEAF_SIZES[pieces.shape[1]], keys, nodes)
    return BoxTree(nodes[:count], pieces, keys)


# These kernels take flat arrays of x, y and z, since numba knows no array's width as it compiles.
@leaf_kernel
def _fill_voxels(points: Pieces, keys: Ints, size: float, boxes: Pieces) -> int:
    """The least box about each run of sorted points in one cell. Returns how many there are.

    Their keys move up with them. A cell at the curve's rim may be wider than `size`, but no box is.
    """
    count, last = 0, -1
    low = high = _point(points, 0)
    for index in range(len(keys)):
        key = keys[index]
        point = _point(points, key & _INDEX)
        low, high = _lower(low, point), _higher(high, point)
        width = max(high[0] - low[0], high[1] - low[1], high[2] - low[2])
        if key >> _INDEX_BITS != last or width > size:
            low, high, last, keys[count], count = point, point, key >> _INDEX_BITS, key, count + 1
        for axis in range(3):
            boxes[np.uint64(6 * count - 6 + axis)] = low[axis]
            boxes[np.uint64(6 * count - 3 + axis)] = high[axis]
    return count


@leaf_kernel
def _fill_keys(points: Pieces, middle: _Point, scale: Any, keys: Ints) -> None:
    """`middle` is that of the cube which the curve fills."""
    (x, y, z), half = middle, np.float32(2 ** (_AXIS_BITS - 1))
    for index in range(len(keys)):
        point, code = _point(points, index), 0
        for offset in (point[0] - x, point[1] - y, point[2] - z):
            cell = min(max(offset * scale + half, np.float32(0)), np.float32(2**_AXIS_BITS - 1))
            code = code << 1 | _spaced(int(np.int32(cell)))
        keys[index] = code << _INDEX_BITS | index


@leaf_kernel
def _fill_centres(points: Pieces, corners: int, centres: Pieces) -> None:
    for index in range(len(centres)):
        low, high = _bounds(points, corners * index, corners)
        for axis in range(3):
            centres[index, axis] = (low[axis] + high[axis]) / 2


@inline_kernel
def _bounds(points: Pieces, first: int, count: int) -> tuple[_Point, _Point]:
    low = high = _point(points, first)
    for index in range(first + 1, first + count):
        point = _point(points, index)
        low, high = _lower(low, point), _higher(high, point)
    return low, high


@inline_kernel
def _point(points: Pieces, index: int) -> _Point:
    """An index with no sign spares the test for a negative one."""
    first = 3 * index
    return points[np.uint64(first)], points[np.uint64(first + 1)], points[np.uint64(first + 2)]


@inline_kernel
def _lower(a: _Point, b: _Point) -> _Point:
    return min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2])


@inline_kernel
def _higher(a: _Point, b: _Point) -> _Point:
    return max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])


@inline_kernel
def _spaced(bits: int) -> int:
    """With two zeros after each of up to 16 bits."""
    bits = (bits | bits << 16) & 0xFF0000FF
    bits = (bits | bits << 8) & 0xF00F00F00F
    bits = (bits | bits << 4) & 0xC30C30C30C3
    return (bits | bits << 2) & 0x249249249249


@kernel()
def _fill_nodes(points: Pieces, corners: int, leaf_size: int, keys: Ints, nodes: Table) -> int:
    """Returns how many there are."""
    stack, height, count = np.empty((DEEPEST + 1, 2), np.int64), min(len(keys), 1), 0
    stack[0, 0], stack[0, 1] = 0, len(keys)
    while height:
        height -= 1
        first, end = stack[height, 0], stack[height, 1]
        nodes[count].first, nodes[count].count = first, end - first
        count += 1
        if end - first > leaf_size:
            middle = _split(keys, first, end - 1)
            stack[height, 0], stack[height + 1, 0], stack[height + 1, 1] = middle, first, middle
            height += 2
    for index in range(count - 1, -1, -1):
        node = nodes[index]
        if node.count > leaf_size:
            one = nodes[index + 1]
            other = nodes[one.after]
            node.after = other.after
            for axis in range(3):
                node.low[axis] = min(one.low[axis], other.low[axis])
                node.high[axis] = max(one.high[axis], other.high[axis])
            continue
        node.after = index + 1
        low, high = _bounds(points, corners * node.first, corners * node.count)
        for axis in range(3):
            node.low[axis], node.high[axis] = low[axis], high[axis]
    return count


@inline_kernel
def _split(keys: Ints, low: int, high: int) -> int:
    """The first key that has the highest bit in which these two differ."""
    first, last = keys[low], keys[high]
    while high - low > 1:
        middle = (low + high) >> 1
        is_low = (keys[middle] ^ first) < (keys[middle] ^ last)
        low, high = (middle if is_low else low), (high if is_low else middle)
    return high
