"""The green ball: a position, and perhaps an orientation or a pointing."""

import math
import warnings
from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.poses import turn_z_onto
from sure_reach.arrays import Floats
from sure_reach.body.workspace import Workspace
from sure_reach.errors import SureReachError
from sure_reach.task.pointing import Pointing
from sure_reach.task.targets import HandTarget
from sure_reach.viewer.dragging import Grip
from sure_reach.viewer.fields import Form
from sure_reach.viewer.site import Colour, Site
from sure_reach.viewer.solids import FAULT

TARGET = (79, 220, 134)
ANY, FULL = "any", "full"
_AXES = {f"{name} axis points": np.eye(3)["xyz".index(name)] for name in "zxy"}
_ANGLES = Form("r, p, y (°)", ("Roll", "Pitch", "Yaw"), (-360.0, 360.0))
_DIRECTION = Form("Direction", ("Direction x", "Direction y", "Direction z"), (-100.0, 100.0))
_TURN_TOLERANCE = 0.01  # radians; a learned arm with few joints turns in no exact plane


class Ball(Grip):
    def __init__(
        self,
        site: Site,
        name: str,
        space: Workspace,
        on_move: Callable[[Floats], None],
        radius: float,
        colour: Colour,
    ) -> None:
        super().__init__(site, name, space, on_move)
        mesh = site.scene.add_icosphere(f"{name}/ball", radius, colour)
        mesh.on_drag(site.relay(self.follow_pointer))


class TargetBall(Ball):
    """`mode`, one of `modes`, says how much of the hand's orientation is asked for."""

    def __init__(
        self, site: Site, space: Workspace, on_move: Callable[[Floats], None], radius: float
    ) -> None:
        super().__init__(site, "/target", space, on_move, radius, TARGET)
        self.mode, self.modes = ANY, (ANY, *(() if space.is_planar else _AXES), FULL)
        self.halo = site.scene.add_icosphere(
            "/target/halo", 1.6 * radius, FAULT, side="back", visible=False
        )
        length = 0.26 * space.size
        self._pointer = site.scene.add_arrows(
            "/target/pointer",
            np.array([[[0, 0, 0], [0, 0, length]]]),
            TARGET,
            shaft_radius=0.025 * length,
            head_radius=0.07 * length,
            head_length=0.2 * length,
            visible=False,
        )
        self._axes = site.scene.add_frame(
            "/target/axes", axes_length=length / 2, axes_radius=0.015 * length, visible=False
        )

    @property
    def form(self) -> Form | None:
        """For the numbers that follow the position."""
        return {ANY: None, FULL: _ANGLES}.get(self.mode, _DIRECTION)

    @property
    def numbers(self) -> Floats:
        if self.turn is None:
            return self.place
        if self.mode != FULL:
            return np.append(self.place, self.turn.apply(_AXES[self.mode]))
        with warnings.catch_warnings(action="ignore"):  # at a pitch of 90°, any split will do
            return np.append(self.place, self.turn.as_euler("xyz", degrees=True).round(2))

    def target(self) -> HandTarget:
        place = self._space.in_plane(self.place)
        if self.turn is None:
            return HandTarget(place)
        if self.mode == FULL:
            return HandTarget(place, self.turn.as_quat(), turn_tolerance=_TURN_TOLERANCE)
        return HandTarget(place, Pointing(self.numbers[3:], axis=_AXES[self.mode]))

    def set_mode(self, mode: str, hand: Rotation) -> None:
        """It begins as the hand is turned, which is the likeliest to be reached."""
        self.mode, self._pointer.visible = mode, mode in _AXES
        self._axes.visible = mode == FULL and self._space.is_planar  # which has no arrows
        self._pointer.wxyz = np.roll(turn_z_onto(_AXES.get(mode, np.eye(3)[2])), 1)
        self.set_turn(None if mode == ANY else hand if self.turn is None else self.turn)

    def show(self, place: Floats, turn: Rotation | None) -> None:
        self.put(place)
        if turn is not None and self.turn is not None and not self.is_held:
            self.set_turn(turn)

    def take(self, numbers: Floats) -> None:
        """As they were typed."""
        place, rest = numbers[:3], numbers[3:]
        if self._space.is_off_plane(place):
            off = abs(self._space.height(place))
            raise SureReachError(f"That is {off:.4f} m off the plane in which the hand moves.")
        turn = None
        if self.mode == FULL:
            turn = Rotation.from_euler("xyz", rest, degrees=True)
        elif self.turn is not None:
            if (length := math.hypot(*rest)) < 1e-9:
                raise SureReachError("The direction must not be 0, 0, 0.")
            # The least turn that does it, so that the rings stay near where they were.
            frame = self.turn * Rotation.from_quat(turn_z_onto(_AXES[self.mode]))
            least = Rotation.from_quat(turn_z_onto(frame.inv().apply(rest / length)))
            turn = frame * least * frame.inv() * self.turn
        self.show(self._space.in_plane(place), turn)
