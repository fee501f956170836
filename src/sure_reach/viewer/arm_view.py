"""The arm, its planned path and its trail, and the stage around them."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import trimesh
import viser
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from sure_reach.arm.description import Arm, Shape
from sure_reach.arm.poses import moved
from sure_reach.arm.side_joints import poses_in_segments, robot_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.task.shapes.mesh import coarsened
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.viewer.layout import hand_way
from sure_reach.viewer.objects import Objects
from sure_reach.viewer.site import Colour, Site, linear
from sure_reach.viewer.solids import OBSTACLE, SMALL, Solid

MOST_TRIANGLES = 120_000  # CAD meshes have more, and a virtual machine draws in software
_FINEST_CELL = 0.001  # a share of the arm's size
_ROD_RADIUS = 0.02  # a share of the arm's size
PATH, TRAIL = (200, 140, 255), (235, 235, 245)
_PLAIN = (0.75, 0.77, 0.8)
_TRAIL_POINTS = 150
_TRAIL_STEP = 0.008  # a share of the arm's size
_TRAIL_END = (40, 47, 60)  # it fades into the background
_STILL = 1e-4  # radians; an arm at rest costs the browser nothing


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


class ArmView:
    def __init__(self, site: Site, body: Body) -> None:
        self._site, self._body, self._size = site, body, workspace_of(body).size
        self._trail: deque[Floats] = deque(maxlen=_TRAIL_POINTS)
        self.posture: Floats | None = None
        self._whole = site.scene.add_frame("/arm", show_axes=False, visible=False)
        shapes, self._side_links = part_shapes(body), side_links(body.arm)
        joints, own = robot_of(body.arm).joints.values(), body.arm.joint_names
        self._side_positions = {
            at.leader: np.inf for at in joints if at.moves and at.name not in own
        }
        names = [f"/arm/{segment}" for segment in range(len(body.arm.joints) + 1)]
        names += [f"/arm/{body.arm.links[index].segment}/link{index}" for index in self._side_links]
        frames = [site.scene.add_frame(name, show_axes=False) for name in names]
        self._segments = [
            *frames[: len(body.arm.joints) + 1],
            site.scene.add_frame("/arm/hand", show_axes=False),
        ]
        self._side_frames = frames[len(body.arm.joints) + 1 :]
        _place(self._side_frames, poses_in_segments(body.arm, {})[self._side_links])
        self.held = Objects(site.scene, "/arm/hand", lambda _: SMALL)
        for name, parts in zip(names, shapes, strict=True):
            for number, part in enumerate(parts):
                red, green, blue = (round(255 * share) for share in (part.colour or _PLAIN)[:3])
                site.scene.add_mesh_simple(
                    f"{name}/{number}",
                    part.vertices,
                    part.faces,
                    color=(red, green, blue),
                    flat_shading=True,
                    side="double",
                )
        self._path, self._trail_line = self._line("/path", PATH, 3), self._line("/trail", TRAIL, 2)
        self._floor = site.scene.add_cylinder(
            "/floor", self._size, 1e-3, OBSTACLE, radial_segments=64, opacity=0.2, visible=False
        )
        self._set_the_stage(min(0.0, *(part.vertices[:, 2].min() for part in shapes[0])))

    def show_posture(self, posture: Floats) -> bool:
        """Whether the arm has moved."""
        if self.posture is not None and np.abs(posture - self.posture).max() < _STILL:
            return False
        self.posture, self._whole.visible = posture, True
        poses = self._body.segment_poses(posture)
        hand = self._body.hand_on(poses[-1])
        _place(self._segments, np.concatenate([poses, hand[None]]))
        self._extend_trail(hand[:3, 3])
        return True

    def show_side_joints(self, positions: Mapping[str, float]) -> None:
        """Any joints' positions. Mimics follow their leaders, and the others stay as they are."""
        known = self._side_positions
        news = {name: at for name, at in positions.items() if name in known and np.isfinite(at)}
        if any(abs(at - known[name]) >= _STILL for name, at in news.items()):
            known |= news
            reported = {name: at for name, at in known.items() if at < np.inf}
            _place(self._side_frames, poses_in_segments(self._body.arm, reported)[self._side_links])

    def show_path(self, waypoints: Floats | None) -> None:
        self._path.visible = waypoints is not None and len(waypoints) > 1
        if waypoints is not None and self._path.visible:
            self._path.points = _segments(hand_way(self._body, waypoints))

    def show_floor(self, floor: Primitive | None) -> None:
        """Only its top, and only as far as the arm reaches."""
        self._floor.visible = floor is not None
        if floor is not None:
            self._floor.position = (0, 0, floor.position[2] + Solid.of(floor).size[2] / 2 - 1e-3)

    def _extend_trail(self, hand: Floats) -> None:
        if self._trail and np.linalg.norm(hand - self._trail[-1]) < _TRAIL_STEP * self._size:
            return
        self._trail.append(hand)
        # The length never changes, so the browser keeps its buffers and colours.
        missing = _TRAIL_POINTS - len(self._trail)
        self._trail.extendleft([hand] * missing)
        self._trail_line.points = _segments(np.array(self._trail))
        if missing:
            self._trail_line.colors = linear(
                _segments(np.linspace(_TRAIL_END, TRAIL, _TRAIL_POINTS))
            )
            self._trail_line.visible = True

    def _line(self, name: str, colour: Colour, pixels: float) -> viser.LineSegmentsHandle:
        return self._site.scene.add_line_segments(
            name,
            np.zeros((1, 2, 3)),
            colour,
            thickness=pixels,
            thickness_units="screen",
            visible=False,
        )

    def _set_the_stage(self, foot: float) -> None:
        """A grid under the arm or behind its plane, and a camera that sees all it can reach."""
        body, space = self._body, workspace_of(self._body)
        hands = body.hand_position(body.arm.random_postures(500, np.random.default_rng(0)))
        seen = np.vstack([hands, np.zeros(3)])
        if space.is_planar:
            normal = space.normal * np.sign(space.normal @ (0.1, -0.3, 1))
            ground = normal * (normal @ space.centre - 0.04 * space.size)
            view = normal + ((0, -0.3, 0) if normal[2] > 0.7 else (0, 0, 0.2))
        else:
            normal, ground, view = np.eye(3)[2], np.array([0, 0, foot]), np.array([1, -0.9, 0.65])
            seen[:, 2] = seen[:, 2].clip(foot - 0.3 * space.size)
        centre = (seen.min(axis=0) + seen.max(axis=0)) / 2
        if not space.is_planar:  # a table in front of it matters more than the air above it
            centre[2] -= 0.17 * np.ptp(seen[:, 2])
        self._site.frame(
            centre, (0.52 if space.is_planar else 0.48) * np.ptp(seen, axis=0).max(), view
        )
        turn = Rotation.align_vectors([normal], [[0, 0, 1]])[0]
        self._site.add_grid(space.size, ground, np.roll(turn.as_quat(), 1))


def _place(frames: Sequence[viser.FrameHandle], poses: Floats) -> None:
    if frames:
        turns = np.roll(Rotation.from_matrix(poses[:, :3, :3]).as_quat(), 1, axis=1)
        for frame, pose, turn in zip(frames, poses, turns, strict=True):
            frame.position, frame.wxyz = pose[:3, 3], turn


def _segments(points: Floats) -> NDArray[np.float32]:
    return np.stack([points[:-1], points[1:]], axis=1).astype(np.float32)
