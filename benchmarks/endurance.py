"""15 minutes of reaches in a row, through the bridge and the stand-in driver.

Targets are random points around a four-joint arm, some out of reach or inside an obstacle, and each
is sent when the one before is answered. A `reached` is false if the stand-in's true hand is
further off than the reported tolerance. Memory is each node's resident size at the end, against
that after the first tenth of the time.
"""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.table import Row
from support import desk_arm
from support.faults import memory_of
from support.hardware import Hardware, quiet_ros
from support.stack import point


def run(quick: bool) -> list[Row]:
    seconds, rng, states = 60 if quick else 900, np.random.default_rng(0), Counter[str]()
    with tempfile.TemporaryDirectory() as name, quiet_ros() as ros:
        hardware = Hardware(ros, Path(name), desk_arm.write_model(Path(name))[1])
        hardware.enable()
        began, early = time.monotonic(), None
        while (elapsed := time.monotonic() - began) < seconds:
            states[_reach(hardware, rng.uniform([0.05, -0.3, 0.05], [0.4, 0.3, 0.45]))] += 1
            if early is None and elapsed > seconds / 10:
                early = memory_of(hardware)
        growth = max(size / early[node] - 1 for node, size in memory_of(hardware).items())
        contacts = int(np.count_nonzero(hardware.arm.since().contacts))
    tally = ", ".join(f"{count} {state}" for state, count in states.most_common())
    failures = states["false"] + states["unanswered"]
    halts = states["stopped"] + states["rejected"] + states["stalled"]
    return [
        Row(f"{seconds // 60} min of reaches", tally, "none false or unanswered", failures == 0),
        Row(
            "Reaches cut short; moments in contact",
            f"{halts}; {contacts}",
            "0",
            not halts + contacts,
        ),
        Row(
            "Memory of the node that grew most", f"{100 * growth:+.1f}%", "under 5%", growth < 0.05
        ),
    ]


def _reach(hardware: Hardware, target: np.ndarray) -> str:
    try:
        report = hardware.probe.outcome(hardware.probe.send_target(point(target)))
    except AssertionError:
        return "unanswered"
    if report.state != "reached":
        if report.state not in ("unreachable", "blocked"):
            print(f"{report.state}: {report.reason}", file=sys.stderr)
        hardware.enable()
        return str(report.state)
    miss = np.linalg.norm(hardware.arm.now().hands[-1] - target)
    return "reached" if miss <= report.tolerance else "false"
