"""What the node `markers` decides for RViz: the surface, the camera, and what is a drag."""

from functools import cache

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import InteractiveMarkerControl, Marker

from support.arms import joint, link, public_arm, read_text, robot, source
from support.truth import Truth
from sure_reach import bundled, plan
from sure_reach.api.learning import learn
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.control.signals import Report
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.nodes.messages.basics import xyz, xyzw
from sure_reach.nodes.rviz.drawing import GREEN, Drawing
from sure_reach.nodes.rviz.handle_markers import ghosts_marker, handle_marker
from sure_reach.task.failure import RejectedError, State
from sure_reach.task.shapes import Box
from sure_reach.task.targets import HandTarget
from sure_reach.viewer.rviz_drag import Drag
from sure_reach.viewer.rviz_layout import Surfaces, fitted_configuration

START = np.array([0.1, 0.6, 0.0])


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
    [ball] = Drawing(upright_body, "base").target(HandTarget((1, 0.5, 2)), "target", GREEN)
    free, *arrows = handle_marker(workspace_of(upright_body), ball, "base").controls
    axes = [Rotation.from_quat(xyzw(item.orientation)).apply((1, 0, 0)) for item in (free, *arrows)]
    assert free.interaction_mode == InteractiveMarkerControl.MOVE_PLANE
    assert np.abs(axes)[:, 1] == pytest.approx([1, 0, 0], abs=1e-9)
    assert free.markers[0].scale.x > 2 * ball.scale.x  # RViz grabs only what is in front


def test_faint_arms_are_there_only_for_the_tool_that_sends_no_clicks():
    [control] = ghosts_marker([Marker()], "base").controls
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
    [status] = Drawing(body, "base").status(Report(State.BLOCKED, 1, "A long reason. " * 30))
    lines = status.text.splitlines()
    width, height = 0.55 * max(map(len, lines)) * status.scale.z, len(lines) * status.scale.z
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


@pytest.fixture
def drag():
    drag = Drag(workspace_of(body_of("bundled")))
    drag.put(START)
    return drag


def test_a_click_on_the_handle_is_no_drag(drag):
    assert drag.move(START) is None  # RViz sends a pose before the press
    drag.press(START)
    for shift in (0, 0, 0.003, 0.003, np.nan):
        assert drag.move(START + shift) is None
    drag.release()
    assert drag.move(START + 0.1) is None and drag.place is START


def test_a_drag_sends_each_new_place_once_and_in_the_plane(drag):
    drag.press(START)
    assert drag.move(np.array([0.2, 0.6, 0.07])) == pytest.approx([0.2, 0.6, 0])
    assert drag.move(np.array([0.2, 0.6, 0.07])) is None
    drag.put(START)  # the answer to an earlier target
    assert drag.move(np.array([0.201, 0.6, 0])) == pytest.approx([0.201, 0.6, 0])
    drag.release()
    assert drag.place == pytest.approx([0.201, 0.6, 0])
    drag.press(drag.place)
    assert drag.move(np.array([0.203, 0.6, 0])) is None
