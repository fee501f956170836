"""A lower bound on the clearance along `WIDTH` short, straight movements."""

from typing import NamedTuple

import numpy as np

from sure_reach.geometry.collision.hull_gaps import Sweep
from sure_reach.geometry.collision.mimics import FRAMES
from sure_reach.geometry.collision.part_gaps import Mover, bounding_box, link_gaps, pair_gaps
from sure_reach.geometry.collision.primitives import convex_of
from sure_reach.geometry.collision.tree_gaps import tree_gaps
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.forward_kinematics import (
    SEGMENTS,
    Table,
    across,
    cross,
    forward_kinematics,
    root_frame,
)
from sure_reach.geometry.simd import (
    ALL,
    WIDTH,
    Lanes,
    Scratch,
    Vectors,
    first_lane,
    inline_kernel,
    inner_kernel,
    load,
    scratch,
    spread,
    vectors,
)
from sure_reach.shared_kernels import shared

CULPRITS = 1 << 20  # a culprit is `link * CULPRITS + other`; obstacles first, then links
OBSTACLES, ITSELF = 1, 2  # what a check may leave out
_SEGMENT_PAIRS = SEGMENTS * SEGMENTS


class _Motion(NamedTuple):
    """Per segment: its frame, and its twist over a half step. Per pair of segments: the bend.

    Mimic joints' frames follow the segments', each with how far it strays within its segment.
    """

    frames: Scratch
    spins: Scratch
    drifts: Scratch
    bends: Scratch
    strays: Scratch


@inline_kernel
def _fill_motion(world: World, motions: Scratch, steps: Scratch, motion: _Motion) -> None:
    count = len(world.joints) - 1
    sag_steps = scratch(spread(0), SEGMENTS)
    spin = drift = motion.spins[0] = motion.drifts[0] = vectors(0, 0, 0)
    motion.bends[0] = motion.strays[0] = spread(0)
    for joint in range(count):
        frame = motion.frames[joint + 1]
        along = frame.z * steps[joint]
        if world.joints[joint].prismatic:
            drift += along
        else:
            spin, drift = spin + along, drift + cross(frame.origin, along)
        motion.spins[joint + 1], motion.drifts[joint + 1] = spin, drift
        sag_steps[joint] = motion.strays[joint + 1] = spread(0)
        if world.joints[joint].compliance != 0:
            for other in range(count):
                sag_steps[joint] += world.sag_rates[joint, other] * abs(steps[other])
    for outer in range(1, count + 1):
        travel = bend = motion.bends[outer * SEGMENTS + outer] = spread(0)
        for inner in range(outer - 1, -1, -1):
            step, lever = abs(steps[inner]), spread(world.levers[outer, inner])
            if not world.joints[inner].prismatic:
                bend += step * (0.5 * step * lever + travel)
            travel += step * lever
            bend += sag_steps[inner] * lever
            motion.bends[outer * SEGMENTS + inner] = bend
    for index in range(len(world.mimics)):
        mimic, at = world.mimics[index], SEGMENTS + index
        motion.frames[at] = across(motion.frames[mimic.mount], mimic, motions[at])
        motion.strays[at] = motion.strays[mimic.mount] + abs(steps[at]) * mimic.lever


@inline_kernel
def _overlapping(boxes: Table, block: int, low: Vectors, high: Vectors) -> int:
    bits = ALL
    for axis in range(3):
        bits &= load(boxes, 6 * block + axis) < high[axis]
        bits &= low[axis] < load(boxes, 6 * block + 3 + axis)
    return bits


@inline_kernel
def _obstacle_gaps(
    world: World, motion: _Motion, extra_clearance: Lanes, least: Lanes, hasty: bool
) -> tuple[Lanes, int]:
    culprit = -1
    for index in range(len(world.roots)):
        part = world.parts[world.roots[index]]
        sweep = Sweep(
            motion.spins[part.segment],
            motion.drifts[part.segment],
            motion.bends[part.segment * SEGMENTS] + motion.strays[part.frame],
            extra_clearance + world.margins[0, part.segment],
        )
        mover = Mover(part, motion.frames, sweep, world.droop[0].steepest != 0 and part.segment > 0)
        low, high = bounding_box(world, mover, least)
        for block in range(len(world.boxes)):
            bits = _overlapping(world.boxes, block, low, high)
            while bits:
                other = block * WIDTH + first_lane(bits)
                bits &= bits - 1
                if world.excuses[other] & part.ignores:
                    continue
                obstacle = world.primitives[other]
                if obstacle.corners:
                    found = tree_gaps(world, mover, obstacle, least, hasty)
                else:
                    found = link_gaps(world, mover, convex_of(obstacle), least, hasty)
                if found < least:
                    least, culprit = found, part.link * CULPRITS + other
                    if least[0] == -np.inf:
                        return least, culprit
    return least, culprit


@inline_kernel
def _own_gaps(
    world: World, motion: _Motion, least: Lanes, culprit: int, hasty: bool
) -> tuple[Lanes, int]:
    for pair in range(len(world.pairs)):
        other, part = world.parts[world.pairs[pair, 0]], world.parts[world.pairs[pair, 1]]
        inner, outer = other.segment, part.segment
        strays = motion.strays[part.frame] + motion.strays[other.frame]
        sweep = Sweep(
            motion.spins[outer] - motion.spins[inner],
            motion.drifts[outer] - motion.drifts[inner],
            motion.bends[outer * SEGMENTS + inner] + strays,
            spread(world.margins[outer, inner]),
        )
        # Two moving links droop alike where they meet.
        droops = world.droop[0].steepest != 0 and inner == 0 and outer > 0
        found = pair_gaps(world, Mover(part, motion.frames, sweep, droops), other, least, hasty)
        if found < least:
            least, culprit = found, part.link * CULPRITS + len(world.primitives) + other.link
            if least[0] == -np.inf:
                break
    return least, culprit


@shared
@inner_kernel
def swept_clearance(
    world: World,
    motions: Scratch,
    steps: Scratch,
    extra_clearance: Lanes,
    enough: float,
    hasty: bool,
    left_out: int,
) -> tuple[Lanes, int]:
    """Each lane's bound, up to `enough`, and the culprit that last lowered one (-1 if none).

    `extra_clearance` adds to the margin from obstacles. If `hasty`, `enough` is 0, only the bounds'
    signs count, and the first contact in the middle of any lane ends the work, with -inf in all of
    them. If not, `steps` are 0.
    """
    motion = _Motion(
        scratch(root_frame(), FRAMES),
        scratch(vectors(0, 0, 0), SEGMENTS),
        scratch(vectors(0, 0, 0), SEGMENTS),
        scratch(extra_clearance, _SEGMENT_PAIRS),
        scratch(extra_clearance, FRAMES),
    )
    forward_kinematics(world.joints, motions, motion.frames)
    _fill_motion(world, motions, steps, motion)
    least, culprit = spread(enough), -1
    if left_out != OBSTACLES:
        least, culprit = _obstacle_gaps(world, motion, extra_clearance, least, hasty)
    if least[0] == -np.inf or left_out == ITSELF:
        return least, culprit
    return _own_gaps(world, motion, least, culprit, hasty)
