"""Markers with many points, and `PointCloud2`, against rclpy's own reading and writing."""

import array
import struct
from copy import deepcopy

import numpy as np
import pytest
import trimesh
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point
from hypothesis import given, settings
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray, UVCoordinate

from support.clutter import cloud_message
from support.stack import marker
from sure_reach.control.joint_history import JointHistory
from sure_reach.nodes.messages.clouds import points_in
from sure_reach.nodes.messages.marker_bytes import bytes_of, markers_of, points_of
from sure_reach.nodes.messages.obstacles import obstacle_marker, obstacle_of
from sure_reach.task.failure import RejectedError

CORNERS = [Point(x=1.0), Point(y=1.0), Point(z=1.0)]
WORDS, COUNTS = st.text("abé", max_size=9), st.integers(0, 4)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(WORDS, WORDS, COUNTS, COUNTS, COUNTS), max_size=4))
def test_markers_are_read_and_written_as_by_rclpy_at_any_alignment(layouts):
    markers = [
        marker(
            *((1, 2, 3), (4, 5, 6), points),
            header=Header(stamp=Time(sec=-7, nanosec=8), frame_id=text[1:]),
            ns=ns,
            id=-colours,
            action=places,
            color=ColorRGBA(r=0.125, g=0.25, b=0.5, a=1.0),
            lifetime=Duration(sec=9, nanosec=10),
            frame_locked=bool(places % 2),
            points=[Point(x=at + 0.1, y=-1.0, z=len(ns) + 0.0) for at in range(points)],
            colors=[ColorRGBA(a=1.0)] * colours,
            text=text,
            mesh_resource=ns[1:],
            mesh_use_embedded_materials=bool(colours % 2),
        )
        for ns, text, points, colours, places in layouts
    ]
    assert list(deserialize_message(bytes_of(markers), MarkerArray).markers) == markers
    textured = deepcopy(markers)
    for one, (ns, text, points, colours, places) in zip(textured, layouts, strict=True):
        one.texture_resource, one.uv_coordinates = ns + text, [UVCoordinate(u=1.0)] * places
        one.texture.format, one.texture.header.frame_id, one.texture.data = ns, text, [1] * colours
        one.mesh_file.filename, one.mesh_file.data = text, [2] * points
    read = markers_of(serialize_message(MarkerArray(markers=textured))).markers
    for old, new in zip(markers, read, strict=True):
        assert points_of(new).tolist() == [[at.x, at.y, at.z] for at in old.points]
        old.colors, old.mesh_use_embedded_materials = [], False
    assert list(deserialize_message(bytes_of(read), MarkerArray).markers) == markers


def test_lists_and_meshes_are_read_as_rviz_draws_them(tmp_path):
    trimesh.creation.box((1, 1, 1)).export(tmp_path / "a box.stl")
    uri, sizes = (tmp_path / "a box.stl").as_uri(), (0.25, 0.5, 1.0)
    boxes = {  # the scale stretches a mesh, but only sizes the items of a list
        Marker.MESH_RESOURCE: [[-0.125, -0.25, -0.5], [0.125, 0.25, 0.5]],
        Marker.TRIANGLE_LIST: [[0, 0, 0], [0.25, 0.5, 1]],
        Marker.CUBE_LIST: [[-0.125, -0.25, -0.5], [1.125, 1.25, 1.5]],
        Marker.SPHERE_LIST: [[-0.5, -0.5, -0.5], [1.5, 1.5, 1.5]],
    }
    for kind, bounds in boxes.items():
        read = obstacle_of(marker((1, 2, 3), sizes, kind, points=CORNERS, mesh_resource=uri))
        sent = obstacle_marker(read, ("", 0))
        for obstacle in (read, obstacle_of(sent)):
            assert (obstacle.bounds.tolist(), obstacle.position.tolist()) == (bounds, [1, 2, 3])
        assert (sent.type, sent.mesh_resource) in ((kind, ""), (Marker.MESH_RESOURCE, uri))


@pytest.mark.parametrize(
    ("kind", "size", "fields", "reason"),
    [
        (Marker.TRIANGLE_LIST, 1, {"points": CORNERS[:2]}, "2 points, which is no multiple of 3"),
        (Marker.TRIANGLE_LIST, 0, {"points": CORNERS}, "scale of mesh 0 must not be 0"),
        (Marker.CUBE_LIST, (1, 1, 0), {"points": CORNERS}, "above 0"),
        (Marker.MESH_RESOURCE, 1, {}, "file of mesh 0 must be a path"),
        (Marker.MESH_RESOURCE, 1, {"mesh_resource": "embedded://cup.stl"}, "must be a local path"),
    ],
)
def test_a_bad_marker_is_refused_with_its_cause(kind, size, fields, reason):
    with pytest.raises(RejectedError, match=reason):
        obstacle_of(marker((0, 0, 0), size, kind, **fields))


@pytest.mark.parametrize("order", "<>")
def test_any_layout_gives_the_same_points(order):
    points = np.arange(18.0).reshape(2, 3, 3)
    rows = [
        b"".join(struct.pack(f"{order}Bdfxf", 9, z, x, y) for x, y, z in row) + b"end"
        for row in points
    ]
    layout = {"ring": (0, 2), "z": (1, 8), "x": (9, 7), "y": (14, 7)}
    message = PointCloud2(
        height=2,
        width=3,
        fields=[PointField(name=n, offset=at, datatype=kind) for n, (at, kind) in layout.items()],
        is_bigendian=order == ">",
        point_step=18,
        row_step=57,
        data=array.array("B", b"".join(rows)),
    )
    assert points_in(message).tolist() == points.reshape(-1, 3).tolist()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"width": 5}, "80 bytes don't hold 1 rows of 5 points"),
        ({"height": 0}, "has data, but a width of 4 and a height of 0"),
        ({"height": 2, "width": 2, "row_step": 20}, "row_step of 20"),
        ({"height": 2**31}, "the limit is"),
        ({"point_step": 10}, "field z ends beyond its point_step"),
        ({"fields": []}, "needs one field x"),
    ],
)
def test_a_bad_cloud_is_refused_with_its_cause(change, reason):
    message = cloud_message(np.zeros((4, 3)))
    for name, value in change.items():
        setattr(message, name, value)
    with pytest.raises(RejectedError, match=reason):
        points_in(message)


def test_joints_are_looked_up_at_a_clouds_stamp():
    history = JointHistory(["slow", "fast", "wrapping", "silent"])
    for step in range(2000):
        time = 100 + step / 1000
        history.add(time, {"fast": time, "other": 0.0, "silent": np.nan})
        if step % 100 == 0:
            history.add(time, {"slow": -time, "wrapping": (time + 5.15) % (2 * np.pi) - np.pi})
    then = history.at(101.65)
    then["wrapping"] = (then["wrapping"] + np.pi - 106.8 + 1) % (2 * np.pi) - 1
    assert then == pytest.approx({"fast": 101.65, "slow": -101.65, "wrapping": 0})
    for elsewhen in (0, 1e9):
        assert history.at(elsewhen)["fast"] == pytest.approx(101.999)
