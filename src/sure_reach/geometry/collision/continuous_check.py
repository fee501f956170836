"""Clearances of postures, and proofs that straight movements are clear."""

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.geometry.collision.mimics import FRAMES
from sure_reach.geometry.collision.swept_clearance import swept_clearance
from sure_reach.geometry.collision.world import World
from sure_reach.geometry.forward_kinematics import SEGMENTS, Record, gather, gathered, motion_of
from sure_reach.geometry.path_constraint import stays_in_cone
from sure_reach.geometry.simd import (
    WIDTH,
    Lanes,
    first_lane,
    inline_kernel,
    leaf_kernel,
    maximum,
    minimum,
    scratch,
    spread,
    sqrt,
    where,
)

CLEAR = -1
TILTED = -2  # in place of a culprit, where a movement leaves the path constraint
CHECKS, LEFT_OUT = 0, 1  # in `work`: the checks so far, and what they leave out
_GAIN_PER_RADIAN = 0.06  # metres; how fast a path must gain clearance as it leaves an end
_FINEST = 1e-7  # of a movement; what is not proven by then counts as touching
_MOST_ROUNDS = 2000
_PENDING = 512


@leaf_kernel
def fill_clearances(
    world: World, postures: Floats, enough: float, left_out: int, clearances: Floats
) -> int:
    """Write each posture's clearance, up to `enough`. Returns the culprit of a single posture."""
    motions, steps, culprit = scratch(spread(0), FRAMES), scratch(spread(0), FRAMES), CLEAR
    for joint in range(FRAMES):
        steps[joint] = spread(0)
    for first in range(0, len(postures), WIDTH):
        gather(world.joints, postures, first, motions)
        for index in range(len(world.mimics)):
            mimic = world.mimics[index]
            motions[SEGMENTS + index] = gathered(mimic, postures, first, mimic.leader)
        least, culprit = swept_clearance(world, motions, steps, spread(0), enough, False, left_out)
        for lane in range(WIDTH):
            if first + lane < len(postures):
                clearances[first + lane] = least[lane]
    return culprit


@inline_kernel
def _wanted_clearance(
    world: World, start: Floats, end: Floats, middle: Lanes, half: Lanes
) -> Lanes:
    extra_clearance = spread(world.extra_clearance)
    for index in range(len(world.ends)):
        square, length = spread(0), 0.0
        for joint in range(len(start)):
            step = end[joint] - start[joint]
            offset = (start[joint] - world.ends[index, joint]) + middle * step
            square, length = square + offset * offset, length + step * step
        away = maximum(sqrt(square) - half * np.sqrt(length), 0)
        extra_clearance = minimum(
            extra_clearance, world.ends[index, len(start)] + _GAIN_PER_RADIAN * away
        )
    return extra_clearance


@inline_kernel
def _motions(
    joint: Record, start: float, end: float, middle: Lanes, half: Lanes
) -> tuple[Lanes, Lanes]:
    step = joint.gain * (end - start)
    return motion_of(joint, start) + middle * step, half * step


@leaf_kernel
def obstruction(world: World, start: Floats, end: Floats, work: Ints) -> int:
    """The culprit that blocks a straight movement, or `CLEAR`.

    The movement is cut into `WIDTH` parts, and those that stay in doubt are cut again.
    """
    if len(world.cones) and not stays_in_cone(world.joints, world.cones[0], start, end):
        work[CHECKS] += 1
        return TILTED
    motions, steps = scratch(spread(0), FRAMES), scratch(spread(0), FRAMES)
    pending = scratch((0.0, 0.0), _PENDING)  # parts, each as its middle and half its width
    pending[0], count, culprit = (0.5, 0.5), 1, 0
    for _ in range(_MOST_ROUNDS):
        cuts = 2 if count > 4 else 4 if count > 2 else WIDTH // count
        middle, half, lanes = spread(0), spread(0), 0
        while count and lanes < WIDTH:
            count -= 1
            centre, width = pending[count]
            for cut in range(cuts):
                middle = where(-1 << lanes, centre + width * ((2 * cut + 1) / cuts - 1), middle)
                half, lanes = where(-1 << lanes, width / cuts, half), lanes + 1
        for index in range(len(start)):
            joint = world.joints[index]
            motions[index], steps[index] = _motions(joint, start[index], end[index], middle, half)
        for index in range(len(world.mimics)):
            joint, at = world.mimics[index], SEGMENTS + index
            first, last = start[joint.leader], end[joint.leader]
            motions[at], steps[at] = _motions(joint, first, last, middle, half)
        extra_clearance = _wanted_clearance(world, start, end, middle, half)
        least, culprit = swept_clearance(
            world, motions, steps, extra_clearance, 0.0, True, work[LEFT_OUT]
        )
        work[CHECKS] += 1
        unproven = (least < 0) & ((1 << lanes) - 1)
        if least[0] == -np.inf or unproven & (half < _FINEST) or count + WIDTH > _PENDING:
            break
        while unproven:
            lane = first_lane(unproven)
            unproven &= unproven - 1
            pending[count], count = (np.float64(middle[lane]), np.float64(half[lane])), count + 1
        if count == 0:
            return CLEAR
    return culprit if culprit > 0 else 0
