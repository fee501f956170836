"""Triangles for the arm and for its ghosts, by segment and in the segment's frame."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import trimesh
from scipy.spatial import ConvexHull, QhullError

from sure_reach.arm.description import Shape
from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.geometry.workspace import workspace_of
from sure_reach.learning.body import Body

MOST_TRIANGLES = 2_000_000  # an arm with more is drawn by its outlines
_ROD_RADIUS = 0.02  # a share of the arm's size
_MOST_OUTLINES = 4  # in a segment; more shapes share one outline
_DIRECTIONS = trimesh.creation.icosphere(subdivisions=1).vertices


def segment_shapes(body: Body) -> list[list[Shape]]:
    """A link whose visual mesh is missing shows its collision shapes, or else a rod."""
    arm = body.arm
    links = ElementTree.fromstring(arm.urdf).findall("link")
    meant_to_show = {link.get("name") for link in links if link.find("visual") is not None}
    segments = []
    for segment, end in enumerate([*body.chain.origins[:, :3, 3], body.chain.hand[:3, 3]]):
        own = [link for link in arm.links if link.segment == segment]
        shown = [link for link in own if link.name in meant_to_show] or own
        shapes = [
            replace(shape, vertices=moved(shape.vertices, link.pose_in_segment))
            for link in shown
            for shape in link.visuals or link.collisions
        ]
        segments.append(shapes or _rod(end, _ROD_RADIUS * workspace_of(body).size))
    if sum(len(shape.faces) for shapes in segments for shape in shapes) > MOST_TRIANGLES:
        return [[outline(shapes)] for shapes in segments]
    return segments


def by_colour(shapes: Sequence[Shape]) -> list[Shape]:
    """One shape for each colour, since the browser pays for each."""
    groups = defaultdict(list)
    for shape in shapes:
        groups[shape.colour].append(shape)
    return [_joined(group) for group in groups.values()]


def outline(shapes: Sequence[Shape]) -> Shape:
    """A few hundred triangles at most, however fine the shapes are."""
    parts = shapes if len(shapes) <= _MOST_OUTLINES else [_joined(shapes)]
    return _joined([_coarse_hull(part) for part in parts])


def _coarse_hull(shape: Shape) -> Shape:
    """Through the farthest corners, as seen with the shape stretched to be round."""
    offsets = shape.vertices - shape.vertices.mean(axis=0)
    variances, axes = np.linalg.eigh(offsets.T @ offsets)
    directions = _DIRECTIONS / np.sqrt(variances.clip(1e-12)) @ axes.T
    corners = shape.vertices[np.unique([(offsets @ along).argmax() for along in directions])]
    try:
        hull = ConvexHull(corners)
    except QhullError:  # it is flat
        return Shape(corners, np.empty((0, 3), np.int64))
    faces = hull.simplices.astype(np.int64)
    outward = np.linalg.det((corners - corners.mean(axis=0))[faces]) > 0
    return Shape(corners, np.where(outward[:, None], faces, faces[:, ::-1]))


def _rod(end: Floats, radius: float) -> list[Shape]:
    meshes = [trimesh.creation.icosphere(subdivisions=2, radius=1.5 * radius)]
    if np.linalg.norm(end) > radius:
        meshes.append(trimesh.creation.cylinder(radius, segment=[np.zeros(3), end]))
    return [Shape(np.array(mesh.vertices), np.array(mesh.faces)) for mesh in meshes]


def _joined(shapes: Sequence[Shape]) -> Shape:
    vertices, faces = trimesh.util.append_faces(
        [shape.vertices for shape in shapes], [shape.faces for shape in shapes]
    )
    return Shape(vertices, faces.reshape(-1, 3), shapes[0].colour)
