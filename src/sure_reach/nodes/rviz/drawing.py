"""What RViz shows of a reach, as markers in the root frame."""

import textwrap
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.control.signals import Report
from sure_reach.nodes.messages.basics import point_message, pose_message
from sure_reach.nodes.messages.statuses import GOOD_STATES
from sure_reach.task.regions import PostureSet, Target
from sure_reach.viewer.layout import hand_way, joint_places
from sure_reach.viewer.rviz_layout import Surface, View

Colour = tuple[float, float, float, float]

MOST_GHOSTS = 50
GREEN, YELLOW, RED = (0.2, 0.85, 0.4, 1.0), (1.0, 0.8, 0.2, 1.0), (1.0, 0.35, 0.3, 1.0)
BLUE, WHITE = (0.45, 0.7, 1.0, 1.0), (1.0, 1.0, 1.0, 1.0)
_LINE_LENGTH, _MOST_LINES = 60, 4  # of the status's reason


class Drawing:
    """Sizes follow the arm's, so any arm looks right."""

    def __init__(self, body: Body, frame: str) -> None:
        self.frame = frame
        self._body, self._view, self.span = body, View.of(body), workspace_of(body).size

    def surface(self, surface: Surface) -> list[Marker]:
        turn = Rotation.align_vectors([surface.normal], [[0.0, 0.0, 1.0]])[0]
        disc = self._marker("surface", Marker.CYLINDER, (0.6, 0.65, 0.7, 0.35))
        disc.pose = pose_message(surface.centre, turn.as_quat())
        disc.scale = Vector3(x=2 * surface.radius, y=2 * surface.radius, z=2e-4)
        return [disc]

    def target(self, target: Target, namespace: str, colour: Colour) -> list[Marker]:
        ball = self._marker(namespace, Marker.SPHERE, colour, size=0.04)
        ball.pose = pose_message(target.hand_position(self._body))
        return [ball]

    def ghosts(self, goals: PostureSet) -> list[Marker]:
        """An even sample of the postures as faint arms, each as opaque as it is heavy."""
        ranks = np.unique(np.linspace(0, len(goals.weights) - 1, MOST_GHOSTS).astype(int))
        shown = np.argsort(-goals.weights, kind="stable")[ranks]
        alphas = 0.05 + 0.45 * goals.weights[shown] / goals.weights.max()
        ghosts = []
        for rank, (index, alpha) in enumerate(zip(shown, alphas, strict=True)):
            places = joint_places(self._body, goals.postures[index])
            ghosts += self.line("goal_postures", places, (*BLUE[:3], alpha), 0.012, rank)
        return ghosts

    def skeleton(self, posture: Floats) -> list[Marker]:
        """Mostly hidden in the links. It shows an arm whose meshes are missing."""
        return self.line("skeleton", joint_places(self._body, posture), WHITE, 0.012)

    def path(self, waypoints: Floats) -> list[Marker]:
        return self.line("planned_path", hand_way(self._body, waypoints), GREEN, 0.005)

    def status(self, report: Report) -> list[Marker]:
        error = f", {1000 * report.error:.1f} mm off" if np.isfinite(report.error) else ""
        colour = WHITE if report.state in GOOD_STATES else RED
        return self.caption(f"{report.state}{error}", report.reason, colour)

    def caption(self, heading: str, detail: str, colour: Colour) -> list[Marker]:
        text, height = (
            self._marker("status", Marker.TEXT_VIEW_FACING, colour),
            self._view.radius / 14,
        )
        text.pose = pose_message(self._view.caption_place)
        text.scale = Vector3(x=0.4 * height, z=height)  # a space's width, the height
        lines = textwrap.wrap(detail, _LINE_LENGTH, max_lines=_MOST_LINES)
        text.text = "\n".join([heading, *lines])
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

    def _marker(self, namespace: str, kind: int, colour: Colour, size: float = 0.0) -> Marker:
        red, green, blue, alpha = map(float, colour)
        return Marker(
            header=Header(frame_id=self.frame),
            ns=namespace,
            type=kind,
            scale=Vector3(x=size * self.span, y=size * self.span, z=size * self.span),
            color=ColorRGBA(r=red, g=green, b=blue, a=alpha),
        )
