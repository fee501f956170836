"""A lower bound on the clearance along `WIDTH` short, straight movements.

Each lane is a posture and a half step to either side of it. The distance from a sphere's centre to
a convex shape is convex, so along the step it is at least its value in the middle, less its rate of
change there, less a bound on how far the centre's way bends. That last term falls with the square
of the step, so few samples prove a movement clear even where it slides along an obstacle.
"""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.collision.primitives import offset_from
from sure_reach.geometry.forward_kinematics import (
    SEGMENTS,
    Table,
    cross,
    dot,
    forward_kinematics,
    root_frame,
    turned,
)
from sure_reach.geometry.simd import (
    ALL,
    WIDTH,
    Lanes,
    Scratch,
    Vectors,
    first_lane,
    highest,
    inline_kernel,
    inner_kernel,
    load,
    lowest,
    maximum,
    minimum,
    scratch,
    spread,
    sqrt,
    vectors,
)

CULPRITS = 1 << 20  # a culprit is `link * CULPRITS + other`; obstacles first, then links
_SEGMENT_PAIRS = SEGMENTS * SEGMENTS
_STACK = 256


class World(NamedTuple):
    """All that the collision kernels read. See `SphereTrees` and `primitive_tables`."""

    joints: Table
    nodes: Table
    roots: Ints
    pairs: Ints
    levers: Floats
    sag_rates: Floats
    droop: Table
    primitives: Table
    boxes: Table
    margins: Floats  # as in `Body`
    extra_clearance: float  # more metres to keep from obstacles, except near `ends`
    ends: Floats  # (ends, joints + 1): postures, each with the clearance that it has
    cones: Table  # none or one, that `obstruction` keeps the hand's axis in


class _Motion(NamedTuple):
    """Per segment: its frame, and its twist over a half step. Per pair of segments: the bend."""

    frames: Scratch
    spins: Scratch
    drifts: Scratch
    bends: Scratch


@inline_kernel
def _fill_motion(world: World, steps: Scratch, motion: _Motion) -> None:
    count = len(world.joints) - 1
    sag_steps = scratch(spread(0), SEGMENTS)
    spin = drift = motion.spins[0] = motion.drifts[0] = vectors(0, 0, 0)
    for joint in range(count):
        frame = motion.frames[joint + 1]
        along = frame.z * steps[joint]
        if world.joints[joint].prismatic:
            drift += along
        else:
            spin, drift = spin + along, drift + cross(frame.origin, along)
        motion.spins[joint + 1], motion.drifts[joint + 1] = spin, drift
        sag_steps[joint] = spread(0)
        if world.joints[joint].compliance != 0:
            for other in range(count):
                sag_steps[joint] += world.sag_rates[joint, other] * abs(steps[other])
    for outer in range(1, count + 1):
        travel = bend = spread(0)
        for inner in range(outer - 1, -1, -1):
            step, lever = abs(steps[inner]), spread(world.levers[outer, inner])
            if not world.joints[inner].prismatic:
                bend += step * (0.5 * step * lever + travel)
            travel += step * lever
            bend += sag_steps[inner] * lever
            motion.bends[outer * SEGMENTS + inner] = bend


@inline_kernel
def _centre(world: World, motion: _Motion, node: int) -> Vectors:
    frame = motion.frames[world.nodes[node].segment]
    return turned(frame, spread(world.nodes[node].centre)) + frame.origin


@inline_kernel
def _drooped(
    world: World, node: int, centre: Vectors, velocity: Vectors, bend: Lanes
) -> tuple[Vectors, Lanes]:
    """A node's centre with its droop, and a bend that covers the droop's change along the step.

    The spheres within a node drop by a little more or less than it, which the bend covers too.
    """
    droop, sphere = world.droop[0], world.nodes[node]
    if droop.steepest == 0:
        return centre, bend
    at = centre - spread(droop.centre)
    drop = dot(spread(droop.terms), vectors(at[0] * at[0] + at[1] * at[1], at[2], at[2] * at[2]))
    away = sqrt(dot(velocity, velocity)) + bend + (0.0 if sphere.is_leaf else sphere.radius)
    return centre - vectors(0, 0, drop), bend + droop.steepest * away


@inline_kernel
def _gaps(offset: Vectors, velocity: Vectors, kept: Lanes, bend: Lanes) -> tuple[Lanes, Lanes]:
    """The gap in the middle of the step, and the least that it can be along it."""
    distance = sqrt(dot(offset, offset))
    gap = distance - kept
    return gap, gap - abs(dot(offset, velocity)) / maximum(distance, 1e-9) - bend


@inline_kernel
def _overlapping(boxes: Table, block: int, low: Vectors, high: Vectors) -> int:
    bits = ALL
    for axis in range(3):
        bits &= load(boxes, 6 * block + axis) < high[axis]
        bits &= low[axis] < load(boxes, 6 * block + 3 + axis)
    return bits


@inline_kernel
def _obstacle_gaps(
    world: World, motion: _Motion, extra_clearance: Lanes, least: Lanes, hasty: np.bool_
) -> tuple[Lanes, int]:
    culprit = -1
    for index in range(len(world.roots)):
        root = world.roots[index]
        tree = world.nodes[root]
        spin, drift = motion.spins[tree.segment], motion.drifts[tree.segment]
        bend, kept = (
            motion.bends[tree.segment * SEGMENTS],
            extra_clearance + world.margins[0, tree.segment],
        )
        centre = _centre(world, motion, root)
        velocity = cross(spin, centre) + drift
        centre, slack = _drooped(world, root, centre, velocity, bend)
        extent = abs(velocity) + (tree.radius + kept + slack + maximum(least, 0))
        low, high = centre - extent, centre + extent
        low = vectors(lowest(low[0]), lowest(low[1]), lowest(low[2]))
        high = vectors(highest(high[0]), highest(high[1]), highest(high[2]))
        for block in range(len(world.boxes)):
            bits = _overlapping(world.boxes, block, low, high)
            while bits:
                other = block * WIDTH + first_lane(bits)
                bits &= bits - 1
                primitive, node = world.primitives[other], root
                while node < tree.after:
                    sphere, centre = world.nodes[node], _centre(world, motion, node)
                    velocity = cross(spin, centre) + drift
                    centre, slack = _drooped(world, node, centre, velocity, bend)
                    gap, bound = _gaps(
                        offset_from(primitive, centre),
                        velocity,
                        kept + (sphere.radius + primitive.skin),
                        slack,
                    )
                    node = node + 1 if bound < maximum(least, 0) else np.int64(sphere.after)
                    if sphere.is_leaf and bound < maximum(least, 0):
                        if bound < least or (hasty and gap < 0):
                            least, culprit = minimum(bound, least), tree.link * CULPRITS + other
                        if hasty and gap < 0:
                            return spread(-np.inf), culprit
    return least, culprit


@inline_kernel
def _own_gaps(
    world: World, motion: _Motion, least: Lanes, culprit: int, hasty: np.bool_
) -> tuple[Lanes, int]:
    stack = scratch((culprit, culprit), _STACK)
    for pair in range(len(world.pairs)):
        stack[0], height = (world.pairs[pair, 0], world.pairs[pair, 1]), 1
        inner, outer = world.nodes[stack[0][0]].segment, world.nodes[stack[0][1]].segment
        spin = motion.spins[outer] - motion.spins[inner]
        drift = motion.drifts[outer] - motion.drifts[inner]
        bend, kept = motion.bends[outer * SEGMENTS + inner], spread(world.margins[outer, inner])
        while height:
            height -= 1
            near, far = stack[height]
            a, b, centre = world.nodes[near], world.nodes[far], _centre(world, motion, far)
            velocity, slack = cross(spin, centre) + drift, bend
            if inner == 0:  # two moving links droop alike where they meet
                centre, slack = _drooped(world, far, centre, velocity, bend)
            gap, bound = _gaps(
                centre - _centre(world, motion, near), velocity, kept + (a.radius + b.radius), slack
            )
            if not bound < maximum(least, 0):
                continue
            if a.is_leaf and b.is_leaf:
                if bound < least or (hasty and gap < 0):
                    least = minimum(bound, least)
                    culprit = b.link * CULPRITS + len(world.primitives) + a.link
                if hasty and gap < 0:
                    return spread(-np.inf), culprit
                continue
            opens_near = b.is_leaf or (not a.is_leaf and a.radius > b.radius)
            child, end = (near + 1, a.after) if opens_near else (far + 1, b.after)
            while child < end:
                stack[height] = (child, far) if opens_near else (near, child)
                height, child = height + 1, np.int64(world.nodes[child].after)
    return least, culprit


@inner_kernel
def swept_clearance(
    world: World,
    motions: Scratch,
    steps: Scratch,
    extra_clearance: Lanes,
    enough: float,
    hasty: np.bool_,
) -> tuple[Lanes, int]:
    """Each lane's bound, up to `enough`, and the culprit that last lowered one (-1 if none).

    `extra_clearance` adds to the margin from obstacles. If `hasty`, the first contact in the middle
    of any lane ends the work, with -inf in all of them. It is NumPy's bool, since numba would
    compile this once for each literal.
    """
    motion = _Motion(
        scratch(root_frame(), SEGMENTS),
        scratch(vectors(0, 0, 0), SEGMENTS),
        scratch(vectors(0, 0, 0), SEGMENTS),
        scratch(extra_clearance, _SEGMENT_PAIRS),
    )
    forward_kinematics(world.joints, motions, motion.frames)
    _fill_motion(world, steps, motion)
    least, culprit = _obstacle_gaps(world, motion, extra_clearance, spread(enough), hasty)
    if least[0] == -np.inf:
        return least, culprit
    return _own_gaps(world, motion, least, culprit, hasty)
