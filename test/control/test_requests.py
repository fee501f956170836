"""Requests that bring their own terms, and the order among requests."""

from unittest.mock import Mock

import numpy as np

from support.rig import Rig, Servo
from sure_reach.control.halts import HOLD_OFF
from sure_reach.control.signals import Answer
from sure_reach.planners.choice import model_for, planner_of
from sure_reach.planners.grid.activation import Activation
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.task.failure import UnreachableError
from sure_reach.task.shapes import Sphere
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.task import Term
from sure_reach.task.terms import JointRange, LockedJoint, NextTarget

THERE = [0.4, 0.4, 0.0]


def test_a_requests_terms_hold_for_it_alone(planar):
    rig = planar.rig()
    assert rig.reach(THERE, LockedJoint("wrist")).state == "reached"
    assert np.ptp(rig.setpoints, axis=0)[2] < 1e-9
    assert "ball" in rig.reach([0.3, 0.5, 0], Sphere([0.3, 0.5, 0], 0.02, "ball")).reason
    assert rig.reach([0.3, 0.5, 0]).state == "reached"
    assert rig.reach(PostureTarget([0.6, -0.9, 0.3])).state == "reached"


def test_its_obstacles_count_beside_the_standing_ones(planar):
    rig, goal = planar.rig(), planar.start + np.array([1.2, 0, 0])
    own, standing = (
        Sphere(1.06 * planar.truth.hand_position(planar.start + np.array([turn, 0, 0])), 0.04)
        for turn in (0.4, 0.8)
    )
    sent = rig.send(PostureTarget(goal), own)
    rig.run(0.1)
    rig.loop.set_terms([standing])
    assert rig.answer(sent).state == "reached"
    assert planar.least_clearance(rig, [own, standing]) > 0


def test_one_with_bad_terms_is_rejected_and_the_reach_goes_on(planar):
    rig = planar.rig()
    first = rig.send(THERE)
    rig.run(0.1)
    for term in (LockedJoint("knee"), JointRange("wrist", 8, 9), NextTarget(PostureTarget([0]))):
        assert rig.reach([0.3, 0.5, 0], term).state == "rejected"
    assert rig.answer(first).state == "reached"


def test_a_standing_range_that_contradicts_the_requests_ends_it(planar):
    rig = planar.rig()
    sent = rig.send(THERE, JointRange("wrist", -0.9, -0.5))
    rig.run(0.1)
    rig.loop.set_terms([JointRange("wrist", 0, 0.5)])
    assert rig.answer(sent).state == "blocked"
    assert rig.reach(THERE).state == "reached" and rig.servo.position[2] > -1e-3


def test_each_of_a_batch_is_acknowledged_by_its_id_and_the_last_wins(planar):
    rig = planar.rig()
    goals = rig.planner.recall(HandTarget(THERE))
    outcomes = {"a": goals, "b": UnreachableError("Too far."), "c": goals, "d": goals, "e": None}
    rig.loop.submit(rig.now, *(Answer(1, item, id=id) for id, item in outcomes.items()))
    rig.run(4)
    last = {report.id: (report.state, report.search) for report in rig.reports if report.id}
    assert last == {
        "a": ("superseded", ""),
        "b": ("unreachable", ""),
        "c": ("superseded", ""),
        "d": ("reached", "rrt"),
        "e": ("rejected", ""),
    }


def test_one_that_a_stop_overtook_is_rejected(planar):
    rig = planar.rig()
    goals = rig.planner.recall(HandTarget(THERE))
    rig.loop.stop(rig.now, "A test.")
    rig.run(HOLD_OFF + 0.1)
    rig.loop.submit(rig.now, Answer(1, goals, halts=0))
    assert "stopped since" in rig.answer(1).reason
    rig.loop.submit(rig.now, Answer(2, goals, halts=1))
    assert rig.answer(2).state == "reached"


def test_an_earlier_withdrawal_leaves_a_requests_next_target_alone(planar):
    ends, later = [], NextTarget(HandTarget([-0.3, 0.3, 0]), 1.0)
    for withdraws, terms in ((False, []), (False, [later]), (True, [later])):
        rig = planar.rig()
        if withdraws:
            rig.loop.set_next_target(None)
        rig.reach(THERE, *terms)
        ends.append(rig.servo.position)
    assert np.abs(ends[2] - ends[1]).max() < 1e-3 < 0.03 < np.abs(ends[1] - ends[0]).max()


class WristNearStart(Term):
    def __init__(self, within):
        self.within = within

    def apply(self, task):
        task.narrow("wrist", task.start[2] - self.within, task.start[2] + self.within)


def test_a_users_term_is_judged_where_the_arm_is_and_its_repeats_do_not_brake(planar):
    rig = planar.rig()
    for _ in range(100):
        rig.send(THERE, WristNearStart(0.05), JointRange("wrist", -1, -0.5))
        rig.run(0.02)
    assert planar.miss(rig, THERE) < 1e-3


def test_a_pushed_arm_goes_on_from_the_same_activation(planar, monkeypatch):
    planner = planner_of(model_for(planar.body, "grid"), PREFERRED_ROOM)
    monkeypatch.setattr(Activation, "at_rest", anew := Mock(wraps=Activation.at_rest))
    rig = Rig(planar.body, planner, Servo(planar.start))
    sent = rig.send([-0.3, 0.55, 0])
    rig.run(0.4)
    rig.servo.offset = np.array([0, 0.3, 0])
    rig.run(0.1)
    rig.servo.offset = 0.0
    report = rig.answer(sent)
    assert (report.state, report.search, anew.call_count) == ("reached", "networks", 1)
    assert [report.state for report in rig.reports].count("planning") > 1
