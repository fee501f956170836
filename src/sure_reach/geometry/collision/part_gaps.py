"""The gap between one part of the arm and a convex piece or another part.

Each lane is a posture and a half step to either side of it. The distance from a sphere's centre to
a convex shape is convex, so along the step it is at least its value in the middle, less its rate of
change there, less a bound on how far the centre's way bends. That last term falls with the square
of the step, so few samples prove a movement clear even where it slides along an obstacle. Where the
spheres leave doubt, the hulls within them decide.
"""

from typing import NamedTuple

import numpy as np

from sure_reach.geometry.collision.convex import HULLS, SWEPT_HULLS, Convex, offset_from
from sure_reach.geometry.collision.hull_gaps import UNPROVEN, Gaps, Sweep, hull_gaps
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.forward_kinematics import (
    Frame,
    Record,
    attached,
    cross,
    dot,
    turned,
)
from sure_reach.geometry.simd import (
    Lanes,
    Scratch,
    Vectors,
    highest,
    inline_kernel,
    inner_kernel,
    lowest,
    maximum,
    minimum,
    scratch,
    spread,
    sqrt,
    vectors,
    where,
)
from sure_reach.shared_kernels import shared

_STACK = 256
_LONG_STEP = 0.01  # metres; cutting a longer step gains more than a look at the hulls


class Mover(NamedTuple):
    """A part on its way, as seen from the root or from another part."""

    part: Record
    frames: Scratch
    sweep: Sweep
    droops: bool


@inline_kernel
def _centre(frame: Frame, sphere: Record) -> Vectors:
    return turned(frame, spread(sphere.centre)) + frame.origin


@inline_kernel
def _drop(droop: Record, point: Vectors) -> Lanes:
    at = point - spread(droop.centre)
    return dot(spread(droop.terms), vectors(at[0] * at[0] + at[1] * at[1], at[2], at[2] * at[2]))


@inline_kernel
def _moving_sphere(droop: Record, mover: Mover, sphere: Record) -> tuple[Vectors, Vectors, Lanes]:
    """A node's centre with its droop, its velocity, and a bend that covers the droop's change.

    What lies within a node drops by a little more or less than it, which the bend covers too.
    """
    centre, sweep = _centre(mover.frames[mover.part.frame], sphere), mover.sweep
    velocity = cross(sweep.spin, centre) + sweep.drift
    if not mover.droops:
        return centre, velocity, sweep.bend
    away = sqrt(dot(velocity, velocity)) + sweep.bend + sphere.width
    return (
        centre - vectors(0, 0, _drop(droop, centre)),
        velocity,
        sweep.bend + droop.steepest * away,
    )


@inline_kernel
def _gaps_to(offset: Vectors, velocity: Vectors, kept: Lanes, bend: Lanes) -> Gaps:
    distance = sqrt(dot(offset, offset))
    gap = distance - kept
    return Gaps(gap, gap - abs(dot(offset, velocity)) / maximum(distance, 1e-9) - bend)


@inline_kernel
def node_gaps(world: World, mover: Mover, sphere: Record, piece: Convex) -> tuple[Gaps, Vectors]:
    """Between one of a part's spheres and a piece, and that sphere's centre."""
    centre, velocity, bend = _moving_sphere(world.droop[0], mover, sphere)
    kept = mover.sweep.kept + piece.skin + sphere.radius
    return _gaps_to(offset_from(piece, centre), velocity, kept, bend), centre


@inline_kernel
def _hulls_of(part: Record, frame: Frame) -> Convex:
    start = end = attached(frame, part)
    if part.is_swept:
        x, y = turned(frame, spread(part.end_x)), turned(frame, spread(part.end_y))
        z, origin = turned(frame, spread(part.end_z)), turned(frame, spread(part.end_origin))
        end = Frame(x, y, z, origin + frame.origin)
    shape, first = SWEPT_HULLS if part.is_swept else HULLS, part.first_hull
    return Convex(shape, start, end, start.x, spread(part.skin), first, part.stop_hull)


@inline_kernel
def _drooping(droop: Record, sphere: Record, frame: Frame, sweep: Sweep) -> tuple[Frame, Sweep]:
    """The frame, sheared as the droop is about a sphere, and a sweep that covers the rest."""
    centre, terms, up = _centre(frame, sphere), spread(droop.terms), vectors(0, 0, 1)
    at, drop = centre - spread(droop.centre), _drop(droop, centre)
    slope = vectors(2 * terms[0] * at[0], 2 * terms[0] * at[1], terms[1] + 2 * terms[2] * at[2])
    x, y, z, origin = frame
    origin -= up * (drop + dot(slope, origin - centre))
    frame = Frame(x - up * dot(slope, x), y - up * dot(slope, y), z - up * dot(slope, z), origin)
    spin, drift, bend, kept = sweep
    velocity = cross(spin, centre) + drift
    away = sqrt(dot(velocity, velocity)) + 2 * sphere.radius * sqrt(dot(spin, spin)) + bend
    curve = maximum(abs(terms[0]), abs(terms[2])) * (sphere.radius * sphere.radius)
    drift += cross(spin, up * drop)
    return frame, Sweep(spin, drift, bend + droop.steepest * away, kept + curve)


@shared
@inner_kernel
def _decided(
    world: World, mover: Mover, other: Convex, coarse: Gaps, least: Lanes, hasty: bool
) -> Lanes:
    """`least`, lowered by the hulls of a part whose spheres gave `coarse`."""
    droop, sphere = world.droop[0], world.nodes[mover.part.root]
    if hasty:
        lasting = droop.steepest * sphere.width  # of the bend, however short the step
        is_long = (coarse.swept < 0) & (coarse.middle - coarse.swept > _LONG_STEP + lasting)
        least = where((least < 0) | is_long, UNPROVEN, least)
        if not (coarse.swept < least) | (coarse.middle < 0):
            return least
    frame, sweep = mover.frames[mover.part.frame], mover.sweep
    if mover.droops:
        frame, sweep = _drooping(droop, sphere, frame, sweep)
    shapes = scratch(other, 2)
    shapes[0], shapes[1] = _hulls_of(mover.part, frame), other
    return hull_gaps(world.hulls, world.corners, shapes, sweep, coarse, least, hasty)


@inline_kernel
def _sphere_gaps(world: World, mover: Mover, piece: Convex, least: Lanes, hasty: bool) -> Gaps:
    """Between a part's spheres and a piece, as far as they are below `least` or zero."""
    node, middle, swept = np.int64(mover.part.root), spread(np.inf), least
    stop = node + world.nodes[node].count
    while node < stop:
        sphere = world.nodes[node]
        gaps = node_gaps(world, mover, sphere, piece)[0]
        if not gaps.swept < maximum(swept, 0):
            node += sphere.count
            continue
        node += 1
        if sphere.count == 1:
            middle, swept = minimum(gaps.middle, middle), minimum(gaps.swept, swept)
            if hasty and mover.part.is_exact and middle < 0:
                break
    return Gaps(middle, swept)


@inline_kernel
def link_gaps(world: World, mover: Mover, piece: Convex, least: Lanes, hasty: bool) -> Lanes:
    """`least`, lowered to the bound between a part and one convex piece in the root frame.

    If `hasty`, a contact in the middle of any lane gives -inf in all of them.
    """
    coarse = _sphere_gaps(world, mover, piece, least, hasty)
    touches = hasty and bool(coarse.middle < 0)
    if mover.part.is_exact:
        return spread(-np.inf) if touches else coarse.swept
    if touches or coarse.swept < least:
        return _decided(world, mover, piece, coarse, least, hasty)
    return least


@inline_kernel
def bounding_box(world: World, mover: Mover, least: Lanes) -> tuple[Vectors, Vectors]:
    """The same in all lanes. Nothing outside it can lower `least`."""
    sphere = world.nodes[mover.part.root]
    centre, velocity, bend = _moving_sphere(world.droop[0], mover, sphere)
    extent = abs(velocity) + (sphere.radius + mover.sweep.kept + bend + maximum(least, 0))
    low, high = centre - extent, centre + extent
    return (
        vectors(lowest(low[0]), lowest(low[1]), lowest(low[2])),
        vectors(highest(high[0]), highest(high[1]), highest(high[2])),
    )


@inline_kernel
def pair_gaps(world: World, mover: Mover, other: Record, least: Lanes, hasty: bool) -> Lanes:
    """As `link_gaps`, for another part."""
    entry = (np.int64(other.root), np.int64(mover.part.root))
    stack, height, middle, swept = scratch(entry, _STACK), 1, spread(np.inf), least
    stack[0], is_exact = entry, mover.part.is_exact and other.is_exact
    while height:
        height -= 1
        near, far = stack[height]
        a, b = world.nodes[near], world.nodes[far]
        centre, velocity, bend = _moving_sphere(world.droop[0], mover, b)
        offset = centre - _centre(mover.frames[other.frame], a)
        gaps = _gaps_to(offset, velocity, mover.sweep.kept + (a.radius + b.radius), bend)
        if not gaps.swept < maximum(swept, 0):
            continue
        if a.count == 1 and b.count == 1:
            middle, swept = minimum(gaps.middle, middle), minimum(gaps.swept, swept)
            if hasty and is_exact and middle < 0:
                return spread(-np.inf)
            continue
        opens_near = b.count == 1 or (a.count > 1 and a.radius > b.radius)
        child, end = (near + 1, near + a.count) if opens_near else (far + 1, far + b.count)
        while child < end:
            stack[height] = (child, far) if opens_near else (near, child)
            height, child = height + 1, child + world.nodes[child].count
    if is_exact or not (swept < least or (hasty and middle < 0)):
        return swept
    hulls = _hulls_of(other, mover.frames[other.frame])
    return _decided(world, mover, hulls, Gaps(middle, swept), least, hasty)
