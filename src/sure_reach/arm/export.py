"""Making an arm's URDF stand alone: with its own meshes, and in version 1.0 for older tools."""

import hashlib
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from sure_reach.arm.attributes import Attributes, child_of, set_origin, text_of
from sure_reach.arm.description import Arm, Shape
from sure_reach.arm.poses import pose_of
from sure_reach.files import replacing

_PLAIN = (0.75, 0.75, 0.75, 1.0)  # RViz paints what has no material bright red


def write_meshes(arm: Arm, document: Element, folder: Path) -> list[str]:
    """Point the document's meshes at new files in `folder`, and return those that the arm lacks.

    A lacking collision mesh keeps its name, so that no tool takes the link for empty.
    """
    elements, lacking = {link.get("name"): link for link in document.findall("link")}, []
    for link in arm.links:
        element = elements[link.name]
        for tag, shapes in (("visual", link.visuals), ("collision", link.collisions)):
            items = element.findall(tag)
            meshes = [item for item in items if item.find("geometry/mesh") is not None]
            held = shapes[len(items) - len(meshes) :]  # primitives come first
            if not held:
                lacking += [
                    mesh.attrib["filename"] for item in meshes for mesh in item.iter("mesh")
                ]
            if held or tag == "visual":
                for item in meshes:
                    element.remove(item)
                element.extend(_element(tag, shape, folder) for shape in held)
        _colour_visuals(element, link.visuals)
    return sorted(set(lacking))


def _element(tag: str, shape: Shape, folder: Path) -> Element:
    """RViz ignores all but a link's first `<material>`, so a visual's file holds its colour."""
    from trimesh.exchange import obj

    if tag == "collision":
        path = stl_file(shape, folder)
    else:
        rgb = text_of(np.round((shape.colour or _PLAIN)[:3], 3))
        library = _write(f"newmtl paint\nKa {rgb}\nKd {rgb}\n".encode(), folder, ".mtl")
        triangles = obj.export_obj(_mesh(shape), include_normals=False, digits=6, header=None)
        path = _write(f"mtllib {library.name}\nusemtl paint\n{triangles}".encode(), folder, ".obj")
    element = Element(tag)
    SubElement(SubElement(element, "geometry"), "mesh", filename=f"file://{path}")
    return element


def stl_file(shape: Shape, folder: Path) -> Path:
    from trimesh.exchange import stl

    return _write(stl.export_stl(_mesh(shape)), folder, ".stl")


def _mesh(shape: Shape) -> Any:
    import trimesh

    return trimesh.Trimesh(shape.vertices, shape.faces, process=False)


def _write(content: bytes, folder: Path, suffix: str) -> Path:
    # Named by content, so that no file of the user's or of an earlier export is overwritten.
    path = folder / f"{hashlib.sha256(content).hexdigest()[:16]}{suffix}"
    with replacing(path) as draft:
        draft.write_bytes(content)
    return path


def _colour_visuals(link: Element, shapes: Sequence[Shape]) -> None:
    """Give each a material. RViz paints all primitives like the first, so the largest leads."""
    visuals = list(zip(link.findall("visual"), shapes, strict=False))
    for visual, shape in visuals:
        if visual.find("material") is None:
            rgba = [f"{value:.3g}" for value in shape.colour or _PLAIN]
            material = SubElement(visual, "material", name="_".join(["colour", *rgba]))
            SubElement(material, "color", rgba=" ".join(rgba))
        link.remove(visual)
    visuals.sort(key=lambda pair: (pair[0].find("*/mesh") is not None, -_mesh(pair[1]).area))
    link.extend(visual for visual, _ in visuals)


def replace_quaternions(document: Element) -> None:
    """All versions know roll, pitch and yaw, while old parsers take a quaternion for no turn."""
    places = ("joint/origin[@quat_xyzw]/..", "link/*/origin[@quat_xyzw]/..")
    for element in [found for place in places for found in document.findall(place)]:
        set_origin(element, Attributes(element, f"a <{element.tag}>").origin())


def to_version_1_0(document: Element) -> None:
    """Jazzy's robot_state_publisher and RViz refuse any other version, and know no capsule."""
    replace_quaternions(document)
    document.attrib.pop("version", None)
    for link in document.findall("link"):
        for item in link.findall("*/geometry/capsule/../.."):
            link.extend(_caps(item))
            child_of(child_of(item, "geometry"), "capsule").tag = "cylinder"
    for limit in document.findall("joint/limit"):  # 1.0 requires these two
        limit.attrib = {"effort": "0", "velocity": "0"} | limit.attrib
    for safety in document.findall("joint/safety_controller"):
        safety.attrib = {"k_velocity": "0"} | safety.attrib


def _caps(item: Element) -> list[Element]:
    """The spheres at the ends of a visual or collision element's capsule."""
    attributes = Attributes(item, "a capsule")
    capsule, caps = attributes.child("geometry").child("capsule"), [deepcopy(item), deepcopy(item)]
    for cap, end in zip(caps, (-0.5, 0.5), strict=True):
        shift = pose_of([0, 0, end * capsule.number("length")], [0, 0, 0])
        set_origin(cap, attributes.origin() @ shift)
        cap.attrib.pop("name", None)
        (geometry := child_of(cap, "geometry")).clear()
        SubElement(geometry, "sphere", radius=capsule.text("radius"))
    return caps
