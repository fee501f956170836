"""Straight lines of the hand, and path constraints, judged between waypoints too."""

import re
from contextlib import suppress

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import sure_reach as sr
from support import sphere_arm
from support.plan_truth import line_deviation, step_paths, worst_tilt
from support.sphere_arm import START, model, truth
from sure_reach.control.timing import timed_plan
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.keeping import keeping
from sure_reach.task.task import Task

HAND = truth().hand_pose(START)


def turn_between(a, b):
    return Rotation.from_matrix(a[:3, :3].T @ b[:3, :3]).magnitude()


def timed(plan):
    return timed_plan(model().body, plan, Task.of(model().arm, plan.path[0])).trajectory


def test_a_line_is_straight_holds_the_orientation_and_is_clear():
    rng, planned = np.random.default_rng(0), 0
    clutter = sphere_arm.clutter(rng, 6)
    for start in sphere_arm.free_postures(rng, 20, clutter):
        shift, frame, first = (
            rng.normal(0, 0.07, 3),
            rng.choice(["root", "hand"]),
            truth().hand_pose(start),
        )
        with suppress(sr.SureReachError):
            plan = sr.plan(model(), start, [sr.Line(shift, str(frame))], clutter)
            planned, last = planned + 1, truth().hand_pose(plan.path[-1])
            moved = first[:3, :3] @ shift if frame == "hand" else shift
            assert last[:3, 3] - first[:3, 3] == pytest.approx(moved, abs=2e-5)
            assert line_deviation(truth(), plan.path, 0.01) < 1e-4
            assert line_deviation(truth(), timed(plan).postures, np.inf) < 1e-4
            assert max(turn_between(first, truth().hand_pose(at)) for at in plan.path) < 1e-3
            assert truth().least_clearance(plan.path, clutter) > 0 and plan.search == "line"
    assert planned >= 8


def test_a_line_to_a_pose_turns_evenly():
    turn = Rotation.from_rotvec([0.3, 0, 0.4]) * Rotation.from_matrix(HAND[:3, :3])
    target = sr.HandTarget(HAND[:3, 3] + [-0.1, 0.05, 0], turn.as_quat())
    poses = [*map(truth().hand_pose, sr.plan(model(), START, [sr.Line(target)]).path)]
    shares = [np.linalg.norm(pose[:3, 3] - HAND[:3, 3]) / np.hypot(0.1, 0.05) for pose in poses]
    assert [turn_between(HAND, pose) / 0.5 for pose in poses] == pytest.approx(shares, abs=1e-3)
    assert shares[-1] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("has_ball", [False, True])
def test_a_line_that_cannot_be_finished_says_how_far_it_gets(has_ball):
    along = np.array([0.0, 1.0, 0.0])
    balls = [sr.terms.Sphere(HAND[:3, 3] + 0.2 * along, 0.05, "ball")] * has_ball
    with pytest.raises(sr.SureReachError, match=r"Step 1 \(line\): The line gets") as caught:
        sr.plan(model(), START, [sr.Line(2 * along)], balls)
    assert caught.value.state == ("blocked" if has_ball else "unreachable")
    assert ("touches ball" in str(caught.value)) == has_ball
    far = float(re.search(r"gets (\S+) m of 2.000 m", str(caught.value))[1])
    sr.plan(model(), START, [sr.Line((far - 0.005) * along)], balls)
    with pytest.raises(sr.SureReachError):
        sr.plan(model(), START, [sr.Line((far + 0.01) * along)], balls)


def test_near_a_singularity_the_hand_slows_and_the_joints_keep_their_limits():
    free = sr.Pointing([0, 0, 1], tolerance=np.pi)
    locks = [sr.terms.LockedJoint(name) for name in ("slide", "roll", "pitch", "spin")]
    start = sr.plan(model(), START * [1, 1, 1, 0, 0, 0, 0], [0.2, 0.056, 0.8], locks).path[-1]
    plan = sr.plan(model(), start, [sr.Line([-0.4, 0, 0], keep=free)], locks)  # past the pan axis
    run = timed(plan)
    hands = np.array([*map(truth().hand_position, run.postures)])
    speeds = np.linalg.norm(np.diff(hands, axis=0), axis=1) / 0.02
    assert np.ptp(plan.path[:, 0]) > 2 and line_deviation(truth(), plan.path, 0.01) < 1e-4
    assert speeds[np.abs(hands[1:, 0]).argmin()] < speeds.max() / 3
    assert np.abs(np.diff(run.postures, axis=0)).max() <= 1.5 * 0.02
    assert np.abs(np.diff(run.postures, 2, axis=0)).max() <= 6.0 * 0.02**2


@pytest.mark.parametrize("tolerance", [0.3, 0.05, 0.005])
def test_keep_holds_all_the_way_round_obstacles_and_corners(tolerance):
    keep = sr.Pointing([0, 0, -1], tolerance)
    wall = [sr.terms.Box([0.4, 0, 0.1], [0.4, 0.04, 0.5])]
    places = [0.35, -0.25, 0.15], [0.35, 0.25, 0.15], [-0.1, 0.4, 0.3]
    first, *others = (sr.HandTarget(place, keep) for place in places)
    plan = sr.plan(model(), START, [sr.Move(first), *(sr.Move(at, keep) for at in others)], wall)
    assert truth().least_clearance(plan.path, wall) > 0
    assert worst_tilt(truth(), plan.path[plan.step_ends[0] :], keep) <= tolerance
    run = timed_plan(model().body, plan, Task.of(model().arm, START, wall)).trajectory.postures
    arrival = np.linalg.norm(run - plan.path[plan.step_ends[0]], axis=1).argmin()
    assert worst_tilt(truth(), run[arrival:], keep, np.inf) <= tolerance
    unkept = sr.plan(model(), START, [sr.Move(at) for at in (first, *others)], wall)
    assert worst_tilt(truth(), step_paths(unkept)[1], keep) > min(tolerance, 0.1)


def test_the_proof_of_a_keep_is_sound_and_tight():
    rng, checker = np.random.default_rng(0), CollisionChecker(model().body)
    checker = checker.changed(pairs=checker.world.pairs[:0])
    for start in model().arm.random_postures(40, rng):
        path = np.array([start, start + rng.normal(0, 0.4, 7)])
        keep = sr.Pointing(truth().hand_pose(path.mean(axis=0) + 0.1)[:3, 0], 1.0, [1, 0, 0])
        worst = worst_tilt(truth(), path, keep, 0.01)
        for change, holds in ((-1e-4, False), (1e-3, True)):
            keep.tolerance = worst + change
            assert keeping(checker, keep).is_clear(path) == holds


def test_a_keep_that_the_start_or_the_target_breaks_is_named():
    keep = sr.Pointing(HAND[:3, 2], 0.1)
    opposite = sr.HandTarget([0.2, 0.3, 0.3], sr.Pointing(-HAND[:3, 2] * [1, 1, -1]))
    for step, where in (
        (sr.Move([0.2, 0.3, 0.3], sr.Pointing([0, 0, 1])), "start"),
        (sr.Line([0, 0, 0.1], keep=sr.Pointing([0, 0, 1])), "start"),
        (sr.Move(opposite, keep), "target"),
    ):
        with pytest.raises(sr.SureReachError, match=f"At its {where}, the hand points .* keep"):
            sr.plan(model(), START, [step])


def test_a_bare_position_is_reached_within_what_is_kept():
    keep = sr.Pointing(HAND[:3, 2], 0.02)
    plan = sr.plan(model(), START, [sr.Move(HAND[:3, 3] + [-0.15, 0.2, 0.1], keep)])
    assert worst_tilt(truth(), plan.path, keep) <= 0.02 and plan.error < 2e-5
    down = sr.Pointing([0, 0, -1], 0.02)  # the move before must end with it, too
    steps = [sr.Move([0.3, 0, 0.3]), sr.Line([0, 0, -0.05]), sr.Move([0, 0.3, 0.3], down)]
    assert worst_tilt(truth(), step_paths(sr.plan(model(), START, steps))[2], down) <= 0.02
