"""A link's visual and collision elements as triangles."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from urdf_parser_py import urdf

from sure_reach.arm.description import Shape
from sure_reach.arm.meshes import read_mesh
from sure_reach.arm.packages import Packages
from sure_reach.arm.poses import moved
from sure_reach.arm.robot import origin_of, require_finite
from sure_reach.errors import SureReachError

MAX_SHAPES = 5000
MAX_TRIANGLES = 10_000_000
_CYLINDER_SIDES = 32


class ShapeReader:
    """Reads each mesh file once. A link's primitives come before its meshes."""

    def __init__(self, document: Element, packages: Packages) -> None:
        if len(document.findall("link/*/geometry")) > MAX_SHAPES:
            raise SureReachError(f"it has more than the limit of {MAX_SHAPES} shapes")
        self._packages = packages
        self._meshes: dict[Path, list[Shape]] = {}
        self._triangles = 0
        self._colours = {
            material.get("name"): colour.get("rgba", "")
            for material in document.iter("material")
            for colour in material.findall("color")
        }

    def visuals(self, link: Any) -> tuple[Shape, ...]:
        """Those that can be read: a missing picture is no reason to refuse an arm."""
        shapes: list[Shape] = []
        for element in primitives_first(link.visuals):
            try:
                parts = self._parts(element, link.name)
            except SureReachError:
                if not isinstance(element.geometry, urdf.Mesh):
                    raise
                continue
            colour = self._colour(element.material)
            shapes += [replace(part, colour=part.colour or colour) for part in parts]
        return self._counted(shapes)

    def collisions(self, link: Any) -> tuple[Shape, ...]:
        """One shape for each element."""
        elements = primitives_first(link.collisions)
        return self._counted([_joined(self._parts(element, link.name)) for element in elements])

    def _counted(self, shapes: list[Shape]) -> tuple[Shape, ...]:
        self._triangles += sum(len(shape.faces) for shape in shapes)
        if self._triangles > MAX_TRIANGLES:
            raise SureReachError(
                f"its shapes have more than the limit of {MAX_TRIANGLES} triangles"
            )
        return tuple(shapes)

    def _parts(self, element: Any, link: str) -> list[Shape]:
        pose = origin_of(element, f"link {link!r}")
        if isinstance(element.geometry, urdf.Mesh):
            scale = element.geometry.scale or [1.0, 1.0, 1.0]
            require_finite(scale, f"a mesh's scale in link {link!r}")
            parts, pose = self._mesh(element.geometry.filename, link), pose * [*scale, 1.0]
        else:
            parts = [_primitive(element.geometry, link)]
        winding = -1 if np.linalg.det(pose) < 0 else 1
        return [
            Shape(moved(part.vertices, pose), part.faces[:, ::winding].copy(), part.colour)
            for part in parts
        ]

    def _mesh(self, reference: str, link: str) -> list[Shape]:
        path = self._packages.mesh_file(reference)
        if path is None:
            raise SureReachError(
                f"the collision mesh {reference} of link {link!r} is missing. Name the folder "
                "that holds it with --package-path, or go without collision checks and "
                "obstacles with --no-collisions"
            )
        if path not in self._meshes:
            self._meshes[path] = read_mesh(path)
        return self._meshes[path]

    def _colour(self, material: Any) -> tuple[float, float, float, float] | None:
        if material is None:
            return None
        rgba = (
            material.color.rgba if material.color else self._colours.get(material.name, "").split()
        )
        try:
            red, green, blue, alpha = np.clip(np.array(rgba, dtype=float), 0, 1).tolist()
        except ValueError:
            return None
        return red, green, blue, alpha


def primitives_first(elements: list[Any]) -> list[Any]:
    return sorted(elements, key=lambda element: isinstance(element.geometry, urdf.Mesh))


def _joined(parts: list[Shape]) -> Shape:
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    return Shape(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=False)]),
    )


def _primitive(geometry: Any, link: str) -> Shape:
    """Triangles around the primitive, so that what encloses them encloses it."""
    if isinstance(geometry, urdf.Box):
        sizes, corners = geometry.size, np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
    elif isinstance(geometry, urdf.Cylinder):
        sizes, corners = [geometry.radius, geometry.radius, geometry.length], _unit_prism()
    else:
        sizes, corners = [geometry.radius] * 3, _unit_globe()
    if not all(0 <= size < np.inf for size in sizes):
        raise SureReachError(f"a shape of link {link!r} has a negative or infinite size")
    return Shape(corners * sizes, _outward_faces(corners))


def _unit_prism() -> Any:
    angles = np.arange(_CYLINDER_SIDES) * 2 * np.pi / _CYLINDER_SIDES
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) / np.cos(np.pi / _CYLINDER_SIDES)
    return np.array([[x, y, z] for z in (-0.5, 0.5) for x, y in ring])


def _unit_globe(count: int = 200) -> Any:
    from scipy.spatial import ConvexHull

    heights, angles = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - np.sqrt(5))
    widths = np.sqrt(1 - heights**2)
    corners = np.column_stack([widths * np.cos(angles), widths * np.sin(angles), heights])
    return corners / -ConvexHull(corners).equations[:, 3].max()


def _outward_faces(corners: Any) -> Any:
    from scipy.spatial import ConvexHull

    faces = ConvexHull(corners).simplices.astype(np.int64)
    return np.where(np.linalg.det(corners[faces])[:, None] > 0, faces, faces[:, ::-1])
