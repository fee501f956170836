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

UNPROVEN = -1e9  # in place of a bound below zero, where its size is of no interest
_DEEP = 0.005  # metres of overlap beyond which the spheres' depth stands for the hulls'
_PRECISION = 1e-6  # metres
_SHARE, _HASTY_SHARE, _DEPTH_SHARE = 0.01, 0.1, 0.002  # of a gap, to which it is found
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
    hasty: np.bool_,
) -> tuple[Gaps, Lanes, Vectors]:
    """`known`, raised by planes between two hulls; the best plane's width and its normal.

    The search begins along `up`. Above a leaf, it ends once the descent has to go on.

    The depth of an overlap is found by drawing the hulls apart along the best plane so far. The
    plane that then lies between them is no worse.
    """
    skin = shapes[0].skin + shapes[1].skin + (outer.padding + inner.padding)
    kept, (middle, swept) = sweep.kept + skin, known
    best = up
    lower, shift = spread(-np.inf), vectors(0, 0, 0)
    shares = (_HASTY_SHARE, -_HASTY_SHARE) if hasty else (_SHARE, -_DEPTH_SHARE)
    for attempt in range(1 + _DEPTH_ROUNDS):
        upper, live, simplex = spread(np.inf), lanes, Simplex(up, up, up, 0, up)
        for count in range(_MOST_STEPS):
            point = _lowest(corners, shapes[0], outer, up)
            if shapes[1].shape >= HULLS:
                facing = _lowest(corners, shapes[1], inner, 0 - up)
            else:
                facing = lowest_point(shapes[1], 0 - up)
                offset = offset_from(shapes[1], point + shift)
                upper = minimum(sqrt(dot(offset, offset)), upper)
            height = dot(point - facing, up)
            better = live & (height > lower)
            lower, best = where(better, height, lower), where(better, up, best)
            middle = maximum(lower - kept, middle)
            bound = lower - kept - sweep.bend
            if hasty:
                if better & (bound > maximum(swept, least)) & (least > UNPROVEN):
                    spin, drift = sweep.spin, sweep.drift
                    low = least_height(corners, outer, shapes[0].frame, up, spin, drift)
                    if shapes[0].shape == SWEPT_HULLS:
                        end = least_height(corners, outer, shapes[0].end, up, spin, drift)
                        low = minimum(low, end)
                    bound = low - dot(facing, up) - kept - sweep.bend
                    swept = where(better, maximum(bound, swept), swept)
                live &= (swept < least) | (middle < 0)
            else:
                swept = maximum(bound, swept)
                live &= swept < least
            if not live:
                break
            new = point - facing + shift
            simplex = advanced(simplex, new) if count else Simplex(new, new, new, 0, new)
            upper = minimum(sqrt(dot(simplex.nearest, simplex.nearest)), upper)
            shown = lower + dot(shift, best)
            leeway = maximum(shares[0] * (lower - kept), shares[1] * (lower - kept))
            live &= upper > _PRECISION + maximum(shown + leeway, 0)
            if hasty:
                touches = (upper < kept + _PRECISION) & (middle < 0)
                if is_leaf and touches & lanes:
                    live = 0
                is_hopeless = (upper < kept + sweep.bend) | (least < 0)
                live &= ~(touches | (is_hopeless & (middle > 0)))
            elif not is_leaf:
                live &= (upper > kept + least) | ((upper > kept) & (middle < 0))
            if not live:
                break
            up = _unit(simplex.nearest)
            simplex = Simplex(simplex.a, simplex.b, simplex.c, simplex.is_face & live, up)
        lanes &= (lower < 0) & (swept < least) & ((upper < 2 * _PRECISION) | -attempt)
        if hasty or not is_leaf or not lanes:
            break
        up, shift = best, best * (1e-3 * _DEEP + 1.2 * (0 - lower))
    return Gaps(middle, swept), lower - skin, where(lower > 0, best, 0)


@inner_kernel
def hull_gaps(
    hulls: Table,
    corners: Table,
    shapes: Scratch,
    sweep: Sweep,
    coarse: Gaps,
    least: Lanes,
    hasty: np.bool_,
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
    stack[0], contacts = entry, -1 if hasty else 0
    while height:
        height -= 1
        far, far_stop, near, near_stop, known, up = stack[height]
        lanes = (known.swept < least) | (contacts & (known.middle < 0))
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
