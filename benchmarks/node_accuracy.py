"""The bundled arm through the three nodes and PyBullet, with default parameters.

Targets are the hand's places in uniformly random postures. They are sent from another process, one
after the other, and the hand is judged from `joint_states` by kinematics that share no code with
the package. A `reached` is false if the hand is then further off than the reported tolerance, or
moves on by over 0.1 mm in the next 0.1 s.

The start is timed from spawning the processes to `idle`, after an earlier one has filled the cache.
Memory is each node's peak resident size after all reaches.
"""

import re
import time
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.table import Row, skipped


class _Reach(NamedTuple):
    is_reached: bool
    is_false: bool
    miss: float


def run(quick: bool) -> list[Row]:
    if not (find_spec("rclpy") and find_spec("pybullet")):
        return [skipped("Through the nodes", "needs the extras ros and sim")]
    from support.ros import Ros
    from support.stack import Stack
    from support.truth import Truth
    from sure_reach import bundled
    from sure_reach.control.signals import Settings

    truth = Truth(bundled.URDF, bundled.TIP)
    defaults = {"reading_timeout": Settings.reading_timeout}
    with redirect_stdout(None), Ros() as ros:
        Stack(ros, truth)
    with redirect_stdout(None), Ros() as ros:
        began = time.monotonic()
        stack = Stack(ros, truth, motor_controller=defaults)
        start = ros.idle_at - began
        reaches = _reach_random_targets(stack, 15 if quick else 200)
        memory = max(_peak_megabytes(process.pid) for process in stack.processes.values())
    return _rows(reaches, start, memory)


def _rows(reaches: list[_Reach], start: float, memory: float) -> list[Row]:
    reached, false, misses = map(np.array, zip(*reaches, strict=True))
    close = reached & (misses <= 0.001)
    return [
        Row("Start → `idle`, once cached", f"{start:.1f} s", "5 s or less", start <= 5),
        Row("The largest node's memory", f"{memory:.0f} MB", "under 400 MB", memory < 400),
        Row(
            f"{len(reaches)} random targets through the nodes",
            f"{reached.mean():.1%} `reached`, {false.sum()} falsely",
            "85% `reached`, none falsely",
            bool(reached.mean() >= 0.85 and not false.any()),
        ),
        Row(
            "The same targets, within 1 mm",
            f"{close.mean():.1%}; mean error {1000 * misses.mean():.3f} mm, "
            f"worst {1000 * misses.max():.3f} mm",
            "99%",
            bool(close.mean() >= 0.99),
        ),
    ]


def _reach_random_targets(stack, count: int) -> list[_Reach]:
    from support.stack import limits_of

    truth, reaches = stack.truth, []
    rng = np.random.default_rng(0)
    for posture in rng.uniform(*limits_of(truth), (count, len(truth.joint_names))):
        target = truth.hand_position(posture)
        stack.wait_for_rest()
        report = stack.reach(target)
        hand = truth.hand_position(stack.posture)
        time.sleep(0.1)
        drift = np.linalg.norm(truth.hand_position(stack.posture) - hand)
        miss, is_reached = float(np.linalg.norm(hand - target)), report.state == "reached"
        is_false = is_reached and (miss > report.tolerance or drift > 1e-4)
        reaches.append(_Reach(is_reached, is_false, miss))
    return reaches


def _peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1000
