"""The picture of a ball task, for RViz and the browser."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Vector3
from numpy.typing import ArrayLike
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.arrays import Floats
from sure_reach.nodes.messages.basics import point_message, pose_message

FRAME = "world"
_BALL = 0.08  # m across
_HAND = (0.2, 0.14, 0.02)
_BESIDE = np.array([0, 0.15, 0])  # the effects' marks stand clear of the ball
_CAPTION_AT = (0, 0, 1.45)


class BallPicture:
    def __init__(self, places: Floats) -> None:
        """`places` is where each effect is drawn."""
        self._places = places
        side = min(0.025, 0.8 / len(places))
        self._effects = _marker("effects", Marker.CUBE_LIST, (0, 0, 0), side, (0.55, 0.6, 0.65, 1))
        self._effects.points = [point_message(place) for place in places + _BESIDE]

    def markers(self, hand: Floats, ball: Floats, goal: int | None, caption: str) -> MarkerArray:
        palm = hand - (0, 0, (_BALL + _HAND[2]) / 2)
        wanted = _marker("goal", Marker.SPHERE, self._places[goal or 0], 0.13, (0.1, 0.8, 0.3, 0.4))
        wanted.action = Marker.DELETE if goal is None else Marker.ADD
        text = _marker("caption", Marker.TEXT_VIEW_FACING, _CAPTION_AT, 0.07, (0.6, 0.65, 0.7, 1))
        text.text, text.scale.x = caption, 0.025  # RViz takes x as the width of a space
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
