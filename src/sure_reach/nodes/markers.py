"""The node that draws a reach for RViz. It needs nothing but the other nodes' topics."""

from collections import deque
from importlib.util import find_spec
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState, PointCloud2
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.arrays import Floats
from sure_reach.geometry.targets import position_of
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.parameters import MODEL, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.messages.goals import goals_of
from sure_reach.nodes.messages.joints import PostureReader
from sure_reach.nodes.messages.obstacles import replacing_markers
from sure_reach.nodes.messages.paths import waypoints_of
from sure_reach.nodes.messages.status import LIVE_STATES, report_of
from sure_reach.nodes.rviz.drawing import GREEN, YELLOW, Drawing
from sure_reach.task.failure import State

PARAMETERS = (
    MODEL,
    Parameter(
        "surface_height",
        0.0,
        "The z of the surface to click on. A planar arm's surface lies in its plane.",
        "m",
        (-100, 100),
        live=True,
    ),
)
LAYERS = ("surface", "target", "next_target", "goal_postures", "planned_path", "trail", "status")

_PERIOD = 0.05
_TRAIL_POINTS = 200
_TRAIL_STEP = 0.002  # a share of the arm's span


class Markers(BaseNode):
    """Each layer has a latched topic `markers/<layer>`, so RViz may start at any time."""

    def __init__(self) -> None:
        super().__init__("markers", PARAMETERS)
        self._body = model_at(self.values["model"]).body
        self._drawing, self._postures = (
            Drawing(self._body),
            PostureReader(self._body.arm.joint_names),
        )
        self._trail: deque[Floats] = deque(maxlen=_TRAIL_POINTS)
        self._layers = {
            layer: self.create_publisher(MarkerArray, f"markers/{layer}", qos.LATCHED)
            for layer in LAYERS
        }
        self._handle = None
        if find_spec("interactive_markers") is not None:
            from sure_reach.nodes.rviz.target_handle import TargetHandle

            self._handle = TargetHandle(self, self._drawing, self._body.arm.root)
        self._joint_states = Inbox(self, JointState, "joint_states", qos.SENSOR)
        self._sources = [
            (Inbox(self, PointCloud2, "goal_postures", qos.RELIABLE), self._draw_goals),
            (Inbox(self, PointCloud2, "chosen_postures", qos.RELIABLE), self._draw_goals),
            (Inbox(self, PointCloud2, "next_goal_postures", qos.RELIABLE), self._draw_next_goals),
            (Inbox(self, JointTrajectory, "planned_path", qos.RELIABLE), self._draw_path),
            (Inbox(self, DiagnosticStatus, "reach_status", qos.LATCHED), self._draw_status),
        ]
        self.apply_values(self.values)
        self.every(_PERIOD, self._redraw)

    def apply_values(self, values: dict[str, Any]) -> None:
        self._show("surface", self._drawing.surface(values["surface_height"]))

    def wind_down(self) -> bool:
        if self._handle is not None:
            self._handle.close()
        return True

    def _redraw(self) -> None:
        posture = self._postures.read(self._joint_states.take())
        if posture is not None and np.isfinite(posture).all():
            self._draw_trail(posture)
        for inbox, draw in self._sources:
            for message in inbox.take()[-1:]:
                draw(message)

    def _draw_trail(self, posture: Floats) -> None:
        hand = self._body.hand_position(posture)
        if not self._trail:
            self._move_handle(hand)
        elif np.linalg.norm(hand - self._trail[-1]) < _TRAIL_STEP * self._drawing.span:
            return
        self._trail.append(hand)
        trail = self._drawing.line("trail", self._trail, YELLOW, 0.005)
        self._show("trail", trail + self._drawing.skeleton(posture))

    def _draw_goals(self, message: PointCloud2) -> None:
        goals = goals_of(message, self._body.arm)
        self._show("target", self._drawing.target(goals.target, "target", GREEN))
        self._show("goal_postures", self._drawing.ghosts(goals))
        self._move_handle(position_of(goals.target, self._body))

    def _draw_next_goals(self, message: PointCloud2) -> None:
        target = goals_of(message, self._body.arm).target
        self._show("next_target", self._drawing.target(target, "next_target", YELLOW))

    def _draw_path(self, message: JointTrajectory) -> None:
        waypoints = waypoints_of(message, self._body.arm.joint_names)
        self._show("planned_path", self._drawing.path(waypoints))

    def _draw_status(self, message: DiagnosticStatus) -> None:
        report = report_of(message)
        self._show("status", self._drawing.status(report))
        if report.state not in (*LIVE_STATES, State.SUPERSEDED, State.REJECTED):
            self._show("planned_path", [])
            if report.target_id:
                self._show("next_target", [])

    def _move_handle(self, position: Floats) -> None:
        if self._handle is not None:
            self._handle.move_to(position)

    def _show(self, layer: str, markers: list[Marker]) -> None:
        self._layers[layer].publish(replacing_markers(markers))


def main() -> int:
    return run(Markers)
