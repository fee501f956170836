"""The Panda's features through each interface, on small and tenfold inputs.

Each figure is a median in ms. That of an interface is its time beyond that of `sr.plan` in this
process, for the same start, request, room and seed, on a prepared scene. A *preview* is `plan`,
through `sr.simulate` or through `sr.connect` and `plan_request`, so it includes timing the path. A
*run* lasts from the call, through `motion_request`, until a node gets the first motor command.
Obstacles are random boxes and spheres that leave the start and the goals free.

A change of the scene is timed until its call returns, when the controller heeds it. Its baseline is
a new `sr.Scene` of the result, with a first `sr.clearance` in it. A stop is timed until its call
returns, when the reach has ended and the arm brakes.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.spatial.transform import Rotation

import sure_reach as sr
from benchmarks.nodes import REST
from benchmarks.table import Row, skipped
from sure_reach.api.learning import PANDA, panda_model
from sure_reach.control.halts import HOLD_OFF
from sure_reach.planners.pipeline import PREFERRED_ROOM

HOME = np.array([0, -0.5, 0, -2.2, 0, 1.7, 0.8])
COUNTS = (10, 100, 1000)
_DOWN = (1, 0, 0, 0)


class _Job(NamedTuple):
    name: str
    goal: Callable  # of the start, and the trial's number
    standing: Sequence = ()
    own: Sequence = ()


def run(quick: bool) -> list[Row]:
    if not (find_spec("rclpy") and find_spec("pybullet")):
        return [skipped("Through each interface", "needs the extras ros and sim")]
    from sensor_msgs.msg import JointState

    from support.ros import Ros
    from support.stack import NODES

    model, trials = panda_model(progress=False), 3 if quick else 7
    with redirect_stdout(None), Ros() as ros, patch.dict(os.environ, ROS_DOMAIN_ID=str(ros.domain)):
        commands = ros.probe.listen(
            JointState, "motor_commands", convert=lambda _: time.monotonic()
        )
        for node in NODES:  # not a `Stack`, whose listeners would hold up this process
            start = {"start": ", ".join(map(str, HOME))} if node == "arm_simulation" else {}
            ros.start(node, model=PANDA, **start)
        ros.wait_for_idle()
        with sr.connect() as arm, sr.simulate(model, HOME) as simulated:
            return [
                *(_request(job, simulated, arm, commands, trials) for job in _jobs(model)),
                *(_change(*change, simulated, arm, trials) for change in _changes(model)),
                _stop(arm, 1 if quick else 3),
            ]


def goals_of(model) -> np.ndarray:
    postures = HOME + np.random.default_rng(1).uniform(-0.8, 0.8, (50, len(HOME)))
    return postures[sr.clearance(model, postures) > 0.005][:8]


def clutter(model, count: int) -> list:
    rng, free, found = np.random.default_rng(count), np.vstack([HOME, goals_of(model)]), []
    own = sr.clearance(model, free)
    while len(found) < count:
        place, size = rng.uniform([-1, -1, 0], [1, 1, 1.2]), rng.uniform(0.02, 0.06, 3)
        kind, size = (sr.terms.Box, size) if len(found) % 2 else (sr.terms.Sphere, size[0] / 2)
        if (sr.clearance(model, free, [sr.terms.Sphere(place, 0.15)]) >= own).all():
            found.append(kind(place, size, name=f"thing {len(found)}"))
    return found


def wavy_path(count: int, start: np.ndarray):
    times = np.arange(count) / 50
    return sr.Follow(start + 0.1 * np.sin(np.outer(times, np.linspace(1, 2, 7))) ** 2, times)


def _jobs(model) -> Iterator[_Job]:
    goals = goals_of(model)
    poses = [
        sr.HandTarget(pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat())
        for pose in model.body.hand_pose(goals)
    ]

    def posture(_, trial):
        return sr.PostureTarget(goals[trial])

    def steps(count, _, trial):
        places = ([0.45, 0.2 * (-1) ** at, 0.3 + 0.01 * trial] for at in range(count // 3))
        lines = sr.Line([0, 0, -0.08]), sr.Line([0, 0, 0.08])
        return [step for at in places for step in (sr.Move(sr.HandTarget(at, _DOWN)), *lines)]

    def candidates(count, _, trial):
        turns = np.linspace(0, np.pi, count, endpoint=False)
        place = [0.45, 0.2, 0.3 + 0.01 * trial]
        return sr.AnyOf(sr.HandTarget(place, [np.cos(at), np.sin(at), 0, 0]) for at in turns)

    def trajectory(count, start, _):
        return [wavy_path(count, start)]

    for count in COUNTS:
        things = clutter(model, count)
        yield _Job(f"A posture among {count:,} obstacles", posture, things)
        yield _Job(f"A pose among {count:,} obstacles", lambda _, trial: poses[trial], things)
        yield _Job(f"A posture that brings {count:,} obstacles", posture, own=things)
    for tenfold in (1, 10):
        yield _Job(f"{3 * tenfold} moves and lines", partial(steps, 3 * tenfold))
        yield _Job(f"Any of {10 * tenfold} poses", partial(candidates, 10 * tenfold))
        yield _Job(f"A trajectory of {4 * tenfold} s to follow", partial(trajectory, 200 * tenfold))


def _request(job: _Job, simulated, arm, commands: list, trials: int) -> Row:
    from support.ros import wait_until

    for client in (simulated, arm):
        client.scene.clear()
        client.scene.add(job.standing)
    fingers = sr.terms.SideJoints({"panda_finger_joint1": arm.joints["panda_finger_joint1"]})
    terms, times = [sr.Scene([*job.standing, *job.own]), fingers], []
    sr.clearance(arm.model, HOME, terms)
    for trial in range(trials):
        time.sleep(REST)
        goal = job.goal(start := arm.posture, trial)
        own = [
            milliseconds(sr.plan, arm.model, start, goal, terms, room=PREFERRED_ROOM),
            *(milliseconds(client.plan, goal, job.own, start=start) for client in (simulated, arm)),
        ]
        commands.clear()
        began, handle = time.monotonic(), arm.run(goal, job.own, wait=False)
        wait_until(lambda own=handle: commands or own.done, "a motor command")
        assert commands, handle
        times.append([*own, 1000 * (commands[0] - began)])
        handle.cancel()
    arm.move(sr.PostureTarget(HOME))
    bare, (in_process, preview, running) = _beyond_first(times)
    return Row(
        job.name,
        f"`sr.plan` {bare:.1f}; a preview {in_process:+.1f} simulated, {preview:+.1f} connected; "
        f"a run {running:+.1f}",
    )


def _changes(model) -> Iterator[tuple[str, list, Callable]]:
    """What stands, and what makes the obstacles that replace their namesakes."""
    import trimesh

    rng = np.random.default_rng(0)

    def box():
        return [sr.terms.Box(rng.uniform(1, 1.1, 3), [0.1] * 3, name="box")]

    def boxes(count):
        return [sr.terms.Box(rng.uniform(1, 2, 3), [0.1] * 3, name=str(at)) for at in range(count)]

    def mesh(triangles):
        return [sr.terms.Mesh(triangles, rng.uniform(1, 1.1, 3), name="mesh")]

    def cloud(count):
        return [
            sr.terms.Cloud(rng.uniform([0.3, -0.5, -0.1], [1, 0.5, -0.1], (count, 3)), name="c")
        ]

    for count in COUNTS:
        yield f"Moving one box among {count:,} obstacles", clutter(model, count), box
        yield f"Moving {count:,} boxes", [], partial(boxes, count)
    for tenfold in (1, 10):
        ring = trimesh.creation.annulus(0.05, 0.06, 0.1, sections=625 * tenfold).triangles
        yield f"Adding a mesh of {len(ring):,} triangles", [], partial(mesh, ring)
        yield f"Adding a cloud of {30_000 * tenfold:,} points", [], partial(cloud, 30_000 * tenfold)


def _change(name: str, standing: list, make: Callable, simulated, arm, trials: int) -> Row:
    def prepare(new: list) -> None:
        sr.clearance(arm.model, HOME, [sr.Scene(standing + new)])

    for client in (simulated, arm):
        client.scene.clear()
        client.scene.add(standing)
    times = []
    for _ in range(trials):
        time.sleep(REST)  # for the last one to reach the simulator
        times.append(
            [milliseconds(add, make()) for add in (prepare, simulated.scene.add, arm.scene.add)]
        )
    bare, (in_process, connected) = _beyond_first(times)
    return Row(
        name, f"`sr.Scene` {bare:.1f}; {in_process:+.1f} simulated, {connected:+.1f} connected"
    )


def _stop(arm, trials: int) -> Row:
    times = []
    for trial in range(trials):
        time.sleep(HOLD_OFF + 0.1 if trial else 0)
        arm.move(sr.PostureTarget(HOME + 0.3), wait=False)
        time.sleep(0.1)
        times.append(milliseconds(arm.stop))
    return Row("A stop", f"{np.median(times):.1f} connected")


def milliseconds(call: Callable, *arguments, **keywords) -> float:
    began = time.perf_counter()
    call(*arguments, **keywords)
    return 1000 * (time.perf_counter() - began)


def _beyond_first(times: list) -> tuple[float, np.ndarray]:
    table = np.array(times)
    return np.median(table[:, 0]), np.median(table[:, 1:] - table[:, :1], axis=0)
