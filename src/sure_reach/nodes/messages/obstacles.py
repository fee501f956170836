"""Markers on `obstacles` and `scene`."""

from collections.abc import Iterable

from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.nodes.messages.basics import pose_message, xyz, xyzw
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.shapes.primitives import PRIMITIVES
from sure_reach.task.values import UPRIGHT, finite_vector

Key = tuple[str, int]  # a marker's namespace and id

FLOOR_KEY = ("floor_parameter", 0)
SCENE_FILE_NAMESPACE = "scene_file"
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


def replacing_markers(markers: Iterable[Marker]) -> MarkerArray:
    """It begins with a delete-all, so that it replaces the markers before it."""
    return MarkerArray(markers=[Marker(id=-1, action=Marker.DELETEALL), *markers])


def scene_of(message: MarkerArray) -> dict[Key, Primitive]:
    """The obstacles of a message on `scene`, which are in the root frame."""
    added = (marker for marker in message.markers if marker.action == Marker.ADD)
    return {(marker.ns, marker.id): obstacle_of(marker) for marker in added}
