"""Obstacles as kernels read them."""

from collections.abc import Sequence

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.forward_kinematics import (
    POSE_FIELDS,
    Frame,
    Record,
    Table,
    dot,
    frame_of,
    turned,
)
from sure_reach.geometry.simd import (
    WIDTH,
    Vectors,
    inline_kernel,
    leaf_kernel,
    maximum,
    minimum,
    spread,
    sqrt,
    vectors,
)
from sure_reach.task.failure import RejectedError
from sure_reach.task.obstacles import Box, Cylinder, Obstacle, Sphere

# A box or a cylinder with the half extents `half`, and a skin. A sphere is all skin.
_SOLID = np.dtype([*POSE_FIELDS, ("half", "f4", 3), ("skin", "f4"), ("round", "?")], align=True)
_ROUNDING = 4e-7  # of a solid's size and distance, in float32


def solid_tables(obstacles: Sequence[Obstacle]) -> tuple[Table, Table]:
    """A record per obstacle, and their bounding boxes as (blocks, low and high, 3, `WIDTH`)."""
    numbers = np.array([_numbers(obstacle) for obstacle in obstacles]).reshape(-1, 12)
    solids = np.empty(len(numbers), _SOLID)
    boxes = np.full((-(-len(numbers) // WIDTH), 2, 3, WIDTH), np.nan, np.float32)
    _fill_tables(numbers, solids, boxes)
    return solids, boxes


def _numbers(obstacle: Obstacle) -> list[float]:
    if isinstance(obstacle, Box):
        shape = [*obstacle.size.tolist(), 0.0, 0.0]
    elif isinstance(obstacle, Cylinder):
        shape = [2 * obstacle.radius, 2 * obstacle.radius, obstacle.length, 0.0, 1.0]
    elif isinstance(obstacle, Sphere):
        shape = [0.0, 0.0, 0.0, obstacle.radius, 0.0]
    else:
        raise RejectedError(f"{obstacle.name} is no box, sphere or cylinder.")
    return obstacle.position.tolist() + obstacle.orientation.tolist() + shape


@leaf_kernel
def _fill_tables(numbers: Floats, solids: Table, boxes: Table) -> None:
    for index in range(len(solids)):
        solid, row = solids[index], numbers[index]
        frame, extent = frame_of(row), row[10]
        for axis in range(3):
            solid.x[axis], solid.y[axis] = frame.x[axis][0], frame.y[axis][0]
            solid.z[axis] = frame.z[axis][0]
            solid.origin[axis], solid.half[axis] = row[axis], row[7 + axis] / 2
            extent += abs(row[axis]) + solid.half[axis]
        solid.skin, solid.round = row[10] + _ROUNDING * extent, row[11] > 0
        for axis in range(3):
            reach = solid.skin + abs(solid.x[axis]) * solid.half[0]
            reach += abs(solid.y[axis]) * solid.half[1] + abs(solid.z[axis]) * solid.half[2]
            boxes[index // WIDTH, 0, axis, index % WIDTH] = row[axis] - reach
            boxes[index // WIDTH, 1, axis, index % WIDTH] = row[axis] + reach


@inline_kernel
def offset_from(solid: Record, point: Vectors) -> Vectors:
    """To `point` from the nearest point of a solid without its skin; zero inside it."""
    frame = Frame(spread(solid.x), spread(solid.y), spread(solid.z), spread(solid.origin))
    offset, half = point - frame.origin, spread(solid.half)
    local = vectors(dot(frame.x, offset), dot(frame.y, offset), dot(frame.z, offset))
    outside = local - minimum(maximum(local, 0 - half), half)
    if solid.round:
        share = maximum(1 - half[0] / sqrt(local[0] * local[0] + local[1] * local[1]), 0)
        outside = vectors(local[0] * share, local[1] * share, outside[2])
    return turned(frame, outside)
