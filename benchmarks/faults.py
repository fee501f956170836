"""Faults on hardware, between real processes.

The stand-in driver moves a four-joint arm over a post, through the bridge with its default limits.
Each fault strikes 10 times, at a random moment 0.2 to 1.5 s into a reach, and a row gives the
worst. Rest, contacts and limits are read from the stand-in's log of the true arm: it rests once no
joint exceeds 0.01 rad/s again, to 0.3 s or more after `enable`. Braking and latency are taken
from DDS's own sending times; the latency runs from the controller's publishing to the bridge's.
The busy machine runs one spinning process per core beside the stack. The stand-in makes up for a
stall in small steps, where a real controller skips: the topic `ros2_control` has that step.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.table import Row, skipped
from support import desk_arm, faults, two_hosts
from support.hardware import NODES, Hardware, busy_machine, quiet_ros

_TWO_CYCLES = 0.04
_NO_JUMP = 0.025  # radians, which the top speed covers in 50 ms
_STOPPING = {
    "Controller killed and restarted": (faults.killed, "motor_controller"),
    "Bridge killed and restarted": (faults.killed, "hardware_bridge"),
    "Controller frozen": (faults.frozen, "motor_controller"),
    "Bridge frozen": (faults.frozen, "hardware_bridge"),
    "`joint_states` stop": (faults.bad_readings, "silent"),
    "`joint_states` turn NaN": (faults.bad_readings, "nan"),
    "`joint_states` jump": (faults.bad_readings, "jumped"),
}
_STALLING = ("stand_in_driver", "hardware_bridge", "motor_controller")
_HALTS = {
    "`stop`": "stop",
    "Disabling": "disable",
    "Ctrl-C of the bridge": "hardware_bridge",
    "Ctrl-C of the controller": "motor_controller",
}


def run(quick: bool) -> list[Row]:
    rng = np.random.default_rng(0)

    def moments() -> list[float]:
        return rng.uniform(0.2, 1.5, 2 if quick else 10).tolist()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = desk_arm.write_model(folder)[1]
        with quiet_ros() as ros:
            hardware = Hardware(ros, _within(folder), model)
            hardware.enable()
            rows = [_latency(hardware), _busy(hardware, len(moments()))]
            rows += [*_stops(hardware, moments), _flood(hardware, 3 if quick else 10, rng)]
            stalls = [faults.stalled(hardware, at, node) for node in _STALLING for at in moments()]
            rows.append(
                _jump_row("Driver, bridge or controller stalls for 0.33 s; reached", stalls)
            )
            jumps = [faults.clock_jumped(hardware, at, rng.uniform(-1e4, 1e4)) for at in moments()]
            rows.append(_jump_row("The driver's clock jumps", jumps))
        with quiet_ros() as ros, faults.SimulatorClock(ros.probe) as clock:
            sim_time = {node: {"use_sim_time": True} for node in NODES}
            hardware = Hardware(ros, _within(folder), model, **sim_time)
            hardware.enable()
            pauses = [faults.sim_time_paused(hardware, at, clock) for at in moments()]
            rows.append(_jump_row("`use_sim_time` pauses, then jumps back", pauses))
        return [*rows, *_two_hosts(_within(folder), model, moments())]


def _within(folder: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=folder))


def _stops(hardware: Hardware, moments) -> Iterator[Row]:
    for what, (fault, detail) in _STOPPING.items():
        yield _rest_row(what, [fault(hardware, at, detail).rest for at in moments()])
    for what, how in _HALTS.items():
        outcomes = [faults.halted(hardware, at, how) for at in moments()]
        worst, rest = np.max([(item.braking, item.rest) for item in outcomes], axis=0)
        measured = f"brakes after {1000 * worst:.0f} ms; at rest after {rest:.2f} s"
        yield Row(what, measured, "brakes within 40 ms", bool(worst <= _TWO_CYCLES))


def _rest_row(what: str, seconds: list[float]) -> Row:
    worst = max(seconds)
    return Row(what, f"at rest after {worst:.2f} s; no contact", "0.5 s", bool(worst <= 0.5))


def _jump_row(what: str, outcomes: list[faults.Outcome]) -> Row:
    worst = max(outcome.largest_step for outcome in outcomes)
    measured = f"largest step of the command {1000 * worst:.0f} mrad"
    return Row(what, measured, "no jump (under 25 mrad)", bool(worst < _NO_JUMP))


def _latency(hardware: Hardware) -> Row:
    takes = [faults.overheard(hardware, topic) for topic in ("path_ahead", "joint_trajectory")]
    for _ in range(3):
        hardware.go_to(hardware.far_side())
    came, went = (np.array([at for at, _ in take()]) for take in takes)
    came = came[came < went[-1]]
    median, high = 1000 * np.quantile(went[np.searchsorted(went, came)] - came, [0.5, 0.99])
    measured = f"median {median:.1f} ms; 99th percentile {high:.1f} ms"
    return Row("The bridge's latency", measured, "median 5 ms or less", bool(median <= 5))


def _busy(hardware: Hardware, count: int) -> Row:
    with busy_machine():
        reached = 0
        for _ in range(count):
            hardware.enable()
            stamp = hardware.send(hardware.far_side())
            reached += hardware.probe.outcome(stamp).state == "reached"
    hardware.enable()
    return Row(
        "A busy machine", f"{reached} of {count} reached", "no watchdog trips", reached == count
    )


def _flood(hardware: Hardware, seconds: float, rng: np.random.Generator) -> Row:
    miss, growth = faults.flooded(hardware, seconds, rng)
    return Row(
        f"1,000 targets a second for {seconds:g} s",
        f"the last reached to {1000 * miss:.2f} mm; memory {100 * growth:+.1f}%",
        "reached; memory flat",
        bool(miss <= 1e-3 and growth < 0.05),
    )


def _two_hosts(folder: Path, model: Path, moments: list[float]) -> list[Row]:
    cut, lossy = "The link between two hosts is cut", "That link loses 10% of its packets"
    if reason := two_hosts.why_not():
        return [skipped(what, reason) for what in (cut, lossy)]
    results = two_hosts.measure(folder, model, moments)
    reached, stopped = (results["lossy"].count(state) for state in ("reached", "stopped"))
    measured = f"{reached} reached, {stopped} stopped with a reason"
    return [
        _rest_row(cut, results["rest"]),
        Row(lossy, measured, "either, each time", reached + stopped == len(moments)),
    ]
