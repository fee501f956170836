"""Moving things with the pointer."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arrays import Floats
from sure_reach.body.workspace import Workspace
from sure_reach.viewer.site import Site

_FARTHEST = 5.0  # arm sizes; near the horizon, a pixel of a plane is very long
_LEAST_MOVE = 1e-5  # metres or radians
_ALIGNED = 0.99  # a cosine


class Grip:
    """A place that is dragged, by its arrows or by a mesh. A planar arm's stays in the plane.

    Given a `turn`, it has rings too. Only a change is reported. So neither a click is, nor the
    release that viser makes up for a page that closes in mid-drag.
    """

    def __init__(
        self, site: Site, name: str, space: Workspace, on_move: Callable[[Floats], None]
    ) -> None:
        self._site, self._space, self._on_move = site, space, on_move
        self.is_held = False
        self._offset = np.zeros(3)  # from the pointer to the place
        self._place = np.zeros(3)
        self.turn: Rotation | None = None
        is_planar = bool(space.is_planar)
        self.arrows = site.scene.add_transform_controls(
            name,
            scale=0.2 * space.size,
            disable_axes=is_planar,
            disable_sliders=True,
            disable_rotations=True,
            depth_test=False,
            visible=False,
        )
        self.arrows.on_update(site.relay(self._follow_arrows))

    @property
    def place(self) -> Floats:
        return self._place

    def put(self, place: Floats) -> None:
        """Show it there, unless it is held."""
        if not self.is_held:
            self._place = self.arrows.position = place

    def set_turn(self, turn: Rotation | None) -> None:
        """A planar arm's has only the ring that lies in its plane, if one does."""
        self.turn, self.arrows.disable_rotations = turn, turn is None
        if turn is not None:
            along_normal = np.abs(turn.inv().apply(self._space.normal))
            x, y, z = (along_normal < _ALIGNED).tolist()
            self.arrows.active_axes = x, y, z
        self.arrows.wxyz = (1, 0, 0, 0) if turn is None else np.roll(turn.as_quat(), 1)

    def follow_pointer(self, event: Any) -> None:
        """Takes the events of a mesh's `on_drag`."""
        if event.phase == "start":
            self.is_held = True
            self._offset = self._place - self._pointed_at(event, event.start_position)
        self._move(self._pointed_at(event, event.end_position) + self._offset, event.phase)
        self.arrows.position = self._place

    def _follow_arrows(self, event: Any) -> None:
        self.is_held |= event.phase == "start"
        turn = None if self.turn is None else Rotation.from_quat(np.roll(self.arrows.wxyz, -1))
        self._move(self.arrows.position, event.phase, turn)
        if not self.is_held:
            self.arrows.position = self._place
            self.set_turn(self.turn)

    def _move(self, place: Floats, phase: str, turn: Rotation | None = None) -> None:
        was_held, self.is_held = self.is_held, self.is_held and phase != "end"
        is_near = np.linalg.norm(place - self._space.centre) < _FARTHEST * self._space.size
        angle = 0.0 if turn is None or self.turn is None else (turn.inv() * self.turn).magnitude()
        if was_held and is_near and max(math.dist(place, self._place), angle) > _LEAST_MOVE:
            self._place, self.turn = np.array(place, dtype=float), turn if angle else self.turn
            self._on_move(self._place)

    def _pointed_at(self, event: Any, point: tuple[float, float, float]) -> Floats:
        """Where the line of sight through the point meets the plane that the place moves in."""
        normal, eye = self._space.normal, event.client.camera.position
        if not normal.any():
            return np.array(point)
        sight = point - eye
        with np.errstate(all="ignore"):
            along = ((self._place - eye) @ normal) / (sight @ normal)
        return eye + sight * along if along > 0 else np.full(3, np.nan)
