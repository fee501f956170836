"""Inverse kinematics and the tree planner on the public problems, beside their peers.

Ours is timed as `sr.plan` with a plain list of obstacles, `sr.postures` or `any_posture`; the
peers' set-up is not timed. All take turns, by the wall clock. Paths are judged every 0.004 rad by
NumPy code that shares nothing with the package; with real meshes, every 0.02 rad by python-fcl.

Poses for inverse kinematics are those of uniform random postures, and TRAC-IK starts mid-range.
Solved means within the limits, 0.1 mm and 0.001 rad. Before OMPL, TRAC-IK starts from the start
posture, and then from random ones until its answer is free.
"""

import os
import time
from contextlib import suppress
from importlib.util import find_spec

import numpy as np

from benchmarks import peers
from benchmarks.table import Row, skipped
from support import scenes
from support.sphere_truth import dense
from sure_reach.api.planning import plan, postures
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.postures import any_posture
from sure_reach.planners.choice import planner_of
from sure_reach.task.failure import ReachError
from sure_reach.task.targets import PostureTarget

NAMES = {"panda": "Panda", "ur5": "UR5"}
_IK_TRIES = 200
_MESH_STEP = 0.02


def run(quick):
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped("Planning", "SURE_REACH_DATA is unset")]
    rows = []
    for name in NAMES:
        planner_of(scenes.model_of(name)).warm_up()
        rows += _one_posture(name, 300 if quick else 3000)
    problems = scenes.problems_of("panda")[:: 7 if quick else 1]
    rows += _real_meshes(problems)
    return rows + _against_planners(problems) + _to_a_pose(problems)


def timed_plan(model, start, target, terms, **options):
    """The path or None, and the seconds."""
    began = time.perf_counter()
    try:
        path = plan(model, start, target, terms, **options).path
    except ReachError:
        path = None
    return path, time.perf_counter() - began


def touching(truth, paths, problems):
    pairs = zip(paths, problems, strict=True)
    return sum(truth.least_clearance(p, q.obstacles) <= 0 for p, q in pairs if p is not None)


def solved(paths):
    return sum(path is not None for path in paths)


def _median_ms(trials):
    return 1000 * np.median([seconds for _, seconds in trials])


def _one_posture(name, count):
    body, truth = scenes.model_of(name).body, scenes.truth_of(name)
    arm, peer = body.arm, peers.TracIk(name) if find_spec("pytracik") else None
    drawn = arm.random_postures(count, np.random.default_rng(1))
    targets, ours, theirs = [scenes.pose_target(truth, posture) for posture in drawn], [], []
    for first in range(0, count, 100):
        for target in targets[first : first + 100]:
            began = time.perf_counter()
            ours.append((any_posture(body, target), time.perf_counter() - began))
        if peer:
            theirs += [
                peer.solve(t, (arm.lower + arm.upper) / 2) for t in targets[first : first + 100]
            ]

    def share(trials):
        return np.mean(
            [
                posture is not None
                and np.all((arm.lower <= posture) & (posture <= arm.upper))
                and np.all(np.less(scenes.misses(truth, posture, target), (1e-4, 1e-3)))
                for (posture, _), target in zip(trials, targets, strict=True)
            ]
        )

    what, target = f"One posture for a pose, {NAMES[name]}", "5 times as fast as TRAC-IK"
    rows = [Row(what, f"{share(ours):.2%} of {count} solved", "99.9%", bool(share(ours) >= 0.999))]
    if not peer:
        return [*rows, skipped(f"{what}: time", "pytracik is not installed", target)]
    own, other = (1e6 * np.mean([seconds for _, seconds in trials]) for trials in (ours, theirs))
    measured = (
        f"{other / own:.1f} times as fast: a mean of {own:.0f} µs against {other:.0f} µs "
        f"(TRAC-IK solves {share(theirs):.2%})"
    )
    rows.append(Row(f"{what}: time", measured, target, bool(other >= 5 * own)))
    return [*rows, _posture_sets(name, targets[: count // 10], other)]


def _posture_sets(name, targets, peers_micros):
    model, counts, began = scenes.model_of(name), [], time.perf_counter()
    for target in targets:
        with suppress(ReachError):  # a random posture may touch itself
            counts.append(len(postures(model, target).postures))
    micros = 1e6 * (time.perf_counter() - began) / len(targets)
    return Row(
        f"All free postures for a pose, `sr.postures`, {NAMES[name]}",
        f"a mean of {np.mean(counts):.0f} in {micros:.0f} µs, "
        f"{micros / peers_micros:.1f} times TRAC-IK's for one",
    )


def _to_posture(name, problem):
    model = scenes.model_of(name)
    return timed_plan(model, problem.start, PostureTarget(problem.goal), problem.obstacles)


def _real_meshes(problems):
    what, target = "Posture targets, Panda's real meshes", "all solved, no contact"
    if not find_spec("fcl"):
        return [skipped(what, "python-fcl is not installed", target)]
    from support.mesh_truth import MeshTruth

    urdf, srdf = scenes.urdf_of("panda").with_name("panda.urdf"), scenes.srdf_of("panda")
    model = Model(Body.as_described(read_arm(urdf, scenes.TIPS["panda"], srdf=srdf)), "tree")
    planner_of(model).warm_up()
    meshes, spheres = [], []
    for first in range(0, len(problems), 25):
        some = problems[first : first + 25]
        meshes += [timed_plan(model, p.start, PostureTarget(p.goal), p.obstacles) for p in some]
        spheres += [_to_posture("panda", problem) for problem in some]
    truth, paths = MeshTruth(urdf, scenes.TIPS["panda"]), [path for path, _ in meshes]
    pairs = truth.link_pairs(srdf.read_text())
    contacts = sum(
        truth.touches(dense(path, _MESH_STEP), pairs, problem.obstacles)
        for path, problem in zip(paths, problems, strict=True)
        if path is not None
    )
    found = f"{solved(paths)} of {len(paths)} solved, {contacts} touch"
    ratio = _median_ms(meshes) / _median_ms(spheres)
    own, other = (np.mean([seconds for _, seconds in trials]) for trials in (meshes, spheres))
    times = (
        f"{ratio:.1f} times: median {_median_ms(meshes):.2f} ms against "
        f"{_median_ms(spheres):.2f} ms; the mean {own / other:.1f} times"
    )
    met = ratio <= 2 and own <= 2 * other
    return [
        Row(what, found, target, solved(paths) == len(paths) and contacts == 0),
        Row(f"{what}: time", times, "at most twice the spherized Panda's", bool(met)),
    ]


def _against_planners(problems):
    body, rows = scenes.model_of("panda").body, []

    def ompl(problem, **options):
        return peers.ompl_path(body, problem.start, problem.goal, problem.obstacles, **options)

    for label, module, peer, target, least in [
        ("OMPL", "ompl", ompl, "10 times as fast", 10),
        (
            "OMPL with our proof of motions",
            "ompl",
            lambda p: ompl(p, proves_motions=True),
            "",
            None,
        ),
    ]:
        what = f"Median time on Panda, shortening included, against {label}"
        if find_spec(module) is None:
            rows.append(skipped(what, f"{module} is not installed", target))
            continue
        ours, theirs = [], []
        for first in range(0, len(problems), 25):
            ours += [_to_posture("panda", problem) for problem in problems[first : first + 25]]
            theirs += [peer(problem) for problem in problems[first : first + 25]]
        ratio, paths = _median_ms(theirs) / _median_ms(ours), [path for path, _ in theirs]
        own, other = (
            np.mean([scenes.length(path) for path, _ in trials if path is not None])
            for trials in (ours, theirs)
        )
        measured = (
            f"{max(ratio, 1 / ratio):.1f} times as {'fast' if ratio >= 1 else 'slow'}: "
            f"{_median_ms(ours):.2f} ms against {_median_ms(theirs):.2f} ms; "
            f"paths of {own:.2f} rad "
            f"against {other:.2f}; {touching(scenes.truth_of('panda'), paths, problems)} "
            f"of its {solved(paths)} paths touch"
        )
        rows.append(Row(what, measured, target, least and bool(ratio >= least)))
    return rows


def _to_a_pose(problems):
    model, truth = scenes.model_of("panda"), scenes.truth_of("panda")
    what, target = (
        "Mean joint path to a pose, Panda",
        "20% shorter than TRAC-IK then OMPL, in 10 ms",
    )
    if not (find_spec("pytracik") and find_spec("ompl")):
        return [skipped(what, "pytracik or ompl is not installed", target)]
    ik, rng = peers.TracIk("panda"), np.random.default_rng(0)
    poses = [scenes.pose_target(truth, problem.goal) for problem in problems]
    ours = [
        timed_plan(model, p.start, t, p.obstacles) for p, t in zip(problems, poses, strict=True)
    ]
    lengths, arrived = [], 0
    for problem, pose, (path, _) in zip(problems, poses, ours, strict=True):
        checker = CollisionChecker(model.body, problem.obstacles)
        seeds = [problem.start, *model.arm.random_postures(_IK_TRIES, rng)]
        goals = (ik.solve(pose, seed)[0] for seed in seeds)
        goal = next((g for g in goals if g is not None and checker.clearance(g)[0] > 0), None)
        if path is not None:
            arrived += np.all(np.less(scenes.misses(truth, path[-1], pose), (1e-4, 1e-3)))
            if goal is not None:
                other, _ = peers.ompl_path(model.body, problem.start, goal, problem.obstacles)
                lengths += (
                    [(scenes.length(path), scenes.length(other))] if other is not None else []
                )
    own, other = np.mean(lengths, axis=0)
    contacts = touching(truth, [path for path, _ in ours], problems)
    measured = (
        f"{1 - own / other:.1%} shorter: {own:.2f} rad against {other:.2f}, on the {len(lengths)} "
        f"that both solve; median {_median_ms(ours):.1f} ms; "
        f"{arrived} of {len(problems)} solved, {contacts} touch"
    )
    met = own <= 0.8 * other and _median_ms(ours) <= 10 and contacts == 0
    return [Row(what, measured, target, bool(met))]
