"""Writing the meshes that an arm carries, so that its URDF needs no other package."""

import hashlib
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from sure_reach.arm.description import Arm, Shape
from sure_reach.files import replacing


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
    return sorted(set(lacking))


def _element(tag: str, shape: Shape, folder: Path) -> Element:
    import trimesh

    mesh = trimesh.Trimesh(shape.vertices, shape.faces, process=False)
    content = trimesh.exchange.stl.export_stl(mesh)
    # Named by content, so that no file of the user's or of an earlier export is overwritten.
    path = folder / f"{hashlib.sha256(content).hexdigest()[:16]}.stl"
    with replacing(path) as draft:
        draft.write_bytes(content)
    element = Element(tag)
    SubElement(SubElement(element, "geometry"), "mesh", filename=f"file://{path}")
    if shape.colour is not None:
        rgba = [f"{value:.3g}" for value in shape.colour]
        material = SubElement(element, "material", name="_".join(["colour", *rgba]))
        SubElement(material, "color", rgba=" ".join(rgba))
    return element
