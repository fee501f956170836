"""Forward kinematics of a body model, as kernels that other kernels can call, and its droop.

Each point of the arm drops by `droop @ (r², h, h²)`, at r metres across from the first joint and h
above it. That is the smooth field, to second order, that is the same in every compass direction,
as gravity is. It bends space and not the chain, so links that touch without it also touch with it.
"""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Bools, Floats
from sure_reach.kernels import kernel

GRAVITY = 9.81  # along the root's -z


class Chain(NamedTuple):
    """A body's numbers. Segment k + 1 lies at `origins[k]` in segment k, moved along `axes[k]`.

    Joint k moves by `gains[k] * reading + compliances[k] * load`, where the load is gravity's
    torque or force along that joint, taken before any joint sags.
    """

    origins: Floats  # (joints, 4, 4)
    axes: Floats  # (joints, 3)
    prismatic: Bools
    hand: Floats  # (4, 4), in the last segment
    gains: Floats
    compliances: Floats
    masses: Floats  # (joints,), of the moving segments
    mass_centres: Floats  # (joints, 3), each in its segment
    droop: Floats  # (3,); no segment's frame includes it


@kernel()
def _place_segments(chain: Chain, motions: Floats, frames: Floats) -> None:
    frames[0] = 0.0
    for row in range(4):
        frames[0, row, row] = 1.0
    for joint in range(len(motions)):
        before, after, origin = frames[joint], frames[joint + 1], chain.origins[joint]
        x, y, z = chain.axes[joint, 0], chain.axes[joint, 1], chain.axes[joint, 2]
        slide = motions[joint] if chain.prismatic[joint] else 0.0
        cos, sin = np.cos(motions[joint] - slide), np.sin(motions[joint] - slide)
        for row in range(4):
            u, v, w = before[row, 0], before[row, 1], before[row, 2]
            a = u * origin[0, 0] + v * origin[1, 0] + w * origin[2, 0]
            b = u * origin[0, 1] + v * origin[1, 1] + w * origin[2, 1]
            c = u * origin[0, 2] + v * origin[1, 2] + w * origin[2, 2]
            along = a * x + b * y + c * z
            # Rodrigues' formula, applied to one row.
            after[row, 0] = a * cos + (b * z - c * y) * sin + x * along * (1.0 - cos)
            after[row, 1] = b * cos + (c * x - a * z) * sin + y * along * (1.0 - cos)
            after[row, 2] = c * cos + (a * y - b * x) * sin + z * along * (1.0 - cos)
            shift = u * origin[0, 3] + v * origin[1, 3] + w * origin[2, 3]
            after[row, 3] = before[row, 3] + shift + slide * along


@kernel()
def gravity_loads(chain: Chain, frames: Floats) -> Floats:
    """Gravity's torque about, or force along, each joint of an arm with these segment frames."""
    loads = np.empty(len(chain.masses))
    mass = moment_x = moment_y = 0.0
    for joint in range(len(loads) - 1, -1, -1):
        frame, own_mass = frames[joint + 1], chain.masses[joint]
        x, y, axis_x, axis_y, axis_z = frame[0, 3], frame[1, 3], 0.0, 0.0, 0.0
        for column in range(3):
            x += frame[0, column] * chain.mass_centres[joint, column]
            y += frame[1, column] * chain.mass_centres[joint, column]
            axis_x += frame[0, column] * chain.axes[joint, column]
            axis_y += frame[1, column] * chain.axes[joint, column]
            axis_z += frame[2, column] * chain.axes[joint, column]
        mass += own_mass
        moment_x += own_mass * x
        moment_y += own_mass * y
        if chain.prismatic[joint]:
            loads[joint] = -GRAVITY * mass * axis_z
        else:
            lever_x, lever_y = moment_x - mass * frame[0, 3], moment_y - mass * frame[1, 3]
            loads[joint] = GRAVITY * (axis_y * lever_x - axis_x * lever_y)
    return loads


@kernel()
def fill_frames(chain: Chain, posture: Floats, frames: Floats) -> None:
    """Write each segment's pose in the root frame into `frames`, (joints + 1, 4, 4)."""
    motions = chain.gains * posture
    _place_segments(chain, motions, frames)
    if chain.compliances.any():
        _place_segments(chain, motions + chain.compliances * gravity_loads(chain, frames), frames)


@kernel()
def segment_frames(chain: Chain, postures: Floats) -> Floats:
    """(count, joints + 1, 4, 4) poses for (count, joints) postures."""
    frames = np.empty((len(postures), len(chain.gains) + 1, 4, 4))
    for index in range(len(postures)):
        fill_frames(chain, postures[index], frames[index])
    return frames


def droop_terms(chain: Chain, points: Floats) -> Floats:
    """(..., 3): r², h and h² at (..., 3) points."""
    offsets = points - chain.origins[0, :3, 3]
    x, y, h = offsets[..., 0], offsets[..., 1], offsets[..., 2]
    return np.stack([x * x + y * y, h, h * h], axis=-1)


def drooped(chain: Chain, points: Floats) -> Floats:
    """Where (..., 3) points of the moving segments really are."""
    if not chain.droop.any():
        return points
    lowered = points.copy()
    lowered[..., 2] -= droop_terms(chain, points) @ chain.droop
    return lowered


def undrooped(chain: Chain, points: Floats) -> Floats:
    """The (..., 3) points that droop to these. A point far out of reach stays out of reach."""
    across, up, up_squared = chain.droop.tolist()
    if not (across or up or up_squared):
        return points
    x, y, h = (points - chain.origins[0, :3, 3]).T
    level = h + across * (x * x + y * y)
    root = np.sqrt(np.maximum((1 - up) * (1 - up) - 4 * up_squared * level, 0.0))
    raised = points.copy()
    raised.T[2] += 2 * level / np.maximum(1 - up + root, 1e-9) - h
    return raised


def steepest_droop(chain: Chain, reach: float) -> float:
    """A bound on the drop's change per metre, within `reach` of the first joint."""
    across, up, up_squared = np.abs(chain.droop)
    return float(up + 2 * max(across, up_squared) * reach)
