"""What RViz shows of a reach, as markers in the root frame."""

import textwrap
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.nodes.messages.basics import point_message, pose_message
from sure_reach.nodes.messages.marker_bytes import PlainMarker, Vector, with_points
from sure_reach.nodes.messages.obstacles import obstacle_marker
from sure_reach.task.regions import PostureSet
from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.viewer.layout import hand_way, joint_places
from sure_reach.viewer.rviz_layout import CAPTION_LINES, View
from sure_reach.viewer.rviz_obstacles import corners_of
from sure_reach.viewer.status import Status

Colour = tuple[float, float, float, float]

MOST_GHOSTS = 50
GREEN, YELLOW, RED = (0.2, 0.85, 0.4, 1.0), (1.0, 0.8, 0.2, 1.0), (1.0, 0.2, 0.2, 1.0)
BLUE, WHITE, GREY = (0.45, 0.7, 1.0, 1.0), (1.0, 1.0, 1.0, 1.0), (0.6, 0.65, 0.7, 1.0)
_MOODS = {"calm": WHITE, "busy": WHITE, "good": (0.6, 1.0, 0.7, 1.0), "bad": (1.0, 0.5, 0.45, 1.0)}
_LINE_LENGTH = 66  # of the status
_MOST_WAYPOINTS = 200
_FAR = 20
_SUNK = 0.001  # metres, so that a ring in the surface's plane lies on top of it


def faint(colour: Colour, alpha: float) -> Colour:
    return (*colour[:3], alpha)


class Drawing:
    """Sizes follow the arm's, so any arm looks right."""

    def __init__(self, body: Body, frame: str) -> None:
        self.frame = frame
        self._body, self.view, self.span = body, View.of(body), workspace_of(body).size

    def surface(self, reached: Floats, others: Floats, normal: Floats) -> list[Marker]:
        """From (count, 4, 3) quadrilaterals."""
        parts = {"within reach": (reached, (0.5, 0.85, 0.75, 0.42))}
        parts["out of reach"] = others, faint(GREY, 0.2)
        # RViz paints translucent markers by their origins, the furthest first.
        markers, origin = [], np.array([0.0, 0.0, -_FAR * self.span])
        for namespace, (patches, colour) in parts.items():
            if len(patches):
                marker = self.marker(namespace, Marker.TRIANGLE_LIST, colour, 1)
                marker.pose = pose_message(origin)
                corners = patches[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
                markers.append(with_points(marker, corners - _SUNK * normal - origin))
        return markers

    def ball(self, place: Floats, namespace: str, colour: Colour, size: float = 0.04) -> Marker:
        ball = self.marker(namespace, Marker.SPHERE, colour, size * self.span)
        ball.pose = pose_message(place)
        return ball

    def shell(
        self, obstacle: Primitive, colour: Colour, gap: float, number: int = 0
    ) -> PlainMarker:
        """Just outside it, by a share of the span."""
        shell = obstacle_marker(obstacle, ("obstacle", number), self.frame)
        is_exact = isinstance(obstacle, Compound) and obstacle.shape == "mesh"
        sizes = (at * (1 + 4 * gap) if is_exact else at + gap * self.span for at in shell.scale)
        return shell._replace(scale=Vector(*sizes), color=_colour_message(colour))

    def outline(self, obstacle: Primitive, colour: Colour, number: int) -> list[Marker]:
        """The edges of the box about it."""
        corners = corners_of(obstacle)[[0, 1, 3, 2, 0, 4, 5, 1, 5, 7, 3, 7, 6, 2, 6, 4]]
        return self.line("outline", corners, colour, 0.008, number)

    def ghosts(self, goals: PostureSet) -> list[Marker]:
        """An even sample of the postures as faint arms, each as opaque as it is heavy."""
        ranks = np.unique(np.linspace(0, len(goals.weights) - 1, MOST_GHOSTS).astype(int))
        shown = np.argsort(-goals.weights, kind="stable")[ranks]
        alphas = 0.05 + 0.45 * goals.weights[shown] / goals.weights.max()
        ghosts = []
        for rank, (index, alpha) in enumerate(zip(shown, alphas, strict=True)):
            places = joint_places(self._body, goals.postures[index])
            ghosts += self.line("goal_postures", places, faint(BLUE, alpha), 0.012, rank)
        return ghosts

    def skeleton(self, posture: Floats, colour: Colour = WHITE) -> list[Marker]:
        """Only for an arm that lacks some of its meshes."""
        arm = self._body.arm
        if {link.segment for link in arm.links if link.visuals} >= {*range(1, len(arm.joints) + 1)}:
            return []
        return self.line("skeleton", joint_places(self._body, posture), colour, 0.012)

    def path(self, waypoints: Floats) -> list[Marker]:
        stride = 1 + len(waypoints) // _MOST_WAYPOINTS
        few = np.vstack([waypoints[:-1:stride], waypoints[-1:]])
        return self.line("planned_path", hand_way(self._body, few), GREEN, 0.007)

    def caption(self, status: Status, turns: bool = False) -> Marker:
        """For the first view or, if it `turns`, in the frame that turns with the camera."""
        detail = textwrap.wrap(status.detail, _LINE_LENGTH, max_lines=CAPTION_LINES - 1)
        place = self.view.caption_place(1 + len(detail))
        place = place if turns else self.view.in_first_view(place)
        return self.text("\n".join([status.state, *detail]), place, _MOODS[status.mood])

    def text(self, words: str, place: Floats, colour: Colour) -> Marker:
        text, height = self.marker("status", Marker.TEXT_VIEW_FACING, colour), self.view.line_height
        text.pose, text.text = pose_message(place), words
        text.scale = Vector3(x=0.6 * height, z=height)  # twice a space's width, and the height
        return text

    def line(
        self,
        namespace: str,
        points: Floats | Sequence[Floats],
        colour: Colour,
        width: float,
        number: int = 0,
    ) -> list[Marker]:
        """Nothing if there are fewer than two points. `width` is a share of the span."""
        line = self.marker(namespace, Marker.LINE_STRIP, colour)
        line.id, line.scale = number, Vector3(x=width * self.span)
        line.points = [point_message(point) for point in points]
        return [line] if len(points) > 1 else []

    def marker(self, namespace: str, kind: int, colour: Colour, size: float = 0.0) -> Marker:
        return Marker(
            header=Header(frame_id=self.frame),
            ns=namespace,
            type=kind,
            scale=Vector3(x=float(size), y=float(size), z=float(size)),
            color=_colour_message(colour),
        )


def _colour_message(colour: Colour) -> ColorRGBA:
    red, green, blue, alpha = map(float, colour)
    return ColorRGBA(r=red, g=green, b=blue, a=alpha)
