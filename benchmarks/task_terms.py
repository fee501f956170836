"""The tree planner on a learned body, and under each task term. The arm is the scenes' Panda.

The learned arms are each 1° and 1 mm per joint off the URDF, and seen 1,000 times with 1 mm of
noise and 2% outliers. A problem counts for an arm if that true arm has 5 mm of room at both ends.
Its target is the true hand's position at the goal posture, and the true arm judges the path.

A joint is locked where the start has it, and the target is the pose of a free posture with the same
value there; the arm moves in PyBullet. For the second movement, the start and both targets come
from random free postures. Brute force is the least distance between two goal sets, each from eight
seeds. Ten times the obstacles are the same ones, each cut into ten, so the problem stays the same.
"""

import os
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from benchmarks.planning import solved, timed_plan, touching
from benchmarks.table import Row, skipped
from support import scenes
from sure_reach.api.learning import learn
from sure_reach.api.planning import plan, postures
from sure_reach.api.reaching import reach
from sure_reach.body.urdf_export import urdf_text
from sure_reach.planners.choice import planner_of
from sure_reach.simulation.babbling import babble
from sure_reach.simulation.imperfections import Imperfections, true_body
from sure_reach.task.shapes import Box, Cylinder
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.terms import LockedJoint, NextTarget

_FAULTS = Imperfections(turn_error=np.radians(1), shift_error=1e-3, noise=1e-3, outliers=0.02)
_ROOM = 0.005


def run(quick):
    if not os.environ.get("SURE_REACH_DATA"):
        return [skipped("Task terms", "SURE_REACH_DATA is unset")]
    model, truth = scenes.model_of("panda"), scenes.truth_of("panda")
    planner_of(model).warm_up()
    problems = scenes.problems_of("panda")[:: 7 if quick else 1]
    return [
        *_learned_body(model, problems, 2 if quick else 4),
        _locked_joint(model, truth, 14 if quick else 105),
        *(
            _second_movement(model, truth, kind, 20 if quick else 200)
            for kind in ("position", "pose")
        ),
        _more_obstacles(model, problems),
    ]


def _learned_body(model, problems, arms):
    count = planned = contacts = naive_contacts = naive_planned = 0
    errors = []
    for seed in range(arms):
        body = true_body(model.arm, _FAULTS, seed)
        truth = scenes.truth_of("panda", urdf_text(body))
        learned = learn(model.arm, babble(body, _FAULTS, samples=1000, seed=seed))
        fair = [
            p for p in problems if truth.clearances([p.start, p.goal], p.obstacles).min() >= _ROOM
        ]
        targets = [truth.hand_position(problem.goal) for problem in fair]
        paths, naive = (
            [timed_plan(m, p.start, t, p.obstacles)[0] for p, t in zip(fair, targets, strict=True)]
            for m in (learned, model)
        )
        count, planned = count + len(fair), planned + solved(paths)
        contacts += touching(truth, paths, fair)
        naive_planned += solved(naive[::4])
        naive_contacts += touching(truth, naive[::4], fair[::4])
        errors += [
            np.linalg.norm(truth.hand_position(path[-1]) - target)
            for path, target in zip(paths, targets, strict=True)
            if path is not None
        ]
    measured = (
        f"{planned / count:.1%} of {count} planned, {contacts} touch; the hand is a mean "
        f"{1000 * np.mean(errors):.2f} mm off, at most {1000 * max(errors):.2f} mm"
    )
    met = planned >= 0.99 * count and contacts == 0 and max(errors) <= 1e-3
    target = "99% planned, no contact, hand within 1 mm"
    return [
        Row(f"{arms} learned Pandas, each off its URDF", measured, target, bool(met)),
        Row("The same, planned on the URDF", f"{naive_contacts / naive_planned:.0%} touch"),
    ]


def _free_posture(model, truth, rng, joint=None, value=None):
    while True:
        posture = model.arm.random_postures(1, rng)[0]
        if joint is not None:
            posture[joint] = value
        if truth.clearances([posture])[0] > _ROOM:
            return posture


def _locked_joint(model, truth, count):
    rng, reached, strays = np.random.default_rng(0), 0, []
    for trial in range(count):
        joint, start = trial % len(model.arm.joints), _free_posture(model, truth, rng)
        target = scenes.pose_target(truth, _free_posture(model, truth, rng, joint, start[joint]))
        movement = reach(model, target, [LockedJoint(model.arm.joint_names[joint])], start=start)
        is_there = np.all(
            np.less(scenes.misses(truth, movement.postures[-1], target), (1e-3, 1e-2))
        )
        reached += movement.state == "reached" and is_there and not movement.contacts
        strays.append(np.ptp(movement.postures[:, joint]))
    measured = f"{reached} of {count} reached; that joint moves {max(strays):.1g} rad at most"
    met = reached >= 0.99 * count and max(strays) < 1e-3
    return Row("One joint locked, Panda", measured, "99% reached, that joint still", bool(met))


def _second_movement(model, truth, kind, count):
    rng, lengths = np.random.default_rng(0), []
    for _ in range(count):
        start, *ends = (_free_posture(model, truth, rng) for _ in range(3))
        first, second = (
            scenes.pose_target(truth, end)
            if kind == "pose"
            else HandTarget(truth.hand_position(end))
            for end in ends
        )
        stops = [
            plan(model, start, first, terms).path[-1] for terms in ([], [NextTarget(second, 1.0)])
        ]
        sets = [
            np.vstack([postures(model, target, seed=seed).postures for seed in range(1, 9)])
            for target in (first, second)
        ]
        lengths.append(
            [*(scenes.length(plan(model, stop, second).path) for stop in stops), cdist(*sets).min()]
        )
    plain, ours, brute = np.mean(lengths, axis=0)
    share = (plain - ours) / (plain - brute)
    measured = (
        f"{1 - ours / plain:.0%} shorter, and by brute force {1 - brute / plain:.0%}: "
        f"{share:.2f} of its gain"
    )
    return Row(
        f"The second movement, Panda, {kind}s", measured, "0.8 of the gain", bool(share >= 0.8)
    )


def _in_ten(obstacle):
    is_box = isinstance(obstacle, Box)
    size = obstacle.size if is_box else np.array([0.0, 0.0, obstacle.length])
    along = np.eye(3)[size.argmax()] * size
    step, turn = Rotation.from_quat(obstacle.orientation).apply(along), obstacle.orientation
    centres = obstacle.position + np.linspace(-0.45, 0.45, 10)[:, None] * step
    if is_box:
        return [Box(centre, size - 0.9 * along, turn) for centre in centres]
    return [Cylinder(centre, obstacle.radius, obstacle.length / 10, turn) for centre in centres]


def _more_obstacles(model, problems):
    seconds = []
    for problem in problems:
        cut = replace(
            problem, obstacles=[part for item in problem.obstacles for part in _in_ten(item)]
        )
        target = PostureTarget(problem.goal)
        seconds.append([timed_plan(model, p.start, target, p.obstacles)[1] for p in (problem, cut)])
    few, many = 1000 * np.median(seconds, axis=0)
    measured = f"{many / few:.1f} times the time: a median {many:.2f} ms against {few:.2f} ms"
    return Row("Ten times the obstacles, Panda", measured, "5 times at most", bool(many <= 5 * few))
