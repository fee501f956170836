"""RViz's rules for markers, and the frames that obstacles and targets may come in."""

import math
import sys
from dataclasses import replace
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import TransformStamped
from rclpy.clock import Clock
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from support.stack import marker
from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.control import marker_scene as scene_module
from sure_reach.control.marker_scene import MarkerScene
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.messages.obstacles import edit_of
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes import Sphere
from sure_reach.task.targets import HandTarget

CAMERA = np.array([[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1.0]])
HALF = math.sqrt(0.5)


@pytest.fixture(scope="module")
def body(tmp_path_factory):
    mount = (
        '<link name="table"/><joint name="mount" type="fixed"><parent link="base"/>'
        '<child link="table"/><origin xyz="0 0 -0.5"/></joint></robot>'
    )
    path = tmp_path_factory.mktemp("arm") / "arm.urdf"
    path.write_text(bundled.URDF.read_text().replace("</robot>", mount))
    plain = Body.as_described(read_arm(path, bundled.TIP, collisions=False))
    return replace(plain, tracker_frame="camera", tracker_pose=CAMERA)


def frames_of(body, prefix=""):
    """On a node that does not spin."""
    node = MagicMock(values={"frame_prefix": prefix}, get_clock=Clock)
    return Frames(node, body)


@pytest.fixture
def transforms(monkeypatch):
    """Stands in for tf2_ros, which the ROS wheels lack. It holds each frame's newest transform."""
    known = {}

    def lookup_transform(root, frame, time):
        if frame not in known or known[frame].header.frame_id != root:
            raise LookupError(f"{frame} does not exist.")
        return known[frame]

    def can_transform(root, frame, time):
        return frame in known and not time.nanoseconds

    buffer = SimpleNamespace(lookup_transform=lookup_transform, can_transform=can_transform)
    module = SimpleNamespace(
        __spec__=ModuleSpec("tf2_ros", None),
        Buffer=lambda: buffer,
        TransformListener=lambda *_: None,
        TransformException=LookupError,
    )
    monkeypatch.setitem(sys.modules, "tf2_ros", module)
    return known


@pytest.fixture
def scene(body, transforms):
    class FromMarkers(MarkerScene):
        def apply(self, now, markers):
            super().apply(now, (edit_of(marker, frames) for marker in markers))

    frames = frames_of(body)
    return FromMarkers([Sphere((1, 1, 1), 0.1)])


def shifted(x, second=0, root="base"):
    transform = TransformStamped(header=Header(stamp=Time(sec=second), frame_id=root))
    transform.transform.translation.x = float(x)
    return transform


def ball(ns="", id=0, **fields):
    return marker((0.1, 0, 0), 0.2, ns=ns, id=id, **fields)


def test_targets_come_in_fixed_frames_and_in_the_tracker_s(body, transforms):
    frames, target = frames_of(body), HandTarget((0.1, 0, 0), (0, 0, 0, 1))
    assert np.allclose(frames.in_root(target, Header(frame_id="/table")).position, (0.1, 0, -0.5))
    seen = frames.in_root(target, Header(frame_id="camera"))
    assert np.allclose([*seen.position, *seen.orientation], [1, 2.1, 3, 0, 0, HALF, HALF])
    with pytest.raises(RejectedError, match="'forearm' is unknown"):
        frames.in_root(target, Header(frame_id="forearm"))


def test_a_frame_prefix_names_this_arm_s_links_and_no_other_robot_s(body, transforms):
    frames = frames_of(body, "/left/")

    def origin(frame):
        return frames.position_in_root(np.zeros(3), Header(frame_id=frame)).tolist()

    assert origin("left/base") == origin("base") == origin("") == [0, 0, 0]
    assert origin("/left/table") == origin("table") == [0, 0, -0.5]
    assert origin("camera") == [1, 2, 3]
    with pytest.raises(RejectedError, match="'right/base' is unknown"):
        origin("right/base")
    for x, frame in enumerate(("left/forearm", "right/base", "base"), 1):  # the last is a cart's
        transforms[frame] = shifted(x, root="left/base")
    names = ("", "left/base", "left/forearm", "right/base", "base")
    assert [origin(name)[0] for name in names] == [0, 0, 1, 2, 3]
    assert frames.is_tip(Header(frame_id="left/hand"))
    assert not frames.is_tip(Header(frame_id="right/hand"))
    assert (frames.drawn_root, frames.drawn_tip) == ("left/base", "left/hand")


def test_a_moving_frame_s_transform_must_be_recent(body, transforms):
    frames, target = frames_of(body), HandTarget((0.1, 0, 0))
    transforms["cart"] = shifted(1, second=100)
    assert frames.in_root(target, Header(frame_id="cart", stamp=Time(sec=101))).position[0] == 1.1
    with pytest.raises(RejectedError, match="9 s off"):
        frames.in_root(target, Header(frame_id="cart", stamp=Time(sec=109)))


def test_scale_is_a_full_size(scene):
    sizes = (0.2, 0.4, 0.6)
    kinds = (Marker.CUBE, Marker.SPHERE, Marker.CYLINDER)
    scene.apply(0, [marker((0, 0, 0), sizes, kind, id=kind) for kind in kinds])
    box, sphere, cylinder = (scene.obstacles["", kind] for kind in kinds)
    assert (*box.size, sphere.radius, cylinder.radius, cylinder.length) == (*sizes, 0.3, 0.2, 0.6)


def test_markers_are_replaced_and_deleted_by_namespace_and_id(scene):
    from_file = ("scene_file", 0)
    scene.apply(0, [ball("a", 1), ball("a", 2), ball("b", 1), ball("c", 1), ball("a", 1)])
    scene.apply(0, [Marker(ns="a", id=2, action=Marker.DELETE)])
    assert set(scene.obstacles) == {from_file, ("a", 1), ("b", 1), ("c", 1)}
    scene.apply(0, [Marker(ns="b", action=Marker.DELETEALL)])
    assert set(scene.obstacles) == {from_file, ("a", 1), ("c", 1)}
    scene.apply(0, [Marker(action=Marker.DELETEALL)])
    assert set(scene.obstacles) == {from_file}
    scene.apply(0, [Marker(ns="scene_file", action=Marker.DELETEALL)])
    assert not scene.obstacles


def test_a_repeated_marker_renews_its_lifetime_and_changes_nothing_else(scene):
    scene.apply(0, [ball(lifetime=Duration(sec=2))])
    revision = scene.revision
    scene.apply(1, [ball(lifetime=Duration(sec=2))])
    scene.refresh(2.5)
    assert ("", 0) in scene.obstacles and scene.revision == revision
    scene.refresh(3)
    assert ("", 0) not in scene.obstacles and scene.revision > revision


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (marker((math.nan, 0, 0), 0.1), "finite"),
        (marker((0, 0, 0), (0.1, 0, 0.1)), "above 0"),
        (marker((0, 0, 0), 0.1, Marker.ARROW), "CUBE"),
        (ball(action=7), "action 7"),
        (ball(header=Header(frame_id="map")), "'map'"),
    ],
)
def test_a_bad_marker_is_a_fault_until_it_is_replaced(scene, bad, cause):
    scene.apply(0, [bad, ball(id=1)])
    scene.refresh(1e6)
    assert cause in scene.fault
    scene.apply(0, [ball()])
    assert scene.fault is None


@pytest.mark.parametrize("more", [[], [ball("a", 1)], [marker((0.5, 0, 0), 0.2, ns="a", id=1)]])
def test_two_obstacles_with_one_key_in_one_array_are_a_fault(scene, transforms, more):
    transforms["cart"] = shifted(1)
    followed = ball("a", 1, header=Header(frame_id="cart"), frame_locked=True)
    brief = marker((0.5, 0, 0), 0.2, ns="a", id=1, lifetime=Duration(sec=1))
    scene.apply(0, [followed, ball("a", 2), brief, *more])
    scene.refresh(10)
    assert "same ns and id" in scene.fault and "ns 'a' and id 1" in scene.fault
    scene.apply(11, [ball("a", 1)])
    assert scene.fault is None and ("a", 1) in scene.obstacles


@pytest.mark.parametrize("action", [Marker.DELETE, Marker.DELETEALL])
def test_a_key_may_be_deleted_and_added_again_in_one_array(scene, action):
    deletion, other = Marker(action=action), marker((0.5, 0, 0), 0.2)
    scene.apply(0, [deletion, ball(), deletion, other])
    assert scene.fault is None and scene.obstacles["", 0].position[0] == 0.5


def test_a_marker_waits_for_its_frame_and_follows_it_only_if_locked(scene, transforms):
    cart = Header(frame_id="cart")
    scene.apply(0, [ball(id=0, header=cart), ball(id=1, header=cart, frame_locked=True)])
    for x in (1, 2):
        transforms["cart"] = shifted(x)
        scene.refresh(0)
    assert scene.fault is None
    assert [scene.obstacles["", id].position[0] for id in (0, 1)] == [1.1, 2.1]


def test_too_many_markers_are_a_fault_until_all_are_deleted(scene, monkeypatch):
    monkeypatch.setattr(scene_module, "MAX_OBSTACLES", 5)
    scene.apply(0, [ball(id=id) for id in range(9)])
    scene.apply(0, [Marker(id=0, action=Marker.DELETE)])
    assert "More than 5" in scene.fault and len(scene.obstacles) == 4
    scene.apply(0, [Marker(action=Marker.DELETEALL)])
    assert scene.fault is None
