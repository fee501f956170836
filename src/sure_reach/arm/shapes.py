"""A link's visual and collision elements as triangles."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from sure_reach.arm.attributes import require_finite
from sure_reach.arm.description import Shape
from sure_reach.arm.links import Geometry, TreeLink
from sure_reach.arm.packages import Packages
from sure_reach.arm.poses import moved
from sure_reach.errors import SureReachError

MAX_BYTES = 200_000_000
_FORMATS = (".stl", ".obj", ".dae", ".ply", ".glb")
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
MAX_SHAPES = 5000
MAX_TRIANGLES = 10_000_000
_CYLINDER_SIDES = 32
_GLOBE_CORNERS = 200


def read_mesh(path: Path, merged: bool = True) -> list[Shape]:
    """The file's parts in metres, each with its own colour if it has one.

    To have equal corners `merged` takes most of the time.
    """
    import trimesh

    if path.suffix.lower() not in _FORMATS:
        raise SureReachError(f"the mesh {path} is none of the formats {', '.join(_FORMATS)}")
    if path.stat().st_size > MAX_BYTES:
        raise SureReachError(f"the mesh {path} is larger than the limit of {MAX_BYTES // 10**6} MB")
    # glTF has Y up, and RViz turns it to ROS's Z. COLLADA's up axis is ignored there, and so here.
    upright = _Y_UP_TO_Z_UP if path.suffix.lower() == ".glb" else np.eye(4)
    try:
        scene: Any = trimesh.load(path, force="scene", process=False)
        placed = [scene.graph[node] for node in sorted(scene.graph.nodes_geometry)]
        parts = [
            _shape(scene.geometry[name], upright @ pose, merged)
            for pose, name in placed
            if len(getattr(scene.geometry[name], "faces", ()))
        ]
    except MemoryError as error:
        raise SureReachError(
            f"the mesh {path} needs more memory than is left. Simplify it"
        ) from error
    except Exception as error:  # each format's parser fails in its own way
        raise SureReachError(f"the mesh {path} cannot be read: {error}") from error
    if not parts or not all(np.isfinite(part.vertices).all() for part in parts):
        raise SureReachError(f"the mesh {path} holds no triangles, or broken ones")
    return parts


def _shape(mesh: Any, pose: Any, merged: bool) -> Shape:
    from trimesh.units import unit_conversion

    metres = unit_conversion(mesh.units, "meters") if mesh.units else 1.0
    colour = _colour(mesh.visual)
    if merged:
        mesh.merge_vertices(merge_tex=True, merge_norm=True)
    vertices = moved(np.asarray(mesh.vertices), pose)
    vertices *= metres
    return Shape(vertices, np.asarray(mesh.faces), colour)


def _colour(visual: Any) -> tuple[float, float, float, float] | None:
    material = getattr(visual, "material", None)
    if material is None or getattr(material, "image", None) is not None:
        return None
    red, green, blue, alpha = (material.main_color / 255).tolist()
    return red, green, blue, alpha


class ShapeReader:
    """Reads each mesh file once."""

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

    def visuals(self, link: TreeLink) -> tuple[Shape, ...]:
        """Those that can be read: a missing picture is no reason to refuse an arm."""
        shapes: list[Shape] = []
        for geometry in link.visuals:
            try:
                parts = self._parts(geometry, link.name)
            except SureReachError:
                if geometry.kind != "mesh":
                    raise
                continue
            colour = self._colour(geometry.element.find("material"))
            shapes += [replace(part, colour=part.colour or colour) for part in parts]
        return self._counted(shapes)

    def collisions(self, link: TreeLink) -> tuple[Shape, ...]:
        """One shape for each element."""
        return self._counted([_joined(self._parts(item, link.name)) for item in link.collisions])

    def _counted(self, shapes: list[Shape]) -> tuple[Shape, ...]:
        self._triangles += sum(len(shape.faces) for shape in shapes)
        if self._triangles > MAX_TRIANGLES:
            raise SureReachError(
                f"its shapes have more than the limit of {MAX_TRIANGLES} triangles"
            )
        return tuple(shapes)

    def _parts(self, geometry: Geometry, link: str) -> list[Shape]:
        if geometry.kind == "mesh":
            require_finite(list(geometry.sizes), f"a mesh's scale in link {link!r}")
            parts, pose = self._mesh(geometry.filename, link), geometry.pose * [*geometry.sizes, 1]
        else:
            parts, pose = [_primitive(geometry, link)], geometry.pose
        winding = -1 if np.linalg.det(pose) < 0 else 1
        return [
            Shape(moved(part.vertices, pose), part.faces[:, ::winding].copy(), part.colour)
            for part in parts
        ]

    def _mesh(self, reference: str, link: str) -> list[Shape]:
        path = self._packages.mesh_file(reference)
        if path is None:
            raise SureReachError(
                f"the mesh {reference}, which gives link {link!r} its collision shape, is missing. "
                "Name the folder that holds it with --package-path, or go without collision "
                "checks and obstacles with --no-collisions"
            )
        if path not in self._meshes:
            self._meshes[path] = read_mesh(path)
        return self._meshes[path]

    def _colour(self, material: Element | None) -> tuple[float, float, float, float] | None:
        if material is None:
            return None
        own, named = material.find("color"), self._colours.get(material.get("name"), "")
        rgba = (named if own is None else own.get("rgba", "")).split()
        try:
            red, green, blue, alpha = np.clip(np.array(rgba, dtype=float), 0, 1).tolist()
        except ValueError:
            return None
        return red, green, blue, alpha


def _joined(parts: list[Shape]) -> Shape:
    starts = np.cumsum([0] + [len(part.vertices) for part in parts])
    return Shape(
        np.concatenate([part.vertices for part in parts]),
        np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=False)]),
    )


def _primitive(geometry: Geometry, link: str) -> Shape:
    """Triangles around the primitive, so that what encloses them encloses it."""
    sizes = geometry.sizes
    if not all(0 <= size < np.inf for size in sizes):
        raise SureReachError(f"a shape of link {link!r} has a negative or infinite size")
    if geometry.kind == "capsule":
        globe = _unit_globe()
        caps, ends = np.tile(globe, (2, 1)), np.repeat([[0, 0, -1], [0, 0, 1]], len(globe), axis=0)
        outer, faces = np.unique(_outward_faces(caps + ends), return_inverse=True)
        return Shape((caps * sizes[0] + ends * sizes[2])[outer], faces.reshape(-1, 3))
    corners = {"box": _unit_cube, "cylinder": _unit_prism, "sphere": _unit_globe}[geometry.kind]()
    return Shape(corners * sizes, _outward_faces(corners))


def _unit_cube() -> Any:
    return 2.0 * np.indices((2, 2, 2)).reshape(3, -1).T - 1


def _unit_prism() -> Any:
    angles = np.arange(_CYLINDER_SIDES) * 2 * np.pi / _CYLINDER_SIDES
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) / np.cos(np.pi / _CYLINDER_SIDES)
    return np.array([[x, y, z] for z in (-1.0, 1.0) for x, y in ring])


def _unit_globe() -> Any:
    from scipy.spatial import ConvexHull

    count = _GLOBE_CORNERS
    heights, angles = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - np.sqrt(5))
    widths = np.sqrt(1 - heights**2)
    corners = np.column_stack([widths * np.cos(angles), widths * np.sin(angles), heights])
    return corners / -ConvexHull(corners).equations[:, 3].max()


def _outward_faces(corners: Any) -> Any:
    from scipy.spatial import ConvexHull

    faces = ConvexHull(corners).simplices.astype(np.int64)
    return np.where(np.linalg.det(corners[faces])[:, None] > 0, faces, faces[:, ::-1])
