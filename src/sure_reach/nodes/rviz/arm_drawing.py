"""The arm where it is not: at a preview's end, on its way there, or where it would collide."""

from collections.abc import Callable, Collection, Mapping
from functools import reduce

import numpy as np
from visualization_msgs.msg import Marker

from sure_reach.arm.description import Link, Shape
from sure_reach.arm.export import stl_file
from sure_reach.arm.poses import pose_of
from sure_reach.arm.side_joints import poses_in_segments
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.files import cache_folder
from sure_reach.nodes.messages.basics import matrix_message
from sure_reach.nodes.rviz.drawing import RED, Colour, Drawing
from sure_reach.task.shapes.mesh import coarsened

_DETAIL = 0.008  # of the arm's span
_MOST_FACES = 3000  # of a link, beyond which it is coarsened
_SWOLLEN = 1.06  # a marked link, which may lie over the real one


class ArmDrawing:
    """RViz reads each link's mesh from a file in the cache. A link without one is left out."""

    def __init__(self, body: Body, drawing: Drawing, complain: Callable[[str], None]) -> None:
        self._body, self._drawing = body, drawing
        self._meshes: dict[int, tuple[str, Floats]] = {}  # by link: the file, and its origin there
        try:
            for index, link in enumerate(body.arm.links):
                if link.visuals or link.collisions:
                    self._meshes[index] = _mesh_of(link, _DETAIL * drawing.span)
        except SureReachError as error:
            complain(f"Previews lack some of the arm's links. {error}")

    def at(
        self,
        posture: Floats,
        side_joints: Mapping[str, float],
        colour: Colour | None,
        marked: Collection[str] = (),
    ) -> list[Marker]:
        """Its moving links in `colour`, if there is one, and the `marked` links in red."""
        links, segments = self._body.arm.links, self._body.segment_poses(posture)
        poses = poses_in_segments(self._body.arm, side_joints)
        poses = segments[[link.segment for link in links]] @ poses
        markers = [] if colour is None else self._drawing.skeleton(posture, colour)
        for index in self._meshes:
            if links[index].name in marked:
                markers.append(self._link(index, poses[index], RED, _SWOLLEN))
            elif colour is not None and links[index].segment:
                markers.append(self._link(index, poses[index], colour))
        return markers

    def _link(self, index: int, pose: Floats, colour: Colour, scale: float = 1.0) -> Marker:
        name = self._body.arm.links[index].name
        marker = self._drawing.marker(name, Marker.MESH_RESOURCE, colour, scale)
        marker.mesh_resource, origin = self._meshes[index]
        marker.pose = matrix_message(pose @ origin)
        return marker


def _mesh_of(link: Link, detail: float) -> tuple[str, Floats]:
    """About its own middle, so that it can be scaled."""
    whole = reduce(_joined, link.visuals or link.collisions)
    middle = (whole.vertices.min(axis=0) + whole.vertices.max(axis=0)) / 2
    shape = Shape(whole.vertices - middle, whole.faces)
    if len(shape.faces) > _MOST_FACES and len((coarse := coarsened(shape, detail)).faces):
        shape = coarse
    path = stl_file(shape, cache_folder() / "descriptions" / "links")
    return f"file://{path}", pose_of(middle.tolist(), [0, 0, 0])


def _joined(first: Shape, second: Shape) -> Shape:
    faces = np.vstack([first.faces, second.faces + len(first.vertices)])
    return Shape(np.vstack([first.vertices, second.vertices]), faces)
