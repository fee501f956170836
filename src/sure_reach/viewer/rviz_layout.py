"""RViz's first view, and where its status stands."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml
from scipy.optimize import minimize
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of

CAPTION_LINES = 4
_SAMPLES = 2000
_HALF_FIELD = math.tan(math.pi / 8)  # RViz's camera sees 45° from top to bottom
# In radii.
_LINE_HEIGHT = 0.062
_OUTLINE = 1.06  # of the ball, in perspective
_CAPTION_TOP = _OUTLINE + CAPTION_LINES * _LINE_HEIGHT
_BORDER = 0.04
_LIFT = 0.16


@dataclass(frozen=True, eq=False)
class View:
    """In any posture the whole arm lies within the ball of `radius` about `centre`.

    The status stands above that ball in a frame that turns with the camera: x points away from
    it, y to the left and z up. So from no side does the text lie across the arm.
    """

    centre: Floats
    radius: float
    yaw: float
    pitch: float
    lift: float  # of the camera's focus above the centre

    @classmethod
    def of(cls, body: Body) -> "View":
        normal, seen = workspace_of(body).normal, _swept_points(body)
        hull = seen[ConvexHull(seen, qhull_options="QJ").vertices]
        ball = minimize(
            lambda centre: np.linalg.norm(hull - centre, axis=1).max(),
            (hull.min(axis=0) + hull.max(axis=0)) / 2,
            method="Nelder-Mead",
        )
        # An arm that stands seldom works below its base, so the picture may end sooner there.
        lift = _LIFT * ball.fun * (not normal.any() and ball.x[2] > 0)
        if normal.any():
            x, y, z = normal * np.sign(normal @ (0.1, -0.3, 1))
            yaw, pitch = (-math.pi / 2, 1.1) if z > 0.9 else (math.atan2(y, x), math.asin(z))
        else:
            yaw, pitch = -0.6, 0.45
        return cls(ball.x, float(ball.fun), yaw, pitch, float(lift))

    @property
    def line_height(self) -> float:
        return _LINE_HEIGHT * self.radius

    def caption_place(self, lines: int) -> Floats:
        """Its middle, in the frame that turns with the camera. Its first line never moves."""
        return np.array([0.0, 0.0, _CAPTION_TOP * self.radius - lines * self.line_height / 2])

    def in_first_view(self, place: Floats) -> Floats:
        """From that frame into the root's."""
        return self.centre + Rotation.from_euler("ZY", [self.yaw + math.pi, self.pitch]).apply(
            place
        )

    def orbit(self) -> dict[str, Any]:
        """The settings of RViz's Orbit camera."""
        half = (_CAPTION_TOP + _BORDER) * self.radius - self.lift * math.cos(self.pitch)
        focus = self.centre + np.array([0.0, 0.0, self.lift])
        return {
            "Distance": half / _HALF_FIELD - self.lift * math.sin(self.pitch),
            "Pitch": self.pitch,
            "Yaw": self.yaw % math.tau,
            "Focal Point": dict(zip("XYZ", focus.tolist(), strict=True)),
        }


def _swept_points(body: Body) -> Floats:
    """The hand, and the corners of a box about each link, in many postures."""
    postures = body.arm.random_postures(_SAMPLES, np.random.default_rng(0))
    # Half of them are stretched, so that many joints stand at their limits.
    postures[::2] += postures[::2] - postures.mean(axis=0)
    postures = postures.clip(body.arm.lower, body.arm.upper)
    poses, points = body.segment_poses(postures), [body.hand_position(postures)]
    for link in body.arm.links:
        shapes = [shape.vertices for shape in link.visuals or link.collisions]
        vertices = np.vstack(shapes or [np.zeros(3)])
        corners = np.array(
            [*itertools.product(*zip(vertices.min(0), vertices.max(0), strict=True))]
        )
        points.append(moved(corners, poses[:, link.segment] @ link.pose_in_segment).reshape(-1, 3))
    return np.vstack(points)


def fitted_configuration(
    text: str, body: Body, frame_prefix: str = "", goal_pose: bool = True
) -> str:
    """An RViz configuration with this arm's root frame, and a camera that fits its size."""
    configuration = yaml.safe_load(text)
    manager = configuration["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = frame_prefix + body.arm.root
    for display in manager.get("Displays", ()):
        if frame_prefix and display["Class"] == "rviz_default_plugins/RobotModel":
            display["TF Prefix"] = frame_prefix.removesuffix("/")  # RViz adds the slash
    if not goal_pose:
        manager["Tools"] = [at for at in manager["Tools"] if not at["Class"].endswith("/SetGoal")]
    manager["Views"]["Current"] |= View.of(body).orbit()
    return str(yaml.safe_dump(configuration, sort_keys=False))
