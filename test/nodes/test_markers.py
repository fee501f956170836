"""What RViz is given: the markers, the draggable target, the description and the configuration."""

import json
import re
import signal
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import trimesh
import yaml
from scipy.spatial.transform import Rotation
from std_msgs.msg import String
from visualization_msgs.msg import InteractiveMarkerFeedback as Feedback
from visualization_msgs.msg import Marker, MarkerArray
from visualization_msgs.srv import GetInteractiveMarkers

from support.ros import Ros, wait_until
from support.rviz import User
from support.stack import Stack, marker, point
from support.truth import Truth
from sure_reach import bundled
from sure_reach.api.learning import bundled_model
from sure_reach.control.halts import HOLD_OFF, REPEATS
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.basics import pose_message, xyz, xyzw

TRUTH = Truth(bundled.URDF, bundled.TIP)
CONFIG_PATH = Path(__file__).parents[2] / "config" / "reaching.rviz"
CONFIG = yaml.safe_load(CONFIG_PATH.read_text())
TOPICS = [
    display["Topic"]["Value"]
    for display in CONFIG["Visualization Manager"]["Displays"]
    if display["Class"].endswith("/MarkerArray")
]
[PUBLISH_POINT] = [
    tool for tool in CONFIG["Visualization Manager"]["Tools"] if "PublishPoint" in tool["Class"]
]


@pytest.fixture(scope="module")
def shared():
    with Ros() as ros:
        markers = ros.start("markers")
        stack = Stack(ros, TRUTH)
        stack.processes["markers"] = markers
        yield stack


@pytest.fixture
def stack(shared):
    with shared.restored():
        yield shared


def position_of(request):
    return json.loads(request.data).get("target", {}).get("position")


def listen(stack, *layers):
    return {
        layer: stack.probe.listen(
            MarkerArray, f"markers/{layer}", qos.LATCHED_LOSSLESS, lambda array: array.markers[1:]
        )
        for layer in layers
    }


def test_each_display_of_the_configuration_shows_its_part_of_a_reach(stack):
    layers = (
        "surface",
        "target",
        "next_target",
        "goal_postures",
        "planned_path",
        "trail",
        "status",
    )
    heard = listen(stack, *layers)
    stack.probe.wait_for_discovery()
    wait_until(lambda: heard["trail"] and heard["status"], "the first markers")
    start, target = TRUTH.hand_position(stack.posture), (-0.2, 0.55, 0)
    stack.probe.send_target(point((0.4, 0.3, 0)), "next_target")
    wait_until(lambda: any(heard["next_target"]), "the next target")
    assert stack.reach(target).state == "reached"
    wait_until(lambda: heard["status"][-1][0].text.startswith("reached"), "the status text")
    stack.wait_for_rest()
    assert all(stack.probe.node.count_publishers(topic) for topic in TOPICS)
    left = [float(mm) for [at] in heard["status"] for mm in re.findall(r"(\d+) mm to go", at.text)]
    assert len(left) > 1 and left[-1] < left[0]

    [ball], corners = heard["target"][-1], [xyz(at) for at in heard["surface"][-1][0].points]
    assert np.ptp(corners, axis=0) == pytest.approx([1.5, 1.3, 0], abs=0.3)
    assert np.allclose(xyz(ball.pose.position), target, atol=1e-4)
    ghosts = heard["goal_postures"][-1]
    assert len({ghost.id for ghost in ghosts}) == len(ghosts) > 5
    assert np.allclose([xyz(ghost.points[-1]) for ghost in ghosts], target, atol=0.03)
    assert ghosts[0].color.a > ghosts[-1].color.a > 0
    for [line, *_] in (next(filter(None, heard["planned_path"])), heard["trail"][-1]):
        assert np.allclose([xyz(line.points[0]), xyz(line.points[-1])], [start, target], atol=0.005)


def test_a_withdrawn_next_target_is_no_longer_drawn(stack):
    balls = stack.probe.listen(MarkerArray, "markers/next_target", qos.LATCHED)
    stack.probe.send_target(point((0.4, 0.3, 0)), "next_target")
    wait_until(lambda: balls and balls[-1].markers[1:], "the next target")
    stack.probe.send_target(point([np.nan] * 3), "next_target")
    wait_until(lambda: not balls[-1].markers[1:], "its withdrawal")


def test_the_end_of_a_reach_does_not_erase_a_newer_next_target(stack):
    balls = stack.probe.listen(MarkerArray, "markers/next_target", qos.LATCHED_LOSSLESS)
    statuses = stack.probe.listen(MarkerArray, "markers/status", qos.LATCHED)
    stack.probe.wait_for_discovery()
    stack.reach((9, 0, 0))
    stack.probe.send_target(point((0.4, 0.3, 0)), "next_target")
    wait_until(lambda: statuses and "unreachable" in statuses[-1].markers[-1].text, "the status")
    wait_until(lambda: balls and balls[-1].markers[1:], "the next target")
    time.sleep(0.2)  # in which it must stay
    assert balls[-1].markers[1:]


def test_what_rviz_has_erased_comes_again(stack):
    """After its Reset, RViz is as a subscriber that gets nothing latched."""
    stack.send_markers(marker((0, -0.7, 0), 0.05, text="vase"))
    stack.wait_for_scene(["vase"])
    for topic, kind in (
        ("scene", Marker.SPHERE),
        ("markers/surface", Marker.TRIANGLE_LIST),
        ("markers/status", Marker.TEXT_VIEW_FACING),
    ):
        heard = stack.probe.listen(MarkerArray, topic)
        assert {item.type for item in wait_until(heard.copy, topic)[0].markers[1:]} == {kind}


def test_only_a_fresh_click_on_the_surface_is_a_target(stack):
    assert PUBLISH_POINT["Single click"]  # or a drag that is meant to turn the view is a click
    probe, topic = stack.probe, PUBLISH_POINT["Topic"]["Value"]
    passed = probe.listen(String, "motion_request", convert=position_of)
    texts = probe.listen(
        MarkerArray, "markers/status", qos.LATCHED_LOSSLESS, lambda status: status.markers[-1].text
    )
    probe.wait_for_discovery()
    probe.publish(topic, point((0.1, 0.3, 0.056)))  # the top of the upper arm
    wait_until(lambda: any("not on the surface" in text for text in texts), "a refusal")

    stack.processes["markers"].send_signal(signal.SIGSTOP)
    probe.publish(topic, point((0.1, 0.5, 0)))
    time.sleep(HOLD_OFF)  # a stop meanwhile would be forgotten by now
    stack.processes["markers"].send_signal(signal.SIGCONT)
    wait_until(lambda: any("held up" in text for text in texts), "a refusal")

    time.sleep(REPEATS)  # in which clicks count as old
    probe.publish(topic, point((0.3, 0.4, 0.007)))
    wait_until(lambda: passed, "a target")
    assert np.allclose(passed, (0.3, 0.4, 0), atol=1e-3)
    wait_until(lambda: stack.miss((0.3, 0.4, 0)) < 0.001, "the hand")


def test_anyone_s_preview_is_drawn_and_played(stack):
    heard, start, target = listen(stack, "end_posture", "planned_path"), stack.posture, (0, 0.6, 0)
    played = stack.probe.listen(MarkerArray, "markers/preview")
    stack.probe.wait_for_discovery()
    request = {"id": "a program's", "target": {"position": target}}
    stack.probe.publish("plan_request", String(data=json.dumps(request)))
    wait_until(lambda: played and played[0] != played[-1], "the arm that plays it")
    wait_until(lambda: all(layer[-1] for layer in heard.values()), "the preview")
    assert xyz(heard["planned_path"][-1][0].points[-1]) == pytest.approx(target, abs=1e-3)
    corners = []
    for link in heard["end_posture"][-1]:
        mesh = trimesh.load(link.mesh_resource.removeprefix("file://"))
        turn = Rotation.from_quat(xyzw(link.pose.orientation))
        corners += [*(turn.apply(mesh.vertices.copy()) + xyz(link.pose.position))]
    assert np.linalg.norm(np.array(corners) - target, axis=1).min() < 0.03
    assert stack.posture == pytest.approx(start)


def test_a_refused_target_is_drawn_with_the_link_and_the_obstacle_at_fault(stack):
    heard, vase = listen(stack, "refusal", "end_posture"), (-0.4, 0.3, 0)
    stack.send_markers(marker(vase, 0.1, text="vase"), marker((0, -0.7, 0), 0.1, text="cup", id=1))
    stack.wait_for_scene(["vase", "cup"])
    report = stack.reach(vase)
    wait_until(lambda: all(layer and layer[-1] for layer in heard.values()), "the refusal")
    ball, obstacle, _ = heard["refusal"][-1]
    assert np.allclose([xyz(ball.pose.position), xyz(obstacle.pose.position)], vase, atol=1e-3)
    [red] = [link for link in heard["end_posture"][-1] if link.color.r > 2 * link.color.g]
    assert obstacle.text == "vase" and red.ns in report.reason
    stack.reach((0.3, 0.4, 0))
    wait_until(lambda: not any(layer[-1] for layer in heard.values()), "its erasing")


def test_in_the_simulator_a_drag_moves_unless_it_is_to_preview_first(stack):
    user = User(stack.probe, bundled_model().body)
    handle = user.steering.handle

    def wait_for(pose, rows):
        user.wait(lambda: user.state == "reached" and stack.miss(pose[:3, 3]) < 0.001)
        assert TRUTH.hand_pose(stack.wait_for_rest())[rows] == pytest.approx(pose[rows], abs=0.01)
        user.wait(lambda: True)

    wait_for(user.drag(shift=-0.1 * handle.pose[:3, 3]), np.s_[:3, 3])
    assert handle.target.orientation is None
    user.pick("Preview first")
    before, [ring] = stack.posture, handle.rings
    turned = user.drag(turn=0.3 * ring)
    user.wait(lambda: user.steering.can_go)
    assert stack.posture == pytest.approx(before)
    user.pick("Go")
    user.wait(lambda: user.steering.narrator.preview is None)
    wait_for(turned, np.s_[:3])
    user.pick("Hold orientation")
    assert handle.target.orientation is None and not user.notices
    user.pick("Go")  # with no plan shown
    user.wait(lambda: user.steering.can_go)

    stack.reach(elsewhere := (0.3, 0.4, 0))
    user.wait(lambda: np.allclose(handle.pose[:3, 3], elsewhere, atol=1e-3))


@pytest.mark.skipif(not find_spec("interactive_markers"), reason="needs interactive_markers")
def test_dragging_the_handle_sends_the_arm_and_a_click_on_it_does_not(stack):
    def handles():
        service = "target_handle/get_interactive_markers"
        return stack.probe.call(GetInteractiveMarkers, service).markers

    def send(*events):
        for event, place in events:
            feedback = Feedback(
                header=handle.header,
                marker_name=handle.name,
                event_type=event,
                pose=pose_message(place),
            )
            stack.probe.publish("target_handle/feedback", feedback)

    targets = stack.probe.listen(String, "motion_request", convert=position_of)
    stack.probe.wait_for_discovery()
    [handle], start, end = wait_until(handles), (0.1, 0.6, 0), (0.2, 0.5, 0)
    press = [(Feedback.POSE_UPDATE, start), (Feedback.MOUSE_DOWN, start)]
    send(*press, *[(Feedback.POSE_UPDATE, (0.102, 0.6, 0))] * 5, (Feedback.MOUSE_UP, start))
    send(*press, *[(Feedback.POSE_UPDATE, end)] * 5, (Feedback.MOUSE_UP, end))
    wait_until(lambda: stack.miss(end) < 0.001, "the hand")
    assert targets == [pytest.approx(end, abs=1e-3)]


def test_the_description_is_the_model_s_arm():
    command = [sys.executable, "-m", "sure_reach.nodes", "robot_description", ""]
    described = Truth(subprocess.check_output(command, text=True), bundled.TIP)
    posture = [0.3, -1.0, 0.5]
    assert np.allclose(described.hand_pose(posture), TRUTH.hand_pose(posture), atol=1e-3)
    assert subprocess.check_output([*command, "--root"], text=True) == "base"
    fitted = Path(subprocess.check_output([*command, "--rviz", CONFIG_PATH], text=True))
    manager = yaml.safe_load(fitted.read_text())["Visualization Manager"]
    assert manager["Displays"] == CONFIG["Visualization Manager"]["Displays"]
    for_hardware = subprocess.check_output([*command, "--no-goal-pose", "--rviz", CONFIG_PATH])
    assert (
        "SetGoal" in fitted.read_text() and "SetGoal" not in Path(for_hardware.decode()).read_text()
    )
