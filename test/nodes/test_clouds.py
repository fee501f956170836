"""Meshes and a camera's clouds through the three nodes, judged from `joint_states`."""

import json
import threading
import time
from collections import deque
from contextlib import contextmanager

import numpy as np
import pytest
import trimesh
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from support.clutter import arm_meshes, cloud_message, cup, distances_to_arm, surface_points
from support.ros import Ros
from support.stack import Stack, marker
from support.truth import Truth
from sure_reach import bundled
from sure_reach.nodes.messages.basics import point_message, xyz
from sure_reach.task.failure import LIVE_STATES

TRUTH = Truth(bundled.URDF, bundled.TIP)
START, TARGET, POST = (0.0, -0.5, 0.0), (0.45, 0.1, 0.0), np.array([0.47, 0.42, 0.0])
CAN = trimesh.creation.cylinder(0.04, 0.2).apply_translation(POST)
ON_CAN = surface_points([CAN], 2000, np.random.default_rng(0))
NOTHING = cloud_message(np.empty((0, 3)))


@pytest.fixture(scope="module")
def running():
    with Ros() as ros:
        stack = Stack(ros, TRUTH, arm_simulation={"start": str(START)[1:-1]})
        stack.states = ros.probe.listen(JointState, "joint_states")
        stack.camera = ros.probe.publisher(
            PointCloud2, "obstacle_cloud", 1, qos_profile_sensor_data
        )
        ros.probe.publisher(String, "motion_request")
        ros.probe.publisher(MarkerArray, "obstacles")
        ros.probe.wait_for_discovery()
        yield stack


@pytest.fixture
def stack(running):
    yield running
    running.camera.publish(NOTHING)
    running.send_markers(Marker(action=Marker.DELETEALL))
    assert ask(running, target={"posture": START}).state == "reached"
    running.wait_for_scene([])


def ask(stack, **request):
    name = str(time.time_ns())
    stack.probe.publish("motion_request", String(data=json.dumps({"id": name, **request})))
    return stack.probe.report(lambda report: report.id == name and report.state not in LIVE_STATES)


def shown(stack, name):
    return next(item for item in stack.scenes[-1].markers if item.text == name)


def least_gap(postures, points):
    return min(distances_to_arm(TRUTH, posture, points).min() for posture in postures)


@contextmanager
def filming(stack):
    """30 pictures a second of the can and the arm, each some 0.15 s late."""
    rng, done, late = np.random.default_rng(0), threading.Event(), deque(maxlen=4)

    def film():
        while not done.wait(1 / 30):
            state = stack.states[-1]
            arm = surface_points(arm_meshes(TRUTH, state.position), 300, rng)
            points = np.vstack([arm, ON_CAN[::4], np.full((20, 3), np.nan)])
            points += rng.normal(0, 0.001, points.shape)
            late.append(cloud_message(points.reshape(20, -1, 3), "base", state.header.stamp))
            if len(late) == late.maxlen:
                stack.camera.publish(late[0])

    (thread := threading.Thread(target=film)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_moving_arm_avoids_what_the_camera_sees_but_not_itself(stack):
    since = len(stack.postures)
    assert stack.reach(TARGET).state == "reached"
    assert least_gap(stack.postures[since:], ON_CAN) == 0, "The can must be in the way."
    stack.go_to(START)
    with filming(stack):
        stack.wait_for_scene(["obstacle_cloud"])
        since, first = len(stack.postures), len(stack.scenes)
        assert stack.reach(TARGET).state == "reached"
    assert least_gap(stack.postures[since:], ON_CAN) > 0.002
    points = [xyz(at) for scene in stack.scenes[first:] for at in scene.markers[1].points]
    assert len(stack.scenes) > first + 3
    assert np.linalg.norm((points - POST)[:, :2], axis=1).max() < 0.05


def test_known_obstacles_are_left_out_for_as_long_as_they_are_known(stack):
    stack.camera.publish(cloud_message(ON_CAN))
    stack.wait_for_scene(["obstacle_cloud"])
    stack.send_markers(marker(POST, (0.08, 0.08, 0.2), Marker.CYLINDER, text="can"))
    stack.wait_for_scene(["can"])
    stack.send_markers(Marker(action=Marker.DELETEALL))
    stack.wait_for_scene(["obstacle_cloud"])


def test_a_target_waits_for_a_cloud_that_comes_right_after_another(stack):
    goal = [0.6, -0.5, 0.0]
    seen = cloud_message([TRUTH.hand_position(goal)])
    for _ in range(3):
        stack.camera.publish(cloud_message([(2.0, 0, 0)]))
        time.sleep(0.02)
        stack.camera.publish(seen)
        report = ask(stack, target={"posture": goal})
        assert "obstacle_cloud" in report.reason
        assert "moving" not in [item.state for item in stack.probe.reports if item.id == report.id]
        time.sleep(0.15)


def test_a_requests_own_obstacle_is_left_out_before_it_is_planned(stack):
    """The goal passes a speck by 7 mm, which is within the radius of the camera's point on it."""
    goal = {"posture": [0.4, -0.5, 0.0]}
    near = TRUTH.hand_position(goal["posture"]) + np.outer(np.linspace(0, 0.05, 200), (0, 0, 1))
    speck = near[np.abs(distances_to_arm(TRUTH, goal["posture"], near) - 0.007).argmin()]
    stack.camera.publish(cloud_message([speck]))
    assert "obstacle_cloud" in ask(stack, target=goal).reason
    own = [{"shape": "sphere", "position": speck.tolist(), "radius": 0.001, "name": "own"}]
    assert ask(stack, target=goal, obstacles=own).state == "reached"
    stack.wait_for_scene(["own"])
    assert shown(stack, "own").ns == "request"


@pytest.mark.parametrize(
    ("frame", "step", "reason"), [("moon", 20, "'moon' is unknown"), ("", 400, "don't hold")]
)
def test_a_bad_cloud_is_a_fault_until_it_is_replaced(stack, frame, step, reason):
    message, since = cloud_message(ON_CAN, frame), len(stack.probe.reports)
    message.point_step = step
    stack.camera.publish(message)
    stack.probe.report(lambda report: report.state == "stopped" and reason in report.reason, since)
    assert stack.reach(TARGET).state == "rejected"
    since = len(stack.probe.reports)
    stack.camera.publish(NOTHING)
    stack.probe.report(lambda report: report.state == "idle", since)


@pytest.mark.parametrize("carrier", ["resource", "triangles", "request"])
def test_a_target_waits_for_the_mesh_that_was_sent_before_it(stack, tmp_path, carrier):
    triangles, base = cup(0.04, 0.2, sections=400), POST - (0, 0, 0.1)
    path, own = tmp_path / "cup.stl", []
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles)).export(path)
    if carrier == "resource":
        fields = {"kind": Marker.MESH_RESOURCE, "mesh_resource": path.as_uri()}
        stack.send_markers(marker(base, 1, text="cup", **fields))
    elif carrier == "triangles":
        points = [point_message(at) for at in triangles.reshape(-1, 3)]
        stack.send_markers(marker(base, 1, Marker.TRIANGLE_LIST, text="cup", points=points))
    else:
        own = [{"shape": "mesh", "file": str(path), "position": base.tolist(), "name": "cup"}]
    on_rim = {"position": (POST - (0.04, 0, 0)).tolist()}
    report = ask(stack, target=on_rim, obstacles=own)
    assert report.state == "blocked" and "cup" in report.reason
    assert not any(item.state == "moving" and item.id == report.id for item in stack.probe.reports)
    stack.wait_for_scene(["cup"])
    if carrier == "triangles":
        assert [xyz(at) for at in shown(stack, "cup").points] == triangles.reshape(-1, 3).tolist()
    else:
        assert shown(stack, "cup").mesh_resource == path.as_uri()
