"""Keeping an axis of the hand within a cone: a proof along movements, and a projection.

Angles are handled as chords between unit vectors. A chord is convex in the axis, and the axis
strays from the line between two samples by at most an eighth of the joints' summed turn, squared.
"""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.forward_kinematics import (
    SEGMENTS,
    Record,
    Table,
    attached,
    cross,
    dot,
    forward_kinematics,
    motion_of,
    root_frame,
    turned,
)
from sure_reach.geometry.simd import (
    WIDTH,
    Scratch,
    Vectors,
    highest,
    inline_kernel,
    inner_kernel,
    scratch,
    spread,
    sqrt,
    where,
)

# `axis` is in the hand's frame. `bend` is 1, or more where sag bends a straight movement.
CONE = np.dtype(
    [("axis", "f4", 3), ("direction", "f4", 3), ("chord", "f4"), ("bend", "f4")], align=True
)
NO_CONES = np.zeros(0, CONE)
_ROUNDING = 2e-6
_MOST_BLOCKS = 256
_PROJECTIONS = 8
_DEEP = 0.3  # of the chord; a projection ends as soon as it is this near the middle
_SHALLOW = 0.9  # and fails unless it gets this near
_LONGEST_STEP = 0.5  # radians


@inline_kernel
def _axis(joints: Table, cone: Record, motions: Scratch, frames: Scratch) -> Vectors:
    forward_kinematics(joints, motions, frames)
    last = len(joints) - 1
    return turned(attached(frames[last], joints[last]), spread(cone.axis))


@inner_kernel
def stays_in_cone(joints: Table, cone: Record, start: Floats, end: Floats) -> bool:
    motions, frames = scratch(spread(0), SEGMENTS), scratch(root_frame(), SEGMENTS)
    turn, lanes, blocks = 0.0, spread(0), 1
    for index in range(len(start)):
        if not joints[index].prismatic:
            turn += abs(joints[index].gain * (end[index] - start[index]))
    for lane in range(WIDTH):
        lanes = where(1 << lane, lane / (WIDTH - 1), lanes)
    while blocks <= _MOST_BLOCKS:
        worst = 0.0
        for block in range(blocks):
            for index in range(len(start)):
                step = joints[index].gain * (end[index] - start[index]) / blocks
                motions[index] = motion_of(joints[index], start[index]) + (lanes + block) * step
            offset = _axis(joints, cone, motions, frames) - spread(cone.direction)
            worst = max(worst, highest(sqrt(dot(offset, offset))) + _ROUNDING)
            if worst > cone.chord:
                return False
        if worst + cone.bend * (turn / (blocks * (WIDTH - 1))) ** 2 / 8 <= cone.chord:
            return True
        blocks *= 4
    return False


@inner_kernel
def project_into_cone(joints: Table, cone: Record, bounds: Floats, posture: Floats) -> bool:
    """Move a posture, by Gauss-Newton steps within (2, joints) bounds. Whether it got inside."""
    motions, frames = scratch(spread(0), SEGMENTS), scratch(root_frame(), SEGMENTS)
    rates, goal, chord = scratch((0.0, 0.0), SEGMENTS), spread(cone.direction), 2.0
    for round_ in range(_PROJECTIONS + 1):
        for index in range(len(posture)):
            motions[index] = spread(motion_of(joints[index], posture[index]))
        axis = _axis(joints, cone, motions, frames)
        chord = sqrt(dot(goal - axis, goal - axis))[0]
        if chord < _DEEP * cone.chord or round_ == _PROJECTIONS:
            break
        # A turn about `towards` takes the axis to its goal, and one about `aside` past it.
        towards = cross(axis, goal)
        towards *= 1 / sqrt(dot(towards, towards) + 1e-20)
        aside, a, b, c = cross(axis, towards), 1e-3, 0.0, 1e-3
        for index in range(len(posture)):
            is_free = bounds[0, index] < bounds[1, index] and not joints[index].prismatic
            gain, about = joints[index].gain * is_free, frames[index + 1].z
            u, v = rates[index] = gain * dot(about, towards)[0], gain * dot(about, aside)[0]
            a, b, c = a + u * u, b + u * v, c + v * v
        scale = min(chord, _LONGEST_STEP) / (a * c - b * b)
        for index in range(len(posture)):
            moved = posture[index] + scale * (c * rates[index][0] - b * rates[index][1])
            posture[index] = min(max(moved, bounds[0, index]), bounds[1, index])
    return chord < _SHALLOW * cone.chord
