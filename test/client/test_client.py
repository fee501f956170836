"""Each test but the last few runs through both `simulate` and `connect`."""

import json
import runpy
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory
from visualization_msgs.msg import MarkerArray

import sure_reach as sr
from support.arms import source
from support.ros import Ros, wait_until
from support.stack import Stack
from support.truth import Truth
from sure_reach.api.client.client import Client
from sure_reach.api.learning import PANDA, panda_model
from sure_reach.control.jobs import aside
from sure_reach.geometry.collision.obstacle_tables import ObstacleTables
from sure_reach.nodes.base import qos
from sure_reach.nodes.messages.basics import nanoseconds_of
from sure_reach.nodes.messages.obstacles import scene_of

EXAMPLE = Path(__file__).parents[2] / "examples" / "pick_and_place.py"
HOME = np.array([0.0, -0.5, 0.0, -2.2, 0.0, 1.7, 0.8])
TURN = np.eye(7)[0]
WALKER = """
import signal, sys
import sure_reach as sr
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
if sys.argv[1] == "rclpy":
    import rclpy
    rclpy.init()
arm = sr.connect(timeout=60)
arm.move(sr.PostureTarget(arm.posture + [2, 0, 0, 0, 0, 0, 0]), speed=0.05)
"""


def turned(angle):
    return sr.PostureTarget(HOME + angle * TURN)


@pytest.fixture(scope="module")
def truth():
    return Truth(*source("panda"))


@pytest.fixture(scope="module")
def stack(truth):
    panda_model(progress=False)
    with Ros() as ros, pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_DOMAIN_ID", str(ros.domain))
        yield Stack(ros, truth, PANDA, arm_simulation={"start": ", ".join(map(str, HOME))})


@pytest.fixture(scope="module")
def connection(stack):
    with sr.connect(timeout=60) as arm:
        yield arm


@pytest.fixture
def connected(connection):
    yield connection
    connection.scene.clear()
    if np.abs(connection.posture - HOME).max() > 1e-3:
        connection.move(turned(0))


@pytest.fixture(params=["simulate", "connect"])
def arm(request):
    if request.param == "connect":
        yield request.getfixturevalue("connected")
    else:
        with sr.simulate(panda_model(progress=False), start=HOME) as simulated:
            yield simulated
            assert simulated.contacts == ()


def refusal(call, *arguments, **keywords):
    with pytest.raises(sr.SureReachError) as caught:
        call(*arguments, **keywords)
    return caught.value


def test_a_move_ends_where_the_posture_and_the_hand_say(arm, truth):
    place = truth.hand_position(HOME) + np.array([0.03, 0.04, -0.02])
    assert arm.move(place).state == "reached"
    assert np.linalg.norm(truth.hand_position(arm.posture) - place) < 1e-3
    assert np.allclose(arm.hand_pose[:3, 3], truth.hand_position(arm.posture), atol=1e-4)
    assert "panda_finger_joint1" in arm.joints


def test_the_scene_is_prepared_again_only_for_obstacles_that_may_have_moved(truth, monkeypatch):
    ball = sr.terms.Sphere([2, 0, 0], 0.05, name="ball")
    with sr.simulate(panda_model(progress=False), start=HOME) as arm:
        arm.scene.add(sr.terms.Sphere([0, 2, 0], 0.05))
        monkeypatch.setattr(ObstacleTables, "of", prepare := Mock(wraps=ObstacleTables.of))
        arm.run(arm.plan([sr.Move(turned(0.02))]))
        arm.move(turned(0), [sr.terms.LockedJoint("panda_joint7")])
        assert not any(call.args[0] for call in prepare.call_args_list)
        arm.move(turned(0.02), [ball])
        ball.position[:] = truth.hand_position(HOME + TURN)
        assert refusal(arm.plan, turned(1), [ball]).collision.obstacle == "ball"


def test_a_failure_has_its_state_reason_step_and_place(arm, truth):
    error = refusal(arm.move, [3, 0, 0])
    assert (error.state, error.step, error.place) == ("unreachable", None, [3, 0, 0])
    arm.scene.add(sr.terms.Sphere(truth.hand_position(HOME + TURN), 0.05, name="ball"))
    for call in (arm.plan, arm.run):
        error = refusal(call, [sr.Move(turned(0.1)), sr.Move(turned(1))])
        assert (error.state, error.step, error.collision.obstacle) == ("blocked", 1, "ball")
        assert "ball" in error.reason and error.collision.link in error.reason
        assert np.allclose(error.place, truth.hand_position(HOME + TURN))
    assert np.allclose(arm.posture, HOME, atol=1e-3)


def test_a_plan_moves_nothing_and_runs_as_it_was_shown(arm):
    plan, slow = arm.plan(turned(0.3)), arm.plan(sr.Move(turned(0.3), speed=0.25))
    assert np.allclose(arm.posture, HOME, atol=1e-3)
    assert np.allclose(plan.postures[[0, -1]], [HOME, HOME + 0.3 * TURN], atol=1e-3)
    steps = np.diff(plan.postures, axis=0) / np.diff(plan.times)[:, None]
    assert np.allclose(steps, (plan.velocities[1:] + plan.velocities[:-1]) / 2, atol=0.05)
    assert np.abs(slow.velocities).max() <= 0.25 * 1.5 and slow.duration > 1.8 * plan.duration
    arm.run(plan)
    assert np.allclose(arm.posture, plan.path[-1], atol=2e-3)
    error = refusal(arm.run, slow)
    assert error.state == "rejected" and "panda_joint1 is 0.300 off" in error.reason


def test_a_plan_is_refused_once_an_obstacle_is_in_its_way(arm, truth):
    plan = arm.plan(turned(1))
    arm.scene.add(sr.terms.Sphere(truth.hand_position(HOME + TURN / 2), 0.02, name="ball"))
    error = refusal(arm.run, plan)
    assert error.state == "blocked" and "no longer holds" in error.reason and "ball" in error.reason
    error = refusal(arm.run, sr.Follow(plan.postures, plan.times))
    assert error.state == "blocked" and error.collision.obstacle == "ball"
    assert np.allclose(arm.posture, HOME, atol=1e-3)


def test_cancel_brakes_and_the_next_request_follows_at_once(arm):
    handle = arm.move(turned(1.5), speed=0.3, wait=False)
    wait_until(lambda: arm.posture[0] > 0.05)
    assert refusal(arm.run, [sr.Release("nothing")]).state == "rejected"
    assert arm.plan(turned(-1)).path[-1, 0] == pytest.approx(-1)
    with pytest.raises(TimeoutError):
        handle.wait(0.01)
    assert handle.state == "moving"
    handle.cancel()
    assert handle.state == refusal(handle.wait).state == "stopped"
    plan = arm.plan(turned(0))
    assert 0.05 < plan.path[0, 0] < 1.2 and np.allclose(plan.path[0, 1:], HOME[1:], atol=1e-3)
    assert arm.run(plan).state == "reached"


def test_the_scene_goes_by_names(arm):
    far = [[2, 0, 0], [2, 1, 0]]
    arm.scene.add(*(sr.terms.Sphere(at, 0.1) for at in far), sr.terms.Sphere(far[0], 0.1, name="a"))
    arm.scene.add(sr.terms.Box(far[1], [0.1] * 3, name="a"), sr.terms.Sphere([2, 2, 0], 0.1))
    assert sorted(at.name for at in arm.scene) == ["a", "sphere", "sphere", "sphere"]
    assert arm.scene["a"].shape == "box"
    arm.scene.remove("sphere")
    assert len(arm.scene) == 1 and "a" in arm.scene
    assert "'b'" in refusal(arm.scene.remove, "b").reason
    assert "only obstacles" in refusal(arm.scene.add, "table").reason
    arm.scene.add(sr.terms.Sphere(at, 0.1, name=name) for name, at in zip("bc", far, strict=True))
    arm.scene.remove(["a", "b"])
    assert [at.name for at in arm.scene] == ["c"]


def test_what_is_added_as_held_moves_with_the_hand(arm, truth):
    below = truth.hand_position(HOME + TURN / 2) - [0, 0, 0.15]
    arm.scene.add(sr.terms.Sphere(below, 0.03, name="ball"))
    assert len(arm.plan(turned(0.5)).path) == 2
    arm.scene.add(sr.terms.Held(sr.terms.Cylinder([0, 0, 0.1], 0.01, 0.2, name="wand")))
    assert [at.name for at in arm.scene.held] == ["wand"] and "wand" not in arm.scene
    assert refusal(arm.plan, turned(0.5)).collision.link == "wand"
    arm.scene.remove("wand")
    assert arm.scene.held == [] and len(arm.plan(turned(0.5)).path) == 2


def test_a_held_shape_with_no_name_hides_no_obstacle_of_that_shape(arm, truth):
    ball = sr.terms.Sphere(truth.hand_position(HOME + TURN), 0.05)
    held = sr.terms.Held(sr.terms.Sphere([0, 0, 0.05], 0.01))
    assert refusal(sr.plan, arm.model, HOME, turned(1), [ball, held]).state == "blocked"
    arm.scene.add(ball, held)
    assert len(arm.scene) == len(arm.scene.held) == 1
    assert refusal(arm.move, turned(1)).state == "blocked"
    arm.scene.remove("sphere")
    assert len(arm.scene) == len(arm.scene.held) == 0


def test_a_long_plan_can_be_followed(arm):
    plan = arm.plan(sr.Move(turned(2), speed=0.02))
    assert plan.duration > 60
    again = arm.plan(sr.Follow(plan.postures, plan.times))
    assert again.duration == pytest.approx(plan.duration, rel=0.02)


def test_on_change_may_cancel_and_cannot_end_the_client(arm, caplog):
    handle = arm.run(sr.Move(turned(1), speed=0.1), wait=False, on_change=lambda at: at.cancel())
    assert "cancelled" in refusal(handle.wait, 30).reason and "on_change" not in caplog.text
    assert arm.run(turned(0), wait=False, on_change=sys.exit).wait(30).state == "reached"
    assert refusal(arm.run, turned(0), on_change=3).state == "rejected"


@pytest.mark.parametrize("arm", ["simulate"], indirect=True)
def test_ctrl_c_at_any_moment_leaves_no_lock_taken(arm):
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(80):
            with suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 1e-4)
                while signal.getitimer(signal.ITIMER_VIRTUAL)[0]:
                    assert len(arm.posture) == 7 and not arm.contacts
                time.sleep(0)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert aside(lambda: arm.contacts).result(30) == ()


def test_one_script_picks_and_places_in_simulation(monkeypatch):
    seen, close = [], Client.close
    monkeypatch.setattr(Client, "close", lambda arm: (seen.append(arm.objects["cube"]), close(arm)))
    runpy.run_path(str(EXAMPLE))
    assert np.linalg.norm(seen[0][:2] - [0.4, 0.3]) < 0.03 and seen[0][2] < 0.08


def test_the_same_script_does_so_through_the_nodes(stack, connected, monkeypatch):
    objects = stack.probe.listen(MarkerArray, "true_objects", qos.LATCHED)
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), "--connect"])
    runpy.run_path(str(EXAMPLE))
    [cube] = [at.position for at in scene_of(objects[-1]).values() if at.name == "cube"]
    assert np.linalg.norm(cube[:2] - [0.4, 0.3]) < 0.03 and cube[2] < 0.08
    connected.scene.add(sr.terms.Box([0.45, -0.2, 0.02], [0.04] * 3, name="cube"))  # as at first
    assert np.allclose(connected.scene["cube"].position, [0.45, -0.2, 0.02])


def test_planned_path_has_the_plan_in_time(stack, connected):
    paths = stack.probe.listen(JointTrajectory, "planned_path")
    stack.probe.wait_for_discovery()
    plan = connected.plan(turned(0.2))
    connected.move(turned(0.2))
    wait_until(lambda: len(paths) == 2)
    for path in paths:
        times = [nanoseconds_of(point.time_from_start) / 1e9 for point in path.points]
        assert np.allclose(times, plan.times)
        assert np.allclose([at.positions for at in path.points], plan.postures, atol=1e-3)
        assert np.allclose([at.velocities for at in path.points], plan.velocities, atol=1e-2)


def test_a_malformed_plan_request_is_answered(stack):
    replies = stack.probe.listen(String, "plan_reply")
    stack.probe.wait_for_discovery()
    texts = ["{", '{"id": 1}', '{"id": 2, "target": {"named": "rest"}, "start": [0]}']
    for text in texts:
        stack.probe.publish("plan_request", String(data=text))
    wait_until(lambda: len(replies) == len(texts))
    found = [json.loads(reply.data) for reply in replies]
    assert [(at["id"], at["status"]) for at in found] == [(at, "rejected") for at in ("", "1", "2")]


def test_it_works_beside_a_node_of_the_program(stack):
    rclpy.init(
        args=["--ros-args", "-r", "__ns:=/elsewhere"],
        signal_handler_options=SignalHandlerOptions.NO,
    )
    try:
        node = rclpy.create_node("own")
        with sr.connect(timeout=60) as arm:
            assert len(arm.plan(turned(0.2)).path) == 2
        assert "closed" in refusal(arm.move, turned(0.2)).reason
        assert rclpy.ok() and node.create_publisher(String, "own", 1)
    finally:
        rclpy.shutdown()


@pytest.mark.parametrize(
    ("kind", "number", "reason"),
    [
        ("plain", signal.SIGINT, "cancelled"),
        ("rclpy", signal.SIGINT, "The "),
        ("plain", signal.SIGKILL, "has ended"),
    ],
)
def test_a_request_ends_with_its_program(stack, connected, kind, number, reason):
    since = len(stack.probe.reports)
    with subprocess.Popen([sys.executable, "-c", WALKER, kind], stderr=subprocess.PIPE) as program:
        try:
            stack.probe.report(lambda at: at.state == "moving", since, timeout=90)
            program.send_signal(number)
            report = stack.probe.report(lambda at: at.state != "moving" and at.reason, since)
            errors = program.communicate(timeout=30)[1].decode()
        finally:
            program.kill()
    assert report.state == "stopped" and reason in report.reason, errors
    assert stack.wait_for_rest()[0] < 1


def test_with_no_nodes_it_points_to_doctor(stack):
    began = time.monotonic()
    assert "sure-reach doctor" in str(refusal(sr.connect, "nobody", timeout=0.3))
    assert time.monotonic() - began < 10
    assert "namespace" in str(refusal(sr.connect, "no body"))


def test_a_client_whose_controller_dies_gets_an_error(stack):
    with sr.connect(timeout=60) as arm:
        handle = arm.move(turned(2), speed=0.05, wait=False)
        wait_until(lambda: handle.state == "moving")
        stack.processes["motor_controller"].kill()
        error = refusal(handle.wait, 30)
        assert error.state == "stopped" and "motor_controller" in error.reason
        for call in (lambda: arm.plan(turned(0)), lambda: arm.posture, arm.scene.clear):
            assert refusal(call).reason == error.reason
