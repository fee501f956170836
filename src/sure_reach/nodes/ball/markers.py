"""The picture of a ball task, for RViz and the browser."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import InteractiveMarker, InteractiveMarkerControl, Marker, MarkerArray

from sure_reach.arrays import Floats
from sure_reach.nodes.ball.cases import Case
from sure_reach.nodes.messages.basics import point_message, pose_message

FRAME = "world"
_BALL = 0.08  # m across
_HAND = (0.2, 0.14, 0.02)
_CAPTION_AT, _BOARD_AT = (0, 0, 1.35), (0.45, 0, 1.58)
_LABEL, _BUTTON = 0.05, 0.07  # m high
_GREY, _WHITE = (0.55, 0.6, 0.65, 1), (1, 1, 1, 1)


class BallPicture:
    def __init__(self, case: Case) -> None:
        self._case, self._places = case, case.places
        self._spacing = float(np.linalg.norm(np.diff(case.places, axis=0), axis=1).min())
        self._is_upright = bool(np.ptp(case.places[:, 2]))  # or the effects lie along the ground
        self._marks = case.places + ((0.2, 0, 0) if self._is_upright else (0, 0.2, 0))
        side = min(0.025, 0.6 * self._spacing)
        self._effects = _marker("effects", Marker.CUBE_LIST, (0, 0, 0), side, _GREY)
        self._effects.points = [point_message(place) for place in self._marks]

    def markers(self, hand: Floats, ball: Floats, goal: int | None, caption: str) -> MarkerArray:
        palm = hand - (0, 0, (_BALL + _HAND[2]) / 2)
        wanted = _marker("goal", Marker.SPHERE, self._places[goal or 0], 0.13, (0.1, 0.8, 0.3, 0.4))
        wanted.action = Marker.DELETE if goal is None else Marker.ADD
        text = _text("caption", caption, _CAPTION_AT, 0.07, _GREY)
        text.action = Marker.ADD if caption else Marker.DELETE
        return MarkerArray(
            markers=[
                _marker("hand", Marker.CUBE, palm, _HAND, (0.3, 0.5, 0.9, 1)),
                _marker("ball", Marker.SPHERE, ball, _BALL, (1, 0.5, 0.1, 1)),
                self._effects,
                wanted,
                text,
            ]
        )

    def labels(self, news: Sequence[str]) -> list[Marker]:
        """As many effects' names as fit, and the title with the agent's `news`."""
        steps = (step for step in (1, 2, 5, 10, 20) if step * self._spacing > 1.2 * _LABEL)
        step, labels = next(steps, 50), []
        gap, shift = (": ", (0.33, 0, 0)) if self._is_upright else ("\n", (0, 0, 0.13))
        for index in range(step - 1, len(self._marks), step):
            name, place = f"E{index + 1}", self._marks[index] + shift
            labels.append(
                _text(name, name + gap + self._case.meanings[index], place, _LABEL, _WHITE)
            )
        lines = [line for item in news for line in textwrap.wrap(item, 60, max_lines=2)]
        board = _text("board", "\n".join([self._case.title, *lines]), _BOARD_AT, 0.06, _WHITE)
        return [*labels, board]

    def buttons(self) -> InteractiveMarker:
        """A button round each effect's mark, named by the effect's number."""
        size = np.full(3, _BUTTON)
        size[2 if self._is_upright else 0] = min(_BUTTON, 0.9 * self._spacing)
        controls = []
        for number, place in enumerate(self._marks, 1):
            button = _marker("", Marker.CUBE, place, size, _GREY)
            button.header = Header()  # so that it lies in its control's frame
            controls.append(
                InteractiveMarkerControl(
                    name=str(number),
                    description=f"Ask for E{number}: {self._case.meanings[number - 1]}",
                    interaction_mode=InteractiveMarkerControl.BUTTON,
                    always_visible=True,
                    markers=[button],
                )
            )
        return InteractiveMarker(header=Header(frame_id=FRAME), name="goals", controls=controls)


def _text(name: str, text: str, position: ArrayLike, height: float, rgba: ArrayLike) -> Any:
    marker = _marker(name, Marker.TEXT_VIEW_FACING, position, height, rgba)
    marker.text, marker.scale.x = text, 0.35 * height  # RViz takes x as the width of a space
    return marker


def _marker(name: str, kind: int, position: ArrayLike, size: ArrayLike, rgba: ArrayLike) -> Any:
    x, y, z = np.full(3, size, float).tolist()
    r, g, b, a = np.asarray(rgba, float).tolist()
    return Marker(
        header=Header(frame_id=FRAME),
        ns=name,
        type=kind,
        pose=pose_message(position),
        scale=Vector3(x=x, y=y, z=z),
        color=ColorRGBA(r=r, g=g, b=b, a=a),
    )
