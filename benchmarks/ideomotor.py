"""`sure-reach reproduce ideomotor`, and the learner's loop beside a plain Python one.

The command runs as a user would run it: on a fresh seed, with two workers and no cached kernels.
Its memory is the largest sum over its processes of the proportional set size, read five times a
second. Its results are set beside the means of a separate trial implementation. `--quick` leaves
the command out. The loops practise Case 5 with 12 actions, and are timed in CPU seconds.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.table import Row
from support.trial_means import TRIAL_MEANS
from sure_reach.ideomotor import ball_tasks, exploration, planning, traces
from sure_reach.ideomotor.learner import Learner
from sure_reach.ideomotor.scoring import score


def run(quick: bool) -> list[Row]:
    return [_loop(), _mastery(2 if quick else 20), *([] if quick else _reproduction())]


def _loop() -> Row:
    task, trace, episodes = ball_tasks.sequences(12), traces.exponential(), 20_000
    learner = Learner(12, task.effects, 12, trace=trace)
    learner.practise(task, 1)
    began = time.process_time()
    learner.practise(task, episodes)
    ours = time.process_time() - began
    weights, rng = np.zeros_like(learner.weights), np.random.default_rng()
    began = time.process_time()
    for _ in range(episodes):
        state, goal, done, over = rng.integers(12), rng.integers(task.effects), [], False
        while not over:
            action = rng.integers(12)
            done.append((state, action))
            effect = task.outcomes[state, action, 0]
            for factor, (before, acted) in zip(trace, reversed(done), strict=False):
                weights[before, effect, acted] += factor
            state, over = effect, task.ends[state, action] or effect == goal
    plain = time.process_time() - began
    return Row("Ideomotor practice, beside a plain Python loop", f"{plain / ours:.0f}× as fast")


def _mastery(runs: int) -> Row:
    task, shares = ball_tasks.sequences(96), []
    for _ in range(runs):
        learner = Learner(96, task.effects, 96, exploration=exploration.untried_first())
        learner.practise(task, 10_000)
        shares.append(score(task, learner.activations(planning.exact)).optimal.mean())
    what = f"96 actions, 10,000 episodes, no teacher: goals reached optimally, worst of {runs} runs"
    return Row(what, f"{min(shares):.1%}", "99%", bool(min(shares) >= 0.99))


def _reproduction() -> list[Row]:
    seed = secrets.randbelow(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        words = ["reproduce", "ideomotor", "--out", folder, "--seed", str(seed), "--jobs", "2"]
        began, peak = time.monotonic(), 0
        process = psutil.Popen(
            [sys.executable, "-m", "sure_reach", *words],
            env=os.environ | {"SURE_REACH_CACHE": f"{folder}/cache"},
            stdout=subprocess.DEVNULL,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in family))
            time.sleep(0.2)
        seconds = time.monotonic() - began
        results = json.loads((Path(folder) / "results.json").read_text())
    rows = [
        Row("`reproduce ideomotor`: time", f"{seconds:.0f} s", "under 90 s", seconds < 90),
        Row("`reproduce ideomotor`: memory", f"{peak / 1e6:.0f} MB", "under 1 GB", peak < 1e9),
    ]
    for key, mean in TRIAL_MEANS.items():
        ours = np.round(results[key], 1).tolist()
        met = bool(np.allclose(results[key], mean, rtol=0, atol=3))
        rows.append(Row(f"`{key}`, seed {seed}", f"{ours}", f"{mean} ± 3", met))
    return rows
