"""A bounding-volume tree over the pieces of a mesh or a cloud: its triangles, or its voxels.

The pieces are sorted along a Morton curve and split where it jumps furthest (Lauterbach and others'
linear BVH), which is quick enough for each frame of a camera.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sure_reach.arrays import Bools, Ints
from sure_reach.geometry.forward_kinematics import Table
from sure_reach.geometry.simd import inline_kernel
from sure_reach.kernels import kernel
from sure_reach.task.shapes.cloud import Boxes, Cloud
from sure_reach.task.shapes.compound import Compound

LARGEST_VOXEL = 0.005  # metres; it is half a cloud's radius if that is less
DEEPEST = 64  # levels: one for each bit of a key
# In depth-first order. A node's first child follows it, and `after` skips all below it.
NODE = np.dtype(
    [("low", "f4", 3), ("high", "f4", 3), ("after", "i4"), ("first", "i4"), ("count", "i4")],
    align=True,
)
LEAF_SIZE = 8  # pieces, at most
_INDEX_BITS, _AXIS_BITS = 24, 13  # of a key, which is a Morton code and then a piece's index

Pieces = NDArray[np.float32]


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
    centres = tree.pieces.reshape(-1, 6) @ np.tile(np.eye(3, dtype=np.float32) / 2, (2, 1))
    cloud = Cloud(centres, like.radius, like.position, like.orientation, like.name)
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
    # A few stray points must not squeeze all the others into one cell of the curve.
    sample = np.sort(pieces[:: len(pieces) // 500 + 1].reshape(-1, 3), axis=0).astype(np.float64)
    low, middle, high = sample[[len(sample) // 100, len(sample) // 2, -1 - len(sample) // 100]]
    cell = max(3 * (high - low).max() / 2**_AXIS_BITS, voxel, 1e-10)
    cell = min(cell, LARGEST_VOXEL) if voxel else cell
    keys = _morton_keys(pieces, middle - cell * 2 ** (_AXIS_BITS - 1), 1 / cell)
    keys.sort()
    pieces = pieces.take(keys & (2**_INDEX_BITS - 1), axis=0)
    if not voxel:
        return _tree(pieces, keys)
    boxes = np.empty((len(pieces), 2, 3), np.float32)
    count = _fill_voxels(pieces.reshape(-1, 3), keys, voxel, boxes)
    return _tree(boxes[:count], keys[:count])


def _tree(pieces: Pieces, keys: Ints) -> BoxTree:
    nodes = np.empty(2 * len(pieces), NODE)
    return BoxTree(nodes[: _fill_nodes(pieces, keys, nodes)], pieces, keys)


@kernel()
def _fill_voxels(points: Pieces, keys: Ints, size: float, boxes: Pieces) -> int:
    """The least box about each run of sorted points in one cell. Returns how many there are.

    Their keys move up with them. A cell at the curve's rim may be wider than `size`, but no box is.
    """
    count, last = 0, -1
    for index in range(len(points)):
        is_new, last = keys[index] >> _INDEX_BITS != last, keys[index] >> _INDEX_BITS
        for axis in range(0 if is_new else 3):
            at = points[index, axis]
            is_new |= max(at - boxes[count - 1, 0, axis], boxes[count - 1, 1, axis] - at) > size
        if is_new:
            keys[count], count = keys[index], count + 1
        for axis in range(3):
            at = points[index, axis]
            boxes[count - 1, 0, axis] = at if is_new else min(boxes[count - 1, 0, axis], at)
            boxes[count - 1, 1, axis] = at if is_new else max(boxes[count - 1, 1, axis], at)
    return count


@kernel()
def _morton_keys(pieces: Pieces, origin: Any, scale: float) -> Ints:
    keys, corners = np.empty(len(pieces), np.int64), pieces.shape[1]
    for index in range(len(pieces)):
        code = 0
        for axis in range(3):
            low = high = pieces[index, corners - 1, axis]
            for corner in range(corners - 1):
                low = min(low, pieces[index, corner, axis])
                high = max(high, pieces[index, corner, axis])
            cell = ((low + high) / 2 - origin[axis]) * scale
            code = code << 1 | _spaced(int(min(max(cell, 0.0), 2.0**_AXIS_BITS - 1)))
        keys[index] = code << _INDEX_BITS | index
    return keys


@inline_kernel
def _spaced(bits: int) -> int:
    """With two zeros after each of up to 16 bits."""
    bits = (bits | bits << 16) & 0xFF0000FF
    bits = (bits | bits << 8) & 0xF00F00F00F
    bits = (bits | bits << 4) & 0xC30C30C30C3
    return (bits | bits << 2) & 0x249249249249


@kernel()
def _fill_nodes(pieces: Pieces, keys: Ints, nodes: Table) -> int:
    """Returns how many there are."""
    stack, height, count = np.empty((DEEPEST + 1, 2), np.int64), min(len(keys), 1), 0
    stack[0, 0], stack[0, 1] = 0, len(keys)
    while height:
        height -= 1
        first, end = stack[height, 0], stack[height, 1]
        nodes[count].first, nodes[count].count = first, end - first
        count += 1
        if end - first > LEAF_SIZE:
            middle = _split(keys, first, end - 1)
            stack[height, 0], stack[height + 1, 0], stack[height + 1, 1] = middle, first, middle
            height += 2
    for index in range(count - 1, -1, -1):
        node = nodes[index]
        if node.count > LEAF_SIZE:
            one = nodes[index + 1]
            other = nodes[one.after]
            node.after = other.after
            for axis in range(3):
                node.low[axis] = min(one.low[axis], other.low[axis])
                node.high[axis] = max(one.high[axis], other.high[axis])
            continue
        node.after = index + 1
        for axis in range(3):
            low = high = pieces[node.first, 0, axis]
            for piece in range(node.first, node.first + node.count):
                for corner in range(pieces.shape[1]):
                    low = min(low, pieces[piece, corner, axis])
                    high = max(high, pieces[piece, corner, axis])
            node.low[axis], node.high[axis] = low, high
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
