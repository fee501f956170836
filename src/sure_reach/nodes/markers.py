"""The node that draws a reach for RViz, and passes on what is clicked, dragged and chosen there."""

import math
import time
from collections import deque
from functools import partial
from typing import Any

from geometry_msgs.msg import PointStamped
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.arrays import Floats
from sure_reach.body.workspace import workspace_of
from sure_reach.control.halts import REPEATS, Backlog
from sure_reach.control.marker_scene import FLOOR_KEY, Key
from sure_reach.control.signals import Answer, Report
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.commands import Commands
from sure_reach.nodes.base.display_topics import DisplayTopics
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.lasting import LastingMarkers
from sure_reach.nodes.base.models import model_at, sketch_at
from sure_reach.nodes.base.parameters import MODEL, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.messages.basics import xyz
from sure_reach.nodes.messages.marker_bytes import bytes_of
from sure_reach.nodes.messages.obstacles import (
    deletion_marker,
    held_of,
    obstacle_marker,
    scene_of,
    thinned_of,
)
from sure_reach.nodes.rviz.drawing import GREEN, YELLOW, Colour, Drawing
from sure_reach.nodes.rviz.handles import Handles
from sure_reach.nodes.rviz.layers import Layers
from sure_reach.task.failure import RejectedError, State
from sure_reach.task.regions import PostureSet
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.values import finite_vector
from sure_reach.viewer.narration import UNDER_WAY
from sure_reach.viewer.rviz_obstacles import Edits, MovableObstacles
from sure_reach.viewer.rviz_steering import Steering
from sure_reach.viewer.rviz_surface import Surfaces
from sure_reach.viewer.status import Status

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

_PERIOD = 0.05
_TRAIL_POINTS = 200
_TRAIL_STEP = 0.002  # a share of the arm's span
_NOTICE_TIME = 4.0  # seconds
_STARTING = Status(
    "starting",
    "calm",
    "Waiting for the nodes. A first start is compiling their code, which takes a minute or two.",
)


class Markers(BaseNode):
    def __init__(self) -> None:
        super().__init__("markers", PARAMETERS)
        # DDS serves a latched message while this thread is busy learning or compiling.
        starting, sketch = LastingMarkers(self, "markers/starting"), sketch_at(self.values["model"])
        self._frames = Frames(self, sketch)
        starting.show([Drawing(sketch, self._frames.drawn_root).caption(_STARTING)])
        self._body = body = model_at(self.values["model"]).body
        self._drawing = drawing = Drawing(body, self._frames.drawn_root)
        self._surfaces = Surfaces(body)
        self._surfaces.patches(self._surfaces.at(), None)  # compiled before RViz awaits answers
        self._layers = Layers(self, body, drawing)
        self._commands = Commands(self, self._notify, Backlog(REPEATS))
        self._steering = steering = Steering(body, self._commands, self._notify, self._add_obstacle)
        self._obstacles = MovableObstacles(body, self._send_edits, steering.hear_edit)
        self._handles = Handles(
            self, drawing, workspace_of(body), steering, self._obstacles, self._notify
        )
        self._trail: deque[Floats] = deque(maxlen=_TRAIL_POINTS)
        self._scene: dict[Key, Primitive] = {}
        self._held: dict[Key, Primitive] = {}
        self._path: Floats | None = None
        self._notice, self._notice_ends = "", -math.inf
        self._edits = self.create_publisher(MarkerArray, "obstacles", qos.LOSSLESS)
        self._topics = DisplayTopics(
            self,
            body.arm,
            posture=self._take_posture,
            scene=self._take_scene,
            goals=steering.narrator.hear_goals,
            next_goals=self._draw_next_goals,
            path=self._take_path,
            report=self._take_report,
        )
        self._topics.sources += [
            (Inbox(self, PointStamped, "markers/click", qos.LAST), self._take_click),
        ]
        self.apply_values(self.values)
        starting.show([])
        self.every(_PERIOD, self._cycle)

    def apply_values(self, values: dict[str, Any]) -> None:
        height, floor = values["surface_height"], self._scene.get(FLOOR_KEY)
        surface = self._surfaces.at(height if math.isfinite(height) else None, _top_of(floor))
        self._surface, patches = surface, self._surfaces.patches(surface, floor)
        self._layers.show("surface", self._drawing.surface(*patches, surface.normal))
        self._obstacles.hear_surface(surface.centre[2])

    def wind_down(self) -> bool:
        self._handles.close()
        self._layers.close()
        return True

    def _cycle(self) -> None:
        steering, outcome = self._steering, self._commands.poll()
        steering.narrator.hear_drive(self._commands.drive)
        self._topics.pass_on([] if outcome is None else [(steering.hear_preview, outcome)])
        steering.cycle()
        self._obstacles.cycle()
        self._handles.update()
        self._draw()
        self._layers.show_status(self._status())
        self._layers.flush()

    def _draw(self) -> None:
        layers, drawing, steering = self._layers, self._drawing, self._steering
        preview, refusal = steering.narrator.preview, steering.narrator.refusal
        goals = None if preview or refusal else steering.narrator.goals
        if not (preview or refusal):
            layers.follow("end_posture", None, list)
        layers.follow("target", goals, partial(self._ball, "target", GREEN))
        layers.show_goals(goals, steering.narrator.is_under_way)
        path = self._path if steering.narrator.is_under_way else None
        layers.follow("planned_path", preview.postures if preview else path, drawing.path)
        layers.show_preview(preview, self._topics.positions | steering.previewed_fingers)
        layers.show_refusal(
            refusal, steering.posture, self._topics.positions, self._scene, self._held
        )

    def _status(self) -> Status:
        if time.monotonic() < self._notice_ends:
            return Status("not done", "bad", self._notice)
        if not self._topics.has_heard_controller:
            return _STARTING
        steering = self._steering
        return self._topics.silence or steering.narrator.status(steering.posture, steering.can_go)

    def _take_posture(self, posture: Floats) -> None:
        self._steering.hear_posture(posture)
        hand = self._body.hand_position(posture)
        if not self._trail or math.dist(hand, self._trail[-1]) > _TRAIL_STEP * self._drawing.span:
            self._trail.append(hand)
            trail = self._drawing.line("trail", self._trail, YELLOW, 0.005)
            self._layers.show("trail", trail + self._drawing.skeleton(posture))

    def _take_click(self, click: PointStamped) -> None:
        try:
            self._steering.click(self._surface.hit(self._place_of(click)))
        except RejectedError as error:
            self._notify(str(error))

    def _place_of(self, click: PointStamped) -> Floats:
        point = finite_vector("The clicked point", xyz(click.point), 3)
        return self._frames.position_in_root(point, click.header)

    def _take_scene(self, message: MarkerArray) -> None:
        floor = _top_of(self._scene.get(FLOOR_KEY))
        self._scene, self._held = scene_of(message, self.complain), held_of(message, self.complain)
        self._obstacles.hear(self._scene, thinned_of(message))
        if _top_of(self._scene.get(FLOOR_KEY)) != floor:
            self.apply_values(self.values)

    def _take_path(self, waypoints: Floats) -> None:
        self._path = waypoints

    def _take_report(self, report: Report) -> None:
        if report.state not in (*UNDER_WAY, State.REJECTED):
            self._path = None
            if report.target_id:
                self._layers.show("next_target", [])
        if report.state in (State.PLANNING, State.STOPPED):  # newer than the notice
            self._notice_ends = -math.inf
        self._steering.hear_report(report)

    def _draw_next_goals(self, answer: Answer) -> None:
        goals = answer.outcome if isinstance(answer.outcome, PostureSet) else None
        self._layers.show("next_target", self._ball("next_target", YELLOW, goals) if goals else [])

    def _ball(self, layer: str, colour: Colour, goals: PostureSet) -> list[Marker]:
        return [self._drawing.ball(goals.target.hand_position(self._body), layer, colour)]

    def _add_obstacle(self, shape: str) -> None:
        pose = self._steering.handle.pose
        target = workspace_of(self._body).centre if pose is None else pose[:3, 3]
        self._obstacles.add(shape, self._steering.posture, target)

    def _send_edits(self, edits: Edits) -> None:
        markers = [
            deletion_marker(key) if part is None else obstacle_marker(part, key)
            for key, part in edits.items()
        ]
        self._edits.publish(bytes_of(markers))

    def _notify(self, sentence: str) -> None:
        self._notice, self._notice_ends = sentence, time.monotonic() + _NOTICE_TIME


def _top_of(floor: Primitive | None) -> float | None:
    return None if floor is None else float(floor.position[2] + floor.extents[2] / 2)


def main() -> int:
    return run(Markers)
