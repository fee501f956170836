"""The real ros2_control on its mock hardware, where a sourced ROS has it.

Panda and SO-101 move to and fro through the bridge, with default settings. The trajectory
controller runs at 500 Hz, and the forward controller at 100 Hz. The mock hardware reports each
command back as its state, so steps and speeds are read from `joint_states`: a step is the largest
change between two of them. A row gives the worst of both arms. Pauses are deactivations of 0.1, 0.3
and 4 s in mid-reach. The busy machine runs one spinning process per core. A speed is a step over
the time between two stamps, so it reads too high where the manager overruns and skips a cycle.
"""

import os
import signal
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from std_srvs.srv import Trigger

from benchmarks.table import Row, skipped
from support import scenes
from support.data import shared_data
from support.faults import freeze
from support.hardware import busy_machine, quiet_ros
from sure_reach.api.learning import learn
from sure_reach.arm.urdf import read_arm
from sure_reach.body.model_file import save_model
from sure_reach.control.bridge.vetting import Limits

_ENDS = {
    "panda": ([0, -0.785, 0, -2.356, 0, 1.571, 0.785], [1.2, -0.4, 0.3, -1.9, 0.3, 1.8, 2.0]),
    "so101": ([-0.7, -0.3, 0.2, 0.3, 0], [0.7, 0, -0.2, 0.6, 0.8]),
}
_SPEED, _ACCELERATION = Limits.max_joint_speed, Limits.max_joint_acceleration


def run(quick: bool) -> list[Row]:
    if not find_spec("controller_manager"):
        return [skipped("ros2_control", "controller_manager is not installed")]
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped("ros2_control", "SURE_REACH_DATA is unset")]
    found, count = defaultdict(list), 2 if quick else 4
    for name in _ENDS:
        with started(name, "trajectory") as arm:
            found["plain"] += [arm.reach() for _ in range(count)]
            found["paused"] += [arm.reach(_pause, seconds) for seconds in (0.1, 0.3, 4.0)]
            found["frozen"] += [arm.reach(_freeze_driver, 0.005 * index) for index in range(count)]
            found["inactive"].append(_names_inactivity(arm))
            found["stop"].append(_overtaken(arm))
            arm.scale(0.3)
            found["scaled"] += [arm.reach() for _ in range(count // 2)]
        with started(name, "forward") as arm:
            found["forward"] += [arm.reach() for _ in range(count // 2)]
            with busy_machine():
                found["busy"] += [arm.reach() for _ in range(count)]
            found["paused"] += [arm.reach(_pause, 0.1)]
        with started(name, "trajectory", interpolation_method="none") as arm:
            found["none"].append(arm.refusal("interpolation_method"))
    return list(_rows(found))


@contextmanager
def started(name: str, controller: str, gripper=None, **parameters):
    from support.mock_hardware import MockHardware

    with tempfile.TemporaryDirectory() as folder, quiet_ros() as ros:
        if name == "panda":
            urdf, model = scenes.urdf_of(name), scenes.model_of(name)
        else:
            urdf = shared_data("arms", "so101", "so101_new_calib.urdf")
            model = learn(read_arm(urdf, "gripper_frame_link"), trust_urdf=True)
        save_model(model, path := Path(folder, "model.npz"))
        yield MockHardware(ros, urdf, path, _ENDS[name], controller, parameters, gripper)


def _pause(arm, seconds: float) -> None:
    arm.set_active(False)
    time.sleep(seconds)
    arm.set_active(True)
    time.sleep(0.5)


def _freeze_driver(arm, delay: float) -> None:
    time.sleep(delay)
    freeze(arm.processes["driver"], 0.33)


def _names_inactivity(arm) -> bool:
    arm.set_active(False)
    is_named = arm.refusal("inactive")
    arm.set_active(True)
    return is_named


def _overtaken(arm) -> float:
    """How far the arm moves for a target that waits out a stop in the frozen posture memory."""
    arm.enable()
    arm.probe.client(Trigger, "stop")
    arm.processes["posture_memory"].send_signal(signal.SIGSTOP)
    stamp = arm.send()
    arm.probe.call(Trigger, "stop")
    freeze(arm.processes["posture_memory"], 2.3)
    arm.enable()
    time.sleep(1.0)
    return arm.outcome(stamp).way


def _rows(found) -> Iterator[Row]:
    def worst(key: str, field: str) -> float:
        return max(np.max(getattr(reach, field)) for reach in found[key])

    def all_end(key: str, state: str) -> bool:
        return all(reach.state == state for reach in found[key])

    def speeds(key: str, what: str) -> Row:
        cycles = np.concatenate([reach.speeds for reach in found[key]])
        over = int((cycles > 1.02 * _SPEED).sum())
        measured = (
            f"median {np.median(cycles):.2f} rad/s, at most {cycles.max():.2f}; "
            f"{over} of {len(cycles):,} cycles over the limit"
        )
        return Row(what, measured, f"{_SPEED:g} rad/s", all_end(key, "reached") and over == 0)

    def steps(key: str, what: str, most: float | None, state: str) -> Row:
        least, step = min(reach.step for reach in found[key]), worst(key, "step")
        ended = sum(reach.state == state for reach in found[key])
        measured = (
            f"largest steps of {1000 * least:.1f} to {1000 * step:.1f} mrad; "
            f"{ended} of {len(found[key])} `{state}`"
        )
        if most is None:
            return Row(what, measured)
        return Row(what, measured, f"{1000 * most:g} mrad", step <= most and all_end(key, state))

    yield speeds("plain", "Reaches")
    first, most = worst("plain", "first_speed"), _ACCELERATION / 500
    yield Row("Their first cycle", f"{first:.4f} rad/s", f"{most:g} rad/s", first <= most)
    yield speeds("scaled", "Speed scaling of 0.3")
    yield steps("paused", "A pause, with either controller", 0.01, "stopped")
    yield steps("frozen", "The driver freezes for 0.33 s", None, "reached")
    yield steps("forward", "The forward controller", 2 * _SPEED / 100, "reached")
    yield steps("busy", "The same on a busy machine", 2 * _SPEED / 100, "reached")
    for key, what in (("inactive", "An inactive controller"), ("none", "No interpolation")):
        measured = f"{sum(found[key])} of {len(found[key])}"
        yield Row(what, measured, "named by `enable` and `doctor`", all(found[key]))
    way = max(found["stop"])
    yield Row("A target that a stop overtook", f"moves the arm {way:g} rad", "0", way == 0)
