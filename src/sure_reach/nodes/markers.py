"""The node that draws a reach for RViz, and turns its clicks and drags into targets."""

import math
import time
from collections import deque
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.arrays import Floats
from sure_reach.control.halts import TOO_LATE, Backlog
from sure_reach.control.marker_scene import FLOOR_KEY
from sure_reach.control.signals import Answer
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import Inbox, in_order
from sure_reach.nodes.base.lasting import ChangesInbox, LastingMarkers
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.parameters import MODEL, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.messages.basics import nanoseconds_of, xyz
from sure_reach.nodes.messages.goals import GoalsInbox
from sure_reach.nodes.messages.joints import PostureReader
from sure_reach.nodes.messages.paths import waypoints_of
from sure_reach.nodes.messages.statuses import report_of
from sure_reach.nodes.messages.targets import point_target_message
from sure_reach.nodes.rviz.drawing import GREEN, YELLOW, Drawing
from sure_reach.task.failure import LIVE_STATES, RejectedError, State
from sure_reach.task.regions import PostureSet
from sure_reach.viewer.rviz_layout import Surfaces

PARAMETERS = (
    MODEL,
    Parameter(
        "surface_height",
        -math.inf,
        "The z of the surface to click on. If infinite, it is as low as the hand clears the floor "
        "with ease, or at 0 with no floor. A planar arm's surface lies in its plane.",
        "m",
        live=True,
    ),
)
LAYERS = ("surface", "target", "next_target", "goal_postures", "planned_path", "trail", "status")

_PERIOD = 0.05
_TRAIL_POINTS = 200
_TRAIL_STEP = 0.002  # a share of the arm's span
_NOTICE_TIME = 4.0  # seconds


class Markers(BaseNode):
    """Each layer has a lasting topic `markers/<layer>`, so RViz may start or reset at any time."""

    def __init__(self) -> None:
        super().__init__("markers", PARAMETERS)
        self._body = body = model_at(self.values["model"]).body
        self._postures, self._frames = PostureReader(body.arm.joint_names), Frames(self, body)
        self._drawing, self._surfaces = Drawing(body, self._frames.drawn_root), Surfaces(body)
        self._trail: deque[Floats] = deque(maxlen=_TRAIL_POINTS)
        self._floor: float | None = None
        self._status: list[Marker] = []
        self._notice_ends, self._backlog = math.inf, Backlog()
        self._layers = {layer: LastingMarkers(self, f"markers/{layer}") for layer in LAYERS}
        self._targets = {
            topic: self.create_publisher(PointStamped, topic, qos.RELIABLE)
            for topic in ("target", "clicked_point")
        }
        self._handle = None
        if find_spec("interactive_markers") is not None:
            from sure_reach.nodes.rviz.target_handle import TargetHandle

            self._handle = TargetHandle(self, body, self._drawing, self._send)
        self._joint_states = Inbox(self, JointState, "joint_states", qos.SENSOR)
        self._sources: list[tuple[Inbox, Callable[[Any], None]]] = [
            (Inbox(self, PointStamped, "markers/click", qos.LAST), self._take_click),
            (ChangesInbox(self, "scene"), self._follow_floor),
            (GoalsInbox(self, "goal_postures", body.arm), self._draw_goals),
            (GoalsInbox(self, "chosen_postures", body.arm), self._draw_goals),
            (GoalsInbox(self, "next_goal_postures", body.arm), self._draw_next_goals),
            (Inbox(self, JointTrajectory, "planned_path", qos.LAST), self._draw_path),
            (
                Inbox(self, DiagnosticStatus, "reach_status", qos.LATCHED_LOSSLESS),
                self._draw_status,
            ),
        ]
        self.apply_values(self.values)
        self.every(_PERIOD, self._redraw)

    def apply_values(self, values: dict[str, Any]) -> None:
        height = values["surface_height"]
        self._surface = self._surfaces.at(height if math.isfinite(height) else None, self._floor)
        self._show("surface", self._drawing.surface(self._surface))

    def wind_down(self) -> bool:
        if self._handle is not None:
            self._handle.close()
        return True

    def _redraw(self) -> None:
        now = time.monotonic()
        self._backlog.tick(now)
        posture = self._postures.read(self._joint_states.take())
        if posture is not None and np.isfinite(posture).all():
            self._draw_trail(posture)
        for draw, message in in_order(self._sources):
            try:
                draw(message)
            except SureReachError as error:
                self.complain(str(error))
        if now > self._notice_ends:
            self._show_status()
        for layer in self._layers.values():
            layer.repeat_if_due()

    def _take_click(self, click: PointStamped) -> None:
        try:
            place = self._frames.position_in_root(np.array(xyz(click.point)), click.header)
            self._send(self._surface.hit(place), "clicked_point")
        except RejectedError as error:
            self._notify(str(error))

    def _send(self, position: Floats, topic: str = "target") -> None:
        if self._backlog.may_be_old(time.monotonic()):
            self._let_go()
            self._notify(TOO_LATE)
        else:
            stamp = nanoseconds_of(self.stamp())
            self._targets[topic].publish(point_target_message(position, stamp))

    def _follow_floor(self, scene: MarkerArray) -> None:
        floors = (item for item in scene.markers if (item.ns, item.id) == FLOOR_KEY)
        floor = next((item.pose.position.z + item.scale.z / 2 for item in floors), None)
        if floor != self._floor:
            self._floor = floor
            self.apply_values(self.values)

    def _draw_trail(self, posture: Floats) -> None:
        hand = self._body.hand_position(posture)
        if not self._trail:
            self._move_handle(hand)
        elif np.linalg.norm(hand - self._trail[-1]) < _TRAIL_STEP * self._drawing.span:
            return
        self._trail.append(hand)
        trail = self._drawing.line("trail", self._trail, YELLOW, 0.005)
        self._show("trail", trail + self._drawing.skeleton(posture))

    def _draw_goals(self, answer: Answer) -> None:
        if not isinstance(goals := answer.outcome, PostureSet):
            return
        self._show("target", self._drawing.target(goals.target, "target", GREEN))
        self._show("goal_postures", ghosts := self._drawing.ghosts(goals))
        if self._handle is not None:
            self._handle.show_ghosts(ghosts)
        self._move_handle(goals.target.hand_position(self._body))

    def _draw_next_goals(self, answer: Answer) -> None:
        if isinstance(goals := answer.outcome, PostureSet):
            self._show("next_target", self._drawing.target(goals.target, "next_target", YELLOW))
        else:
            self._show("next_target", [])

    def _draw_path(self, message: JointTrajectory) -> None:
        waypoints = waypoints_of(message, self._body.arm.joint_names)
        self._show("planned_path", self._drawing.path(waypoints))

    def _draw_status(self, message: DiagnosticStatus) -> None:
        report = report_of(message)
        self._status = self._drawing.status(report)
        self._show_status()
        if report.state == State.STOPPED:
            self._let_go()
        if report.state not in (*LIVE_STATES, State.SUPERSEDED, State.REJECTED):
            self._show("planned_path", [])
            if report.target_id:
                self._show("next_target", [])

    def _show_status(self) -> None:
        self._notice_ends = math.inf
        self._show("status", self._status)

    def _notify(self, sentence: str) -> None:
        self._notice_ends = time.monotonic() + _NOTICE_TIME
        self._show("status", self._drawing.caption("not sent", sentence, YELLOW))

    def _let_go(self) -> None:
        if self._handle is not None:
            self._handle.let_go()

    def _move_handle(self, position: Floats) -> None:
        if self._handle is not None:
            self._handle.move_to(position)

    def _show(self, layer: str, markers: list[Marker]) -> None:
        self._layers[layer].show(markers)


def main() -> int:
    return run(Markers)
