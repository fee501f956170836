"""The bridge's decisions, with the real reach loop, in simulated time."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from support.bridge_rig import FAR, BridgeRig, assert_on_the_straight_way, assert_smooth, under_way
from support.desk_arm import START
from sure_reach.control.bridge.held_joints import HeldJoints
from sure_reach.control.bridge.vetting import Limits, Vetting
from sure_reach.control.signals import PathAhead
from sure_reach.errors import SureReachError

both_outputs = pytest.mark.parametrize("streams", [False, True], ids=["trajectory", "positions"])


def swing(joint=0, seconds=0.5, speed=0.3, start=START):
    """Out from `start` and to rest, at a speed that rises and falls like a sine."""
    times, axis = np.linspace(0, seconds, 26), np.eye(4)[joint]
    distances = speed * seconds / np.pi * (1 - np.cos(np.pi * times / seconds))
    speeds = np.append(speed * np.sin(np.pi * times[:-1] / seconds), 0.0)
    return PathAhead(times, start + np.outer(distances, axis), np.outer(speeds, axis))


def test_it_starts_disabled_and_enabling_sends_nothing(desk_model):
    rig = BridgeRig(desk_model)
    rig.bridge.offer(swing(), rig.stamp)
    rig.send(FAR)
    assert rig.outcome().state == "rejected"
    assert "enable" in rig.outcome().reason
    rig.enable()
    assert rig.status.state == "enabled"
    assert not rig.sent


@both_outputs
@pytest.mark.parametrize(("jitter", "loss"), [(0, 0), (0.06, 0), (0.02, 0.1)])
def test_late_and_lost_paths_leave_the_movement_smooth(desk_model, streams, jitter, loss):
    rng = np.random.default_rng(1)
    rig = under_way(desk_model, streams, delay=lambda: rng.uniform(0, jitter), loss=loss)
    assert rig.outcome().state == "reached"
    assert_smooth(rig)
    assert_on_the_straight_way(rig)
    assert all(not path.velocities[-1].any() and path.times[-1] < 0.35 for path in rig.sent)


@both_outputs
@pytest.mark.parametrize("part", ["controller", "bridge", "readings"])
def test_a_hiccup_is_no_fault(desk_model, streams, part):
    rig = under_way(desk_model, streams)
    for _ in range(3):
        rig.frozen = {part}
        rig.run(0.18)
        rig.frozen = set()
        rig.run(0.3)
    assert rig.outcome().state == "reached", rig.status
    assert_on_the_straight_way(rig)
    # A forward controller stands still whenever the bridge does.
    assert np.abs(rig.speeds(over=0.05)).max() <= (1.0 if streams and part == "bridge" else 0.55)


@both_outputs
@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ("controller", "motor_controller"),
        ("link", "motor_controller"),
        ("bridge", "held up"),
        ("readings", "No joint_states"),
    ],
)
def test_a_part_that_fails_and_comes_back_leaves_the_arm_at_rest(desk_model, streams, part, cause):
    rig = under_way(desk_model, streams)
    failed_at, rig.frozen = rig.now, {part}
    rig.run(1.5)
    rig.frozen = set()
    rig.run(1.0)
    assert rig.status.state == "fault"
    assert cause in rig.status.reason
    assert rig.rest_after(failed_at) <= 0.35
    assert_smooth(rig, acceleration=np.inf if streams and part == "bridge" else 4.4)
    rig.enable()
    assert rig.rest_after(failed_at) <= 0.35
    rig.send(FAR)
    assert rig.outcome().state == "reached"
    assert_on_the_straight_way(rig)


@both_outputs
def test_paths_from_before_a_link_healed_are_dropped(desk_model, streams):
    rig = under_way(desk_model, streams)
    cut_at, rig.frozen = rig.now, {"link"}
    rig.run(0.8)
    rig.frozen = set()
    rig.run(1.0)
    assert rig.outcome().state == "stopped"
    assert rig.rest_after(cut_at) <= 0.35


@both_outputs
@pytest.mark.parametrize("part", ["controller", "bridge", "readings", "link"])
@pytest.mark.parametrize("seconds", [0.26, 0.33, 0.66])
def test_a_reach_goes_on_after_a_stall(desk_model, streams, part, seconds):
    rig = under_way(desk_model, streams)
    rig.frozen = {part}
    rig.run(seconds)
    rig.frozen = set()
    assert rig.outcome().state == "reached", rig.status
    assert_smooth(rig, acceleration=np.inf if streams and part == "bridge" else 4.4)
    assert_on_the_straight_way(rig)


def test_a_link_that_is_always_too_slow_ends_the_reach_with_that_reason(desk_model):
    rig = BridgeRig(desk_model, delay=lambda: 0.3)
    rig.enable()
    rig.send(FAR)
    assert (rig.outcome().state, "lost or late" in rig.outcome().reason) == ("stopped", True)
    assert not rig.sent


@both_outputs
def test_a_reach_ends_though_the_controller_never_heard_of_the_disabling(desk_model, streams):
    rig = under_way(desk_model, streams)
    cut_at, rig.frozen = rig.now, {"link"}
    rig.bridge.disable("Disabled.")
    rig.run(0.4)
    rig.enable()
    rig.frozen = set()
    assert rig.outcome().state == "stopped"
    rig.run(1.0)
    assert rig.rest_after(cut_at) <= 0.35


@both_outputs
@pytest.mark.parametrize("moment", np.arange(0.56, 0.9, 0.04).round(2))
def test_paths_that_are_lost_at_the_end_of_a_movement_are_no_fault(desk_model, streams, moment):
    rig = BridgeRig(desk_model, streams)
    rig.enable()
    rig.send(np.add(START, [0.4, 0, 0, 0]))
    rig.run(moment)
    rig.loss = 1.0
    rig.run(0.33)
    rig.loss = 0.0
    assert rig.outcome().state == "reached", rig.status


def test_a_forward_controller_does_not_stay_far_behind_after_a_hiccup(desk_model):
    rig = under_way(desk_model, streams=True)
    rig.frozen = {"bridge"}
    rig.run(0.2)
    rig.frozen = set()
    rig.run(0.9)
    assert np.abs(rig.speeds(rig.now - 0.05)).max() > 0.3
    braked_at = rig.now
    rig.loop.halt("An obstacle has come.")
    rig.run(1.0)
    assert rig.rest_after(braked_at) <= 0.5 / 4 + 0.04


def test_many_stalls_do_not_end_a_reach_that_makes_headway(desk_model):
    rig = BridgeRig(desk_model, start=(-1.5, 0.0, 0.6, 0.6))
    rig.enable()
    rig.send(FAR)
    for _ in range(8):
        rig.run(0.6)
        rig.frozen = {"bridge"}
        rig.run(0.33)
        rig.frozen = set()
    assert rig.outcome().state == "reached"
    assert rig.status.missed >= 8


def test_stop_during_a_stall_is_not_forgotten(desk_model):
    rig = under_way(desk_model)
    stalled_at, rig.frozen = rig.now, {"link"}
    rig.run(0.3)
    rig.loop.stop(rig.now, "Stop.")
    rig.frozen = set()
    rig.run(2.0)
    assert rig.outcome().state == "stopped"
    assert rig.rest_after(stalled_at) <= 0.35


@both_outputs
@pytest.mark.parametrize("how", ["disable", "stop", "restart", "nan", "jump"])
def test_it_brakes_at_once_along_the_path(desk_model, streams, how):
    rig = under_way(desk_model, streams)
    began, bridge, reading = rig.now, rig.bridge, rig.servo.reading()
    rig.stops, rig.instance = int(how == "stop"), "second" if how == "restart" else "first"
    bridge.hear(began, "motor_controller", rig.instance, rig.stops)
    if how == "disable":
        bridge.disable("Disabled.")
    elif how in ("nan", "jump"):
        bridge.observe(
            began, reading + np.array([0, np.nan if how == "nan" else 0.4, 0, 0]), rig.stamp
        )
    rig.run(1.0)
    assert rig.status.state == ("disabled" if how in ("disable", "stop") else "fault")
    words = {"restart": "obstacles", "nan": "lift is not a number", "jump": "lift jumped"}
    assert words.get(how, "") in rig.status.reason
    assert rig.rest_after(began) <= 0.5 / 4 + 0.02
    assert_smooth(rig)
    assert_on_the_straight_way(rig)


@both_outputs
@pytest.mark.parametrize("pause", [0.1, 0.2, 2.0])
def test_a_paused_simulator_resumes_with_no_jump(desk_model, streams, pause):
    rig = under_way(desk_model, streams)
    rig.frozen = {"driver"}
    rig.run(pause)
    rig.frozen = set()
    rig.run(1.0)
    assert np.abs(np.diff(rig.setpoints, axis=0)).max() < 0.02


def test_a_simulator_that_stutters_is_not_sent_back(desk_model):
    rig = under_way(desk_model)
    rig.frozen = {"driver"}
    rig.run(0.12)
    rig.frozen = set()
    rig.catch_up(0.12)
    assert rig.outcome().state == "reached"
    assert rig.speeds()[:, 0].min() > -0.1


@pytest.mark.parametrize("jump", [-3600, -0.3, 0.3, 3600])
def test_a_jump_of_the_drivers_clock_goes_unnoticed(desk_model, jump):
    rig = under_way(desk_model)
    rig.clock_offset += jump
    assert rig.outcome().state == "reached"
    assert_smooth(rig)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (swing(speed=0.6), "speed of pan"),
        (swing(seconds=0.1), "acceleration of pan"),
        (swing(seconds=3.0), "to come to rest"),
        (swing(seconds=0.01, speed=0.001), "apart"),
        (replace(swing(), velocities=swing().velocities + 0.01), "end at rest"),
        (replace(swing(), velocities=0 * swing().velocities), "acceleration of pan"),
        (swing(start=np.add(START, [0.03, 0, 0, 0])), "pan would jump"),
        (swing(start=np.add(START, [2.45, 0, 0, 0])), "pan beyond its limit"),
    ],
)
def test_a_path_beyond_the_limits_is_refused_whole(desk_model, path, words):
    rig = BridgeRig(desk_model)
    rig.enable()
    rig.bridge.offer(path, rig.stamp)
    rig.run(0.1)
    assert rig.status.state == "fault"
    assert words in rig.status.reason
    assert not rig.sent


def test_the_hand_has_a_speed_limit_of_its_own(desk_model):
    stretched = np.array([0.0, np.pi / 2 - 0.1, 0.0, 0.0])  # 0.448 m from the first axis
    vetting = Vetting(desk_model.body, Limits(max_hand_speed=0.2))
    assert vetting.objection(swing(speed=0.43, start=stretched), stretched) is None
    assert "hand's speed" in vetting.objection(swing(speed=0.48, start=stretched), stretched)


def test_a_path_within_the_limits_is_passed_on_unchanged_unless_it_is_old(desk_model):
    rig = BridgeRig(desk_model)
    rig.enable()
    rig.bridge.offer(swing(), rig.stamp - 300_000_000)
    rig.run(0.1)
    assert not rig.sent
    rig.bridge.offer(swing(), rig.stamp)
    rig.run(0.7)
    played = np.array(rig.setpoints)
    first = np.flatnonzero(played[:, 0] > START[0] + 1e-9)[0] - 1
    np.testing.assert_allclose(played[first : first + 101 : 4], swing().postures, atol=1e-7)


def test_a_sagging_arm_does_not_sink_from_one_enabling_to_the_next(desk_model):
    rig = under_way(desk_model, offset=-0.01, encoder_step=0.0015)
    for _ in range(5):
        rig.bridge.disable("Disabled.")
        rig.run(0.6)
        held = rig.servo.setpoint
        rig.enable()
        np.testing.assert_allclose(rig.status.setpoint, held)
        rig.send(FAR)
        rig.run(0.2)


def test_an_arm_that_something_else_moves_is_not_pulled_back(desk_model):
    rig = under_way(desk_model)
    assert rig.outcome().state == "reached"
    for _ in range(50):
        rig.servo.offset += np.array([0.004, 0, 0, 0])
        rig.run(0.01)
    assert "Something else has moved pan" in rig.status.reason
    rig.run(0.5)
    rig.enable()
    np.testing.assert_allclose(rig.status.setpoint, rig.servo.position, atol=1e-3)


def test_enabling_is_refused_with_the_cause(desk_model):
    rig = under_way(desk_model)
    rig.bridge.disable("Disabled.")
    rig.run(0.01)
    assert "still moving" in rig.bridge.enable(rig.now)
    rig.run(1.0)
    rig.bridge.held.order = ("grip", *desk_model.arm.joint_names)
    assert "grip" in rig.bridge.enable(rig.now)
    rig.bridge.observe(rig.now, rig.servo.reading(), 0)
    assert "no stamps" in rig.bridge.enable(rig.now)


def test_limits_that_cannot_stop_the_arm_in_time_are_refused():
    with pytest.raises(SureReachError, match="max_joint_acceleration must be 3 or more"):
        Limits(max_joint_speed=2.0, max_joint_acceleration=1.0)


def test_a_held_joint_keeps_its_command_until_something_else_moves_it():
    held, path = (
        HeldJoints(["a", "b"]),
        PathAhead(np.zeros(1), np.array([[1, 2]]), np.zeros((1, 2))),
    )
    held.order = ("b", "grip", "a")

    def movement(before, during):
        held.observe({"grip": before})
        held.set_out()
        held.observe({"grip": during})
        return held.added_to(path).postures[0].tolist()

    assert movement(0.5, 0.49) == [2, 0.5, 1]
    assert movement(0.491, 0.49) == [2, 0.5, 1]
    assert movement(0.2, np.nan) == [2, 0.2, 1]


def test_the_bridge_needs_neither_pybullet_nor_the_planners(desk_files):
    script = (
        "import sys; from sure_reach.nodes import hardware_bridge as node\n"
        "node.Bridge(node.model_at(sys.argv[1]).body, node.Limits())\n"
        "print([name for name in sys.modules if 'pybullet' in name or '.planners' in name])"
    )
    output = subprocess.check_output([sys.executable, "-c", script, desk_files[1]], text=True)
    assert output.strip() == "[]"


def test_a_command_that_the_bridge_was_frozen_over_is_not_sent(desk_model):
    rig = under_way(desk_model)
    last_end = rig.sent[-1].postures[-1]
    rig.frozen = {"bridge"}
    rig.run(0.02)
    for path, stamp in rig.waiting_paths():
        rig.bridge.offer(path, stamp)
    assert rig.bridge.step(rig.now, 0.02, None)
    rig.run(0.4)
    assert rig.bridge.command(rig.now) is None
    rig.frozen = set()
    while rig.status.moving:
        rig.run(0.005)
    np.testing.assert_allclose(rig.status.setpoint, last_end, atol=1e-4)
    assert rig.outcome().state == "reached"
    assert_smooth(rig)


def test_a_command_that_leaves_after_a_long_freeze_does_not_move_the_arm(desk_model):
    rig = under_way(desk_model)
    frozen_at, rig.hold_up = rig.now, 1.3
    rig.run(2.5)
    assert (rig.rejected, rig.status.state) == (1, "fault")
    assert rig.rest_after(frozen_at) <= 0.35
    rig.enable()
    np.testing.assert_allclose(rig.status.setpoint, rig.servo.setpoint)


@pytest.mark.parametrize("seconds", [0.03, 0.06, 0.1, 0.15, 0.2, 0.33, 0.66])
def test_a_command_that_leaves_late_does_not_pull_the_arm_back(desk_model, seconds):
    rig = under_way(desk_model)
    rig.hold_up = seconds
    assert rig.outcome().state == "reached"
    assert rig.speeds()[:, 0].min() > -0.01
    assert rig.steps().max() <= 0.01
    if not 0.03 < seconds < 0.2:  # else the driver has begun to brake, and still takes it
        assert_smooth(rig)


def test_a_late_command_without_a_stamp_is_replaced_at_once(desk_model):
    rig = under_way(desk_model)
    rig.clock_offset += 100
    rig.run(0.1)
    rig.hold_up = 1.3
    rig.run(1.4)
    assert rig.rest_after(rig.now - 0.06) == 0
    np.testing.assert_allclose(rig.status.setpoint, rig.servo.setpoint)
