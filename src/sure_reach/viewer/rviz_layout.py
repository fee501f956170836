"""Where RViz shows things: the surface to click on, the first view, and the status."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.task.failure import RejectedError

_SAMPLES = 1000
_FRINGE = 0.02  # the share of postures whose hand is too low, or too high, to be worth a surface
_RIM = 1.03  # RViz draws a disc as a polygon inside it
_DEPTH_ERROR = 0.012  # metres; RViz reads a click's depth in steps of 6 mm
_FIELD_OF_VIEW = math.pi / 4  # RViz's, from top to bottom
_HALF_HEIGHT = 1.3  # of the picture, in radii
_CAPTION_HEIGHT = 1.1  # above the picture's middle, in radii


@dataclass(frozen=True, eq=False)
class Surface:
    """A disc."""

    centre: Floats
    normal: Floats
    radius: float

    def hit(self, click: Floats) -> Floats:
        """The click's place on it. RViz reports whatever is drawn under the pointer."""
        height = (click - self.centre) @ self.normal
        place = click - height * self.normal
        is_within = np.linalg.norm(place - self.centre) < self.radius + _DEPTH_ERROR
        if not (abs(height) < _DEPTH_ERROR and is_within):
            raise RejectedError("That click was not on the surface, so it is no target.")
        return place


class Surfaces:
    """Finds an arm's surface. `hands` is a sample of where its hand can be."""

    def __init__(self, body: Body) -> None:
        postures = body.arm.random_postures(_SAMPLES, np.random.default_rng(0))
        self.hands, self._space = body.hand_position(postures), workspace_of(body)
        self._headroom = _hand_depth(body, postures) + PREFERRED_ROOM

    def at(self, height: float | None = None, floor: float | None = None) -> Surface:
        """In a planar arm's plane, else level: at `height`, or where the hand clears the floor."""
        if self._space.is_planar:
            centre, normal = self._space.in_plane(np.zeros(3)), self._space.normal
        else:
            if height is None:
                reached = np.quantile(self.hands[:, 2], [_FRINGE, 1 - _FRINGE])
                height = np.clip(0.0 if floor is None else floor + self._headroom, *reached)
            centre, normal = np.array([0.0, 0.0, height]), np.array([0.0, 0.0, 1.0])
        radius = np.linalg.norm(np.cross(self.hands - centre, normal), axis=1).max()
        return Surface(centre, normal, _RIM * float(radius))


def _hand_depth(body: Body, postures: Floats) -> float:
    """How far the last link and its margin extend below the hand, in every other posture."""
    spheres, last = body.arm.spheres, len(body.arm.joints)
    if spheres is None:
        return 0.0
    segments = np.array([body.arm.links[link].segment for link in spheres.links], dtype=int)
    own = segments == segments.max(initial=0)
    if not own.any():
        return 0.0
    upwards = body.segment_poses(postures)[:, segments.max(), 2]
    bottoms = upwards[:, :3] @ spheres.centres[own].T + upwards[:, 3:] - spheres.radii[own]
    depths = body.hand_position(postures)[:, 2] - bottoms.min(axis=1)
    return float(max(np.median(depths), 0.0) + body.margins[0, last])


@dataclass(frozen=True, eq=False)
class View:
    """The camera looks at `centre`. What the arm reaches lies within about `radius` of that."""

    centre: Floats
    radius: float
    yaw: float
    pitch: float

    @classmethod
    def of(cls, body: Body) -> "View":
        normal, surfaces = workspace_of(body).normal, Surfaces(body)
        seen = np.vstack([surfaces.hands, np.zeros(3)])
        if normal.any():
            x, y, z = normal * np.sign(normal @ (0.1, -0.3, 1))
            yaw, pitch = (-math.pi / 2, 1.1) if z > 0.9 else (math.atan2(y, x), math.asin(z))
        else:
            yaw, pitch = -0.6, 0.55
            seen[:, 2] = seen[:, 2].clip(min(0.0, surfaces.at().centre[2]))
        centre = (seen.min(axis=0) + seen.max(axis=0)) / 2
        return cls(centre, float(np.ptp(seen, axis=0).max() / 2), yaw, pitch)

    @property
    def caption_place(self) -> Floats:
        """At the top of the picture."""
        level = -math.sin(self.pitch) * np.array([math.cos(self.yaw), math.sin(self.yaw)])
        return self.centre + _CAPTION_HEIGHT * self.radius * np.append(level, math.cos(self.pitch))

    def orbit(self) -> dict[str, Any]:
        """The settings of RViz's Orbit camera."""
        return {
            "Distance": _HALF_HEIGHT * self.radius / math.tan(_FIELD_OF_VIEW / 2),
            "Pitch": self.pitch,
            "Yaw": self.yaw % math.tau,
            "Focal Point": dict(zip("XYZ", self.centre.tolist(), strict=True)),
        }


def fitted_configuration(text: str, body: Body, frame_prefix: str = "") -> str:
    """An RViz configuration with this arm's root frame, and a camera that fits its size."""
    configuration = yaml.safe_load(text)
    manager = configuration["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = frame_prefix + body.arm.root
    for display in manager.get("Displays", ()):
        if frame_prefix and display["Class"] == "rviz_default_plugins/RobotModel":
            display["TF Prefix"] = frame_prefix.removesuffix("/")  # RViz adds the slash
    manager["Views"]["Current"] |= View.of(body).orbit()
    return str(yaml.safe_dump(configuration, sort_keys=False))
