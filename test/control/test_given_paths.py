"""Paths that were not planned for the arm as it is now: those handed in, and previews."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sure_reach as sr
from support.rig import HARDWARE
from sure_reach.control.signals import Answer, Drive, DriveState
from sure_reach.task.follow import thinned
from sure_reach.task.request import KeptPlan, Request, request_of

TIMES = np.linspace(0, 4, 201)


def loop_from(start, size=0.15):
    """It ends where it begins, and starts and stops gently."""
    phase = np.pi * (1 - np.cos(np.pi * TIMES / TIMES[-1]))
    shifts = np.zeros((len(TIMES), len(start)))
    shifts[:, :2] = size * np.column_stack([np.sin(phase), 1 - np.cos(phase)])
    return start + shifts


def off_path(postures, path):
    fine = np.concatenate(np.linspace(path[:-1], path[1:], 2000 // len(path)))
    return max(np.abs(fine - posture).max(axis=1).min() for posture in postures)


def preview(rig, goal, *terms):
    planned = rig.loop.preview(rig.now, "shown", Request(goal, terms))
    rig.run(0.02)
    return planned.result(0)


def run_preview(rig):
    rig.loop.submit(rig.now, Answer(99, KeptPlan("shown")))
    return rig.answer(99)


@pytest.mark.parametrize("drive", [None, HARDWARE], ids=["muscles", "hardware"])
def test_a_trajectory_is_followed_in_place_and_in_time(subject, drive):
    rig, path = subject.rig(drive=drive), loop_from(subject.start, 0.1)
    first = len(rig.setpoints)
    assert rig.reach(sr.Follow(path, TIMES)).state == "reached"
    run = np.array(rig.setpoints[first:])
    assert off_path(run, path) < 2e-3
    halfway = 0.02 * np.argmax(run[:, 1])
    assert 1.98 <= halfway <= 2.25
    rig.assert_within_limits()


def test_an_arm_that_sags_and_sticks_runs_a_preview_as_a_trajectory(iiwa):
    servo = {"offset": -0.02, "deadband": 0.002, "encoder_step": 0.0015, "backlash": 0.004}
    rig = iiwa.rig(servo, drive=HARDWARE)
    timed = preview(rig, sr.PostureTarget(iiwa.start + 0.3)).trajectory
    assert rig.reach(sr.Follow(timed.postures, timed.times)).state == "reached"
    assert np.abs(rig.servo.links - (iiwa.start + 0.3)).max() < 0.006
    assert off_path(rig.links, timed.postures) < 0.01


def test_a_trajectory_that_creeps_is_no_stall_unless_a_joint_sticks(planar):
    step = sr.Follow(planar.start + np.outer([0, 0.002, 0.4], [1, 0, 0]), [0, 5, 6])
    assert planar.rig().reach(step).state == "reached"
    assert planar.rig({"jammed": [0]}).reach(step).state == "stalled"


def test_few_waypoints_are_each_passed(iiwa):
    rig, path = iiwa.rig(), iiwa.start + 0.4 * np.vstack([np.zeros(7), np.eye(7)[:3]])
    assert rig.reach(sr.Follow(path)).state == "reached"
    assert off_path(rig.setpoints, path) < 3e-3
    assert all(np.abs(rig.setpoints - waypoint).max(axis=1).min() < 3e-3 for waypoint in path)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda path, times: (path + 0.03, times), "not where the path begins"),
        (lambda path, times: (path, times / 8), "its limit is 1.5"),
        (lambda path, times: (np.vstack([path, path[-1] + 9]), None), "Waypoint 202 has"),
        (lambda path, times: (path[:, :2], times), "has 2 numbers"),
    ],
)
def test_a_trajectory_that_does_not_fit_is_rejected_and_ends_nothing(planar, change, words):
    rig = planar.rig()
    first = rig.send(sr.Move(sr.PostureTarget(planar.start + 0.2), speed=0.1))
    report = rig.reach(sr.Follow(*change(loop_from(planar.start), TIMES)))
    assert report.state == "rejected" and words in report.reason
    assert rig.answer(first).state == "reached"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([],), "list of postures"),
        (([[0, 0], [1]],), "shape"),
        (([[0.0], [np.nan]],), "finite"),
        (([[0], [1]], [1, 1]), "increase"),
        (([[0], [1], [1], [2]], [0, 1, 3, 4]), "pauses for 2 s"),
        ((np.zeros((2501, 1)),), "limit is 2500"),
    ],
)
def test_a_malformed_trajectory_names_its_fault(arguments, words):
    with pytest.raises(sr.SureReachError, match=words):
        sr.Follow(*arguments)


def test_a_trajectory_survives_json():
    request = Request((sr.Follow([[0, 1], [1, 2]], [0, 2], may_touch=["a"], speed=0.5),))
    assert request_of(request.fields()).fields() == request.fields()


def test_a_trajectory_obeys_a_lock(planar):
    step = sr.Follow(loop_from(planar.start), TIMES)
    report = planar.rig().reach(step, sr.terms.LockedJoint("elbow"))
    assert report.state == "blocked" and "lock on elbow" in report.reason


def test_an_obstacle_that_turns_up_stops_a_trajectory_on_its_path(planar):
    rig, path = planar.rig(), np.linspace(planar.start, planar.start + np.array([1.2, 0, 0]), 201)
    sent = rig.send(sr.Follow(path, TIMES))
    rig.run(1)
    rig.loop.set_terms(ball := [sr.terms.Sphere(planar.truth.hand_position(path[-20]), 0.02)])
    report = rig.answer(sent)
    assert (report.state, report.step) == ("blocked", 0) and "sphere" in report.reason
    assert off_path(rig.setpoints, path) < 1e-3 and planar.least_clearance(rig, ball) > 0


def test_a_trajectory_goes_on_from_where_hardware_lost_it(iiwa):
    rig, path = iiwa.rig(drive=HARDWARE), loop_from(iiwa.start, 0.1)
    sent = rig.send(sr.Follow(path, TIMES))
    for missed in (1, 2):
        rig.run(1.3)
        rig.steps_loop = False
        rig.run(0.5)
        rig.steps_loop, rig.drive = True, replace(rig.drive, missed=missed)
    assert rig.answer(sent).state == "reached"
    run = np.array(rig.setpoints)
    length = np.linalg.norm(np.diff(run, axis=0), axis=1).sum()
    assert off_path(run, path) < 3e-3 and length == pytest.approx(0.2 * np.pi, rel=0.02)


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(2, 300))
def test_thinning_keeps_each_waypoint_within_its_tolerance(seed, count):
    rng = np.random.default_rng(seed)
    times, path = rng.uniform(0.1, 1, count).cumsum(), rng.normal(0, 0.01, (count, 3)).cumsum(0)
    kept = thinned(path, times, np.full(3, 0.02))
    between = np.column_stack([np.interp(times, times[kept], at) for at in path[kept].T])
    assert np.abs(between - path).max() <= 0.02 and len(kept) <= 2 + count // 2


def test_a_preview_needs_no_enabled_drive_and_is_what_then_runs(subject):
    rig = subject.rig(drive=replace(HARDWARE, state=DriveState.DISABLED))
    target = sr.HandTarget(subject.targets(1)[0])
    plan = preview(rig, target)
    assert np.ptp(rig.setpoints, axis=0).max() == 0 and run_preview(rig).state == "rejected"
    rig.drive, rig.reports = HARDWARE, []
    rig.run(0.3)
    assert run_preview(rig).state == "reached" and subject.miss(rig, target.position) < 1e-3
    assert off_path(rig.setpoints, plan.trajectory.postures) < 2e-3
    assert np.abs(plan.trajectory.velocities).max() <= HARDWARE.max_joint_speed


def test_a_preview_is_checked_against_terms_that_came_after_it(planar):
    rig = planar.rig(drive=Drive(DriveState.ENABLED))
    preview(rig, sr.PostureTarget(planar.start + 0.3))
    rig.loop.set_terms([sr.terms.JointRange("wrist", -1.0, -0.7)])
    report = run_preview(rig)
    assert report.state == "blocked" and "range of wrist" in report.reason
    assert np.ptp(rig.setpoints, axis=0).max() == 0


def test_a_refused_preview_leaves_no_older_plan_of_its_id(planar):
    rig = planar.rig()
    preview(rig, sr.PostureTarget(planar.start + 0.3))
    with pytest.raises(sr.SureReachError):
        preview(rig, sr.HandTarget([9, 0, 0]))
    assert "no plan 'shown'" in run_preview(rig).reason


def test_a_request_ends_when_its_client_falls_silent(planar):
    rig = planar.rig(max_joint_speed=0.1)
    goals = rig.planner.recall(sr.PostureTarget(planar.start + 0.9))
    rig.loop.submit(rig.now, Answer(1, goals, client="a"))
    for client in "aaaab":
        rig.run(0.6)
        rig.loop.observe_client(rig.now, client)
    assert rig.reports[-1].state == "moving"
    assert rig.answer(1, within=0.5).state == "stopped"
