"""The bundled arm through the three nodes and PyBullet. The tests share one running stack."""

import json
import math
import time

import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped, Pose, PoseStamped, Quaternion
from rclpy.serialization import serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import Marker, MarkerArray

from support.ros import Ros, wait_until
from support.stack import Stack, marker, point
from support.truth import Truth
from sure_reach import bundled
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.basics import nanoseconds_of
from sure_reach.nodes.messages.statuses import heartbeat_of, values_of
from sure_reach.task.failure import LIVE_STATES

TRUTH = Truth(bundled.URDF, bundled.TIP)
RIGHT, LEFT = np.array([0.3, -1.2, -0.2]), np.array([1.4, -1.0, 0.1])
AT_RIGHT, AT_LEFT = TRUTH.hand_position(RIGHT), TRUTH.hand_position(LEFT)
FAR = TRUTH.hand_position([2.05, -0.2, 0])


@pytest.fixture(scope="module")
def shared():
    with Ros() as ros:
        quick = {"max_joint_speed": 1.9, "max_joint_acceleration": 12}
        yield Stack(ros, TRUTH, motor_controller=quick)


@pytest.fixture
def running(shared):
    with shared.restored():
        yield shared


@pytest.fixture
def stack(running):
    running.go_to(RIGHT)
    return running


def states(stack, stamp):
    return [report.state for report in stack.probe.reports if report.target_id == stamp]


def test_clicked_points_are_reached_within_a_millimetre(running):
    postures = np.random.default_rng(1).uniform([-1, -2.4, -1.3], [2, -0.1, 1], (4, 3))
    for target in map(TRUTH.hand_position, postures):
        report = running.reach(target + np.array([0, 0, 0.002]), "clicked_point", "base")
        assert report.state == "reached"
        assert running.miss(target) <= report.tolerance == 0.001
        assert states(running, report.target_id) == ["planning", "moving", "reached"]


def test_a_goal_pose_gives_a_position_and_a_target_pose_an_orientation_too(running):
    pose = TRUTH.hand_pose([0.4, -1.0, -0.9])
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat()
    turns = {"goal_pose": Quaternion(z=1.0, w=0.0), "target_pose": Quaternion(x=x, y=y, z=z, w=w)}
    for topic, turn in turns.items():
        message = PoseStamped(pose=Pose(position=point(pose[:3, 3]).point, orientation=turn))
        assert running.probe.outcome(running.probe.send_target(message, topic)).state == "reached"
        assert running.miss(pose[:3, 3]) <= 0.001
    assert np.allclose(TRUTH.hand_pose(running.posture), pose, atol=0.01)


def test_only_clicks_are_projected_onto_the_plane(stack):
    above = AT_RIGHT + np.array([0, 0, 0.07])
    pose = Pose(position=point(above).point, orientation=Quaternion(w=1.0))
    for message, topic, state in [
        (point(above), "target", "unreachable"),
        (PoseStamped(pose=pose), "target_pose", "unreachable"),
        (point(above), "next_target", "rejected"),
        (point(above), "clicked_point", "reached"),
        (PoseStamped(pose=pose), "goal_pose", "reached"),
    ]:
        report = stack.probe.outcome(stack.probe.send_target(message, topic))
        assert (report.state, "off the plane" in report.reason) == (state, state != "reached")


def test_a_posture_may_name_a_gripper_only_where_it_is(stack):
    def answer(gripper):
        message = JointState(name=[*TRUTH.joint_names, "gripper"], position=[*RIGHT, gripper])
        return stack.probe.outcome(stack.probe.send_target(message, "target_posture"))

    assert "'gripper' is not in joint_states" in answer(0.2).reason
    with stack.probe.repeating("joint_states", JointState(name=["gripper"], position=[0.2])):
        assert answer(0.2).state == "reached"
        report = answer(1.0)
    assert (report.state, "'gripper' is at 0.2," in report.reason) == ("rejected", True)


def test_a_zero_stamp_is_set_on_receipt(stack):
    since, before = len(stack.probe.reports), time.time_ns()
    stack.probe.publish("target", point(AT_RIGHT))
    report = stack.probe.report(lambda report: report.state == "reached", since)
    assert before <= report.target_id <= time.time_ns()


def test_bad_targets_are_rejected_and_the_reach_goes_on(stack):
    stamp = stack.set_off(AT_LEFT)
    for message, topic, cause in [
        (point((math.nan, 0, 0)), "target", "finite"),
        (point((0.3, 0.3, 0), "map"), "clicked_point", "'map'"),
        (JointState(name=["elbow"], position=[0.0]), "target_posture", "shoulder has none"),
        (point((9, 0, 0)), "next_target", "next target"),
    ]:
        report = stack.probe.outcome(stack.probe.send_target(message, topic))
        assert report.state == "rejected" and cause in report.reason
    assert stack.probe.outcome(stamp).state == "reached"
    assert stack.miss(AT_LEFT) <= 0.001


def requested(stack, id, text=None, **fields):
    """The report that ends it."""
    since = len(stack.probe.reports)
    stack.probe.publish("motion_request", String(data=text or json.dumps({"id": id} | fields)))
    return stack.probe.report(
        lambda report: id in (None, report.id) and report.state not in LIVE_STATES, since
    )


def test_a_request_brings_its_own_terms_and_is_answered_by_its_id(stack):
    target, since = {"position": [0.1, 0.5, 0]}, len(stack.postures)
    report = requested(stack, "first", target=target, locked_joints=["wrist"])
    assert (report.state, report.search) == ("reached", "networks")
    assert stack.miss(target["position"]) <= 0.001
    assert np.ptp([stack.posture, *stack.postures[since:]], axis=0)[2] < 1e-3
    cup = {"shape": "sphere", "position": AT_RIGHT.tolist(), "radius": 0.02, "name": "cup\ud800\0"}
    report = requested(stack, "second", target={"posture": RIGHT.tolist()}, obstacles=[cup])
    assert report.state == "blocked" and "cup??" in report.reason
    stack.wait_for_scene(["cup??"])
    assert requested(stack, "third", target={"posture": RIGHT.tolist()}).state == "reached"


def test_a_malformed_request_is_rejected_and_the_reach_goes_on(stack):
    stamp, target = stack.set_off(FAR), {"position": [0.1, 0.5, 0]}
    for report, cause in [
        (requested(stack, None, "{"), "not JSON"),
        (requested(stack, None, target=target), "needs an id"),
        (requested(stack, "a", target=target, start=[0, 0, 0]), "no field 'start'"),
        (requested(stack, "b", target=target, locked_joints=["knee"]), "no joint 'knee'"),
        (requested(stack, "c", '{"id": "c", "seed": 1, "seed": 1}'), "given twice"),
        (requested(stack, "d", target=target, locked_joints=["wrist"] * 1001), "1000 terms"),
    ]:
        assert report.state == "rejected" and cause in report.reason
    assert stack.probe.outcome(stamp).state == "reached"


def test_each_of_many_requests_is_answered_and_a_later_target_wins(stack):
    since, ids = len(stack.probe.reports), [f"number {number}" for number in range(200)]
    for id in ids:
        text = json.dumps({"id": id, "target": {"position": AT_LEFT.tolist()}})
        stack.probe.publish("motion_request", String(data=text))
    stack.probe.report(lambda report: report.id == ids[0], since)
    assert stack.reach((0.2, 0.5, 0)).state == "reached"
    ended = [report.id for report in stack.probe.reports[since:] if report.state == "superseded"]
    assert ended == ids


def test_a_refusal_is_told_to_those_who_listen_to_the_posture_memory(stack):
    heard = stack.probe.listen(DiagnosticStatus, "target_refusals")
    stack.probe.wait_for_discovery()
    stamp = stack.reach((0.9, 0.2, 0)).target_id
    [refusal] = wait_until(lambda: heard)
    assert (refusal.message, values_of(refusal)["target_stamp"]) == ("unreachable", str(stamp))


def test_a_target_out_of_reach_moves_nothing(stack):
    before = stack.posture
    assert stack.reach((0.9, 0.2, 0)).state == "unreachable"
    assert np.allclose(stack.wait_for_rest(), before, atol=2e-4)


def test_each_target_of_a_burst_is_answered_and_the_last_good_one_is_reached(stack):
    places = [AT_LEFT, (0.2, 0.5, 0), (0.3, 0.5, 0), (math.inf, 0, 0)]
    stamps = [stack.probe.send_target(point(place)) for place in places]
    outcomes = [stack.probe.outcome(stamp).state for stamp in stamps]
    assert outcomes == ["superseded", "superseded", "reached", "rejected"]
    assert stack.miss(places[2]) <= 0.001


def test_a_flood_ends_at_its_last_target_with_flat_memory(stack):
    nodes = [psutil.Process(process.pid) for process in stack.processes.values()]
    burst = [serialize_message(point(share * AT_RIGHT)) for share in np.linspace(1, 0.95, 40)]
    last = 0.9 * AT_RIGHT

    def flood(bursts):
        for _ in range(bursts):
            for message in burst:
                stack.probe.publisher(PointStamped, "target").publish(message)
            time.sleep(0.04)
        assert stack.reach(last).state == "reached"
        return np.array([node.memory_info().rss for node in nodes])

    before, since = flood(10), len(stack.probe.reports)
    assert (flood(50) - before).max() < 10e6
    assert stack.miss(last) <= 0.001
    assert len({report.target_id for report in stack.probe.reports[since:]}) < 50 * len(burst) / 2


def test_stop_halts_the_arm_and_holds_targets_off(stack):
    beats = stack.probe.listen(DiagnosticStatus, "heartbeat")
    stack.probe.wait_for_discovery()
    stamp = stack.set_off(FAR)
    assert stack.probe.call(Trigger, "stop").success
    assert stack.reach(AT_LEFT).state == "rejected"
    assert stack.probe.outcome(stamp).state == "stopped"
    stack.probe.wait_out_hold_off()
    assert stack.miss(FAR) > 0.01
    stops = {beat.node: beat.stops for beat in map(heartbeat_of, beats)}
    assert stops == {"motor_controller": 1, "posture_memory": 0}
    assert stack.reach(AT_RIGHT).state == "reached"


def test_the_path_ahead_begins_at_the_setpoint_and_bears_a_reading_s_stamp(stack):
    listen = stack.probe.listen
    stamps = listen(JointState, "joint_states", convert=lambda m: nanoseconds_of(m.header.stamp))
    paths, commands = listen(JointTrajectory, "path_ahead"), listen(JointState, "motor_commands")
    stack.probe.wait_for_discovery()
    stack.wait_for_rest()
    stack.go_to(LEFT)
    stack.wait_for_rest()
    borne = {nanoseconds_of(path.header.stamp) for path in paths[-10:]}
    wait_until(lambda: stamps and stamps[-1] >= max(borne), "the probe to catch up")
    assert borne <= set(stamps)
    assert all(nanoseconds_of(path.points[0].time_from_start) == 0 for path in paths)
    assert not np.any([path.points[-1].velocities for path in paths])
    assert np.allclose(paths[-1].points[0].positions, LEFT, atol=1e-3)
    efforts = np.sum([command.effort for command in commands], axis=0)
    assert np.allclose(np.radians(2.25) * (efforts[::2] - efforts[1::2]), LEFT - RIGHT, atol=0.02)


def test_the_next_target_shortens_the_second_movement(stack):
    stack.set("next_target_weight", 1)
    heard = stack.probe.listen(PointCloud2, "next_goal_postures")
    stack.probe.wait_for_discovery()
    first, second, lengths = (0.15, 0.55, 0), (0.3, 0.2, 0), []
    for is_announced in (False, True):
        stack.go_to([0.3, -0.6, -1.3])
        if is_announced:
            stack.probe.send_target(point(second), "next_target")
            wait_until(lambda: heard)
        assert stack.reach(first).state == "reached"
        between = stack.posture
        assert stack.reach(second).state == "reached"
        lengths.append(np.linalg.norm(stack.posture - between))
    assert lengths[1] < 0.95 * lengths[0]


def test_a_next_target_that_is_withdrawn_shapes_nothing(stack):
    stack.set("next_target_weight", 1)
    heard = stack.probe.listen(PointCloud2, "next_goal_postures")
    stack.probe.wait_for_discovery()
    ends = []
    for next_targets in ([], [(0.3, 0.2, 0), (np.nan,) * 3]):
        stack.go_to([0.3, -0.6, -1.3])
        for position in next_targets:
            stack.probe.send_target(point(position), "next_target")
        wait_until(lambda sent=next_targets: len(heard) == len(sent))
        assert stack.reach((0.15, 0.55, 0)).state == "reached"
        ends.append(stack.posture)
    assert ends[1] == pytest.approx(ends[0], abs=0.02)


def test_locks_and_ranges_change_at_run_time(stack):
    stack.set("joints.wrist.locked", True)
    since = len(stack.postures)
    assert stack.reach((0.1, 0.5, 0)).state == "reached"
    assert np.ptp([stack.posture, *stack.postures[since:]], axis=0)[2] < 1e-3
    stack.set("joints.wrist.locked", False)
    stack.set("joints.wrist.lower", 0.5)
    refused = stack.probe.set_parameter("motor_controller", "joints.wrist.upper", 0.4)
    assert not refused.successful and "wrist" in refused.reason
    report = stack.reach((0.2, 0.5, 0))
    assert report.state == "reached" and stack.posture[2] > 0.499


def test_a_costly_joint_moves_less(stack):
    travels = []
    for cost in (30, 1):
        stack.set("joints.shoulder.cost", cost)
        stack.go_to(RIGHT)
        assert stack.reach(TRUTH.hand_position(RIGHT + np.array([0.25, 0, 0]))).state == "reached"
        travels.append(abs(stack.posture[0] - RIGHT[0]))
    assert travels[0] < 0.6 * travels[1]


def test_the_arm_goes_round_an_obstacle_and_names_one_on_the_target(stack):
    centre = 1.12 * TRUTH.hand_position((RIGHT + LEFT) / 2)
    ball = [{"shape": "sphere", "position": centre, "orientation": [0, 0, 0, 1], "radius": 0.1}]
    assert TRUTH.obstacle_clearance((RIGHT + LEFT) / 2, ball) < 0
    stack.send_markers(marker(centre, 0.2, text="ball"))
    stack.wait_for_scene(["ball"])
    since = len(stack.postures)
    stack.go_to(LEFT)
    stack.wait_for_rest()
    assert min(TRUTH.obstacle_clearance(posture, ball) for posture in stack.postures[since:]) > 0
    report = stack.reach(0.95 * centre)
    assert report.state == "blocked" and "ball" in report.reason
    stack.send_markers(Marker(action=Marker.DELETEALL))
    stack.wait_for_scene([])


def test_an_obstacle_that_is_not_understood_stops_the_arm_until_it_is_deleted(stack):
    stamp = stack.set_off(FAR)
    stack.send_markers(marker((5, 5, 5), 0.1, Marker.MESH_RESOURCE, ns="vase", id=3))
    for report, state in (
        (stack.probe.outcome(stamp), "stopped"),
        (stack.reach(AT_LEFT), "rejected"),
    ):
        assert report.state == state and "vase 3" in report.reason
    since = len(stack.probe.reports)
    stack.send_markers(Marker(ns="vase", id=3, action=Marker.DELETE))
    stack.probe.report(lambda report: report.state == "idle", since)
    assert stack.reach(AT_RIGHT).state == "reached"


@pytest.mark.parametrize("profile", [qos.LATCHED, qos.SENSOR], ids=["latched", "best effort"])
def test_obstacles_are_heard_from_any_kind_of_publisher_and_expire(running, profile):
    cup = marker((2, 2, 0), 0.1, text="cup")
    cup.lifetime.sec = 2
    with running.probe.passing_publisher(MarkerArray, "obstacles", profile) as publisher:
        if profile is qos.SENSOR:  # the controller subscribes only on finding such a publisher
            wait_until(publisher.get_subscription_count)
            running.probe.wait_for_discovery()
        publisher.publish(MarkerArray(markers=[cup]))
        running.wait_for_scene(["cup"])
        running.wait_for_scene([])


def test_a_flood_of_obstacles_stops_the_arm_until_it_is_read(stack):
    since, markers = len(stack.probe.reports), [marker((9, 9, 9), 0.1, id=id) for id in range(100)]
    flood = serialize_message(MarkerArray(markers=markers))
    for _ in range(80):
        stack.probe.publisher(MarkerArray, "obstacles").publish(flood)
    stack.send_markers(Marker(action=Marker.DELETEALL))
    assert stack.probe.report(lambda report: "faster" in report.reason, since).state == "stopped"
    stack.probe.report(lambda report: report.state == "idle", since)
    stack.wait_for_scene([])


def test_the_floor_comes_and_goes_with_its_parameters(stack):
    stack.set("floor_height", -0.1)
    stack.set("floor", True)
    stack.wait_for_scene(["the floor"])
    assert stack.reach(AT_RIGHT * 0.95).state == "reached"
    stack.set("floor_height", 0)
    report = stack.reach(AT_LEFT)
    assert report.state == "blocked" and "the floor" in report.reason


def test_the_nodes_outlive_malformed_messages(stack):
    for topic, message in {
        "motor_commands": JointState(name=["elbow/positive"], effort=[math.nan]),
        "hand_position": point((0, 0, 0), "nowhere"),
        "drive_status": DiagnosticStatus(message="on fire"),
        "heartbeat": DiagnosticStatus(),
        "goal_postures": PointCloud2(width=3, height=1),
    }.items():
        stack.probe.publisher(type(message), topic)
        stack.probe.wait_for_discovery()
        stack.probe.publish(topic, message)
    stack.probe.report(lambda report: "posture set" in report.reason)
    assert stack.reach(AT_RIGHT * 0.95).state == "reached"


def test_the_tracker_reports_the_true_hand(stack):
    seen = stack.probe.listen(PointStamped, "hand_position")
    hand = wait_until(lambda: seen)[-1].point
    assert np.allclose([hand.x, hand.y, hand.z], TRUTH.hand_position(stack.posture), atol=2e-4)
