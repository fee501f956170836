"""Marker arrays to and from their CDR bytes, without rclpy's objects.

It takes 50 µs to make those for one marker, and seconds for a mesh's points. The controller has
none to spare. Textures and embedded mesh files are neither read nor written.
"""

import struct
from collections import namedtuple
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rclpy.serialization import deserialize_message, serialize_message
from visualization_msgs.msg import Marker, MarkerArray

from sure_reach.arrays import Floats
from sure_reach.nodes.messages.basics import LITTLE_ENDIAN_CDR, cdr_text, xyz, xyzw

_COUNT, _TIME = struct.Struct("<I"), struct.Struct("<iI")
_KIND = struct.Struct("<3i")  # id, type and action
_LOOK = struct.Struct("<10d4fiI?3xI")  # from the pose to the count of points
_COLOUR = struct.Struct("<4f")
_NO_MESH_FILE = cdr_text("") + _COUNT.pack(0)
_NO_TEXTURE = cdr_text("") + bytes(_TIME.size) + 2 * cdr_text("") + 2 * _COUNT.pack(0)


Time = namedtuple("Time", "sec nanosec", defaults=(0, 0))
Header = namedtuple("Header", "stamp frame_id", defaults=(Time(), ""))
Vector = namedtuple("Vector", "x y z", defaults=(0, 0, 0))
Quaternion = namedtuple("Quaternion", "x y z w", defaults=(0, 0, 0, 1))
Pose = namedtuple("Pose", "position orientation", defaults=(Vector(), Quaternion()))
Colour = namedtuple("Colour", "r g b a", defaults=(0, 0, 0, 0))


class PlainMarker(NamedTuple):
    """It reads like a `Marker`, but its points are float64 bytes. `bytes_of` sends it."""

    header: Header = Header()
    ns: str = ""
    id: int = 0
    type: int = 0
    action: int = 0
    pose: Pose = Pose()
    scale: Vector = Vector()
    color: Colour = Colour()
    lifetime: Time = Time()
    frame_locked: bool = False
    points: memoryview = memoryview(b"")
    text: str = ""
    mesh_resource: str = ""
    colors: Sequence[Colour] = ()  # those of single points are not read
    mesh_use_embedded_materials: bool = False  # nor is this


class PlainMarkers(NamedTuple):
    markers: list[PlainMarker]


def points_of(marker: Any) -> Floats:
    """(count, 3), of either kind of marker."""
    if isinstance(marker, PlainMarker):  # a copy, since they are not aligned in a message
        return np.frombuffer(marker.points, "<f8").reshape(-1, 3).copy()
    return np.array([xyz(point) for point in marker.points]).reshape(-1, 3)


def with_points(marker: Any, points: ArrayLike) -> PlainMarker:
    data = np.ascontiguousarray(points, "<f8").reshape(-1).view(np.uint8).data
    return PlainMarker(*(getattr(marker, at) for at in PlainMarker._fields))._replace(points=data)


def markers_of(data: bytes) -> PlainMarkers:
    if data[:2] != LITTLE_ENDIAN_CDR[:2]:
        data = serialize_message(deserialize_message(data, MarkerArray))
    view, count_at = memoryview(data)[len(LITTLE_ENDIAN_CDR) :], _COUNT.unpack_from

    def text(at: int) -> tuple[str, int]:
        """With the place of what follows it."""
        end = at + 4 + count_at(view, at)[0]
        return str(view[at + 4 : end], "utf-8", "replace").partition("\0")[0], end + -end % 4

    def after(at: int, *sizes: int) -> int:
        """Past texts or lists, whose items have these sizes."""
        for size in sizes:
            at += -at % 4
            at += 4 + size * count_at(view, at)[0]
        return at

    markers, at = [], 4
    for _ in range(count_at(view)[0]):
        stamp = Time(*_TIME.unpack_from(view, at))
        frame, at = text(at + _TIME.size)
        namespace, at = text(at)
        kind, at = _KIND.unpack_from(view, at), at + _KIND.size
        look, at = _LOOK.unpack_from(view, at := at + at % 8), at + _LOOK.size
        at += at % 8 if look[-1] else 0
        points = view[at : (at := at + 24 * look[-1])]
        at = after(at, _COLOUR.size, 1)  # colours, and the texture's resource
        at = after(at + -at % 4 + _TIME.size, 1, 1, 1, 8)  # the texture, and its coordinates
        label, at = text(at)
        resource, at = text(at)
        at = after(at, 1, 1) + 1  # the mesh file, and whether its materials are used
        at += -at % 4
        pose = Pose(Vector(*look[:3]), Quaternion(*look[3:7]))
        fields: tuple[Any, ...] = Header(stamp, frame), namespace, *kind, pose, Vector(*look[7:10])
        fields += Colour(*look[10:14]), Time(*look[14:16]), look[16], points, label, resource
        markers.append(PlainMarker(*fields))
    return PlainMarkers(markers)


def bytes_of(markers: Iterable[Any]) -> bytes:
    """A `MarkerArray`, of either kind of marker."""
    given = list(markers)
    parts: list[Any] = [LITTLE_ENDIAN_CDR, _COUNT.pack(len(given))]
    at = _COUNT.size
    for marker in given:
        header, pose, lifetime = marker.header, marker.pose, marker.lifetime
        points = marker.points if isinstance(marker, PlainMarker) else points_of(marker).tobytes()
        head = _TIME.pack(header.stamp.sec, header.stamp.nanosec)
        head += cdr_text(header.frame_id) + cdr_text(marker.ns)
        head += _KIND.pack(marker.id, marker.type, marker.action)
        head += bytes((at + len(head)) % 8) + _LOOK.pack(
            *(*xyz(pose.position), *xyzw(pose.orientation), *xyz(marker.scale)),
            *(*_rgba(marker.color), lifetime.sec, lifetime.nanosec, marker.frame_locked),
            len(points) // 24,
        )
        head += bytes((at + len(head)) % 8 if points else 0)
        tail = _COUNT.pack(len(marker.colors))
        tail += b"".join([_COLOUR.pack(*_rgba(colour)) for colour in marker.colors])
        tail += _NO_TEXTURE + cdr_text(marker.text) + cdr_text(marker.mesh_resource)
        tail += _NO_MESH_FILE + _COUNT.pack(marker.mesh_use_embedded_materials)
        parts += head, points, tail
        at += len(head) + len(points) + len(tail)
    return b"".join(parts)


def message_of(marker: PlainMarker) -> Marker:
    """For a place in another message."""
    return deserialize_message(bytes_of([marker]), MarkerArray).markers[0]


def _rgba(colour: Any) -> tuple[float, ...]:
    return colour.r, colour.g, colour.b, colour.a
