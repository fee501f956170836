"""`sr.plan` beside VAMP's RRT-Connect and simplification, to a posture and to a pose.

Each side has its scene prepared, ours as an `sr.Scene`, and they take turns every 25 problems. Ours
is the wall time of the whole call. VAMP's is the sum of its own two clocks in C++, and is always
that to the goal's posture, since it takes no pose. Three figures are a median, a mean and a 95th
percentile, and a problem's time is the middle one of three rounds with the default seed.

A random scene has 40 boxes and spheres of up to 15 cm around the arm, and two random free postures.
It counts if VAMP solves it in 20,000 iterations. Paths are judged every 0.004 rad by NumPy code
that shares nothing with the package. The planner was tuned on Panda's public problems alone.

To turn AVX-512 off, set `NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=`, and build VAMP likewise.
"""

import os
from importlib.util import find_spec

import numpy as np
from scipy.spatial.transform import Rotation

import sure_reach as sr
from benchmarks import peers
from benchmarks.planning import NAMES, timed_plan, touching
from benchmarks.table import Row, skipped
from support import scenes
from sure_reach.geometry.simd import WIDTH
from sure_reach.planners.pipeline import PREFERRED_ROOM

_TURN, _ROUNDS = 25, 3
_OBSTACLES = 40


def run(quick):
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped("Beside VAMP", "SURE_REACH_DATA is unset")]
    rows = [Row("Lanes of our kernels", str(WIDTH))]
    for name, label in NAMES.items():
        rows += _rows(name, label, scenes.problems_of(name)[:: 7 if quick else 1], name == "panda")
    for name, label in NAMES.items() if find_spec("vamp") else ():
        rows += _rows(name, f"{label}, random scenes", _random(name, 40 if quick else 200), False)
    return rows


def _random(name, count):
    body, truth, rng = scenes.model_of(name).body, scenes.truth_of(name), np.random.default_rng(7)
    problems, base = [], body.chain.origins[0, :3, 3]
    while len(problems) < count:
        obstacles = [_obstacle(rng, base) for _ in range(_OBSTACLES)]
        postures = body.arm.random_postures(40, rng)
        ends = postures[truth.clearances(postures, obstacles) > 1e-3][:2]
        if len(ends) == 2:
            problem = scenes.Problem("random", *ends, obstacles)
            problems += [problem] if peers.Vamp(name, problem, 20_000).plan()[0] is not None else []
    return problems


def _obstacle(rng, base):
    angle, radius, size = (
        rng.uniform(0, 2 * np.pi),
        rng.uniform(0.3, 0.8),
        rng.uniform(0.02, 0.15, 3),
    )
    place = base + np.array(
        [radius * np.cos(angle), radius * np.sin(angle), rng.uniform(-0.3, 0.6)]
    )
    if rng.random() < 0.5:
        return sr.terms.Sphere(place, size[0] / 2)
    return sr.terms.Box(place, size, Rotation.random(random_state=rng).as_quat())


def _rows(name, label, problems, has_targets):
    model, truth = scenes.model_of(name), scenes.truth_of(name)
    prepared = [[sr.Scene(problem.obstacles)] for problem in problems]
    postures = [sr.PostureTarget(problem.goal) for problem in problems]
    poses = [scenes.pose_target(truth, problem.goal) for problem in problems]

    def ours(targets, room=0.0):
        return lambda at: timed_plan(
            model, problems[at].start, targets[at], prepared[at], room=room
        )

    calls = [ours(postures), ours(poses), ours(poses, PREFERRED_ROOM)]
    if find_spec("vamp"):
        vamps = [peers.Vamp(name, problem) for problem in problems]
        calls.append(lambda at: vamps[at].plan())
    sides = [_Side(own, truth, problems) for own in _in_turns(calls, len(problems))]
    posture, pose, roomy, vamp, *_ = *sides, None
    is_halved = vamp and max(posture.times[:2] / vamp.times[:2]) <= 0.5
    rows = [
        Row(
            f"{label}: VAMP",
            f"{vamp.beside(None)}; {vamp.contacts} touch"
            if vamp
            else "skipped: it is not installed",
        ),
        Row(
            "To a posture",
            posture.beside(vamp),
            "half of VAMP's, and no longer",
            is_halved and posture.length <= vamp.length,
        ),
        Row(
            "To a pose",
            pose.beside(vamp),
            "a median of 3 times VAMP's; 3.9 rad",
            vamp and pose.times[0] <= 3 * vamp.times[0] and pose.length <= 3.9,
        ),
        Row(
            "The same with 2 cm of room",
            roomy.beside(pose),
            "a median of 1.4 times that",
            roomy.times[0] <= 1.4 * pose.times[0],
        ),
    ]
    arrived = sum(
        np.all(np.less(scenes.misses(truth, path[-1], target), (1e-4, 1e-3)))
        for side in sides[:3]
        for path, target in zip(side.paths, poses, strict=True)
        if path is not None
    )
    contacts = sum(side.contacts for side in sides[:3])
    return [
        *(rows if has_targets else (Row(*row[:2]) for row in rows)),
        Row(
            f"Our paths for those {len(problems)} problems",
            f"{arrived} of {3 * len(problems)} arrive, {contacts} touch",
            "all, with no contact",
            arrived == 3 * len(problems) and contacts == 0,
        ),
    ]


def _in_turns(sides, count):
    """Per side, round and problem: a path and its seconds."""
    trials = [[[] for _ in range(_ROUNDS)] for _ in sides]
    for side in sides:
        side(0)  # which loads the kernels
    for index in range(_ROUNDS):
        for first in range(0, count, _TURN):
            for side, own in zip(sides, trials, strict=True):
                own[index] += map(side, range(first, min(first + _TURN, count)))
    return trials


class _Side:
    def __init__(self, rounds, truth, problems):
        micros = 1e6 * np.median([[seconds for _, seconds in own] for own in rounds], axis=0)
        self.times = np.array([np.median(micros), micros.mean(), np.percentile(micros, 95)])
        self.paths = [path for path, _ in rounds[0]]
        self.length = np.mean([scenes.length(path) for path in self.paths if path is not None])
        self.contacts = touching(truth, self.paths, problems)

    def beside(self, other):
        ratios = (
            ": {:.2f}, {:.2f} and {:.2f} times".format(*self.times / other.times) if other else ""
        )
        return (
            "{:,.0f}, {:,.0f} and {:,.0f} µs".format(*self.times)
            + f"{ratios}; {self.length:.2f} rad"
        )
