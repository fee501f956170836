"""A joint that does not follow takes the arm into no obstacle, and neither does giving way."""

import numpy as np
import pytest

from support import jams, scenes
from support.rig import HARDWARE
from sure_reach.task.shapes import Sphere
from sure_reach.task.targets import PostureTarget


@pytest.mark.parametrize(
    ("name", "joint", "bridged"), [("box/0025", 3, False), ("bookshelf_thin/0005", 0, True)]
)
@pytest.mark.parametrize("share", [0.87, 0.94])
def test_a_jam_near_the_goal_of_a_public_problem(name, joint, bridged, share):
    problem = next(item for item in scenes.problems_of("panda") if item.name.endswith(name))
    jam = jams.jammed("panda", problem, bridged, [joint], share)
    assert jam.clearance > 0
    assert jam.report.state == "stalled"
    assert f"panda_joint{joint + 1}" in jam.report.reason
    assert jam.lead < 0.001


def test_the_way_from_a_stuck_joint_to_its_setpoint_stays_clear():
    problem = next(item for item in scenes.problems_of("ur5") if item.name == "cage/0029")
    assert jams.jammed("ur5", problem, False, [2], 0.9586).clearance > 0


def ball_at(subject, centre, gap, postures):
    """As large as leaves that gap to the arm in all of these postures."""
    small = [Sphere(centre, 0.01)]
    room = min(subject.truth.obstacle_clearance(item, small, within=1.0) for item in postures)
    return Sphere(centre, 0.01 + room - gap)


@pytest.mark.parametrize("drive", [None, HARDWARE])
@pytest.mark.parametrize("gap", [0.002, 0.03])
def test_the_other_joints_stop_short_of_an_obstacle(planar, drive, gap):
    """Shoulder and elbow turn against each other, so that the hand swings out if one sticks."""
    goal = planar.start + np.array([0.5, -0.9, 0.0])
    ball = ball_at(planar, [0.25, 0.3, 0], gap, np.linspace(planar.start, goal, 30))
    rig = planar.rig(drive=drive)
    rig.loop.set_terms([ball])
    target = rig.send(PostureTarget(goal))
    while rig.servo.position[0] < goal[0] - 0.2:
        rig.run(0.005)
    rig.servo.jammed = [0]
    report = rig.answer(target)
    rig.run(3.0)
    assert (report.state, "shoulder" in report.reason) == ("stalled", True), report
    assert planar.least_clearance(rig, [ball]) > 0
    assert planar.truth.obstacle_clearance([rig.servo.links[0], *goal[1:]], [ball]) < 0
    rig.assert_within_limits()


@pytest.mark.parametrize("drive", [None, HARDWARE])
@pytest.mark.parametrize("short", [0.01, 0.03])
def test_corrections_do_not_wind_a_stuck_joint_up_towards_an_obstacle(planar, drive, short):
    """Were it freed at any moment, it would go to its setpoint."""
    goal = planar.start - np.array([0.3, 0.0, 0.0])
    ball = ball_at(planar, [0.45, 0.45, 0], 0.01, np.linspace(planar.start, goal, 30))
    assert planar.truth.obstacle_clearance(goal - [0.04, 0, 0], [ball]) < 0
    rig = planar.rig(drive=drive)
    rig.loop.set_terms([ball])
    target = rig.send(PostureTarget(goal))
    while rig.servo.position[0] > goal[0] + short:
        rig.run(0.005)
    rig.servo.jammed = [0]
    report = rig.answer(target)
    assert (report.state, "shoulder" in report.reason) == ("stalled", True), report
    assert min(planar.truth.obstacle_clearance(item, [ball]) for item in rig.setpoints) > 0


def test_a_route_does_not_begin_with_a_stuck_joints_lead(planar):
    rig = planar.rig(drive=HARDWARE)
    rig.send(PostureTarget(planar.start + np.array([0.5, 0, 0])))
    rig.run(0.2)
    rig.servo.jammed = [0]
    rig.loop.halt("A test.")
    rig.run(1.0)
    held = rig.servo.position[0]
    assert 0.03 < rig.servo.setpoint[0] - held < 0.08
    target = rig.send(PostureTarget(rig.servo.position + np.array([0, 0.85, 0])))
    rig.run(1.5)
    assert 0.1 < rig.servo.position[1] - planar.start[1] < 0.7
    rig.servo.jammed = []
    assert rig.answer(target).state == "reached"
    assert np.abs(np.array(rig.links)[:, 0].max() - held) < 0.002


def test_a_stop_ends_the_giving_way_too(planar):
    rig = planar.rig({"jammed": [0]})
    assert rig.reach(PostureTarget(planar.start + np.array([0.5, 0, 0]))).state == "stalled"
    rig.run(0.2)
    rig.loop.stop(rig.now, "A test.")
    rig.run(0.2)
    stopped_at = rig.servo.setpoint
    rig.run(2.0)
    assert stopped_at[0] - planar.start[0] > 0.02
    assert np.array_equal(rig.servo.setpoint, stopped_at)


def test_a_sagging_joint_is_not_let_down_onto_an_obstacle(planar):
    ball = ball_at(planar, [0.25, 0.58, 0], 0.02, [planar.start])
    assert planar.truth.obstacle_clearance(planar.start - [0.1, 0, 0], [ball]) < 0
    rig = planar.rig({"offset": np.array([-0.1, 0, 0])})
    rig.loop.set_terms([ball])
    assert rig.reach(PostureTarget(planar.start + np.array([0.3, 0, 0]))).state == "reached"
    assert planar.least_clearance(rig, [ball]) > 0


def test_a_deadband_does_not_deadlock_the_arm_beside_an_obstacle(planar):
    goal = planar.start + np.array([0.5, -0.9, 0.0])
    ball = ball_at(planar, [0.25, 0.3, 0], 0.004, np.linspace(planar.start, goal, 30))
    rig = planar.rig({"deadband": 0.005}, drive=HARDWARE)
    rig.loop.set_terms([ball])
    for posture in (goal, planar.start):
        report = rig.reach(PostureTarget(posture))
        assert report.state == "reached", report.reason
    assert planar.least_clearance(rig, [ball]) > 0
