"""Joints that jam during a reach, in simulated time.

Panda and UR5 go to the goal postures of random public problems, half of the times at the
controller's limits and half through the bridge and a model of the trajectory controller. Each joint
is a servo with 10 ms of delay and a time constant of 30 ms. A random joint jams: in half of the
reaches anywhere on the way, in the others in its last 15%. Clearance is judged every 5 ms by
independent geometry, until 6 s after the reach has ended: that of the arm, and that of its
setpoint, where it would go if the joint were freed. A reach counts as answered if it is `stalled`
and names that joint, or `reached` with the joint already in its place.
"""

import os

import numpy as np
from joblib import Parallel, delayed

from benchmarks.table import Row, skipped
from support import jams, scenes

_WHAT = "Jams at random joints and moments"


def run(quick: bool) -> list[Row]:
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped(_WHAT, "SURE_REACH_DATA is unset")]
    count = 20 if quick else 200
    trials = Parallel(-1, backend="multiprocessing")(delayed(_trial)(seed) for seed in range(count))
    clearances, leads, answered, stalled = np.array(trials).T
    contacts = int((clearances <= 0).sum())
    return [
        Row(
            f"{count} {_WHAT.lower()}",
            f"{contacts} contacts; least clearance {1000 * clearances.min():.2f} mm",
            "no contact",
            contacts == 0,
        ),
        Row(
            "Answered rightly",
            f"{answered.sum():.0f}, of which {stalled.sum():.0f} `stalled`",
            "all",
            bool(answered.all()),
        ),
        Row(
            "The setpoint's lead on that joint at the end", f"{1000 * leads.max():.1f} mrad at most"
        ),
    ]


def _trial(seed: int) -> tuple[float, float, bool, bool]:
    rng = np.random.default_rng(seed)
    arm, bridged, is_late = ("panda", "ur5")[seed // 4 % 2], seed % 2 == 1, seed // 2 % 2 == 1
    problem, names = rng.choice(scenes.problems_of(arm)), scenes.truth_of(arm).joint_names
    joint, share = int(rng.integers(len(names))), rng.uniform(0.85 * is_late, 1.0)
    jam = jams.jammed(arm, problem, bridged, [joint], share)
    is_stalled = jam.report.state == "stalled" and names[joint] in jam.report.reason
    is_there = jam.report.state == "reached" and jam.miss <= 0.01
    return jam.clearance, jam.lead, is_stalled or is_there, is_stalled
