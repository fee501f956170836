"""Forward kinematics for `WIDTH` postures at once."""

import math
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sure_reach.arm.description import MAX_JOINTS
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import GRAVITY
from sure_reach.errors import SureReachError
from sure_reach.geometry.simd import (
    WIDTH,
    Lanes,
    Scratch,
    Vectors,
    inline_kernel,
    inner_kernel,
    rint,
    spread,
    vectors,
    where,
)

Table: TypeAlias = NDArray[Any]  # of records
Record: TypeAlias = Any

SEGMENTS = MAX_JOINTS + 1
TURN = 2 * np.pi
_TAYLOR = tuple(1 / math.factorial(order) for order in range(14))  # to float32's precision
POSE_FIELDS = [(name, "f4", 3) for name in ("x", "y", "z", "origin")]
JOINT = np.dtype(
    [
        *POSE_FIELDS,
        ("mass_centre", "f4", 3),
        ("weight", "f4"),
        ("compliance", "f4"),
        ("prismatic", "?"),
        ("gain", "f8"),
        # Only for a joint that mimics one of the arm's: see `collision.mimics`.
        ("leader", "i8"),
        ("mount", "i4"),
        ("lever", "f4"),
    ],
    align=True,
)


class Frame(NamedTuple):
    x: Vectors
    y: Vectors
    z: Vectors
    origin: Vectors


def upright_frames(body: Body) -> Floats:
    """(segments, 4, 4): for each segment, a turn of its frame that puts its joint's axis on z."""
    return np.array([np.eye(4), *map(upright_frame, body.chain.axes)])


def upright_frame(axis: Floats) -> Floats:
    frame, across = np.eye(4), np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    across /= np.linalg.norm(across)
    frame[:3, :3] = np.column_stack([across, np.cross(axis, across), axis])
    return frame


def set_poses(table: Table, poses: Floats) -> None:
    for column, (name, *_) in enumerate(POSE_FIELDS):
        table[name] = poses[:, :3, column]


@lru_cache(maxsize=16)
def joint_table(body: Body) -> Table:
    """A record per joint and a last one for the hand, each in the upright frame before it."""
    chain, upright = body.chain, upright_frames(body)
    if len(upright) > SEGMENTS:  # the kernels' scratch has a fixed size
        raise SureReachError(f"An arm has at most {MAX_JOINTS} joints, not {len(chain.axes)}.")
    table = np.zeros(len(upright), JOINT)
    places = np.concatenate([chain.origins @ upright[1:], chain.hand[None]])
    set_poses(table, upright.transpose(0, 2, 1) @ places)
    joints = table[:-1]
    joints["mass_centre"] = np.einsum("ji,jik->jk", chain.mass_centres, upright[1:, :3, :3])
    joints["weight"], joints["compliance"] = GRAVITY * chain.masses, chain.compliances
    joints["prismatic"], joints["gain"] = chain.prismatic, chain.gains
    return table


@inline_kernel
def dot(a: Vectors, b: Vectors) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline_kernel
def cross(a: Vectors, b: Vectors) -> Vectors:
    return vectors(a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


@inline_kernel
def turned(frame: Frame, local: Vectors) -> Vectors:
    return frame.x * local[0] + frame.y * local[1] + frame.z * local[2]


@inline_kernel
def unturned(frame: Frame, vector: Vectors) -> Vectors:
    return vectors(dot(frame.x, vector), dot(frame.y, vector), dot(frame.z, vector))


@inline_kernel
def root_frame() -> Frame:
    return Frame(vectors(1, 0, 0), vectors(0, 1, 0), vectors(0, 0, 1), vectors(0, 0, 0))


@inline_kernel
def frame_of(pose: Floats) -> Frame:
    """From a position followed by a unit quaternion (x, y, z, w)."""
    x, y, z, w = pose[3], pose[4], pose[5], pose[6]
    return Frame(
        vectors(1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        vectors(2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
        vectors(2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)),
        vectors(pose[0], pose[1], pose[2]),
    )


@inline_kernel
def attached(frame: Frame, pose: Record) -> Frame:
    return Frame(
        turned(frame, spread(pose.x)),
        turned(frame, spread(pose.y)),
        turned(frame, spread(pose.z)),
        turned(frame, spread(pose.origin)) + frame.origin,
    )


@inline_kernel
def motion_of(joint: Record, reading: float) -> float:
    """How far a joint has moved, less whole turns, which would use up a float32's digits."""
    motion = joint.gain * reading
    return motion if joint.prismatic else motion - TURN * np.rint(motion * (1 / TURN))


@inner_kernel
def gather(joints: Table, postures: Floats, first: int, motions: Scratch) -> None:
    """The motions of `WIDTH` postures from `first` on."""
    for joint in range(len(joints) - 1):
        motions[joint] = gathered(joints[joint], postures, first, joint)


@inline_kernel
def gathered(joint: Record, postures: Floats, first: int, column: int) -> Lanes:
    """One joint's motions. The last posture fills spare lanes."""
    motion = spread(0)
    for lane in range(WIDTH):
        row = first + lane if first + lane < len(postures) else len(postures) - 1
        motion = where(1 << lane, motion_of(joint, postures[row, column]), motion)
    return motion


@inline_kernel
def _sin_cos(angle: Lanes) -> tuple[Lanes, Lanes]:
    half = (angle - TURN * rint(angle * (1 / TURN))) * 0.5
    square, sin, cos = half * half, spread(_TAYLOR[13]), spread(_TAYLOR[12])
    for order in range(10, -1, -2):
        sin, cos = _TAYLOR[order + 1] - sin * square, _TAYLOR[order] - cos * square
    sin *= half
    return 2 * sin * cos, cos * cos - sin * sin


@inline_kernel
def across(frame: Frame, joint: Record, motion: Lanes) -> Frame:
    """The upright frame after a joint, from the one before it."""
    x, y, z, origin = attached(frame, joint)
    if joint.prismatic:
        return Frame(x, y, z, origin + z * motion)
    sin, cos = _sin_cos(motion)
    return Frame(x * cos + y * sin, y * cos - x * sin, z, origin)


@inner_kernel
def forward_kinematics(joints: Table, motions: Scratch, frames: Scratch) -> None:
    """Write each segment's upright frame. Sag is added to `motions` on the way."""
    count, sags = len(joints) - 1, False
    for index in range(count):
        sags |= joints[index].compliance != 0
    while True:
        frame = frames[0] = root_frame()
        for index in range(count):
            frame = frames[index + 1] = across(frame, joints[index], motions[index])
        if not sags:
            return
        _add_sag(joints, frames, motions)
        sags = False


@inline_kernel
def _add_sag(joints: Table, frames: Scratch, motions: Scratch) -> None:
    weight, moment = spread(0), vectors(0, 0, 0)
    for index in range(len(joints) - 2, -1, -1):
        joint, frame = joints[index], frames[index + 1]
        weight += joint.weight
        moment += (turned(frame, spread(joint.mass_centre)) + frame.origin) * joint.weight
        if joint.prismatic:
            load = 0 - weight * frame.z[2]
        else:
            load = cross(moment - frame.origin * weight, frame.z)[2]
        motions[index] += joint.compliance * load
