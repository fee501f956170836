"""A link's collision elements with their exact primitives, which triangles only approach."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arm.description import Link, Shape
from sure_reach.arm.links import Kind
from sure_reach.arm.robot import Robot
from sure_reach.arrays import Floats


@dataclass(frozen=True, eq=False)
class Solid:
    kind: Kind
    pose: Floats  # of a primitive, in the link's frame
    half_sizes: Floats  # of a primitive, as in `Geometry.sizes`
    shape: Shape


def solids_of(link: Link, robot: Robot) -> list[Solid]:
    """None for a link that was read without its collision shapes."""
    primitives = [item for item in robot.links[link.name].collisions if item.kind != "mesh"]
    return [
        Solid(item.kind, item.pose, item.sizes, shape)
        for item, shape in zip(primitives, link.collisions, strict=False)
    ] + [
        Solid("mesh", np.eye(4), np.zeros(3), shape) for shape in link.collisions[len(primitives) :]
    ]
