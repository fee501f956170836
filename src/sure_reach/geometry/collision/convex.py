"""Convex shapes as kernels see them: by their nearest and their lowest points."""

from typing import NamedTuple

import numpy as np

from sure_reach.geometry.forward_kinematics import (
    Frame,
    Record,
    Table,
    cross,
    dot,
    turned,
    unturned,
)
from sure_reach.geometry.simd import (
    Lanes,
    Vectors,
    inline_kernel,
    maximum,
    minimum,
    spread,
    sqrt,
    vectors,
    where,
)

FLOAT_ERROR = 4e-7  # of a shape's size and distance, in float32
BOX, CYLINDER, TRIANGLE, HULLS, SWEPT_HULLS = range(5)


class Convex(NamedTuple):
    """All within `skin` of a convex shape, or of the hulls of a tree.

    A triangle has a corner at the frame's origin, and its x and y as edges. Hulls' frames may be
    stretched, and swept ones fill all between their places in `frame` and in `end`.
    """

    shape: int
    frame: Frame
    end: Frame
    half: Vectors  # the half extents of a box or a cylinder
    skin: Lanes
    first: int  # the rows of its hulls; for another shape row 0, which is a point
    stop: int


@inline_kernel
def triangle(a: Vectors, b: Vectors, c: Vectors) -> Convex:
    frame = Frame(b - a, c - a, cross(b - a, c - a), a)
    return Convex(TRIANGLE, frame, frame, vectors(0, 0, 0), spread(0), 0, 1)


@inline_kernel
def offset_from(piece: Convex, point: Vectors) -> Vectors:
    """To `point` from the nearest point of a piece (not hulls) without its skin; zero inside it."""
    frame, half = piece.frame, piece.half
    offset = point - frame.origin
    if piece.shape == TRIANGLE:
        return _offset_from_triangle(frame, offset)
    local = unturned(frame, offset)
    outside = local - minimum(maximum(local, 0 - half), half)
    if piece.shape == CYLINDER:
        share = maximum(1 - half[0] / sqrt(local[0] * local[0] + local[1] * local[1]), 0)
        outside = vectors(local[0] * share, local[1] * share, outside[2])
    return turned(frame, outside)


@inline_kernel
def nearest_on_edge(start: Vectors, edge: Vectors) -> Vectors:
    """Its point nearest to the origin."""
    return start - edge * maximum(minimum(dot(start, edge) / dot(edge, edge), 0), -1)


@inline_kernel
def nearest_on_face(start: Vectors, one: Vectors, other: Vectors) -> tuple[Vectors, Vectors, int]:
    """For a triangle with these edges from `start`: its plane's point nearest to the origin, its
    normal, and the lanes in which that point lies within it. A sliver has none.
    """
    normal = cross(one, other)
    square, turn = dot(normal, normal), cross(start, normal)
    s, t = dot(other, turn), 0 - dot(one, turn)
    within = (s > 0) & (t > 0) & (s + t < square)
    within &= square > 1e-11 * dot(one, one) * dot(other, other)
    return normal * (dot(normal, start) / square), normal, within


@inline_kernel
def _shorter(one: Vectors, other: Vectors) -> Vectors:
    return where(dot(one, one) < dot(other, other), one, other)


@inline_kernel
def _offset_from_triangle(frame: Frame, offset: Vectors) -> Vectors:
    start = 0 - offset
    nearest = _shorter(nearest_on_edge(start, frame.x), nearest_on_edge(start, frame.y))
    nearest = _shorter(nearest_on_edge(start + frame.x, frame.y - frame.x), nearest)
    on_face, _, within = nearest_on_face(start, frame.x, frame.y)
    # A needle's plane is too unsure in float32 to stand against its edges.
    return 0 - where(within, _shorter(on_face, nearest), nearest)


@inline_kernel
def lowest_point(piece: Convex, up: Vectors) -> Vectors:
    """Of a piece (not hulls) without its skin."""
    local, half = unturned(piece.frame, up), piece.half
    if piece.shape == TRIANGLE:
        x, y = local[0], local[1]
        edge = where(x < y, piece.frame.x, piece.frame.y)
        return piece.frame.origin + where(minimum(x, y) < 0, edge, 0)
    x = where(local[0] < 0, half[0], 0 - half[0])
    y = where(local[1] < 0, half[1], 0 - half[1])
    if piece.shape == CYLINDER:
        share = (0 - half[0]) / maximum(sqrt(local[0] * local[0] + local[1] * local[1]), 1e-12)
        x, y = local[0] * share, local[1] * share
    corner = vectors(x, y, where(local[2] < 0, half[2], 0 - half[2]))
    return turned(piece.frame, corner) + piece.frame.origin


@inline_kernel
def lowest_corner(corners: Table, hull: Record, frame: Frame, up: Vectors) -> Vectors:
    along, least, best = unturned(frame, up), spread(np.inf), vectors(0, 0, 0)
    for index in range(hull.first, hull.stop):
        corner = spread(corners[index].at)
        height = dot(corner, along)
        # In this order the minimum is one instruction, and does not wait for the comparison.
        best, least = where(height < least, corner, best), minimum(least, height)
    return turned(frame, best) + frame.origin


@inline_kernel
def least_height(
    corners: Table, hull: Record, frame: Frame, up: Vectors, spin: Vectors, drift: Vectors
) -> Lanes:
    """Of a hull's corners, as each moves by `spin × corner + drift` to either side."""
    tilt = cross(up, spin)
    along, rates = unturned(frame, up), unturned(frame, tilt)
    rate, least = dot(tilt, frame.origin) + dot(up, drift), spread(np.inf)
    for index in range(hull.first, hull.stop):
        corner = spread(corners[index].at)
        least = minimum(dot(corner, along) - abs(rate + dot(corner, rates)), least)
    return least + dot(up, frame.origin)
