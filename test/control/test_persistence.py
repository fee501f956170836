"""Streams of input and stubborn arms neither keep a reach going for ever nor make the arm drift."""

from concurrent.futures import Executor, Future
from dataclasses import replace

import numpy as np
import pytest

from support.rig import HARDWARE, LIVE
from sure_reach.control.signals import DriveState
from sure_reach.task.shapes import Sphere
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.terms import NextTarget


class Late(Executor):
    """Each plan is ready once the loop has asked for it `polls` times."""

    def __init__(self, polls):
        self._polls = polls

    def submit(self, job, *arguments):
        future, polls = Future(), iter(range(self._polls))
        try:
            future.set_result(job(*arguments))
        except Exception as error:
            future.set_exception(error)
        future.done = lambda: next(polls, None) is None
        return future


def noisy_tracker(subject):
    rng = np.random.default_rng(0)
    return lambda links: subject.body.hand_position(links) + rng.normal(0, 0.001, 3)


def answer_under(rig, target_id, disturb, period, within=8.0):
    """The target's last word, while `disturb` is called once a period."""
    for _ in range(round(within / period)):
        disturb()
        rig.run(period)
        for report in rig.reports:
            if report.target_id == target_id and report.state not in LIVE:
                return report
    raise AssertionError(f"No answer within {within} s: {rig.reports[-3:]}")


def test_a_start_inside_the_margin_is_left_while_obstacles_are_republished(planar):
    body = replace(planar.body, margins=planar.body.margins + 0.02)
    rig = planar.rig(body=body, worker=Late(4))
    ball = Sphere(planar.truth.hand_position(planar.start) + np.array([0, 0, 0.08]), 0.05)
    ball.radius += planar.truth.obstacle_clearance(planar.start, [ball]) - 0.015
    target = rig.send(PostureTarget(planar.start + np.array([0.5, 0, 0])))
    assert answer_under(rig, target, lambda: rig.loop.set_terms([ball]), 0.03).state == "reached"


def test_a_stream_of_postures_is_followed_though_each_plan_is_late(planar):
    rig = planar.rig(worker=Late(3))
    for shift in np.linspace(0, 0.4, 40):
        rig.send(PostureTarget(planar.start + shift))
        rig.run(0.03)
    assert (rig.servo.links - planar.start).min() > 0.2


@pytest.mark.parametrize("period", [0.04, 0.5])
def test_a_stream_of_next_targets_lets_the_reach_end(planar, period):
    rig = planar.rig(worker=Late(3), tracker=noisy_tracker(planar))
    following = HandTarget([0.0, 0.6, 0.0])
    target = rig.send(planar.targets(1)[0])
    report = answer_under(
        rig, target, lambda: rig.loop.set_next_target(NextTarget(following)), period
    )
    assert report.state == "reached"


def test_an_arm_that_twitches_under_a_noisy_tracker_is_stalled(planar):
    rig = planar.rig(tracker=noisy_tracker(planar))

    def twitch():
        rig.servo.position[0] += 0.002

    target = rig.send(planar.targets(1)[0])
    assert answer_under(rig, target, twitch, 0.5, within=12).state == "stalled"


def test_a_jammed_joint_is_named_though_the_target_is_repeated(planar):
    rig = planar.rig({"jammed": [0]})
    for _ in range(4):
        rig.send(PostureTarget(planar.start + 0.8))
        rig.run(1.0)
    assert any(r.state == "stalled" and "shoulder" in r.reason for r in rig.reports)


def test_corrections_that_a_jammed_joint_ignored_are_taken_back(planar):
    rig = planar.rig({"jammed": [0]})
    assert rig.reach(PostureTarget(planar.start + 0.02)).state == "stalled"
    rig.run(1.0)
    assert rig.servo.setpoint[0] == pytest.approx(planar.start[0], abs=1e-3)


def test_an_arm_that_sags_a_lot_sinks_only_once(planar):
    rig = planar.rig({"offset": np.array([-0.1, 0, 0])})
    for _ in range(2):
        assert rig.reach(PostureTarget(planar.start + 0.2)).state == "reached"
    assert np.min(rig.links, axis=0)[0] > planar.start[0] - 0.11


def test_a_drive_that_is_disabled_for_a_moment_ends_the_reach(planar):
    rig = planar.rig(drive=HARDWARE)
    target = rig.send(PostureTarget(planar.start + 0.5))
    rig.run(0.2)
    rig.loop.observe_drive(rig.now, replace(HARDWARE, state=DriveState.DISABLED))
    rig.loop.observe_drive(rig.now, HARDWARE)
    assert rig.answer(target).state == "stopped"


def test_an_obstacle_that_cuts_every_new_plan_blocks_the_target(iiwa):
    rig, end = iiwa.rig(worker=Late(3)), iiwa.start + np.eye(7)[0] * 2.0
    plan, paths = rig.planner.plan, []

    def watched_plan(*arguments):
        made = plan(*arguments)
        paths.append(made.path)
        return made

    def cut_the_plan():
        shoulder, *others = paths[-1].T
        middle = [1.0, *(np.interp(1.0, shoulder, joint) for joint in others)]
        rig.loop.set_terms([Sphere(iiwa.body.hand_position(np.array(middle)), 0.03)])

    rig.planner.plan = watched_plan
    report = answer_under(rig, rig.send(PostureTarget(end)), cut_the_plan, 0.02)
    assert report.state == "blocked"
    assert "keep" in report.reason
