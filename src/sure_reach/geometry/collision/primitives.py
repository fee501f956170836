"""Boxes, spheres and cylinders as kernels read them."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.convex import BOX, CYLINDER, FLOAT_ERROR, Convex
from sure_reach.geometry.forward_kinematics import (
    POSE_FIELDS,
    Frame,
    Record,
    Table,
    frame_of,
)
from sure_reach.geometry.simd import (
    WIDTH,
    inline_kernel,
    leaf_kernel,
    spread,
)

# A box or a cylinder with the half extents `half`, and a skin. A sphere is all skin.
# A mesh or a cloud is the box about it, with its tree's addresses and the `corners` of a piece.
_TREE_FIELDS = [("nodes", "u8"), ("pieces", "u8"), ("corners", "u1")]
_PRIMITIVE = np.dtype(
    [*POSE_FIELDS, ("half", "f4", 3), ("skin", "f4"), ("round", "?"), *_TREE_FIELDS], align=True
)
_CYLINDER, _SPHERE = 1, 2
SHAPE_CODES = {"box": 0, "cylinder": _CYLINDER, "sphere": _SPHERE}


def primitive_tables(numbers: Floats) -> tuple[Table, Table]:
    """A record per primitive, and their bounding boxes as (blocks, low and high, 3, `WIDTH`).

    Each row of `numbers` has a position, a quaternion, three full extents and a shape's code.
    """
    primitives = np.zeros(len(numbers), _PRIMITIVE)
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
        primitive.skin, primitive.round = skin + FLOAT_ERROR * extent, row[10] == _CYLINDER
        for axis in range(3):
            reach = primitive.skin + abs(primitive.x[axis]) * primitive.half[0]
            reach += (
                abs(primitive.y[axis]) * primitive.half[1]
                + abs(primitive.z[axis]) * primitive.half[2]
            )
            boxes[index // WIDTH, 0, axis, index % WIDTH] = row[axis] - reach
            boxes[index // WIDTH, 1, axis, index % WIDTH] = row[axis] + reach


@inline_kernel
def convex_of(primitive: Record) -> Convex:
    frame = Frame(
        spread(primitive.x), spread(primitive.y), spread(primitive.z), spread(primitive.origin)
    )
    shape = CYLINDER if primitive.round else BOX
    return Convex(shape, frame, frame, spread(primitive.half), spread(primitive.skin), 0, 1)
