"""The arm, its planned path and its trail, and the stage around them."""

from collections import deque
from collections.abc import Mapping

import numpy as np
import viser
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.control.marker_scene import Key
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.viewer.figure import Figure, part_shapes
from sure_reach.viewer.layout import hand_way
from sure_reach.viewer.site import Colour, Site, linear
from sure_reach.viewer.solids import FAULT, OBSTACLE, Solid

PATH, TRAIL = (170, 100, 255), (235, 235, 245)
_TRAIL_POINTS = 150
_TRAIL_STEP = 0.008  # a share of the arm's size
_TRAIL_END = (40, 47, 60)  # it fades into the background
_APART = 0.005  # radians
_STILL = 1e-4  # radians; an arm at rest costs the browser nothing


class ArmView:
    """`phantom` is a second arm, for where the first would be."""

    def __init__(self, site: Site, body: Body) -> None:
        self._site, self._body, self._size = site, body, workspace_of(body).size
        self._trail: deque[Floats] = deque(maxlen=_TRAIL_POINTS)
        self.posture: Floats | None = None
        shapes = part_shapes(body)
        self.arm = Figure(site.scene, "/arm", body, shapes)
        self.phantom = Figure(site.scene, "/phantom", body, shapes, PATH)
        joints, own = robot_of(body.arm).joints.values(), body.arm.joint_names
        self._side_positions = {
            at.leader: np.inf for at in joints if at.moves and at.name not in own
        }
        self._path, self._trail_line = self._line("/path", PATH, 3), self._line("/trail", TRAIL, 2)
        self._floor = site.scene.add_cylinder(
            "/floor", self._size, 1e-3, OBSTACLE, radial_segments=64, opacity=0.2, visible=False
        )
        self._set_the_stage(min(0.0, *(part.vertices[:, 2].min() for part in shapes[0])))

    def show_posture(self, posture: Floats) -> bool:
        """Whether the arm has moved."""
        if self.posture is not None and np.abs(posture - self.posture).max() < _STILL:
            return False
        self.posture = posture
        self.arm.show(posture)
        self._extend_trail(self.arm.hand.position.copy())
        return True

    def show_phantom(self, posture: Floats | None) -> None:
        """Not where the arm is, since the two would flicker through each other."""
        is_apart = (
            posture is None or self.posture is None or np.abs(posture - self.posture).max() > _APART
        )
        self.phantom.show(posture if is_apart else None)

    def show_side_joints(self, positions: Mapping[str, float]) -> None:
        """Any joints' positions. Mimics follow their leaders, and the others stay as they are."""
        known = self._side_positions
        news = {name: at for name, at in positions.items() if name in known and np.isfinite(at)}
        if any(abs(at - known[name]) >= _STILL for name, at in news.items()):
            known |= news
            reported = {name: at for name, at in known.items() if at < np.inf}
            for figure in (self.arm, self.phantom):
                figure.show_side_joints(reported)

    def show_held(self, objects: Mapping[Key, Primitive]) -> None:
        for figure in (self.arm, self.phantom):
            figure.held.show(objects)

    def show_path(self, waypoints: Floats | None) -> None:
        self._path.visible = waypoints is not None and len(waypoints) > 1
        if waypoints is not None and self._path.visible:
            self._path.points = _segments(hand_way(self._body, waypoints))

    def show_floor(self, floor: Primitive | None, is_at_fault: bool) -> None:
        """Only its top, and only as far as the arm reaches."""
        self._floor.visible = floor is not None
        self._floor.color = FAULT if is_at_fault else OBSTACLE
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


def _segments(points: Floats) -> NDArray[np.float32]:
    return np.stack([points[:-1], points[1:]], axis=1).astype(np.float32)
