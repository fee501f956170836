"""Markers on `obstacles` and `scene`. What reads one takes a `Marker` or a `PlainMarker`."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.control.marker_scene import FLOOR_KEY, Edit, Key
from sure_reach.geometry.collision.box_trees import box_tree
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.messages.basics import (
    BILLION,
    nanoseconds_of,
    xyz,
    xyzw,
)
from sure_reach.nodes.messages.marker_bytes import (
    Colour,
    Header,
    PlainMarker,
    Pose,
    Quaternion,
    Vector,
    bytes_of,
    points_of,
    with_points,
)
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.cloud import Boxes, Cloud
from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.files import uri_of
from sure_reach.task.shapes.mesh import Mesh
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.shapes.primitives import PRIMITIVES
from sure_reach.task.values import UPRIGHT, finite_vector

Complain = Callable[[str], None]

_FOREVER_UP_TO = 100_000  # nanoseconds of lifetime, as in RViz
_ACTIONS = {Marker.DELETE: "delete", Marker.DELETEALL: "delete all"}
_SHAPES = {
    Marker.CUBE: "box",
    Marker.SPHERE: "sphere",
    Marker.CYLINDER: "cylinder",
    Marker.CUBE_LIST: "boxes",
    Marker.SPHERE_LIST: "cloud",
    Marker.MESH_RESOURCE: "mesh",
    Marker.TRIANGLE_LIST: "mesh",
}
_TYPES = {shape: kind for kind, shape in _SHAPES.items()}
_HELD, _MESH = (0.2, 0.7, 1.0), (0.88, 0.84, 0.78)  # to stand out from a table
_THINNED = "thinned"  # in a list's `mesh_resource`, which RViz does not read
_KNOWN_TYPES = (
    "CUBE (1), SPHERE (2), CYLINDER (3), CUBE_LIST (6), SPHERE_LIST (7), MESH_RESOURCE (10) or "
    "TRIANGLE_LIST (11)"
)


def obstacle_marker(obstacle: Primitive, key: Key, frame: str = "") -> PlainMarker:
    """The obstacle's name travels in `text`."""
    kind, resource = _TYPES[obstacle.shape], ""
    size: Any
    match obstacle:
        case Mesh(file=str(file)):
            size, points = obstacle.scale, None
            kind, resource = Marker.MESH_RESOURCE, uri_of(Path(file))
        case Mesh():
            size, points = (1, 1, 1), obstacle.corners()
        case Cloud():
            size, points = (2 * obstacle.radius,) * 3, obstacle.points
        case Boxes():
            size, points = obstacle.size, obstacle.points
        case _:
            size, points = obstacle.extents, None
    marker = PlainMarker(
        header=Header(frame_id=frame),
        ns=key[0],
        id=key[1],
        type=kind,
        pose=Pose(Vector(*obstacle.position.tolist()), Quaternion(*obstacle.orientation.tolist())),
        scale=Vector(*map(float, size)),
        color=Colour(0.85, 0.45, 0.2, 0.15 if key == FLOOR_KEY else 0.8),
        text=obstacle.name,
        mesh_resource=resource,
    )
    return marker if points is None else with_points(marker, points)


def scene_marker(obstacle: Primitive, key: Key, frame: str, is_held: bool) -> PlainMarker:
    """For `scene`. What is held moves with the tip's frame."""
    marker = obstacle_marker(shown := _shown(obstacle), key, frame)
    if shown is not obstacle:
        marker = marker._replace(mesh_resource=_THINNED)
    if is_held or obstacle.shape == "mesh":
        colour = Colour(*(_HELD if is_held else _MESH), marker.color.a)
        marker = marker._replace(frame_locked=is_held, color=colour)
    return marker


def prepare(obstacles: Iterable[Primitive]) -> None:
    """Do all that is slow about avoiding and showing them, on any thread."""
    for obstacle in obstacles:
        if isinstance(obstacle, Compound):
            box_tree(obstacle)
            _shown(obstacle)


def _shown(obstacle: Primitive) -> Primitive:
    is_named_only = isinstance(obstacle, Mesh) and obstacle.file
    return obstacle.thinned() if isinstance(obstacle, Compound) and not is_named_only else obstacle


def deletion_marker(key: Key) -> PlainMarker:
    return PlainMarker(ns=key[0], id=key[1], action=Marker.DELETE)


def name_of(marker: Marker) -> str:
    label = marker.ns or _SHAPES.get(marker.type, "marker")
    return str(marker.text or f"{label} {marker.id}")[:80]


def obstacle_of(marker: Marker) -> Primitive:
    """In the marker's own frame. A stretched sphere or cylinder gets its largest diameter."""
    name = name_of(marker)
    if marker.type not in _SHAPES:
        raise RejectedError(f"The type of {name} must be {_KNOWN_TYPES}, not {marker.type}.")
    position, size, shape = xyz(marker.pose.position), xyz(marker.scale), _SHAPES[marker.type]
    given = xyzw(marker.pose.orientation)
    orientation = given if any(given) else UPRIGHT  # as RViz reads a quaternion of zeros
    if marker.type == Marker.MESH_RESOURCE:
        return Mesh(marker.mesh_resource, position, orientation, size, name)
    if marker.type == Marker.TRIANGLE_LIST:
        if len(corners := points_of(marker)) % 3:
            raise RejectedError(f"{name} has {len(corners)} points, which is no multiple of 3.")
        return Mesh(corners.reshape(-1, 3, 3), position, orientation, size, name)
    if marker.type == Marker.SPHERE_LIST and size[2] == 0:
        size[2] = size[0]  # RViz draws them flat, and needs no z
    if finite_vector(f"The scale of {name}", size, 3).min() <= 0:
        raise RejectedError(f"The scale of {name} must be above 0 along x, y and z, not {size}.")
    if shape == "cloud":
        return Cloud(points_of(marker), max(size) / 2, position, orientation, name)
    if shape == "boxes":
        return Boxes(points_of(marker), size, position, orientation, name)
    return PRIMITIVES[shape].sized(position, size, orientation, name)


def is_slow(marker: Marker) -> bool:
    """Whether `edit_of` may take longer than a cycle of the controller."""
    return marker.action == Marker.ADD and _SHAPES.get(marker.type, "box") not in PRIMITIVES


def edit_of(marker: Marker, frames: Frames) -> Edit:
    """On any thread. The obstacle is read and prepared now, and placed when it is asked for."""
    header = Header(frame_id=marker.header.frame_id) if marker.frame_locked else marker.header
    obstacle, fault = None, f"The action {marker.action} of {name_of(marker)} is unknown."
    if marker.action == Marker.ADD:
        try:
            prepare([obstacle := obstacle_of(marker)])
        except RejectedError as error:
            fault = str(error)

    def is_held() -> bool:
        """Asked anew, since the marker may come before the driver has told its prefix."""
        return bool(marker.frame_locked and frames.is_tip(header))

    def place() -> Primitive:
        if obstacle is None:
            raise RejectedError(fault)
        return obstacle if is_held() else frames.in_root(obstacle, header)

    lifetime = nanoseconds_of(marker.lifetime)
    seconds = lifetime / BILLION if lifetime > _FOREVER_UP_TO else math.inf
    action, key = _ACTIONS.get(marker.action, "add"), (marker.ns, marker.id)
    if marker.type == Marker.TRIANGLE_LIST and action == "add" and not marker.points:
        action = "delete"  # RViz then draws nothing
    may_move = not (is_held() or frames.is_fixed(header))
    return Edit(action, key, place, seconds, may_move, marker.frame_locked, marker, is_held)


def replacing_markers(markers: Iterable[Marker], note: str = "") -> bytes:
    """An array that begins with a delete-all, so that it replaces the markers before it."""
    return bytes_of([PlainMarker(id=-1, action=Marker.DELETEALL, text=note), *markers])


def scene_of(message: MarkerArray, complain: Complain | None = None) -> dict[Key, Primitive]:
    """The obstacles of a message on `scene`, in the root frame, without those that are held.

    A display may `complain` of a mesh whose file is on another computer, and go on without it.
    """
    return _obstacles_of(message, complain, held=False)


def held_of(message: MarkerArray, complain: Complain | None = None) -> dict[Key, Primitive]:
    """Those that are held, in the hand's frame."""
    return _obstacles_of(message, complain, held=True)


def thinned_of(message: MarkerArray) -> set[Key]:
    """Those of which `scene` has only some pieces."""
    return {(item.ns, item.id) for item in message.markers if item.mesh_resource == _THINNED}


def _obstacles_of(
    message: MarkerArray, complain: Complain | None, held: bool
) -> dict[Key, Primitive]:
    found = {}
    for marker in message.markers:
        if marker.action == Marker.ADD and marker.frame_locked == held:
            try:
                found[marker.ns, marker.id] = obstacle_of(marker)
            except RejectedError as error:
                if complain is None:
                    raise
                complain(str(error))
    return found
