"""An arm's meshes, in a posture."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import trimesh
import viser
from scipy.spatial.transform import Rotation

from sure_reach.arm.description import Arm, Shape
from sure_reach.arm.poses import moved
from sure_reach.arm.side_joints import poses_in_segments
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.task.shapes.mesh import coarsened
from sure_reach.viewer.objects import Objects
from sure_reach.viewer.site import Colour
from sure_reach.viewer.solids import SEE_THROUGH, SMALL

MOST_TRIANGLES = 120_000  # CAD meshes have more, and a virtual machine draws in software
_FINEST_CELL = 0.001  # a share of the arm's size
_ROD_RADIUS = 0.02  # a share of the arm's size
_PLAIN = (0.75, 0.77, 0.8)


def side_links(arm: Arm) -> list[int]:
    """Those that move within their segment, such as fingers. Indices into `arm.links`."""
    return [index for index, link in enumerate(arm.links) if not link.rigid]


def part_shapes(body: Body) -> list[list[Shape]]:
    """Of each segment in its frame, and then of each of `side_links` in its own.

    A link whose visual mesh is missing shows its collision shapes, or else a rod.
    """
    arm = body.arm
    links = ElementTree.fromstring(arm.urdf).findall("link")
    meant_to_show = {link.get("name") for link in links if link.find("visual") is not None}
    shapes: list[list[Shape]] = [[] for _ in range(len(arm.joints) + 1)]
    shown = [link for link in arm.links if link.name in meant_to_show] or arm.links
    for link in (link for link in shown if link.rigid):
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
    for link in (arm.links[index] for index in side_links(arm)):
        segments.append(_by_colour(link.visuals or link.collisions) if link in shown else [])
    cell = _FINEST_CELL * size
    while sum(len(shape.faces) for own in segments for shape in own) > MOST_TRIANGLES:
        segments = [[coarsened(shape, cell) for shape in own] for own in segments]
        cell *= 1.4
    return segments


def _by_colour(shapes: Sequence[Shape]) -> list[Shape]:
    """One shape for each colour, since the browser pays for each."""
    groups = defaultdict(list)
    for shape in shapes:
        groups[shape.colour].append(shape)
    return [_joined(group) for group in groups.values()]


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


class Figure:
    """`shapes` are the body's `part_shapes`. With a `tint` it is see-through, and of one colour."""

    def __init__(
        self,
        scene: viser.SceneApi,
        name: str,
        body: Body,
        shapes: list[list[Shape]],
        tint: Colour | None = None,
    ) -> None:
        self._body, self._side_links, self._name = body, side_links(body.arm), name
        self._whole = scene.add_frame(name, show_axes=False, visible=False)
        count, opacity = len(body.arm.joints) + 1, tint and SEE_THROUGH
        names = [f"{name}/{segment}" for segment in range(count)]
        names += [self.frame_of(index)[0] for index in self._side_links]
        frames = [scene.add_frame(name, show_axes=False) for name in names]
        self.hand = scene.add_frame(f"{name}/hand", show_axes=False)
        self._segments, self._side_frames = [*frames[:count], self.hand], frames[count:]
        self.show_side_joints({})
        self.held = Objects(scene, self.hand.name, lambda _: tint or SMALL, opacity)
        # The base never moves, so a second figure's would only flicker through the first's.
        for frame, parts in [*zip(names, shapes, strict=True)][bool(tint) :]:
            for number, part in enumerate(parts):
                red, green, blue = (round(255 * share) for share in (part.colour or _PLAIN)[:3])
                scene.add_mesh_simple(
                    f"{frame}/{number}",
                    part.vertices,
                    part.faces,
                    color=tint or (red, green, blue),
                    opacity=opacity,
                    flat_shading=True,
                    side="front" if tint else "double",
                )

    @property
    def is_shown(self) -> bool:
        return self._whole.visible

    def frame_of(self, index: int) -> tuple[str, Floats]:
        """The frame that a link of `arm.links` moves with, and its pose in that."""
        segment = f"{self._name}/{(link := self._body.arm.links[index]).segment}"
        return (
            (segment, link.pose_in_segment) if link.rigid else (f"{segment}/link{index}", np.eye(4))
        )

    def show(self, posture: Floats | None) -> None:
        self._whole.visible = posture is not None
        if posture is not None:
            poses = self._body.segment_poses(posture)
            _place(self._segments, np.concatenate([poses, self._body.hand_on(poses[-1])[None]]))

    def show_side_joints(self, positions: Mapping[str, float]) -> None:
        _place(self._side_frames, poses_in_segments(self._body.arm, positions)[self._side_links])


def _place(frames: Sequence[viser.FrameHandle], poses: Floats) -> None:
    if frames:
        turns = np.roll(Rotation.from_matrix(poses[:, :3, :3]).as_quat(), 1, axis=1)
        for frame, pose, turn in zip(frames, poses, turns, strict=True):
            frame.position, frame.wxyz = pose[:3, 3], turn
