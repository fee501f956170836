"""What a URDF's `<link>` states: its mass, and its visual and collision elements."""

from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element

import numpy as np

from sure_reach.arm.attributes import Attributes, require_finite
from sure_reach.arrays import Floats

Kind = Literal["box", "cylinder", "sphere", "capsule", "mesh"]


@dataclass(frozen=True, eq=False)
class Geometry:
    """One `<visual>` or `<collision>`."""

    kind: Kind
    pose: Floats  # in the link's frame
    # A primitive's half extents along its own axes, or a mesh's scale. A capsule's third is half
    # the distance between the centres of its caps.
    sizes: Floats
    filename: str  # of a mesh
    element: Element


@dataclass(frozen=True, eq=False)
class TreeLink:
    """Any link. Its primitives come before its meshes."""

    name: str
    mass: float
    inertial_pose: Floats
    inertia: Floats  # (3, 3), about `inertial_pose`
    visuals: list[Geometry]
    collisions: list[Geometry]


def tree_link(element: Element) -> TreeLink:
    name = element.attrib["name"]
    link = Attributes(element, f"link {name!r}")
    inertial = link.child("inertial")
    mass = inertial.child("mass").number("value") if link.has_child("inertial") else 0.0
    require_finite([mass], f"the <mass> of {link.owner}")
    moments = inertial.child("inertia")
    inertia = [[moments.number(f"i{min(a, b)}{max(a, b)}", 0.0) for a in "xyz"] for b in "xyz"]
    return TreeLink(
        name,
        max(mass, 0.0),
        inertial.origin(),
        np.array(inertia),
        _geometries(link, "visual"),
        _geometries(link, "collision"),
    )


def _geometries(link: Attributes, tag: str) -> list[Geometry]:
    found = [_geometry(Attributes(item, link.owner)) for item in link.element.findall(tag)]
    return sorted(found, key=lambda geometry: geometry.kind == "mesh")


def _geometry(item: Attributes) -> Geometry:
    shapes = item.element.findall("geometry/*")
    if len(shapes) != 1:
        raise item.broken(f"a <{item.element.tag}> needs one shape, and has {len(shapes)}")
    shape, filename = Attributes(shapes[0], item.owner), ""
    match kind := shapes[0].tag:
        case "box":
            sizes = [size / 2 for size in shape.numbers("size", 3)]
        case "cylinder" | "capsule":
            sizes = [shape.number("radius")] * 2 + [shape.number("length") / 2]
        case "sphere":
            sizes = [shape.number("radius")] * 3
        case "mesh":
            sizes, filename = shape.numbers("scale", 3, [1.0] * 3), shape.text("filename")
        case _:
            raise item.broken(f"<{kind}> is no box, cylinder, sphere, capsule or mesh")
    return Geometry(kind, item.origin(), np.array(sizes), filename, item.element)
