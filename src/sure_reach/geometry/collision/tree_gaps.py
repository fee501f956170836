"""The gap between one part of the arm and a mesh or a cloud, by way of its `BoxTree`.

A bound on the gap to a node's box holds for all within it, along the whole step too.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from sure_reach.geometry.collision.box_trees import DEEPEST, NODE, Pieces
from sure_reach.geometry.collision.convex import BOX, TRIANGLE, Convex, triangle
from sure_reach.geometry.collision.part_gaps import Mover, link_gaps, node_gaps
from sure_reach.geometry.collision.primitives import convex_of
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.forward_kinematics import Frame, Record, dot, turned, unturned
from sure_reach.geometry.simd import (
    Lanes,
    Vectors,
    first_lane,
    inline_kernel,
    inner_kernel,
    maximum,
    minimum,
    scratch,
    spread,
)
from sure_reach.shared_kernels import shared

_NODES, _ROWS = np.zeros(2, NODE), np.zeros((2, 3), np.float32)
_STACK = 2 * DEEPEST
# A box larger than this share of a part's radius is nearly always opened, so the part's hulls are
# not asked about it. They are if it holds many pieces that are nearly as long as itself.
_SMALL, _MANY = 0.25, 200


@intrinsic
def _array_at(_: Any, address: Any, like: Any) -> Any:
    """With the type and strides of `like`. Nothing checks an index against its length."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(like)(context, builder, values[1])
        array.data = builder.inttoptr(values[0], array.data.type)
        return array._getvalue()

    return like(address, like), lower


@inline_kernel
def _box(whole: Convex, low: Vectors, high: Vectors) -> Convex:
    x, y, z, origin = whole.frame
    frame = Frame(x, y, z, turned(whole.frame, (low + high) * 0.5) + origin)
    return Convex(BOX, frame, frame, (high - low) * 0.5, whole.skin, 0, 1)


@inline_kernel
def _triangle(whole: Convex, a: Vectors, b: Vectors, c: Vectors) -> Convex:
    frame = whole.frame
    own = triangle(
        turned(frame, a) + frame.origin,
        turned(frame, b) + frame.origin,
        turned(frame, c) + frame.origin,
    )
    return Convex(TRIANGLE, own.frame, own.frame, own.half, whole.skin, 0, 1)


@inline_kernel
def _doubt(
    world: World, mover: Mover, piece: Convex, least: Lanes, hasty: bool
) -> tuple[int, Vectors]:
    """The lanes in which the first sphere that may lower `least` does so, and its centre.

    In a lane that is unproven already, only a contact is news.
    """
    node, centre = np.int64(mover.part.root), piece.half
    stop = node + world.nodes[node].count
    while node < stop:
        sphere = world.nodes[node]
        gaps, centre = node_gaps(world, mover, sphere, piece)
        lanes = gaps.swept < least
        if hasty:
            lanes = (lanes & ~(least < 0)) | (gaps.middle < 0)
        if lanes and sphere.count == 1:
            return lanes, centre
        node += 1 if lanes else sphere.count
    return 0, centre


@inline_kernel
def _is_tight(box: Convex, node: Record, rows: Pieces, corners: np.int64, small: float) -> bool:
    """Whether the hulls may clear it at once. A box of long slivers never gets `small`."""
    first = corners * node.first
    edge = spread(rows[first + 1]) - spread(rows[first])
    other = spread(rows[first + corners - 1]) - spread(rows[first])
    longest = maximum(dot(edge, edge), dot(other, other))[0] * (node.count > _MANY)
    return dot(box.half, box.half)[0] < max(small, longest / 2)


@inline_kernel
def _square_to(node: Record, point: Vectors) -> Lanes:
    """Of the distance to its box, with a little of that to its middle to break ties."""
    low, high = spread(node.low), spread(node.high)
    outside, off = point - minimum(maximum(point, low), high), point - (low + high) * 0.5
    return dot(outside, outside) + 1e-4 * dot(off, off)


@shared
@inner_kernel
def tree_gaps(world: World, mover: Mover, obstacle: Record, least: Lanes, hasty: bool) -> Lanes:
    """As `link_gaps`. Of two children the nearer comes first, so that the other is often spared."""
    whole, corners = convex_of(obstacle), np.int64(obstacle.corners)
    nodes, rows = _array_at(obstacle.nodes, _NODES), _array_at(obstacle.pieces, _ROWS)
    small = (_SMALL * world.nodes[mover.part.root].radius) ** 2
    stack, height = scratch(corners, _STACK), 1
    stack[0] = 0  # a node, or the complement of a piece's index
    while height:
        height -= 1
        at = stack[height]
        node, row = nodes[max(at, 0)], corners * ~at
        if at >= 0:
            piece = _box(whole, spread(node.low), spread(node.high))
        elif corners == 2:
            piece = _box(whole, spread(rows[row]), spread(rows[row + 1]))
        else:
            piece = _triangle(
                whole, spread(rows[row]), spread(rows[row + 1]), spread(rows[row + 2])
            )
        lanes, centre = _doubt(world, mover, piece, least, hasty)
        if not lanes:
            continue
        if at < 0 or (not mover.part.is_exact and _is_tight(piece, node, rows, corners, small)):
            found = link_gaps(world, mover, piece, least, hasty)
            if not found < least:
                continue
            if at < 0:
                least = found
                if least[0] == -np.inf:
                    break
                continue
        if node.after == at + 1:
            for index in range(node.first, node.first + node.count):
                stack[height], height = ~np.int64(index), height + 1
            continue
        near, far = at + 1, np.int64(nodes[at + 1].after)
        centre = unturned(whole.frame, centre - whole.frame.origin)
        if (_square_to(nodes[far], centre) < _square_to(nodes[near], centre)) >> first_lane(
            lanes
        ) & 1:
            near, far = far, near
        stack[height], stack[height + 1], height = far, near, height + 2
    return least
