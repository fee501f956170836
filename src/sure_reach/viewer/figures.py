"""Triangles for the arm, by segment and in the segment's frame."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import trimesh

from sure_reach.arm.description import Shape
from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.geometry.workspace import workspace_of
from sure_reach.learning.body import Body

MOST_TRIANGLES = 120_000  # CAD meshes have more, and a virtual machine draws in software
_FINEST_CELL = 0.001  # a share of the arm's size
_ROD_RADIUS = 0.02  # a share of the arm's size


def segment_shapes(body: Body) -> list[list[Shape]]:
    """A link whose visual mesh is missing shows its collision shapes, or else a rod."""
    arm = body.arm
    links = ElementTree.fromstring(arm.urdf).findall("link")
    meant_to_show = {link.get("name") for link in links if link.find("visual") is not None}
    shapes: list[list[Shape]] = [[] for _ in range(len(arm.joints) + 1)]
    shown = [link for link in arm.links if link.name in meant_to_show] or arm.links
    for link in shown:
        shapes[link.segment] += [
            replace(shape, vertices=moved(shape.vertices, link.pose_in_segment))
            for shape in link.visuals or link.collisions
        ]
    size = workspace_of(body).size
    ends = [*body.chain.origins[:, :3, 3], body.chain.hand[:3, 3]]
    segments = [
        _by_colour(own or _rod(end, _ROD_RADIUS * size))
        for own, end in zip(shapes, ends, strict=True)
    ]
    cell = _FINEST_CELL * size
    while sum(len(shape.faces) for own in segments for shape in own) > MOST_TRIANGLES:
        segments = [[_coarsened(shape, cell) for shape in own] for own in segments]
        cell *= 1.4
    return segments


def _by_colour(shapes: Sequence[Shape]) -> list[Shape]:
    """One shape for each colour, since the browser pays for each."""
    groups = defaultdict(list)
    for shape in shapes:
        groups[shape.colour].append(shape)
    return [_joined(group) for group in groups.values()]


def _coarsened(shape: Shape, cell: float) -> Shape:
    """The corners within each cube of this size become one."""
    _, cubes = trimesh.grouping.unique_rows(np.round(shape.vertices / cell).astype(np.int64))
    sums = np.column_stack([np.bincount(cubes, column) for column in shape.vertices.T])
    faces = cubes[shape.faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    distinct, _ = trimesh.grouping.unique_rows(np.sort(faces, axis=1))
    return Shape(sums / np.bincount(cubes)[:, None], faces[distinct], shape.colour)


def _rod(end: Floats, radius: float) -> list[Shape]:
    meshes = [trimesh.creation.icosphere(subdivisions=2, radius=1.5 * radius)]
    if np.linalg.norm(end) > radius:
        meshes.append(trimesh.creation.cylinder(radius, segment=[np.zeros(3), end]))
    return [Shape(np.array(mesh.vertices), np.array(mesh.faces)) for mesh in meshes]


def _joined(shapes: Sequence[Shape]) -> Shape:
    vertices, faces = trimesh.util.append_faces(
        [shape.vertices for shape in shapes], [shape.faces for shape in shapes]
    )
    return Shape(vertices.astype(np.float64), faces.astype(np.int64), shapes[0].colour)
