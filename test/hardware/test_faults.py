"""Each fault between real processes, judged by the stand-in driver's log of the true arm."""

import time

import numpy as np
import pytest

from support import faults, two_hosts
from support.hardware import DOMAINS, NODES, Hardware
from support.ros import Ros

AT_REST_WITHIN = 0.5
# Radians between two of the driver's commands. A busy machine's delays cause up to half of this,
# and a command that ignored a pause or a freeze would cause twice as much.
NO_JUMP = 0.05


@pytest.fixture(scope="module")
def stack(desk_files, tmp_path_factory):
    with Ros(domains=DOMAINS) as ros:
        yield Hardware(ros, tmp_path_factory.mktemp("faults"), desk_files[1])


@pytest.fixture
def hardware(stack):
    stack.enable()
    return stack


@pytest.mark.parametrize(
    ("fault", "detail"),
    [
        (faults.killed, "motor_controller"),
        (faults.killed, "hardware_bridge"),
        (faults.frozen, "motor_controller"),
        (faults.frozen, "hardware_bridge"),
        (faults.bad_readings, "silent"),
        (faults.bad_readings, "nan"),
        (faults.bad_readings, "jumped"),
        (faults.halted, "disable"),
        (faults.halted, "hardware_bridge"),
        (faults.halted, "stop"),
    ],
)
def test_the_arm_comes_to_rest_and_stays_there(hardware, fault, detail):
    outcome = fault(hardware, 0.4, detail)
    assert outcome.rest <= AT_REST_WITHIN
    assert outcome.largest_step < NO_JUMP
    assert fault is not faults.halted or outcome.braking > 0


def test_a_restart_of_the_posture_memory_is_a_fault_too(hardware):
    count = len(hardware.probe.reports)
    faults.killed(hardware, 0.4, "posture_memory")
    assert any("posture_memory" in report.reason for report in hardware.probe.reports[count:])


@pytest.mark.parametrize("node", ["stand_in_driver", "hardware_bridge", "motor_controller"])
def test_a_reach_goes_on_after_a_stall(hardware, node):
    assert faults.stalled(hardware, 0.4, node).largest_step < NO_JUMP


def test_a_jump_of_the_clock_changes_nothing(hardware):
    assert faults.clock_jumped(hardware, 0.4, -3600.0).largest_step < NO_JUMP


def test_the_last_of_a_flood_of_targets_is_reached(hardware):
    hardware.go_to([0.0, 0.2, 1.0, 0.3])
    miss, growth = faults.flooded(hardware, 3.0, np.random.default_rng(0))
    assert miss < 1e-3
    assert growth < 0.05


def test_a_jammed_arm_is_stopped_and_then_not_pushed(hardware):
    stamp = hardware.set_off(0.3)
    hardware.set("jammed", "pan")
    struck_at = time.monotonic()
    report = hardware.probe.outcome(stamp)
    stretch = hardware.arm.until(time.monotonic() + 1.2, since=struck_at)
    hardware.set("jammed", "")
    assert (report.state, "pan" in report.reason) == ("stalled", True), report
    lead = np.abs(stretch.setpoints - stretch.postures)[:, 0]
    assert lead.max() < 0.25
    assert lead[-1] < 0.01


def test_a_pause_of_sim_time_causes_no_jump(desk_files, tmp_path):
    with Ros(domains=DOMAINS) as ros, faults.SimulatorClock(ros.probe) as clock:
        sim_time = {node: {"use_sim_time": True} for node in NODES}
        hardware = Hardware(ros, tmp_path, desk_files[1], **sim_time)
        hardware.enable()
        assert faults.sim_time_paused(hardware, 0.4, clock).largest_step < NO_JUMP


def test_a_cut_or_lossy_link_between_two_hosts(desk_files, tmp_path):
    if reason := two_hosts.why_not():
        pytest.skip(reason)
    results = two_hosts.measure(tmp_path, desk_files[1], [0.4])
    assert results["rest"][0] <= AT_REST_WITHIN
    assert results["lossy"][0] in ("reached", "stopped")
