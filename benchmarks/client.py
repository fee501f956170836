"""PyBullet's Panda through `sr.connect` and the three nodes.

A plan's overhead is the time of `arm.plan`, less that of `sr.plan` for the same start, target,
scene, room and seed in this process. So it includes timing the path. Targets are random free
postures, and the hand's poses in them, among three obstacles.

Two clients, each with a ROS context of its own, then send small moves as fast as a random pause of
up to 30 ms lets them. A third are cancelled, a tenth are waited for, and the others are left to be
superseded. Last states are counted on `request_status` by a third listener. Memory is each node's
and this process's resident size at the end, against that after the first fifth of the requests.
"""

import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
import psutil
from scipy.spatial.transform import Rotation

import sure_reach as sr
from benchmarks.table import Row, skipped
from sure_reach.api.learning import PANDA, panda_model
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.task.failure import LIVE_STATES

_OBSTACLES = (
    sr.terms.Box([0.5, 0, -0.03], [0.6, 1, 0.04], name="table"),
    sr.terms.Box([0.55, 0.3, 0.2], [0.2, 0.04, 0.4], name="wall"),
    sr.terms.Sphere([-0.3, -0.4, 0.6], 0.1, name="lamp"),
)


def run(quick: bool) -> list[Row]:
    if not (find_spec("rclpy") and find_spec("pybullet")):
        return [skipped("Through sr.connect", "needs the extras ros and sim")]
    from support.arms import source
    from support.ros import Ros
    from support.stack import Stack
    from support.truth import Truth

    panda_model(progress=False)
    with redirect_stdout(None), Ros() as ros, patch.dict(os.environ, ROS_DOMAIN_ID=str(ros.domain)):
        stack, began = Stack(ros, Truth(*source("panda")), PANDA), time.monotonic()
        with sr.connect() as arm, sr.connect() as other:
            connecting = (time.monotonic() - began) / 2
            arm.scene.add(_OBSTACLES)
            return [
                Row("`sr.connect()`, with the model's transfer", f"{connecting:.1f} s"),
                *_overheads(arm, 40 if quick else 300),
                *_crowd(stack, (arm, other), 200 if quick else 1000),
            ]


def _overheads(arm, count: int) -> list[Row]:
    model, start, rng = arm.model, arm.posture, np.random.default_rng(0)
    postures = rng.uniform(model.arm.lower, model.arm.upper, (5 * count, len(start)))
    postures = postures[sr.clearance(model, postures, _OBSTACLES) > 0.01][:count]
    fingers = sr.terms.SideJoints({"panda_finger_joint1": arm.joints["panda_finger_joint1"]})
    terms, rows = [sr.Scene(_OBSTACLES), fingers], []
    poses = [
        sr.HandTarget(pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat())
        for pose in model.body.hand_pose(postures)
    ]
    for kind, targets in (("posture", map(sr.PostureTarget, postures)), ("pose", poses)):
        seconds = []
        for target in targets:
            with suppress(sr.SureReachError):
                began = time.perf_counter()
                sr.plan(model, start, target, terms, room=PREFERRED_ROOM)
                between = time.perf_counter()
                arm.plan(target, seed=0)
                seconds.append((between - began, time.perf_counter() - between))
            time.sleep(0.01)
        bare, through = 1000 * np.array(seconds).T
        median, most = np.percentile(through - bare, [50, 95])
        measured = (
            f"median {median:.1f} ms, 95% within {most:.1f} ms; "
            f"planning itself {np.median(bare):.1f} ms"
        )
        what = f"Overhead of {len(bare)} plans to a {kind}"
        rows.append(Row(what, measured, "median 10 ms or less", bool(median <= 10)))
    return rows


def _crowd(stack, clients, count: int) -> list[Row]:
    from diagnostic_msgs.msg import DiagnosticStatus

    from sure_reach.nodes.messages.statuses import report_of

    heard = stack.probe.listen(DiagnosticStatus, "request_status", convert=report_of)
    time.sleep(1)
    home, pids = clients[0].posture, [os.getpid(), *(at.pid for at in stack.processes.values())]

    def send(client, seed: int, share: int) -> list:
        rng, handles = np.random.default_rng(seed), []
        for _ in range(share):
            target = sr.PostureTarget(home + rng.uniform(-0.05, 0.05, len(home)))
            handles.append(handle := client.move(target, speed=rng.choice([0.5, 1]), wait=False))
            time.sleep(rng.uniform(0, 0.03))
            if (draw := rng.random()) < 1 / 3:
                handle.cancel()
            elif draw > 0.9:
                with suppress(sr.SureReachError):
                    handle.wait()
        with suppress(sr.SureReachError):
            handles[-1].wait()
        return handles

    handles, sizes = [], []
    with ThreadPoolExecutor(2) as pool:
        for seed, share in enumerate((count // 10, 4 * count // 10)):
            for own in pool.map(send, clients, (2 * seed, 2 * seed + 1), (share, share)):
                handles += own
            sizes.append(np.array([psutil.Process(pid).memory_info().rss for pid in pids]))
    time.sleep(1)
    last = Counter((at.id, at.state) for at in heard if at.state not in LIVE_STATES)
    is_once = last == Counter((handle.id, handle.state) for handle in handles)
    states = Counter(handle.state for handle in handles).most_common()
    growth = (sizes[1] / sizes[0]).max() - 1
    return [
        Row(
            f"{len(handles):,} requests from two clients, with random cancels",
            ", ".join(f"{number} {state}" for state, number in states),
            "exactly one last state each",
            is_once,
        ),
        Row("Memory of the process that grew most", f"{growth:+.1%}", "under 2%", growth < 0.02),
    ]
