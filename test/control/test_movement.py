"""How the arm moves: smoothly, and clear of what is in its way."""

import numpy as np
import pytest

from support.rig import HARDWARE
from sure_reach.task.shapes import Box, Sphere
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.terms import JointRange, LockedJoint, NextTarget

both_drives = pytest.mark.parametrize("drive", [None, HARDWARE], ids=["muscles", "hardware"])


@both_drives
def test_targets_that_interrupt_each_other_keep_the_limits(subject, drive):
    rig = subject.rig(drive=drive)
    for target, pause in zip(subject.targets(8), np.linspace(0.05, 0.9, 8), strict=True):
        last = rig.send(target)
        rig.run(pause)
    assert rig.answer(last).state == "reached"
    rig.assert_within_limits()
    if drive:
        hands = np.array([subject.truth.hand_position(posture) for posture in rig.setpoints])
        assert np.linalg.norm(np.diff(hands, axis=0), axis=1).max() <= 0.25 * rig.settings.period


def test_a_dragged_target_is_followed_on_one_branch(subject):
    rig, centre = subject.rig(), subject.truth.hand_position(subject.start)
    errors = []
    for angle in np.linspace(0, 2 * np.pi, 130):
        target = centre + 0.06 * np.array([np.sin(angle), np.cos(angle) - 1, 0.0])
        last = rig.send(target)
        rig.run(0.035)
        errors.append(subject.miss(rig, target))
    assert rig.answer(last).state == "reached"
    assert max(errors) < 0.04
    assert np.abs(np.array(rig.links) - subject.start).max() < 0.7
    rig.assert_within_limits()


@both_drives
def test_an_obstacle_that_appears_in_the_way_is_gone_round(iiwa, drive):
    rig, end = iiwa.rig(drive=drive), iiwa.start + np.eye(7)[0] * 2.2
    obstacle = Sphere(iiwa.truth.hand_position(iiwa.start + np.eye(7)[0] * 1.4), 0.08)
    target = rig.send(PostureTarget(end))
    rig.run(0.4)
    rig.loop.set_terms([obstacle])
    assert rig.answer(target).state == "reached"
    assert iiwa.least_clearance(rig, [obstacle]) > 0
    rig.assert_within_limits()


@both_drives
def test_an_obstacle_that_appears_on_the_target_blocks_it_by_name(planar, drive):
    rig, obstacle = planar.rig(drive=drive), Sphere([0.4, 0.5, 0.0], 0.05, "vase")
    target = rig.send(obstacle.position)
    rig.run(0.2)
    rig.loop.set_terms([obstacle])
    report = rig.answer(target)
    assert report.state == "blocked"
    assert "vase" in report.reason
    rig.run(1.0)
    assert planar.least_clearance(rig, [obstacle]) > 0


@both_drives
def test_a_pushed_arm_plans_again_and_goes_on(subject, drive):
    rig = subject.rig({"top_speed": 3.0}, drive=drive)
    position = subject.truth.hand_position(subject.start - 0.7)
    target = rig.send(position)
    rig.run(0.2)
    rig.servo.jammed = [1]
    for _ in range(20):
        rig.servo.position[1] += 0.012
        rig.run(0.01)
    rig.servo.jammed = []
    assert rig.answer(target).state == "reached"
    assert [report.state for report in rig.reports].count("planning") >= 2
    assert subject.miss(rig, position) <= 0.001


def test_a_locked_joint_stays_still(subject):
    rig, shift = subject.rig(), np.full(len(subject.start), 0.4)
    rig.loop.set_terms([LockedJoint(subject.body.arm.joint_names[1])])
    shift[1] = 0.0
    assert rig.reach(subject.truth.hand_position(subject.start + shift)).state == "reached"
    assert np.ptp(rig.links, axis=0)[1] < 1e-9


def test_a_range_narrowed_on_the_way_holds_at_the_end(planar):
    rig = planar.rig()
    target = rig.send([-0.1, 0.6, 0.0])
    rig.run(0.1)
    rig.loop.set_terms([JointRange("wrist", -0.1, 0.0)])
    assert rig.answer(target).state == "reached"
    assert -0.101 <= rig.servo.links[2] <= 0.001


def test_a_next_target_shapes_one_reach_only(planar):
    first, following = [0.0, 0.5, 0.0], planar.truth.hand_position([0.9, 0.0, 0.0])
    travels = []
    for is_known in (False, True):
        rig = planar.rig()
        if is_known:
            rig.loop.set_next_target(NextTarget(HandTarget(following), weight=1.0))
        rig.reach(first)
        between = rig.servo.links
        assert rig.reach(following).state == "reached"
        travels.append(np.linalg.norm(rig.servo.links - between))
    assert travels[1] < travels[0]


def test_a_start_just_past_a_limit_is_brought_back(planar):
    upper = planar.body.arm.upper
    rig = planar.rig(start=[upper[0] + 0.02, -0.5, -0.5])
    assert rig.reach([-0.3, 0.4, 0.0]).state == "reached"
    assert (rig.servo.links <= upper).all()


def test_the_arm_slows_where_room_is_short(planar):
    end = planar.start + np.array([1.2, 0.0, 0.0])
    passed = planar.truth.hand_position(end)
    durations = []
    for gap in (0.3, 0.028):
        rig = planar.rig()
        rig.loop.set_terms([Box(passed + np.array([0.0, 0.0, -0.05 - gap]), [2.0, 2.0, 0.1])])
        assert rig.reach(PostureTarget(end)).state == "reached"
        durations.append(rig.now)
    assert durations[1] > 1.5 * durations[0]


def test_setpoints_that_are_off_the_readings_keep_the_hand_s_speed_limit(planar):
    rig = planar.rig(
        {"offset": np.array([0.0, -0.079, -0.079])}, drive=HARDWARE, start=[0, -1.5, -0.3]
    )
    assert rig.reach(PostureTarget([1.0, -1.5, -0.3])).state == "reached"
    hands = planar.body.hand_position(np.array(rig.setpoints))
    assert np.linalg.norm(np.diff(hands, axis=0), axis=1).max() <= 0.25 * rig.settings.period
