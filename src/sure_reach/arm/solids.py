"""A link's collision elements with their exact primitives, which triangles only approach."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from urdf_parser_py import urdf

from sure_reach.arm.description import Link, Shape
from sure_reach.arm.robot import Robot, origin_of
from sure_reach.arm.shapes import primitives_first
from sure_reach.arrays import Floats


@dataclass(frozen=True, eq=False)
class Solid:
    kind: Literal["box", "cylinder", "sphere", "mesh"]
    pose: Floats  # of a primitive, in the link's frame
    half_sizes: Floats  # of a primitive, along its own axes
    shape: Shape


def solids_of(link: Link, robot: Robot) -> list[Solid]:
    """None for a link that was read without its collision shapes."""
    elements = primitives_first(robot.links[link.name].collisions)
    solids = []
    for element, shape in zip(elements, link.collisions, strict=False):
        geometry, pose = element.geometry, origin_of(element, link.name)
        if isinstance(geometry, urdf.Box):
            solids.append(Solid("box", pose, np.divide(geometry.size, 2), shape))
        elif isinstance(geometry, urdf.Cylinder):
            half_sizes = np.array([geometry.radius, geometry.radius, geometry.length / 2])
            solids.append(Solid("cylinder", pose, half_sizes, shape))
        elif isinstance(geometry, urdf.Sphere):
            solids.append(Solid("sphere", pose, np.full(3, geometry.radius), shape))
        else:
            solids.append(Solid("mesh", np.eye(4), np.zeros(3), shape))
    return solids
