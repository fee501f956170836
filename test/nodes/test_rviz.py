"""What the node `markers` decides for RViz: the surface, the camera, the handles and obstacles."""

from functools import cache

import numpy as np
import pytest
import yaml
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import InteractiveMarkerControl, Marker

from support.arms import joint, link, public_arm, read_text, robot, source
from support.rviz import changed, pick
from support.truth import Truth
from sure_reach import bundled, plan
from sure_reach.api.learning import learn
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.control.marker_scene import CLOUD_KEY, FLOOR_KEY
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.postures import resting_posture
from sure_reach.nodes.messages.basics import xyz, xyzw
from sure_reach.nodes.messages.marker_bytes import markers_of
from sure_reach.nodes.messages.obstacles import replacing_markers, scene_marker, thinned_of
from sure_reach.nodes.rviz.drawing import GREEN, Drawing
from sure_reach.nodes.rviz.handle_markers import caption, obstacle_handle, picture, target_handle
from sure_reach.task.failure import RejectedError, UnreachableError
from sure_reach.task.shapes import Box, Cloud, Cylinder, Sphere
from sure_reach.task.targets import HandTarget
from sure_reach.viewer.rviz_drag import Drag
from sure_reach.viewer.rviz_layout import fitted_configuration
from sure_reach.viewer.rviz_menu import Entry, rows_of
from sure_reach.viewer.rviz_obstacles import MovableObstacles
from sure_reach.viewer.rviz_surface import Surfaces
from sure_reach.viewer.rviz_target import TargetHandle
from sure_reach.viewer.status import Status

START = changed(np.eye(4), (0.1, 0.6, 0.0))
LONGEST = Status("blocked", "bad", "A long reason. " * 30)


@cache
def body_of(name):
    return Body.as_described(public_arm(name))


@pytest.fixture
def upright_body(tmp_path):
    """A planar arm of 4 m that turns about y."""
    parts = [link(name) for name in ("base", "upper", "lower", "tip")]
    parts += [joint("a", "base", "upper", xyz="0 0.5 0", axis="0 1 0")]
    parts += [joint("b", "upper", "lower", xyz="2 0 0", axis="0 1 0")]
    parts += [joint("end", "lower", "tip", "fixed", xyz="2 0 0")]
    return Body.as_described(read_text(tmp_path, robot(*parts), "tip", collisions=False))


@pytest.mark.parametrize("name", ["panda", "so101"])
@pytest.mark.parametrize("floor_height", [0.0, -0.05])
def test_clicks_on_the_surface_are_reached_above_the_floor(name, floor_height):
    model, truth = learn(public_arm(name), trust_urdf=True), Truth(*source(name))
    floor = Box((0, 0, floor_height - 0.5), (20, 20, 1))
    surface = Surfaces(model.body).at(floor=floor_height)
    assert 0.02 < surface.centre[2] - floor_height < 0.2 * surface.radius
    postures = model.arm.random_postures(200, np.random.default_rng(0))
    start = postures[CollisionChecker(model.body, [floor]).clearance(postures).argmax()]
    for share, turn in ((0.4, 0.0), (0.6, 1.0), (0.85, -1.0)):
        click = surface.centre + share * surface.radius * np.array([np.cos(turn), np.sin(turn), 0])
        end = plan(model, start, HandTarget(surface.hit(click - (0, 0, 0.008))), [floor]).path[-1]
        assert truth.hand_position(end) == pytest.approx(click, abs=1e-3)
        assert truth.obstacle_clearance(end, [floor], base=False) > 0


@pytest.mark.parametrize("name", ["bundled", "so101"])
def test_the_surface_shows_what_is_reached_and_what_is_not(name):
    model, truth = learn(public_arm(name), trust_urdf=True, planner="tree"), Truth(*source(name))
    surfaces, start = Surfaces(model.body), resting_posture(model.body)
    within, beyond = surfaces.patches(surface := surfaces.at(), None)
    for place in within[:: len(within) // 8].mean(axis=1):
        end = plan(model, start, HandTarget(place)).path[-1]
        assert truth.hand_position(end) == pytest.approx(place, abs=1e-3)
    rim = beyond[:, 1][
        np.linalg.norm(beyond[:, 1] - surface.centre, axis=1) > 0.99 * surface.radius
    ]
    for place in rim[::24]:
        with pytest.raises(UnreachableError):
            plan(model, start, HandTarget(place))
    assert len(rim) and len(within) > 0.3 * len(beyond)


def test_the_surface_stays_within_reach_unless_its_height_is_given():
    surfaces = Surfaces(body_of("panda"))
    assert surfaces.at().centre[2] == 0
    assert -0.4 < surfaces.at(floor=-2.0).centre[2] < 0
    assert surfaces.at(0.5, floor=0.0).centre[2] == 0.5


@pytest.mark.parametrize("click", [(0.3, 0, 0.53), (0.3, 0, 0.47), (3, 0, 0.5), (np.nan, 0, 0.5)])
def test_a_click_before_behind_or_beside_the_surface_is_no_target(click):
    with pytest.raises(RejectedError, match="not on the surface"):
        Surfaces(body_of("panda")).at(0.5).hit(np.array(click))


def test_a_planar_arm_s_surface_and_handle_lie_in_its_plane(upright_body):
    surface = Surfaces(upright_body).at(floor=0.0)
    assert surface.hit(np.array([1, 0.505, 2])) == pytest.approx([1, 0.5, 2])
    drawing = Drawing(upright_body, "base")
    ball, rings = drawing.ball(np.zeros(3), "target", GREEN), TargetHandle(upright_body).rings
    free, *arrows = target_handle(drawing, workspace_of(upright_body), rings, ()).controls
    axes = [Rotation.from_quat(xyzw(item.orientation)).apply((1, 0, 0)) for item in (free, *arrows)]
    assert free.interaction_mode == InteractiveMarkerControl.MOVE_PLANE
    assert np.abs(axes)[:, 1] == pytest.approx([1, 0, 0], abs=1e-9)
    assert free.markers[0].scale.x > 2 * ball.scale.x  # RViz grabs only what is in front


def test_faint_arms_are_there_only_for_the_tool_that_sends_no_clicks():
    [control] = picture([Marker()]).controls
    assert not control.always_visible and control.interaction_mode == control.NONE


def test_rviz_is_set_up_for_the_driver_s_frame_prefix(upright_body):
    text = fitted_configuration((bundled.CONFIG / "reaching.rviz").read_text(), upright_body, "a/")
    manager = yaml.safe_load(text)["Visualization Manager"]
    assert manager["Global Options"]["Fixed Frame"] == f"a/{upright_body.arm.root}"
    assert [item["TF Prefix"] for item in manager["Displays"] if "TF Prefix" in item] == ["a"]


def assert_in_the_picture(body):
    """By RViz's Orbit camera, which sees 45° from top to bottom, in a square window."""
    text = fitted_configuration((bundled.CONFIG / "reaching.rviz").read_text(), body)
    manager = yaml.safe_load(text)["Visualization Manager"]
    assert manager["Global Options"]["Fixed Frame"] == body.arm.root
    view = manager["Views"]["Current"]
    turn = Rotation.from_euler("ZY", [view["Yaw"], -view["Pitch"]])  # x points at the camera

    def on_screen(points, right=0.0, up=0.0):
        near, *across = turn.inv().apply(points - np.array([*view["Focal Point"].values()])).T
        return (np.transpose(across) + np.array([right, up])).T / (view["Distance"] - near)

    edge = np.tan(np.pi / 8)
    status = Drawing(body, "base").caption(LONGEST)
    lines = status.text.splitlines()
    width, height = 0.5 * max(map(len, lines)) * status.scale.z, len(lines) * status.scale.z
    assert (
        np.abs(on_screen(np.array(xyz(status.pose.position)), width / 2, height / 2)).max() < edge
    )
    hands = body.hand_position(body.arm.random_postures(300, np.random.default_rng(1)))
    assert 0.6 * edge < np.abs(on_screen(hands[hands[:, 2] > -0.01])).max() < edge


@pytest.mark.parametrize("name", ["bundled", "panda", "so101"])
def test_the_status_and_the_workspace_fill_the_first_picture(name):
    assert_in_the_picture(body_of(name))


def test_so_they_do_for_a_large_upright_plane(upright_body):
    assert_in_the_picture(upright_body)


@pytest.mark.parametrize("name", ["bundled", "panda", "so101"])
def test_from_no_side_does_the_status_lie_across_the_arm(name):
    body, truth = body_of(name), Truth(*source(name))
    drawing = Drawing(body, "base")
    [control] = caption(drawing.caption(LONGEST, turns=True)).controls
    [text], distance = control.markers, drawing.view.orbit()["Distance"]
    assert control.orientation_mode == control.VIEW_FACING
    lower_edge = text.pose.position.z - len(text.text.splitlines()) * text.scale.z / 2
    furthest = 0.0
    for posture in body.arm.random_postures(100, np.random.default_rng(1)):
        poses = truth.link_poses(posture)
        for own in body.arm.links:
            for shape in own.visuals:
                points = shape.vertices[::20] @ poses[own.name][:3, :3].T + poses[own.name][:3, 3]
                furthest = max(furthest, np.linalg.norm(points - drawing.view.centre, axis=1).max())
    assert 0.7 * lower_edge < distance * np.tan(np.arcsin(furthest / distance)) < lower_edge


def test_a_click_on_a_handle_is_no_drag():
    drag = Drag(workspace_of(body_of("bundled")))
    assert not drag.move(START)  # RViz sends a pose before the press
    drag.press(START)
    assert not any(drag.move(changed(START, by, (0, 0, by))) for by in (0, 0.003, 0.003))
    drag.release()
    assert not drag.move(changed(START, 0.1))


def test_a_drag_gives_each_new_pose_once_and_an_arrow_turns_nothing():
    drag = Drag(workspace_of(body_of("bundled")))
    drag.press(START)
    moves = [drag.move(changed(START, (by, 0, 0))) for by in (0.1, 0.1, 0.101, 0)]
    assert moves == [True, False, True, True] and not drag.has_turned
    assert drag.move(changed(START, turn=(0, 0, 0.1))) and drag.has_turned


@pytest.mark.parametrize(("name", "rings"), [("bundled", 1), ("so101", 2), ("panda", 3)])
def test_each_ring_turns_the_hand_to_an_orientation_that_is_reached(name, rings):
    model, truth = learn(public_arm(name), trust_urdf=True, planner="tree"), Truth(*source(name))
    handle, start = TargetHandle(model.body), resting_posture(model.body)
    handle.put_on(start)
    assert len(handle.rings) == rings and handle.target.orientation is None
    for ring in range(rings):
        wanted = changed(handle.pose, turn=0.3 * handle.rings[ring])
        handle.move(wanted[:3, 3], wanted)
        hand = truth.hand_pose(plan(model, start, handle.target).path[-1])
        assert hand == pytest.approx(handle.pose, abs=2e-3)
        assert hand == pytest.approx(wanted, abs=0.05)
    handle.move(place := Rotation.from_euler("z", 0.6).apply(0.9 * handle.pose[:3, 3]))
    hand = truth.hand_pose(plan(model, start, handle.target).path[-1])
    assert handle.holds_orientation and hand[:3, 3] == pytest.approx(place, abs=1e-3)


def test_an_entry_keeps_its_number_whichever_others_are_offered():
    def menu(is_offered):
        return [Entry("a", [Entry("b", print)], is_offered), Entry("c", [Entry("d", print)])]

    assert rows_of(menu(False)) == tuple(row for row in rows_of(menu(True)) if row.title in "cd")


class Room:
    """The scene takes up each edit at once."""

    def __init__(self, scene):
        self.scene, self.sent = {}, []
        self.obstacles = MovableObstacles(body_of("panda"), self.edit, lambda: None)
        self.edit(scene)

    def edit(self, edits):
        self.sent.append(edits)
        self.scene = {key: part for key, part in (self.scene | edits).items() if part is not None}
        markers = [scene_marker(part, key, "", False) for key, part in self.scene.items()]
        self.obstacles.hear(self.scene, thinned_of(markers_of(replacing_markers(markers))))

    def drag(self, shift, turn=(0, 0, 0), meanwhile=None):
        [(name, movable)] = self.obstacles.movables.items()
        self.obstacles.press(name, movable.pose)
        self.edit(meanwhile or {})
        self.obstacles.move(changed(movable.pose, shift, turn))
        self.obstacles.cycle()
        self.obstacles.release(name)


def test_an_obstacle_s_handle_is_a_shell_about_it():
    body, room = body_of("panda"), Room({("", 0): Box([0.5, 0, 0.3], [0.1, 0.2, 0.3])})
    [movable] = room.obstacles.movables.values()
    handle = obstacle_handle(Drawing(body, "base"), workspace_of(body), movable, False, [])
    [shell] = deserialize_message(serialize_message(handle), type(handle)).controls[0].markers
    assert shell.pose.position.x == 0 and 0.2 < shell.scale.y < 0.25


def test_an_obstacle_is_added_clear_of_the_arm_dragged_resized_and_deleted():
    room, posture = Room({}), resting_posture(body_of("panda"))
    room.obstacles.add("box", posture, body_of("panda").hand_position(posture))
    [(key, box)] = room.scene.items()
    assert Truth(*source("panda")).obstacle_clearance(posture, [box]) > 0
    room.drag((0.001, 0, 0))
    assert room.scene[key] is box
    room.drag((0.1, 0, 0), (0, 0, 0.5))
    pick(room.obstacles.menu(room.obstacles.chosen), "Larger", "z")
    assert room.scene[key].position - box.position == pytest.approx((0.1, 0, 0))
    assert Rotation.from_quat(room.scene[key].orientation).as_rotvec() == pytest.approx((0, 0, 0.5))
    assert room.scene[key].size / box.size == pytest.approx((1, 1, 1.25))
    pick(room.obstacles.menu(room.obstacles.chosen), "Delete")
    assert not room.scene


def test_a_table_moves_with_its_leg_and_what_we_cannot_send_again_stays():
    top, leg = (
        Box((0.5, 0, 0.2), (1, 1, 0.02), name="t"),
        Cylinder((0.5, 0, 0.1), 0.1, 0.2, name="t"),
    )
    fixed = {key: Sphere((0, 0, 2), 0.1) for key in (FLOOR_KEY, CLOUD_KEY, ("request", 0))}
    fixed["scan", 0] = Cloud(np.random.default_rng(0).random((20_001, 3)), 0.01)
    room = Room({("client", 0): top, ("client", 1): leg} | fixed)
    room.drag((0, 0.2, 0))
    moved = {key: part.position[1] for key, part in room.sent[-1].items()}
    assert moved == pytest.approx({("client", 0): 0.2, ("client", 1): 0.2})


def test_a_drag_does_not_put_back_what_was_picked_up_or_deleted_meanwhile():
    room = Room({("client", 0): Sphere((0.5, 0, 0.2), 0.05)})
    room.drag((0, 0.2, 0), meanwhile={("client", 0): None})
    assert not room.scene


def test_what_the_surface_covers_has_a_knob_on_it():
    room = Room({("client", 0): Sphere((0.5, 0, 0.02), 0.02)})
    room.obstacles.hear_surface(0.1)
    [movable] = room.obstacles.movables.values()
    assert movable.grip is None and movable.pose[2, 3] == 0.1
