"""Boxes, spheres and cylinders as kernels read them."""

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

# A box or a cylinder with the half extents `half`, and a skin. A sphere is all skin.
_PRIMITIVE = np.dtype([*POSE_FIELDS, ("half", "f4", 3), ("skin", "f4"), ("round", "?")], align=True)
_CYLINDER, _SPHERE = 1, 2
SHAPE_CODES = {"box": 0, "cylinder": _CYLINDER, "sphere": _SPHERE}
_ROUNDING = 4e-7  # of its size and distance, in float32


def primitive_tables(numbers: Floats) -> tuple[Table, Table]:
    """A record per primitive, and their bounding boxes as (blocks, low and high, 3, `WIDTH`).

    Each row of `numbers` has a position, a quaternion, three full extents and a shape's code.
    """
    primitives = np.empty(len(numbers), _PRIMITIVE)
    boxes = np.full((-(-len(numbers) // WIDTH), 2, 3, WIDTH), np.nan, np.float32)
    _fill_tables(numbers, primitives, boxes)
    return primitives, boxes


@leaf_kernel
def _fill_tables(numbers: Floats, primitives: Table, boxes: Table) -> None:
    for index in range(len(primitives)):
        primitive, row = primitives[index], numbers[index]
        frame, skin = frame_of(row), row[7] / 2 if row[10] == _SPHERE else 0.0
        extent = skin
        for axis in range(3):
            primitive.x[axis], primitive.y[axis] = frame.x[axis][0], frame.y[axis][0]
            primitive.z[axis] = frame.z[axis][0]
            primitive.origin[axis], primitive.half[axis] = row[axis], row[7 + axis] / 2 - skin
            extent += abs(row[axis]) + primitive.half[axis]
        primitive.skin, primitive.round = skin + _ROUNDING * extent, row[10] == _CYLINDER
        for axis in range(3):
            reach = primitive.skin + abs(primitive.x[axis]) * primitive.half[0]
            reach += (
                abs(primitive.y[axis]) * primitive.half[1]
                + abs(primitive.z[axis]) * primitive.half[2]
            )
            boxes[index // WIDTH, 0, axis, index % WIDTH] = row[axis] - reach
            boxes[index // WIDTH, 1, axis, index % WIDTH] = row[axis] + reach


@inline_kernel
def offset_from(primitive: Record, point: Vectors) -> Vectors:
    """To `point` from the nearest point of a primitive without its skin; zero inside it."""
    frame = Frame(
        spread(primitive.x), spread(primitive.y), spread(primitive.z), spread(primitive.origin)
    )
    offset, half = point - frame.origin, spread(primitive.half)
    local = vectors(dot(frame.x, offset), dot(frame.y, offset), dot(frame.z, offset))
    outside = local - minimum(maximum(local, 0 - half), half)
    if primitive.round:
        share = maximum(1 - half[0] / sqrt(local[0] * local[0] + local[1] * local[1]), 0)
        outside = vectors(local[0] * share, local[1] * share, outside[2])
    return turned(frame, outside)
