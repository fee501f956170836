"""The topics `markers/<layer>`, and the interactive markers that are only looked at."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

import numpy as np
from geometry_msgs.msg import Pose
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.api.client.preview import Preview
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.marker_scene import CLOUD_KEY, FLOOR_KEY, Key
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.lasting import LastingMarkers
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import duration_message, pose_message
from sure_reach.nodes.rviz.arm_drawing import ArmDrawing
from sure_reach.nodes.rviz.drawing import BLUE, GREY, RED, Drawing, faint
from sure_reach.nodes.rviz.handle_markers import caption, picture
from sure_reach.nodes.rviz.server import Server
from sure_reach.task.failure import ReachError
from sure_reach.task.regions import PostureSet
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.values import placed
from sure_reach.viewer.narration import played_posture, playing_time
from sure_reach.viewer.status import Status

Source = TypeVar("Source")

# RViz's configuration shows these two as interactive markers, which give way to Publish Point.
_FAINT = ("goal_postures", "end_posture")
_LAYERS = ("surface", "target", "next_target", "planned_path", "trail", "refusal", "status")
_AT_THE_END, _PLAYED = faint(BLUE, 0.5), (0.75, 0.55, 1.0, 0.35)
_PLAYS = 3
_LIFETIME = 0.4  # seconds
_LINGERING = 2.0  # seconds
_PAUSE = 0.3  # seconds


class Layers:
    """Each is latched and repeated, so RViz may start or reset at any time."""

    def __init__(self, node: BaseNode, body: Body, drawing: Drawing) -> None:
        self._body, self._drawing = body, drawing
        self._arm = ArmDrawing(body, drawing, node.complain)
        self._topics = {at: LastingMarkers(node, f"markers/{at}") for at in (*_LAYERS, *_FAINT)}
        self._player = node.create_publisher(MarkerArray, "markers/preview", qos.LAST)
        self._faint, self._caption = self._servers = [
            Server(node, name, drawing.frame, pause=_PAUSE)
            for name in ("faint_arms", "status_text")
        ]
        self._sources: dict[str, object] = {}
        self._status = Status("", "calm")
        self._played_from = self._goals_until = 0.0

    def show(self, layer: str, markers: list[Marker]) -> None:
        self._topics[layer].show(markers)
        if layer in _FAINT:
            self._faint.show(layer, object(), partial(picture, markers), Pose())

    def follow(
        self, layer: str, source: Source | None, draw: Callable[[Source], list[Marker]]
    ) -> bool:
        """Draw it anew if `source` is another object than before, and say whether it was."""
        if is_new := source is not self._sources.get(layer):
            self._sources[layer] = source
            self.show(layer, [] if source is None else draw(source))
        return is_new

    def show_goals(self, goals: PostureSet | None, is_under_way: bool) -> None:
        """However faint, they are in the way of the pointer, so RViz soon ceases to show them."""
        is_new = self.follow("goal_postures", goals, self._drawing.ghosts)
        if is_new or is_under_way:
            self._goals_until = time.monotonic() + _LINGERING
        elif time.monotonic() > self._goals_until:
            self._faint.show("goal_postures", None, partial(picture, []), Pose())

    def show_status(self, status: Status) -> None:
        if status != self._status:
            self._status = status
            self.show("status", [self._drawing.caption(status)])
            make = partial(caption, self._drawing.caption(status, turns=True))
            self._caption.show("status", status, make, pose_message(self._drawing.view.centre))

    def show_preview(self, preview: Preview | None, side_joints: Mapping[str, float]) -> None:
        """The arm at its end, and another that plays it a few times."""
        if preview is None:
            return
        arm = partial(self._arm.at, side_joints=side_joints)
        if self.follow("end_posture", preview, lambda at: arm(at.path[-1], colour=_AT_THE_END)):
            self._played_from = time.monotonic()
        seconds = time.monotonic() - self._played_from
        if preview.duration and seconds < _PLAYS * playing_time(preview):
            # They are moved and left to expire, since RViz would build replaced ones anew.
            markers = arm(played_posture(preview, seconds), colour=_PLAYED)
            for marker in markers:
                marker.lifetime = duration_message(_LIFETIME)
            self._player.publish(MarkerArray(markers=markers))

    def show_refusal(
        self,
        refusal: ReachError | None,
        posture: Floats | None,
        side_joints: Mapping[str, float],
        scene: Mapping[Key, Primitive],
        held: Mapping[Key, Primitive],
    ) -> None:
        """A link that collides in no one posture is marked on the arm as it stands."""
        if refusal is None or refusal is self._sources.get("refusal"):
            self.follow("refusal", refusal, lambda _: [])
            return
        collision, drawing, arm = refusal.collision, self._drawing, list[Marker]()
        place = np.array(refusal.place or [np.nan])
        marks = [drawing.ball(place, "target", RED, 0.06)] if np.isfinite(place).all() else []
        if collision is not None and posture is not None:
            there = np.array(collision.posture)
            is_known = there.shape == posture.shape and np.isfinite(there).all()
            there, names = there if is_known else posture, {collision.link, collision.obstacle}
            arm = self._arm.at(there, side_joints, faint(GREY, 0.3) if is_known else None, names)
            in_hand = {key: placed(at, self._body.hand_pose(there)) for key, at in held.items()}
            for number, (key, part) in enumerate({**scene, **in_hand}.items()):
                if part.label in names or part.name in names:
                    alpha = 0.15 if key == FLOOR_KEY else 0.5
                    marks.append(drawing.shell(part, faint(RED, alpha), 0.006, number))
                    marks += [] if key == CLOUD_KEY else drawing.outline(part, RED, number)
        self.follow("refusal", refusal, lambda _: marks)
        self.follow("end_posture", refusal, lambda _: arm)

    def flush(self) -> None:
        for topic in self._topics.values():
            topic.repeat_if_due()
        for server in self._servers:
            server.flush()

    def close(self) -> None:
        for server in self._servers:
            server.close()
