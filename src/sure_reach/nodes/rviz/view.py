"""RViz's first view of an arm, and the place in it for the status. It needs no ROS."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml

from sure_reach.arrays import Floats
from sure_reach.geometry.workspace import workspace_of
from sure_reach.learning.body import Body
from sure_reach.nodes.rviz.surface import Surfaces

_FIELD_OF_VIEW = math.pi / 4  # RViz's, from top to bottom
_HALF_HEIGHT = 1.3  # of the picture, in radii
_CAPTION_HEIGHT = 1.1  # above the picture's middle, in radii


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


def fitted_configuration(text: str, body: Body) -> str:
    """An RViz configuration with this arm's root frame, and a camera that fits its size."""
    configuration = yaml.safe_load(text)
    manager = configuration["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = body.arm.root
    manager["Views"]["Current"] |= View.of(body).orbit()
    return str(yaml.safe_dump(configuration, sort_keys=False))
