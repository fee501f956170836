"""Marker arrays to and from their bytes, without an object for each point.

For a mesh, rclpy takes seconds to make those objects, and the controller has none to spare.
So lists are cut out of the CDR bytes before it reads them, and put in after it has written them.
Their items are multiples of 8 bytes long, so all else stays aligned. In between, a marker is
*packed*: its points are float64 bytes in `mesh_file`, which lists of points have no use for.
"""

import array
import struct
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from numpy.typing import ArrayLike
from rclpy.serialization import deserialize_message, serialize_message
from visualization_msgs.msg import Marker, MarkerArray, MeshFile

from sure_reach.arrays import Floats
from sure_reach.nodes.messages.basics import xyz

_PACKED = "packed points"
_LITTLE_ENDIAN_CDR = b"\0\1"
_HEADER = 4  # bytes, after which alignment is counted
_SIZES = {"boolean": 1, "uint8": 1, "int32": 4, "uint32": 4, "float": 4, "double": 8}
_CHUNK = 2**20  # bytes that are copied before another thread gets its turn
_COUNT = struct.Struct("<I")


def points_of(marker: Marker) -> Floats:
    """(count, 3), whether it is packed or not."""
    if marker.mesh_file.filename == _PACKED and len(marker.mesh_file.data) % 24 == 0:
        return np.frombuffer(marker.mesh_file.data, "<f8").reshape(-1, 3)
    return np.array([xyz(point) for point in marker.points]).reshape(-1, 3)


def pack(marker: Marker, points: ArrayLike) -> None:
    """Only `bytes_of` can send such a marker."""
    data, given = array.array("B"), np.ascontiguousarray(points, "<f8").reshape(-1).view(np.uint8)
    for start in range(0, len(given), _CHUNK):
        data.frombytes(given[start : start + _CHUNK].data)
    marker.points, marker.mesh_file = [], MeshFile(filename=_PACKED, data=data)


def markers_of(data: bytes) -> MarkerArray:
    """Packed, and without the colours and texture coordinates of single points."""
    if not data.startswith(_LITTLE_ENDIAN_CDR):
        return deserialize_message(data, MarkerArray)
    view, kept, start, points = memoryview(data), list[Any](), 0, {}
    for index, name, count_at, first, size, count in _lists(data):
        if name == "points":
            points[index] = np.frombuffer(data, "<f8", 3 * count, first)
        kept += [view[start:count_at], _COUNT.pack(1), view[count_at + 4 : first + size]]
        start = first + size * count
    message = deserialize_message(b"".join([*kept, view[start:]]) if kept else data, MarkerArray)
    for index, own in points.items():
        marker = message.markers[index]
        marker.colors, marker.uv_coordinates = [], []
        pack(marker, own)
    return message


def bytes_of(message: MarkerArray) -> bytes:
    """As any subscriber reads it, with packed markers unpacked."""
    markers, points = list(message.markers), {}
    for index, marker in enumerate(markers):
        if marker.mesh_file.filename == _PACKED:
            fields = {name: getattr(marker, name) for name in _fields(Marker)}
            points[index] = own = points_of(marker)
            stand_in = {"points": [Point()][: len(own)], "mesh_file": MeshFile()}
            markers[index] = Marker(**fields | stand_in)
    data = bytes(serialize_message(MarkerArray(markers=markers)))
    if not points:
        return data
    parts: list[Any] = []
    start = 0
    for index, name, count_at, first, size, _ in _lists(data):
        if name == "points" and index in points:
            count = _COUNT.pack(len(points[index]))
            parts += [data[start:count_at], count, data[count_at + 4 : first], points[index].data]
            start = first + size
    return b"".join([*parts, data[start:]])


def _lists(data: bytes) -> Iterator[tuple[int, str, int, int, int, int]]:
    """Each list of messages that is not empty.

    That is its marker's index, its name, where its count and its first item are, an item's size,
    and the count.
    """
    at, layout, count_of = _HEADER + 4, _layout(Marker), _COUNT.unpack_from
    for index in range(count_of(data, _HEADER)[0]):
        for name, alignment, size in layout:
            if name is None:
                at += (_HEADER - at) % alignment + size
                continue
            count_at = at + -at % 4
            at = count_at + 4
            if count := count_of(data, count_at)[0]:
                at += (_HEADER - at) % alignment
                if size % 8 == 0:
                    yield index, name, count_at, at, size, count
                at += size * count


def _fields(kind: Any) -> dict[str, str]:
    return dict(kind.get_fields_and_field_types())


@cache
def _layout(kind: Any) -> list[tuple[str | None, int, int]]:
    """A name, an alignment and a size for the items of each list or text; None names numbers."""
    layout: list[tuple[str | None, int, int]] = []
    for name, field in _fields(kind).items():
        item = field.removeprefix("sequence<").removesuffix(">")
        own: list[tuple[str | None, int, int]]
        if item in _SIZES:
            own = [(None, _SIZES[item], _SIZES[item])]
        else:
            own = [(name, 1, 1)] if item == "string" else _layout(_message_type(item))
        layout += own if item == field else [(name, own[0][1], sum(size for *_, size in own))]
    return layout


def _message_type(name: str) -> Any:
    package, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)
