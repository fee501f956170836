"""Each fault between real processes, judged by the stand-in driver's log of the true arm."""

import signal
import sys
import time

import numpy as np
import pytest
from std_srvs.srv import Trigger

from support import desk_arm, faults, two_hosts
from support.hardware import DOMAINS, NODES, Hardware
from support.ros import START_PATIENCE, Ros
from support.rviz import User
from sure_reach.control.halts import HOLD_OFF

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
    with stack.restored():
        yield stack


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
    assert (report.state, "pan" in report.reason) == ("stalled", True), report
    lead = np.abs(stretch.setpoints - stretch.postures)[:, 0]
    assert lead.max() < 0.25
    assert lead[-1] < 0.01


def test_an_inactive_controller_makes_no_step_and_is_named(hardware):
    stamp = hardware.set_off(0.3)
    hardware.set("active", False)
    struck_at = time.monotonic()
    hardware.drive("fault", "stand_in_driver is inactive")
    assert hardware.probe.outcome(stamp).state in ("stopped", "stalled")
    assert "stand_in_driver is inactive" in hardware.try_enable().message
    doctor = hardware.ros.start_command("doctor", [sys.executable, "-m", "sure_reach", "doctor"])
    assert doctor.wait(START_PATIENCE) == 1
    assert "stand_in_driver is inactive" in hardware.ros.output(doctor)
    hardware.set("active", True)
    hardware.enable()
    stamp = hardware.set_off(0.0)
    assert hardware.arm.since(struck_at).largest_step() <= 0.01
    hardware.finish(stamp)


def test_a_target_that_a_stop_has_overtaken_moves_nothing(hardware):
    hardware.go_to(desk_arm.START)
    memory, began = hardware.processes["posture_memory"], time.monotonic()
    memory.send_signal(signal.SIGSTOP)
    stamp = hardware.send(hardware.far_side())
    hardware.probe.call(Trigger, "stop")
    time.sleep(2.3)
    memory.send_signal(signal.SIGCONT)
    hardware.enable()
    assert hardware.probe.outcome(stamp).state == "rejected"
    assert hardware.arm.until(time.monotonic() + 0.2, since=began).largest_step() == 0


def test_a_controller_with_speed_scaling_is_followed_at_its_speed(desk_files, tmp_path):
    with Ros(domains=DOMAINS) as ros:
        hardware = Hardware(ros, tmp_path, desk_files[1], stand_in_driver={"speed_scaling": 0.3})
        hardware.enable()
        hardware.go_to(np.add(desk_arm.START, [0.3, 0, 0, 0]))
        speeds = hardware.arm.since().speeds("setpoints", rows=25)
    assert 0.1 < speeds.max() < 0.25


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


def test_from_rviz_nothing_but_go_moves_hardware(hardware, desk_model):
    hardware.go_to(desk_arm.START)
    user = User(hardware.probe, desk_model.body)
    steering, start = user.steering, hardware.arm.now().postures[-1]

    def preview(action):
        action()
        user.wait(lambda: steering.can_go)

    preview(lambda: user.pick("Posture", "rest"))
    preview(lambda: steering.click(steering.handle.pose[:3, 3] + (0, 0, 0.02)))
    user.pick("Back to the hand")
    preview(lambda: user.drag(shift=(0, 0, 0.03)))
    user.pick("Stop")
    user.wait(lambda: user.state == "stopped" and steering.narrator.needs_enabling)
    held_off_until = time.monotonic() + HOLD_OFF
    user.wait(lambda: time.monotonic() > held_off_until)
    user.pick("Go")
    user.pick("Enable")
    user.wait(lambda: not steering.narrator.needs_enabling)
    preview(lambda: user.pick("Go"))  # the stop has dropped the plan
    assert ["Enable first" in user.notices[0], "Go again" in user.notices[1]] == [True, True]
    assert hardware.arm.now().postures[-1] == pytest.approx(start, abs=2e-3)
    user.pick("Go")
    user.wait(lambda: user.state == "reached")
    assert hardware.arm.now().hands[-1] == pytest.approx(steering.handle.pose[:3, 3], abs=2e-3)
