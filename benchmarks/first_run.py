"""A first start, with an empty cache, beside a later one that finds it filled.

Each is a new process on two cores, timed by the wall clock from its start to the line that gives
its result. The demo is `sure-reach demo --headless --targets 1`, and its time includes learning
the bundled arm and the reach itself. The plan is to a pose among obstacles, for the spherized
Panda, and its time includes the imports and reading the URDF.
"""

import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec

import numpy as np

from benchmarks.table import Row, skipped

_PLAN = """
import sure_reach as sr
from support import scenes
arm = sr.load_arm(scenes.urdf_of("panda"), scenes.TIPS["panda"], srdf=scenes.srdf_of("panda"))
model, problem = sr.learn(arm, trust_urdf=True), scenes.problems_of("panda")[0]
target = scenes.pose_target(scenes.truth_of("panda"), problem.goal)
sr.plan(model, problem.start, target, problem.obstacles)
print("planned")
"""
_COMMAND = "import sys; from sure_reach.cli.main import main; sys.exit(main())"


def run(quick: bool) -> list[Row]:
    runs, plan, demo = 1 if quick else 3, "A first `sr.plan`", "`demo` to its first reach"
    demo_words = [_COMMAND, "demo", "--headless", "--targets", "1"]
    return [
        _row(plan, [_PLAN], "planned", 8, runs)
        if os.environ.get("SURE_REACH_DATA")
        else skipped(plan, "SURE_REACH_DATA is unset"),
        _row(demo, demo_words, ": reached", 20, runs)
        if find_spec("rclpy") and find_spec("pybullet")
        else skipped(demo, "needs the extras ros and sim"),
    ]


def _row(what: str, words: list[str], sign: str, target: float, runs: int) -> Row:
    first, later = [], []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as cache:
            first.append(_seconds_until(sign, words, cache))
            later.append(_seconds_until(sign, words, cache))
    median = np.median(first)
    measured = (
        f"median {median:.1f} s, mean {np.mean(first):.1f}, 95% {np.quantile(first, 0.95):.1f} "
        f"of {runs}; {median / np.median(later):.1f} times a later start's {np.median(later):.1f} s"
    )
    return Row(f"{what}, with an empty cache", measured, f"{target} s", bool(median <= target))


def _seconds_until(sign: str, words: list[str], cache: str) -> float:
    began = time.monotonic()
    with subprocess.Popen(
        [sys.executable, "-u", "-c", *words],
        env=os.environ | {"SURE_REACH_CACHE": cache, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2]),
    ) as process:
        lines = {line: time.monotonic() - began for line in process.stdout}
    if process.returncode:
        raise RuntimeError("".join(lines))
    return next(seconds for line, seconds in lines.items() if sign in line)
