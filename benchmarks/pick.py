"""A cube into a cup, in PyBullet through the three nodes, in real time.

The arm is an SO-101 whose joints are 1° and 1 mm off its URDF, learned from 1,000 samples with 1 mm
of noise and 2% of outliers. Its tracker has that noise during the task too. A 25 mm cube, at any
yaw, and a cup of 45 mm radius stand at random places on a table. The simulator reports where the
cube really ends, and every contact. The fingers may touch the cube, and the cube the table.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

import sure_reach as sr
from benchmarks.table import Row, skipped
from support.pick_stack import pick_stack
from support.tasks import cube_into_cup

_WHAT = "Cubes in the cup"


def run(quick: bool) -> list[Row]:
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped(_WHAT, "SURE_REACH_DATA is unset")]
    count, placed, touched, seconds = 5 if quick else 50, 0, 0, []
    with tempfile.TemporaryDirectory() as folder, pick_stack(Path(folder)) as stack:
        for seed in range(1000, 1000 + count):
            began = time.monotonic()
            report, is_in_cup, contacts = stack.pick(*cube_into_cup(np.random.default_rng(seed)))
            seconds.append(time.monotonic() - began)
            placed, touched = (
                placed + (is_in_cup and report.state == "reached"),
                touched + bool(contacts),
            )
            if report.state != "reached" or contacts or not is_in_cup:
                print(f"Seed {seed}: {report.state} {report.reason} {is_in_cup=} {contacts=}")
                stack.outcome(stack.send([sr.Grip(0.6), sr.Release("cube")]))
    return [
        Row(_WHAT, f"{placed} of {count}", "98%", placed >= 0.98 * count),
        Row("Tasks with an unexcused contact", str(touched), "0", touched == 0),
        Row("A task, from the request to `reached`", f"median {np.median(seconds):.1f} s"),
    ]
