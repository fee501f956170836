"""The gap between a link's hulls and a convex piece or other hulls, along `WIDTH` short movements.

Any plane gives a lower bound on a gap, and GJK looks for the best. The same plane bounds the gap
along the step. A hull's bound holds for all below it, and the spheres' for all hulls, so a gap is
the greatest on the way down the trees: it does not depend on where the descent ends.
"""

from typing import NamedTuple

import numpy as np

from sure_reach.geometry.collision.convex import (
    HULLS,
    SWEPT_HULLS,
    Convex,
    least_height,
    lowest_corner,
    lowest_point,
    offset_from,
)
from sure_reach.geometry.collision.gjk import Simplex, advanced
from sure_reach.geometry.forward_kinematics import Record, Table, dot, turned
from sure_reach.geometry.simd import (
    ALL,
    Lanes,
    Scratch,
    Vectors,
    inline_kernel,
    inner_kernel,
    maximum,
    minimum,
    scratch,
    spread,
    sqrt,
    vectors,
    where,
)
from sure_reach.shared_kernels import shared

UNPROVEN = -1e9  # in place of a bound below zero, where its size is of no interest
_DEEP = 0.005  # metres of overlap beyond which the spheres' depth stands for the hulls'
_PRECISION = 1e-6  # metres
_SHARE, _HASTY_SHARE, _DEPTH_SHARE = 0.02, 0.1, 0.002  # of a gap, to which it is found
_MOST_STEPS = 24
_DEPTH_ROUNDS = 2
_STACK = 96


class Sweep(NamedTuple):
    """How the outer shape moves against the inner over a half step, and what is kept between."""

    spin: Vectors
    drift: Vectors
    bend: Lanes
    kept: Lanes


class Gaps(NamedTuple):
    middle: Lanes
    swept: Lanes  # the least along the step


@inline_kernel
def _in_doubt(gaps: Gaps, least: Lanes, hasty: bool) -> int:
    return (gaps.swept < least) | (gaps.middle < 0 if hasty else 0)


@inline_kernel
def _lowest(corners: Table, shape: Convex, hull: Record, up: Vectors) -> Vectors:
    point = lowest_corner(corners, hull, shape.frame, up)
    if shape.shape == SWEPT_HULLS:
        other = lowest_corner(corners, hull, shape.end, up)
        point = where(dot(other - point, up) < 0, other, point)
    return point


@inline_kernel
def _unit(vector: Vectors) -> Vectors:
    square = dot(vector, vector)
    return where(square > 1e-20, vector * (1 / sqrt(square)), vectors(0, 0, 1))


@inline_kernel
def _first_guess(shapes: Scratch, outer: Record, inner: Record) -> Vectors:
    centre = turned(shapes[0].frame, spread(outer.centre)) + shapes[0].frame.origin
    apart = centre - turned(shapes[1].frame, spread(inner.centre)) - shapes[1].frame.origin
    if shapes[1].shape < HULLS:
        offset = offset_from(shapes[1], centre)
        apart = where(dot(offset, offset) > 0, offset, apart)
    return _unit(apart)


@inline_kernel
def _facing(
    corners: Table, shape: Convex, hull: Record, up: Vectors, point: Vectors
) -> tuple[Vectors, Lanes]:
    """A shape's highest point and, where that is quick to find, its distance from `point`."""
    if shape.shape >= HULLS:
        return _lowest(corners, shape, hull, 0 - up), spread(np.inf)
    offset = offset_from(shape, point)
    return lowest_point(shape, 0 - up), sqrt(dot(offset, offset))


@inline_kernel
def _least_swept(corners: Table, shape: Convex, hull: Record, up: Vectors, sweep: Sweep) -> Lanes:
    least = least_height(corners, hull, shape.frame, up, sweep.spin, sweep.drift)
    if shape.shape == SWEPT_HULLS:
        least = minimum(least_height(corners, hull, shape.end, up, sweep.spin, sweep.drift), least)
    return least


@inline_kernel
def _open_lanes(
    lower: Lanes, upper: Lanes, middle: Lanes, needed: Lanes, is_leaf: bool, hasty: bool
) -> int:
    """Those in which a better plane could matter, for a gap between `lower` and `upper`.

    `middle` is the best bound from any level, and `needed` the gap that would settle the lane.
    """
    if hasty:
        touches = (upper < _PRECISION) & (middle < 0)
        is_hopeless = ((upper < needed) | (needed < 0)) & (middle > 0)
        return (upper - lower > _PRECISION + _HASTY_SHARE * abs(lower)) & ~(touches | is_hopeless)
    lanes = upper - lower > _PRECISION + maximum(_SHARE * lower, -_DEPTH_SHARE * lower)
    return lanes if is_leaf else lanes & ((upper > needed) | ((upper > 0) & (middle < 0)))


@inline_kernel
def _separate(
    corners: Table,
    shapes: Scratch,
    outer: Record,
    inner: Record,
    sweep: Sweep,
    known: Gaps,
    up: Vectors,
    least: Lanes,
    lanes: int,
    is_leaf: bool,
    hasty: bool,
) -> tuple[Gaps, Lanes, Vectors]:
    """`known`, raised by planes between two hulls; their best gap; and its normal, if it has one.

    The search begins along `up`. The depth of an overlap is found by drawing the hulls apart along
    the best plane so far: the plane that then lies between them is no worse.
    """
    skin = shapes[0].skin + shapes[1].skin + (outer.padding + inner.padding)
    kept, (middle, swept), needed = sweep.kept + skin, known, least + sweep.bend
    best, widest, shift = up, spread(-np.inf), vectors(0, 0, 0)
    for attempt in range(1 + _DEPTH_ROUNDS):
        lower, upper, live = spread(-np.inf), spread(np.inf), lanes
        simplex = Simplex(up, up, up, 0, up)
        for count in range(_MOST_STEPS):
            point = _lowest(corners, shapes[0], outer, up)
            facing, distance = _facing(corners, shapes[1], inner, up, point + shift)
            width = dot(point - facing, up)
            better = live & (width > widest)
            widest, best = where(better, width, widest), where(better, up, best)
            middle, bound = maximum(widest - kept, middle), widest - kept - sweep.bend
            if not hasty:
                swept = maximum(bound, swept)
            elif better & (bound > maximum(swept, least)) & (least > UNPROVEN):
                bound += _least_swept(corners, shapes[0], outer, up, sweep) - dot(point, up)
                swept = where(better, maximum(bound, swept), swept)
            live &= _in_doubt(Gaps(middle, swept), least, hasty)
            if not live:
                break
            new = point - facing + shift
            simplex = advanced(simplex, new) if count else Simplex(new, new, new, 0, new)
            lower = maximum(dot(new, up), lower)
            upper = minimum(minimum(sqrt(dot(simplex.nearest, simplex.nearest)), distance), upper)
            live &= upper > _PRECISION
            live &= _open_lanes(lower - kept, upper - kept, middle, needed, is_leaf, hasty)
            touches = lanes & (upper < kept) & (middle < 0)
            if not live or (hasty and is_leaf and touches):
                break
            up = _unit(simplex.nearest)
            simplex = Simplex(simplex.a, simplex.b, simplex.c, simplex.is_face & live, up)
        lanes &= (widest < 0) & (swept < least) & (ALL if attempt else upper < 2 * _PRECISION)
        if hasty or not is_leaf or not lanes:
            break
        up, shift = best, best * (10 * _PRECISION - 1.2 * widest)
    return Gaps(middle, swept), widest - skin, where(widest > 0, best, 0)


@shared
@inner_kernel
def hull_gaps(
    hulls: Table,
    corners: Table,
    shapes: Scratch,
    sweep: Sweep,
    coarse: Gaps,
    least: Lanes,
    hasty: bool,
) -> Lanes:
    """`least`, lowered to the bound between the hulls `shapes[0]` and the shape `shapes[1]`.

    `coarse` is what their spheres gave. If `hasty`, `least` is 0 or `UNPROVEN`, and the first
    contact in the middle of a step gives -inf in all lanes.
    """
    # Each entry holds two runs of siblings, and what their parents gave.
    entry = (
        shapes[0].first,
        shapes[0].stop,
        shapes[1].first,
        shapes[1].stop,
        coarse,
        vectors(0, 0, 0),
    )
    stack, height = scratch(entry, _STACK), 1
    stack[0] = entry
    while height:
        height -= 1
        far, far_stop, near, near_stop, known, up = stack[height]
        lanes = _in_doubt(known, least, hasty)
        if not lanes:
            continue
        outer, inner = hulls[far], hulls[near]
        far_after, near_after = np.int64(outer.after), np.int64(inner.after)
        if far_after < far_stop:
            stack[height], height = (far_after, far_stop, near, near_stop, known, up), height + 1
        if near_after < near_stop:
            stack[height], height = (far, far_after, near_after, near_stop, known, up), height + 1
        far_opens, near_opens = far_after > far + 1, near_after > near + 1
        is_leaf = not (far_opens or near_opens) or height + 3 > _STACK
        unguided = dot(up, up) < 0.5
        if unguided & lanes:
            up = where(unguided, _first_guess(shapes, outer, inner), up)
        known, distance, up = _separate(
            corners, shapes, outer, inner, sweep, known, up, least, lanes, is_leaf, hasty
        )
        if not is_leaf:
            if far_opens and (outer.size > inner.size or not near_opens):
                stack[height] = (far + 1, far_after, near, near_after, known, up)
            else:
                stack[height] = (far, far_after, near + 1, near_after, known, up)
            height += 1
        elif not hasty:
            found = where(distance < -_DEEP, coarse.swept, known.swept)
            least = where(lanes & (known.swept < least), minimum(found, least), least)
        elif lanes & (known.middle < 0):
            return spread(-np.inf)
        else:
            least = where(lanes & (known.swept < 0), UNPROVEN, least)
    return least
