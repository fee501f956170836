"""What RViz shows of a reach, as markers in the root frame."""

import textwrap
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from geometry_msgs.msg import Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from sure_reach.arrays import Floats
from sure_reach.control.signals import Report
from sure_reach.learning.body import Body
from sure_reach.nodes.messages.geometry import point_message, pose_message
from sure_reach.nodes.messages.status import GOOD_STATES
from sure_reach.task.posture_set import PostureSet
from sure_reach.task.targets import HandTarget, Target

Colour = tuple[float, float, float, float]

MOST_GHOSTS = 50
GREEN, YELLOW, RED = (0.2, 0.85, 0.4, 1.0), (1.0, 0.8, 0.2, 1.0), (1.0, 0.35, 0.3, 1.0)
BLUE, WHITE = (0.45, 0.7, 1.0, 1.0), (1.0, 1.0, 1.0, 1.0)
_PLANAR = 0.02  # the workspace's thickness, as a share of its width
_PATH_STEP = 0.03  # radians between the drawn points of a path


class Drawing:
    """Sizes follow `span`, the hand's greatest distance from the root, so any arm looks right."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._hands = body.hand_position(body.arm.random_postures(1000, np.random.default_rng(0)))
        self.span = float(np.linalg.norm(self._hands, axis=1).max())

    def surface(self, height: float) -> list[Marker]:
        """A disc to click on: in a planar arm's plane, and otherwise level at this height."""
        centre = self._hands.mean(axis=0)
        _, extents, axes = np.linalg.svd(self._hands - centre, full_matrices=False)
        normal, middle = np.array([0.0, 0.0, 1.0]), np.array([0.0, 0.0, height])
        if extents[2] < _PLANAR * extents[0]:
            normal, middle = axes[2], axes[2] * (axes[2] @ centre)
        turn = Rotation.align_vectors([normal], [[0.0, 0.0, 1.0]])[0]
        disc = self._marker("surface", Marker.CYLINDER, (0.6, 0.65, 0.7, 0.25))
        disc.pose = pose_message(middle, turn.as_quat())
        disc.scale = Vector3(x=2.1 * self.span, y=2.1 * self.span, z=2e-4)
        return [disc]

    def target(self, target: Target, namespace: str, colour: Colour) -> list[Marker]:
        ball = self._marker(namespace, Marker.SPHERE, colour, size=0.04)
        ball.pose = pose_message(self.place_of(target))
        return [ball]

    def place_of(self, target: Target) -> Floats:
        if isinstance(target, HandTarget):
            return target.position
        return self._body.hand_position(target.posture)

    def ghosts(self, goals: PostureSet) -> list[Marker]:
        """The heaviest postures as faint arms, each as opaque as it is heavy."""
        heaviest = np.argsort(-goals.weights, kind="stable")[:MOST_GHOSTS]
        alphas = 0.05 + 0.45 * goals.weights[heaviest] / goals.weights.max()
        ghosts = []
        for rank, (index, alpha) in enumerate(zip(heaviest, alphas, strict=True)):
            places = self._joint_places(goals.postures[index])
            ghosts += self.line("goal_postures", places, (*BLUE[:3], alpha), 0.012, rank)
        return ghosts

    def skeleton(self, posture: Floats) -> list[Marker]:
        """Mostly hidden in the links. It shows an arm whose meshes are missing."""
        return self.line("skeleton", self._joint_places(posture), WHITE, 0.012)

    def path(self, waypoints: Floats) -> list[Marker]:
        """The hand's way, which curves where the joints run straight."""
        legs = [
            np.linspace(start, end, 2 + int(np.abs(end - start).max().clip(0, 10) / _PATH_STEP))
            for start, end in pairwise(waypoints)
        ]
        hands = self._body.hand_position(np.vstack(legs or [waypoints]))
        return self.line("planned_path", hands, GREEN, 0.005)

    def status(self, report: Report) -> list[Marker]:
        text = self._marker(
            "status", Marker.TEXT_VIEW_FACING, WHITE if report.state in GOOD_STATES else RED
        )
        text.pose = pose_message((0, 0, self._hands[:, 2].max() + 0.3 * self.span))
        text.scale = Vector3(x=0.025 * self.span, z=0.06 * self.span)  # a space's width, the height
        error = f", {1000 * report.error:.1f} mm off" if np.isfinite(report.error) else ""
        text.text = "\n".join([f"{report.state}{error}", *textwrap.wrap(report.reason, 50)])
        return [text]

    def line(
        self,
        namespace: str,
        points: Floats | Sequence[Floats],
        colour: Colour,
        width: float,
        number: int = 0,
    ) -> list[Marker]:
        """Nothing if there are fewer than two points. `width` is a share of the span."""
        line = self._marker(namespace, Marker.LINE_STRIP, colour)
        line.id, line.scale = number, Vector3(x=width * self.span)
        line.points = [point_message(point) for point in points]
        return [line] if len(points) > 1 else []

    def _joint_places(self, posture: Floats) -> Floats:
        joints = self._body.segment_poses(posture)[1:, :3, 3]
        return np.vstack([joints, self._body.hand_position(posture)])

    def _marker(self, namespace: str, kind: int, colour: Colour, size: float = 0.0) -> Marker:
        red, green, blue, alpha = map(float, colour)
        return Marker(
            header=Header(frame_id=self._body.arm.root),
            ns=namespace,
            type=kind,
            scale=Vector3(x=size * self.span, y=size * self.span, z=size * self.span),
            color=ColorRGBA(r=red, g=green, b=blue, a=alpha),
        )
