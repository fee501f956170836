"""Whole tasks, straight lines, and moves in a row.

*Shelf to shelf*: PyBullet's Panda takes a mug with a handle out of one compartment, by one of 20
grasps around it, and puts it into another, upright within 0.1 rad. That is 11 steps, among 14
obstacles at random places. A task counts if any method solves it. Where `plan` fails, an exhaustive
search tries each posture of each grasp as a fixed target, with all the later steps free. *Step by
step* plans each move for itself alone, from where the step before ended. Plans are replayed in
independent geometry. Times are those of `sr.plan`, with the scene's preparation.

*Lines* go from random free postures of Panda, 5 to 30 cm in a random direction. *Six waypoints* are
random hand positions within 20 cm of a point before Panda. Rest to rest, each leg between the same
postures takes the least time that its slowest joint's limits allow, with no pause.

*Pointing* asks an SO-101 whose joints are 1° and 1 mm off, learned, to point down at 40 places at
which the described arm can. Five such arms are tried.
"""

import os
import time
from itertools import pairwise

import numpy as np

import sure_reach as sr
from benchmarks.table import Row, skipped
from support.arms import source
from support.plan_truth import PlanTruth, line_deviation, step_paths, worst_tilt
from support.sphere_truth import dense
from support.tasks import PANDA_START, UPRIGHT, panda, shelf_to_shelf, wrong_so101
from sure_reach.control.signals import Settings
from sure_reach.control.timing import timed_plan
from sure_reach.task.task import Task

_TOLERANCES = (0.0, 0.05, 0.1, 0.15)  # radians


def run(quick: bool) -> list[Row]:
    truth, share = PlanTruth(*source("panda")), 0.1 if quick else 1.0
    return [
        *_shelves(truth, round(300 * share)),
        *_lines(truth, round(200 * share)),
        *_waypoints(truth, round(100 * share)),
        _pointing(),
    ]


def _planned(start, steps, obstacles=()):
    try:
        return sr.plan(panda(), start, steps, obstacles)
    except sr.SureReachError:
        return None


def _length(plan) -> float:
    return float(np.linalg.norm(np.diff(plan.path, axis=0), axis=1).sum())


def _step_by_step(steps, obstacles):
    fixed = list(steps)
    for index, step in enumerate(steps):
        if isinstance(step, sr.Move):
            if (plan := _planned(PANDA_START, fixed[: index + 1], obstacles)) is None:
                return None
            fixed[index] = sr.Move(sr.PostureTarget(plan.path[-1]), keep=step.keep)
    return _planned(PANDA_START, fixed, obstacles)


def _is_solvable(steps, obstacles) -> bool:
    open_hand = [*obstacles, sr.terms.SideJoints({"panda_finger_joint1": 0.04})]
    for grasp in steps[1].target.candidates:
        try:
            postures = sr.postures(panda(), grasp).postures
        except sr.SureReachError:
            continue
        for posture in postures[sr.clearance(panda(), postures, open_hand) > 0]:
            fixed = [steps[0], sr.Move(sr.PostureTarget(posture)), *steps[2:]]
            if _planned(PANDA_START, fixed, obstacles):
                return True
    return False


def _shelves(truth, count: int) -> list[Row]:
    _planned(PANDA_START, *shelf_to_shelf(np.random.default_rng(0)))
    seconds, lengths, clearances, tilts, solvable, greedy = [], [], [], [], 0, 0
    for seed in range(1000, 1000 + count):
        steps, obstacles = shelf_to_shelf(np.random.default_rng(seed))
        began = time.perf_counter()
        plan = _planned(PANDA_START, steps, obstacles)
        spent, other = time.perf_counter() - began, _step_by_step(steps, obstacles)
        solvable += bool(plan or other or _is_solvable(steps, obstacles))
        greedy += other is not None
        if plan is not None:
            seconds.append(spent)
            clearances.append(truth.least_clearance(steps, obstacles, plan, 0.03))
            tilts.append(worst_tilt(truth, step_paths(plan)[6], UPRIGHT))
            lengths += [(_length(plan), _length(other))] if other else []
    median, slow = 1000 * np.percentile(seconds, [50, 95])
    whole, stepwise = np.mean(lengths, axis=0)
    contacts = sum(clearance <= 0 for clearance in clearances)
    return [
        Row(
            f"Shelf to shelf: planned, of the {solvable} among {count} that can be",
            f"{len(seconds)} ({len(seconds) / solvable:.1%})",
            "99%",
            len(seconds) >= 0.99 * solvable,
        ),
        Row("The same, step by step", f"{greedy} ({greedy / solvable:.1%})"),
        Row("Mean path where both succeed", f"{whole:.2f} rad; step by step {stepwise:.2f} rad"),
        Row(
            "Planning it",
            f"median {median:.1f} ms; 95% within {slow:.0f} ms",
            "median 30 ms",
            median <= 30,
        ),
        Row("Plans with a contact", str(contacts), "0", contacts == 0),
        Row("The mug's greatest tilt", f"{max(tilts):.3f} rad", "0.1 rad", max(tilts) <= 0.1),
    ]


def _timed(plan):
    return timed_plan(panda().body, plan, Task.of(panda().arm, plan.path[0])).trajectory


def _lines(truth, count: int) -> list[Row]:
    rng, deviations, seconds = np.random.default_rng(0), [], []
    while len(deviations) < count:
        start, shift = panda().arm.random_postures(1, rng)[0], rng.normal(size=3)
        line = sr.Line(shift / np.linalg.norm(shift) * rng.uniform(0.05, 0.3))
        began = time.perf_counter()
        if plan := _planned(start, [line]):
            seconds.append(time.perf_counter() - began)
            timed = line_deviation(truth, _timed(plan).postures, np.inf)
            deviations.append([line_deviation(truth, plan.path, 0.005), timed])
    planned, run = 1000 * np.max(deviations, axis=0)
    return [
        Row(
            f"The greatest deviation of {count} lines",
            f"{planned:.3f} mm; {run:.3f} mm as timed",
            "0.1 mm",
            max(planned, run) <= 0.1,
        ),
        Row("Planning a line", f"median {1000 * np.median(seconds):.1f} ms"),
    ]


def _waypoints(truth, count: int) -> list[Row]:
    rng, ratios, cuts, slowest = np.random.default_rng(0), [], [], []
    speeds = np.minimum(panda().arm.max_speeds, Settings.max_joint_speed)
    most = Settings.max_joint_acceleration
    while len(ratios) < count:
        places = np.array([0.45, 0, 0.4]) + rng.uniform(-0.2, 0.2, (6, 3))
        if (plan := _planned(PANDA_START, [sr.Move(place) for place in places])) is None:
            continue
        timed, ends = _timed(plan), plan.path[[0, *plan.step_ends]]
        legs = np.abs([b - a for a, b in pairwise(ends)])
        least = np.where(
            legs > speeds**2 / most, legs / speeds + speeds / most, 2 * np.sqrt(legs / most)
        )
        ratios.append(timed.times[-1] / least.max(axis=1).sum())
        slowest.append(np.linalg.norm(timed.velocities[3:-4], axis=1).min())
        hands = np.array([truth.hand_position(at) for at in dense(timed.postures, 0.005)])
        cuts.append(np.linalg.norm(hands[:, None] - places, axis=2).min(axis=0).max())
    stops = sum(speed == 0 for speed in slowest)
    return [
        Row(f"Six waypoints: runs with a stop, of {count}", str(stops), "0", stops == 0),
        Row(
            "Their time over the best from rest to rest",
            f"mean {np.mean(ratios):.2f}; worst {max(ratios):.2f}",
            "below 1",
            max(ratios) < 1,
        ),
        Row(
            "The widest cut of a waypoint", f"{1000 * max(cuts):.0f} mm", "20 mm", max(cuts) <= 0.02
        ),
    ]


def _pointing() -> Row:
    what = "Places at which SO-101 points down"
    if not os.environ.get("SURE_REACH_DATA"):
        return skipped(what, "SURE_REACH_DATA is unset")
    rng, counts = np.random.default_rng(0), []
    for seed in range(5):
        model, body = wrong_so101(seed)
        angles, radii = rng.uniform([-1, 0.15], [1, 0.25], (40, 2)).T
        places = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), 0 * radii + 0.03])
        counts.append(
            [
                sum(_points_down(model, body, at, tolerance) for at in places)
                for tolerance in _TOLERANCES
            ]
        )
    shares = zip(np.sum(counts, axis=0), _TOLERANCES, strict=True)
    return Row(f"{what}, of 200", "; ".join(f"{n} within {angle:g} rad" for n, angle in shares))


def _points_down(model, body, place, tolerance) -> bool:
    try:
        end = sr.plan(
            model, np.zeros(5), sr.HandTarget(place, sr.Pointing([0, 0, -1], tolerance))
        ).path[-1]
    except sr.SureReachError:
        return False
    return bool(body.hand_pose(end)[2, 2] < -np.cos(tolerance + 3 * model.body.hand_turn_error))
