"""Markers on `obstacles` and `scene`."""

import math
from collections.abc import Iterable

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.control.marker_scene import FLOOR_KEY, Edit, Key
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, pose_message, xyz, xyzw
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.shapes.primitives import PRIMITIVES
from sure_reach.task.values import UPRIGHT, finite_vector

_FOREVER_UP_TO = 100_000  # nanoseconds of lifetime, as in RViz
_ACTIONS = {Marker.DELETE: "delete", Marker.DELETEALL: "delete all"}
_SHAPES = {Marker.CUBE: "box", Marker.SPHERE: "sphere", Marker.CYLINDER: "cylinder"}
_TYPES = {shape: kind for kind, shape in _SHAPES.items()}


def obstacle_marker(obstacle: Primitive, key: Key, frame: str = "") -> Marker:
    """The obstacle's name travels in `text`."""
    size = obstacle.extents
    return Marker(
        header=Header(frame_id=frame),
        ns=key[0],
        id=key[1],
        type=_TYPES[obstacle.shape],
        pose=pose_message(obstacle.position, obstacle.orientation),
        scale=Vector3(x=size[0], y=size[1], z=size[2]),
        color=ColorRGBA(r=0.85, g=0.45, b=0.2, a=0.15 if key == FLOOR_KEY else 0.8),
        text=obstacle.name,
    )


def deletion_marker(key: Key) -> Marker:
    return Marker(ns=key[0], id=key[1], action=Marker.DELETE)


def name_of(marker: Marker) -> str:
    label = marker.ns or _SHAPES.get(marker.type, "marker")
    return str(marker.text or f"{label} {marker.id}")[:80]


def obstacle_of(marker: Marker) -> Primitive:
    """In the marker's own frame. A stretched sphere or cylinder gets its largest diameter."""
    name = name_of(marker)
    if marker.type not in _SHAPES:
        raise RejectedError(
            f"The type of {name} must be CUBE (1), SPHERE (2) or CYLINDER (3), not {marker.type}."
        )
    position, size = xyz(marker.pose.position), xyz(marker.scale)
    if finite_vector(f"The scale of {name}", size, 3).min() <= 0:
        raise RejectedError(f"The scale of {name} must be above 0 along x, y and z, not {size}.")
    given = xyzw(marker.pose.orientation)
    orientation = given if any(given) else UPRIGHT  # as RViz reads a quaternion of zeros
    return PRIMITIVES[_SHAPES[marker.type]].sized(position, size, orientation, name)


def edit_of(marker: Marker, frames: Frames) -> Edit:
    header = Header(frame_id=marker.header.frame_id) if marker.frame_locked else marker.header

    def place() -> Primitive:
        if marker.action != Marker.ADD:
            raise RejectedError(f"The action {marker.action} of {name_of(marker)} is unknown.")
        return frames.in_root(obstacle_of(marker), header)

    lifetime = nanoseconds_of(marker.lifetime)
    seconds = lifetime / BILLION if lifetime > _FOREVER_UP_TO else math.inf
    action, key = _ACTIONS.get(marker.action, "add"), (marker.ns, marker.id)
    return Edit(
        action, key, seconds, place, not frames.is_fixed(header), marker.frame_locked, marker
    )


def replacing_markers(markers: Iterable[Marker]) -> MarkerArray:
    """It begins with a delete-all, so that it replaces the markers before it."""
    return MarkerArray(markers=[Marker(id=-1, action=Marker.DELETEALL), *markers])


def scene_of(message: MarkerArray) -> dict[Key, Primitive]:
    """The obstacles of a message on `scene`, which are in the root frame."""
    added = (marker for marker in message.markers if marker.action == Marker.ADD)
    return {(marker.ns, marker.id): obstacle_of(marker) for marker in added}
