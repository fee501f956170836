"""What is handed to viser, against kinematics that share no code with the package."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from support import block_arm
from support.clutter import cup
from support.truth import Truth
from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.task.failure import Collision
from sure_reach.task.regions import PostureSet
from sure_reach.task.shapes import Box, Cloud, Cylinder, Mesh, Sphere
from sure_reach.task.shapes.cloud import Boxes
from sure_reach.task.targets import HandTarget
from sure_reach.viewer.arm_view import ArmView
from sure_reach.viewer.dragging import Grip
from sure_reach.viewer.fault_view import FaultView
from sure_reach.viewer.figure import part_shapes
from sure_reach.viewer.ghosts import Ghosts
from sure_reach.viewer.heat_map import tiled
from sure_reach.viewer.obstacle_panel import ObstaclePanel
from sure_reach.viewer.site import Site
from sure_reach.viewer.solids import FAULT, OBSTACLE, Solid
from sure_reach.viewer.target_ball import TargetBall

TRUTH = Truth(bundled.URDF, bundled.TIP)
ONE_LINK = """<robot name="one"><link name="base"/><link name="tip"/>
  <link name="link"><visual><geometry><mesh filename="link.stl"/></geometry></visual>{}</link>
  <joint name="turn" type="continuous"><parent link="base"/><child link="link"/>
    <axis xyz="0 0 1"/></joint>
  <joint name="end" type="fixed"><parent link="link"/><child link="tip"/>
    <origin xyz="0.5 0 0"/></joint></robot>"""


@pytest.fixture(scope="module")
def body():
    return Body.as_described(read_arm(bundled.URDF, bundled.TIP))


@pytest.fixture
def site():
    site = Site("127.0.0.1", 0)
    yield site
    site.close()


def link_drawn(folder, collision=""):
    (folder / "one.urdf").write_text(ONE_LINK.format(collision))
    arm = read_arm(folder / "one.urdf", "tip", collisions=bool(collision))
    (shape,) = part_shapes(Body.as_described(arm))[1]
    return trimesh.Trimesh(shape.vertices, shape.faces, process=False)


def test_a_missing_mesh_is_drawn_as_the_collision_shape_or_as_a_rod(tmp_path):
    box = '<collision><geometry><box size="0.3 0.2 0.1"/></geometry></collision>'
    assert link_drawn(tmp_path, box).extents == pytest.approx([0.3, 0.2, 0.1])
    rod = link_drawn(tmp_path)
    assert rod.bounds[1, 0] == pytest.approx(0.5) and 0 < rod.extents[1] < 0.05


def test_a_fine_mesh_is_thinned_and_keeps_its_form(tmp_path, monkeypatch):
    monkeypatch.setattr("sure_reach.viewer.figure.MOST_TRIANGLES", 8000)
    trimesh.creation.icosphere(5, radius=0.1).export(tmp_path / "link.stl")
    globe = link_drawn(tmp_path)
    assert 2000 < len(globe.faces) <= 8000
    assert globe.area == pytest.approx(4 * np.pi * 0.1**2, rel=0.02)


def test_ghosts_span_the_set_and_the_heavier_the_more_opaque(site, body):
    postures = body.arm.random_postures(99, np.random.default_rng(0))
    weights = np.linspace(1, 0.01, 99) ** 4
    Ghosts(site.scene, body).show(PostureSet(HandTarget((0, 0, 0)), postures, weights))
    ends, opacities = [], []
    for grade in range(4):
        rods = site.scene.get_handle_by_name(f"/ghosts/{grade}")
        turns = Rotation.from_quat(np.roll(rods.batched_wxyzs, -1, axis=1))
        half = turns.apply(rods.batched_scales * (0, 0, 0.5))
        ends += [*(rods.batched_positions + half), *(rods.batched_positions - half)]
        opacities += [rods.opacity] * 2 * len(half)
    gaps, nearest = KDTree(ends).query([TRUTH.hand_position(posture) for posture in postures])
    assert list(np.flatnonzero(gaps < 1e-5)) == list(range(0, 99, 2))
    shown = np.take(opacities, nearest[::2])
    assert (np.diff(shown) <= 0).all() and shown[0] > 3 * shown[-1]


def pose_on_page(site, name):
    """A node's pose is in the frame of the one whose name its own begins with."""
    pose, words = np.eye(4), name.split("/")
    for depth in range(2, len(words) + 1):
        if (node := site.scene.get_handle_by_name("/".join(words[:depth]))) is not None:
            own = trimesh.transformations.quaternion_matrix(node.wxyz)
            own[:3, 3] = node.position
            pose = pose @ own
    return pose


def test_fingers_mimics_and_held_objects_move_with_the_arm(site):
    body, truth = block_arm.body(), block_arm.truth()
    view, posture = ArmView(site, body), np.array([0.7, -0.6, 1.2, 0.5, -1.0])
    view.show_posture(posture)
    view.show_side_joints({"pinch": 0.9, "slide": 0.03, "lift": -0.6, "unknown": 1.0})
    view.show_side_joints({"pinch": np.nan, "slide": 0.01})
    view.show_held({("", 0): Mesh(cup(), (0, 0.1, 0))})
    poses = truth.link_poses(posture, {"pinch": 0.9, "slide": 0.01})
    for index, link in enumerate(body.arm.links):
        if link.name in ("slider", "jaw", "jaw_tip", "piston"):
            shown = pose_on_page(site, f"/arm/{link.segment}/link{index}/0")
            assert shown == pytest.approx(poses[link.name], abs=1e-6)
    held = pose_on_page(site, "/arm/hand/compound0")[:, 3]
    assert held == pytest.approx(poses[block_arm.TIP] @ (0, 0.1, 0, 1), abs=1e-6)


def test_the_link_at_fault_is_marked_where_it_would_be_and_the_obstacle_is_named(site):
    body, posture = block_arm.body(), np.array([0.7, -0.6, 1.2, 0.5, -1.0])
    view, fault = ArmView(site, body), FaultView(site.scene, body.arm, 0.0)
    view.show_phantom(posture)
    index, link = next((at, link) for at, link in enumerate(body.arm.links) if link.name == "jaw")
    bush = Cloud([[1, 2, 3], [3, 2, 1]], name="bush")
    fault.show(Collision.of("", "jaw", "bush"), view.phantom, [Sphere((0, 0, 0), 1), bush])
    name = f"/phantom/{link.segment}/link{index}/at_fault{index}"
    pose = block_arm.truth().link_poses(posture)["jaw"]
    assert pose_on_page(site, name) == pytest.approx(pose, abs=1e-6)
    label = site.scene.get_handle_by_name("/at_fault")
    assert label.visible and label.text == "bush" and label.position == pytest.approx([2, 2, 2])
    fault.show(None, view.arm, [bush])
    assert site.scene.get_handle_by_name(name) is None and not label.visible


def test_a_ring_turns_the_pointing_and_leaves_the_place(site):
    ball = TargetBall(site, workspace_of(block_arm.body()), moved := Mock(), 0.01)
    ball.set_mode("x axis points", Rotation.identity())
    ball.take(np.array([0.1, 0.2, 0.3, 0, 0, -2]))
    assert ball.target().pointing.direction == pytest.approx([0, 0, -1])
    turned = Rotation.from_euler("x", 90, degrees=True) * ball.turn
    ball.arrows.wxyz = np.roll(turned.as_quat(), 1)
    ball._follow_arrows(SimpleNamespace(phase="start"))
    target = ball.target()
    assert moved.call_count == 1 and target.position == pytest.approx([0.1, 0.2, 0.3])
    assert [*target.pointing.axis, *target.pointing.direction] == pytest.approx([1, 0, 0, 0, 1, 0])


def test_only_what_a_marker_can_send_back_is_offered_for_editing(site, body):
    panel = ObstaclePanel(site, workspace_of(body), Mock(), Mock())
    scene = {
        ("toys", 0): Sphere((0, 0, 0), 0.1, "ball"),
        ("request", 0): Sphere((0, 0, 0), 0.1, "own"),
        ("toys", 1): Mesh(cup(), name="cup"),
        ("toys", 2): Boxes(np.eye(3), (0.1, 0.1, 0.1)),
        ("obstacle_cloud", 0): Cloud(np.eye(3)),
    }
    panel.show(scene)
    panel.show(scene | {("toys", 1): Mesh(cup(), (1, 0, 0), name="cup")})
    assert panel._list.options == ("none", "ball")
    drawn = [site.scene.get_handle_by_name(f"/obstacles/compound{at}") for at in range(4)]
    assert drawn[0].position.tolist() == [1, 0, 0] and drawn[3] is None
    assert (drawn[1].batched_positions == np.eye(3)).all() and (drawn[2].points == np.eye(3)).all()
    assert len(site.scene.get_handle_by_name("/obstacles/sphere").batched_positions) == 1


def test_an_obstacle_at_fault_stands_out_and_takes_no_clicks_while_it_is_around_the_ball(
    site, body
):
    panel = ObstaclePanel(site, workspace_of(body), Mock(), Mock())
    post = Cylinder((0, 0, 0), 0.1, 1.0, Rotation.from_euler("y", np.pi / 2).as_quat(), "post")
    panel.show({("toys", 0): post})
    mesh, faint = map(site.scene.get_handle_by_name, ("/obstacles/0", "/faint/cylinder"))
    assert mesh.color == OBSTACLE
    panel.show_ball(np.array([0.4, 0.08, 0.08]), "post")
    assert mesh.color == FAULT and not len(faint.batched_positions)
    panel.show_ball(np.array([0.4, 0.06, 0.06]), "post")
    assert site.scene.get_handle_by_name("/obstacles/0") is None and len(faint.batched_positions)


def pointer(phase, x, y):
    """From a camera 2 m up, through a point 1 m up."""
    client = SimpleNamespace(camera=SimpleNamespace(position=np.array([0.0, 0, 2])))
    return SimpleNamespace(
        phase=phase, client=client, start_position=(0, 0, 1), end_position=(x, y, 1)
    )


def test_a_planar_drag_follows_the_line_of_sight_and_ends_when_it_is_let_go(site, body):
    grip = Grip(site, "/grip", workspace_of(body), moved := Mock())
    grip.follow_pointer(pointer("start", 0, 0))
    grip.follow_pointer(pointer("update", 0.1, 0.2))
    grip.follow_pointer(pointer("update", 500, 0))  # near the horizon
    grip.is_held = False  # as after a stop
    grip.follow_pointer(pointer("end", 0.2, 0.2))
    assert moved.call_count == 1
    assert moved.call_args.args[0] == pytest.approx([0.2, 0.4, 0])


@pytest.mark.parametrize(
    "obstacle",
    [
        Box((1, 2, 3), (0.1, 0.2, 0.3), (0, 0.6, 0, 0.8), "a"),
        Sphere((1, 2, 3), 0.1, "a"),
        Cylinder((1, 2, 3), 0.1, 0.5, (0.6, 0, 0, 0.8), "a"),
    ],
)
def test_an_edit_changes_nothing_else_of_an_obstacle(obstacle):
    again = Solid.of(obstacle).obstacle("a")
    assert type(again) is type(obstacle)
    np.testing.assert_equal(vars(again), vars(obstacle))


@given(st.integers(1, 12), st.integers(1, 6), st.integers(1, 6))
def test_a_heat_map_shows_each_number_once_with_row_0_lowest(count, height, width):
    numbers = np.arange(count * height * width).reshape(count, height, width)
    picture = tiled(np.stack([numbers // 256, numbers % 256, 0 * numbers + 255], -1))
    shown = picture[picture[..., 2] == 255].astype(int) @ (256, 1, 0)
    assert sorted(shown) == list(numbers.flat)
    assert tuple(picture[height - 1, 0]) == (0, 0, 255)
