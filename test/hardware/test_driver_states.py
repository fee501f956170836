"""A driver's controller that pauses, scales its speed, freezes or gets its commands late."""

import numpy as np
import pytest

from support.bridge_rig import FAR, BridgeRig, assert_on_the_straight_way, assert_smooth, under_way
from support.desk_arm import START
from support.rig import TICK, Servo

NO_STEP = 0.01  # radians in one cycle
TOLD = [(False, ("reference", "activity")), (False, ("reference",)), (True, ("activity",))]
UNTOLD = [(streams, tells) for streams in (False, True) for tells in ((), ("diagnostics",))]


def paused(rig, seconds):
    rig.set_active(False)
    rig.run(seconds)
    rig.set_active(True)


@pytest.mark.parametrize(("streams", "tells"), TOLD, ids=str)
@pytest.mark.parametrize("seconds", [0.02, 0.3, 4.0])
def test_a_pause_that_can_be_read_is_a_fault(desk_model, streams, tells, seconds):
    rig = under_way(desk_model, streams, tells=tells)
    paused_at = rig.now
    paused(rig, seconds)
    rig.run(0.6)
    assert (rig.status.state, "The controller" in rig.status.reason) == ("fault", True)
    assert rig.outcome().state == "stopped"
    assert rig.rest_after(paused_at) == 0
    rig.enable()
    rig.send(rig.servo.position + 0.05)
    assert rig.outcome().state == "reached"
    assert rig.steps().max() <= NO_STEP


@pytest.mark.parametrize(("streams", "tells"), UNTOLD, ids=str)
@pytest.mark.parametrize("seconds", [0.1, 0.3, 0.8, 4.0])
def test_the_setpoint_does_not_wait_ahead_of_an_arm_that_stands(
    desk_model, streams, tells, seconds
):
    rig = under_way(desk_model, streams, tells=tells)
    paused(rig, seconds)
    report = rig.outcome()
    if seconds > 2:
        assert report.state in ("stalled", "stopped")
        assert "inactive" in report.reason
    if report.state != "reached":
        rig.run(1.0)
        rig.enable()
        rig.send(rig.servo.position + 0.05)
        assert rig.outcome().state == "reached"
    assert rig.steps().max() <= NO_STEP


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("seconds", [0.05, 0.08, 0.2])
def test_a_target_that_comes_during_an_untold_pause_makes_no_step(desk_model, streams, seconds):
    rig = BridgeRig(desk_model, streams)
    rig.enable()
    rig.send(np.add(START, 0.2))
    paused(rig, 0.06 + seconds)
    assert rig.outcome().state == "reached"
    assert rig.steps().max() <= NO_STEP


@pytest.mark.parametrize("tells", ["reference", "activity", "diagnostics"])
def test_an_inactive_controller_is_named_at_enabling(desk_model, tells):
    rig = BridgeRig(desk_model, tells=(tells,))
    rig.set_active(False)
    rig.run(1.1)
    assert "inactive" in rig.bridge.enable(rig.now)
    assert "inactive" in rig.status.reason
    rig.set_active(True)
    rig.run(1.1)
    rig.enable()


@pytest.mark.parametrize(("streams", "tells"), [*TOLD[1:], *UNTOLD[1::2]], ids=str)
@pytest.mark.parametrize(
    "servo",
    [{"deadband": 0.015}, {"delay": 0.1, "time_constant": 0.1}, {"top_speed": 0.1}],
    ids=str,
)
def test_a_sticky_late_or_slow_arm_is_not_taken_for_a_paused_one(desk_model, streams, tells, servo):
    rig = BridgeRig(desk_model, streams, tells=tells)
    rig.servo = Servo(START, **servo)
    rig.enable()
    for shift in (0.25, 0.0):
        rig.send(np.add(START, shift))
        assert rig.outcome().state == "reached", rig.outcome().reason


@pytest.mark.parametrize("tells", [(), ("reference",)], ids=str)
@pytest.mark.parametrize("scaling", [0.3, 0.7])
def test_speed_scaling_slows_the_arm_within_the_limits(desk_model, tells, scaling):
    rng = np.random.default_rng(0)
    rig = BridgeRig(desk_model, tells=tells, latency=lambda: TICK * rng.integers(2))
    rig.set_scaling(scaling)
    rig.enable()
    began = rig.now
    rig.send(FAR)
    assert rig.outcome().state == "reached"
    assert np.abs(rig.speeds()).max() <= 0.5
    assert rig.rest_after(began) == pytest.approx((1.2 / 0.5 + 0.5 / 4) / scaling, rel=0.1)
    assert rig.status.missed == 0
    assert_on_the_straight_way(rig)


def test_the_arm_follows_a_speed_slider_down_and_up_again(desk_model):
    rig = under_way(desk_model, tells=("reference",), latency=lambda: TICK)
    for scaling in (0.3, 0.05, 0.6, 1.0, 0.1, 1.0):
        rig.set_scaling(scaling)
        rig.run(0.4)
        assert rig.speeds(rig.now - 0.2)[:, 0].mean() == pytest.approx(0.495 * scaling, abs=0.03)
    assert rig.outcome().state == "reached"
    assert rig.steps().max() <= NO_STEP / 2  # a command may be under way as the slider jumps


@pytest.mark.parametrize("streams", [False, True])
def test_giving_way_to_a_jam_is_not_taken_for_a_pause(desk_model, streams):
    rig = under_way(desk_model, streams)
    rig.servo.jammed = [0]
    assert rig.outcome().state == "stalled"
    rig.run(1.0)
    assert np.abs(rig.servo.setpoint - rig.servo.position).max() < 0.001
    assert rig.status.missed == 0


def test_a_slider_at_two_percent_is_no_stall(desk_model):
    rig = BridgeRig(desk_model, tells=("reference",))
    rig.set_scaling(0.02)
    rig.enable()
    rig.send(rig.servo.position + np.array([0.04, 0, 0, 0]))
    assert rig.outcome().state == "reached"


def test_a_slider_at_zero_is_named_and_raising_it_moves_nothing(desk_model):
    rig = under_way(desk_model, tells=("reference",))
    rig.set_scaling(0.0)
    assert "speed scaling is 0" in rig.outcome().reason
    rig.run(0.5)
    before = rig.servo.setpoint
    rig.set_scaling(1.0)
    rig.run(2.0)
    assert np.abs(rig.servo.setpoint - before).max() <= NO_STEP


@pytest.mark.parametrize("latency", [0.0, 0.01, 0.025])
def test_a_start_keeps_the_acceleration_limit_however_late_its_command(desk_model, latency):
    rig = under_way(desk_model, latency=lambda: latency)
    first = np.flatnonzero(rig.steps())[0]
    assert np.abs(np.diff(rig.speeds()[first - 1 : first + 20], axis=0)).max() / TICK <= 4.0
    assert_smooth(rig)


def test_a_forward_controller_that_takes_positions_in_bunches_gets_them_slower(desk_model):
    rig = BridgeRig(desk_model, streams=True)
    rig.bridge.driver.jitter = 0.006
    rig.enable()
    rig.send(FAR)
    for _ in range(20):
        rig.frozen = {"commands"}
        rig.run(0.015)
        rig.frozen = set()
        rig.run(0.06)
    stopped_at = rig.now
    rig.bridge.disable("A test.")
    rig.run(0.5)
    assert np.abs(rig.speeds(over=0.01)).max() <= 2 * 0.5
    assert (rig.rest_after(stopped_at) < 0.15, rig.status.missed) == (True, 0)
    assert_on_the_straight_way(rig)


def test_late_cycles_slow_a_forward_controller_and_make_no_step(desk_model):
    rig, rng = BridgeRig(desk_model, streams=True), np.random.default_rng(0)
    rig.enable()
    began = rig.now
    rig.send(FAR)
    while rig.reports[-1].state in ("idle", "planning", "moving"):
        rig.frozen = {"bridge"}
        rig.run(rng.choice([0.0, 0.01, 0.015, 0.045]))
        rig.frozen = set()
        rig.run(TICK)
    assert rig.reports[-1].state == "reached", rig.reports[-1]
    assert rig.steps().max() <= 2 * 0.5 * TICK
    assert rig.rest_after(began) > 4.0
    assert_on_the_straight_way(rig)


@pytest.mark.parametrize("tells", [(), ("reference",)], ids=str)
@pytest.mark.parametrize("moment", [0.0, 0.01])
def test_a_frozen_driver_skips_little_more_than_the_braking_distance(desk_model, tells, moment):
    rig = under_way(desk_model, tells=tells)
    rig.run(moment)
    rig.freeze_driver(0.33)
    assert rig.outcome().state == "reached"
    second, first = np.sort(rig.steps())[-2:]
    assert first <= 0.5**2 / (2 * 4) + 0.5 * 0.06
    assert second <= 0.55 * TICK


@pytest.mark.parametrize("tells", [(), ("reference",)], ids=str)
def test_commands_that_are_held_up_while_readings_flow_make_no_step(desk_model, tells):
    rig = under_way(desk_model, tells=tells)
    rig.frozen = {"commands"}
    rig.run(0.4)
    rig.frozen = set()
    assert rig.outcome().state == "reached", rig.outcome().reason
    assert_smooth(rig)


def test_the_first_movement_begins_at_the_reference_so_that_no_arm_sinks(desk_model):
    rig = under_way(desk_model, tells=("reference",), offset=-0.03)
    assert rig.outcome().state == "reached"
    assert_smooth(rig)
