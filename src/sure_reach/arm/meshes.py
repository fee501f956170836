"""Mesh files, read through trimesh."""

from pathlib import Path
from typing import Any

import numpy as np

from sure_reach.arm.description import Shape
from sure_reach.arm.poses import moved
from sure_reach.errors import SureReachError

MAX_BYTES = 200_000_000
_FORMATS = (".stl", ".obj", ".dae", ".ply", ".glb")
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def read_mesh(path: Path) -> list[Shape]:
    """The file's parts in metres, each with its own colour if it has one."""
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
            _shape(scene.geometry[name], upright @ pose)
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


def _shape(mesh: Any, pose: Any) -> Shape:
    from trimesh.units import unit_conversion

    metres = unit_conversion(mesh.units, "meters") if mesh.units else 1.0
    colour = _colour(mesh.visual)
    mesh.merge_vertices(merge_tex=True, merge_norm=True)
    return Shape(metres * moved(np.array(mesh.vertices), pose), np.array(mesh.faces), colour)


def _colour(visual: Any) -> tuple[float, float, float, float] | None:
    material = getattr(visual, "material", None)
    if material is None or getattr(material, "image", None) is not None:
        return None
    red, green, blue, alpha = (material.main_color / 255).tolist()
    return red, green, blue, alpha
