"""What RViz is given: the markers, the draggable target, the description and the configuration."""

import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import InteractiveMarkerFeedback, Marker, MarkerArray
from visualization_msgs.srv import GetInteractiveMarkers

from support.ros import Ros, wait_until
from support.stack import Stack, point
from support.truth import Truth
from sure_reach import bundled
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.geometry import pose_message, xyz, xyzw

TRUTH = Truth(bundled.URDF, bundled.TIP)
CONFIG = yaml.safe_load((Path(__file__).parents[2] / "config" / "reaching.rviz").read_text())
TOPICS = [
    display["Topic"]["Value"]
    for display in CONFIG["Visualization Manager"]["Displays"]
    if display["Class"].endswith("/MarkerArray")
]


@pytest.fixture(scope="module")
def stack():
    with Ros() as ros:
        ros.start("markers")
        yield Stack(ros, TRUTH)


def test_each_display_of_the_configuration_shows_its_part_of_a_reach(stack):
    heard = {
        topic.removeprefix("markers/"): stack.probe.listen(
            MarkerArray, topic, qos.LATCHED_LOSSLESS, lambda message: message.markers[1:]
        )
        for topic in TOPICS
    }
    wait_until(lambda: heard["trail"] and heard["status"], "the first markers")
    start, target = TRUTH.hand_position(stack.posture), (-0.2, 0.55, 0)

    def shows_a_next_target():
        """Sent anew each time: the markers may find the posture memory seconds after the rest."""
        stack.probe.send_target(point((0.4, 0.3, 0)), "next_target")
        time.sleep(1)  # so that none is still under way when the reach begins
        return any(heard["next_target"])

    wait_until(shows_a_next_target, "the next target")
    assert stack.reach(target).state == "reached"
    wait_until(lambda: heard["status"][-1][0].text.startswith("reached"), "the status text")
    stack.wait_for_rest()
    assert all(heard.values())

    [surface], [ball] = heard["surface"][-1], heard["target"][-1]
    assert surface.type == Marker.CYLINDER and surface.scale.x > 1.5
    normal = Rotation.from_quat(xyzw(surface.pose.orientation)).apply((0, 0, 1))
    assert np.allclose([*xyz(surface.pose.position), *normal[:2]], 0, atol=1e-3)
    assert np.allclose(xyz(ball.pose.position), target, atol=1e-4)
    ghosts = heard["goal_postures"][-1]
    assert len({ghost.id for ghost in ghosts}) == len(ghosts) > 5
    assert np.allclose([xyz(ghost.points[-1]) for ghost in ghosts], target, atol=0.03)
    assert ghosts[0].color.a > ghosts[-1].color.a > 0
    for [line, *_] in (next(filter(None, heard["planned_path"])), heard["trail"][-1]):
        assert np.allclose([xyz(line.points[0]), xyz(line.points[-1])], [start, target], atol=0.005)


@pytest.mark.skipif(not find_spec("interactive_markers"), reason="needs interactive_markers")
def test_dragging_the_handle_sends_the_arm_and_a_click_on_it_does_not(stack):
    def handles():
        return stack.probe.call(
            GetInteractiveMarkers, "target_handle/get_interactive_markers"
        ).markers

    [handle], since, places = (
        wait_until(handles),
        len(stack.probe.reports),
        [(0.1, 0.6, 0), (0.2, 0.5, 0)],
    )
    events = (InteractiveMarkerFeedback.MOUSE_DOWN, InteractiveMarkerFeedback.POSE_UPDATE)
    for event, place in zip(events, places, strict=True):
        feedback = InteractiveMarkerFeedback(
            header=handle.header,
            marker_name=handle.name,
            event_type=event,
            pose=pose_message(place),
        )
        stack.probe.publish("target_handle/feedback", feedback)
        stack.wait_for_rest()
    stack.probe.report(lambda report: report.state == "reached", since)
    assert len({report.target_id for report in stack.probe.reports[since:]}) == 1
    assert stack.miss(places[1]) < 0.001


def test_the_description_is_the_model_s_arm():
    command = [sys.executable, "-m", "sure_reach.nodes", "robot_description", ""]
    described = Truth(subprocess.check_output(command, text=True), bundled.TIP)
    posture = [0.3, -1.0, 0.5]
    assert np.allclose(described.hand_pose(posture), TRUTH.hand_pose(posture), atol=1e-3)
    assert subprocess.check_output([*command, "--root"], text=True) == "base"
