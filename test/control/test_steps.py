"""The executor runs steps: without needless stops, and anew when the world changes."""

from dataclasses import replace

import numpy as np
import pytest

import sure_reach as sr
from support.arms import source
from support.plan_truth import line_deviation
from support.rig import Rig, Servo
from support.sim_rig import SimRig
from support.tasks import DOWN, EXCUSED, PANDA_START, cube_into_cup, is_in_cup, panda, wrong_so101
from support.truth import Truth
from sure_reach.arm.side_joints import gripper_of
from sure_reach.control.grip_watch import GripWatch
from sure_reach.control.signals import Drive, DriveState
from sure_reach.planners.choice import planner_of

Box = sr.terms.Box
TABLE = Box([0.5, 0, -0.01], [0.5, 1, 0.02], name="table")
CUBE, THERE = Box([0.45, -0.2, 0.02], [0.04] * 3, name="cube"), np.array([0.45, 0.25, 0.021])
UP, LEVEL = np.array([0, 0, 0.08]), [1, 0, 0, 0]
PICK = [
    sr.Grip(0.04),
    sr.Move(sr.HandTarget(CUBE.position + UP, LEVEL)),
    sr.Line(-UP),
    sr.Grip(0.0),
    sr.Attach("cube"),
    sr.Line(UP, may_touch=["table"]),
]
PLACE = [
    sr.Move(sr.HandTarget(THERE + UP, DOWN), keep=DOWN),
    sr.Line(-UP, may_touch=["table"]),
    sr.Grip(0.04),
    sr.Release("cube"),
    sr.Line(UP),
]
GRASPING = {("panda_leftfinger", "cube"), ("panda_rightfinger", "cube"), ("cube", "table")}
WAYPOINTS = np.array([[4, 2, 5], [5, 0, 3], [4, -2, 4], [3, -1, 6], [5, 1, 6], [4, 3, 3]]) / 10


@pytest.fixture
def rig():
    rig = SimRig(TABLE, CUBE)
    yield rig
    rig.arm.close()


def assert_placed(rig, report):
    assert (report.state, report.reason) == ("reached", "")
    assert rig.object("cube") == pytest.approx(THERE, abs=3e-3)
    assert rig.contacts <= GRASPING


def test_moves_in_a_row_pass_their_waypoints_without_a_stop_and_within_the_limits(rig):
    truth = Truth(*source("panda"))
    assert rig.do([sr.Move(place) for place in WAYPOINTS]).state == "reached"
    moving = np.flatnonzero(np.abs(rig.speeds()).max(axis=1))
    assert (np.diff(moving) == 1).all()
    assert np.abs(rig.speeds()).max() <= 1.5 and np.abs(np.diff(rig.speeds(), axis=0)).max() <= 0.12
    hands = np.array([*map(truth.hand_position, rig.setpoints)])
    assert np.linalg.norm(hands[:, None] - WAYPOINTS, axis=2).min(axis=0).max() < 0.021
    assert [at.step for at in rig.reports if at.state == "moving"] == [*range(6)]


def test_a_steps_speed_is_a_share_of_the_limits(rig):
    ends = [PANDA_START + np.eye(7)[0] * turn for turn in (1.0, 2.0)]
    rig.do([sr.Move(sr.PostureTarget(ends[0]), speed=0.3), sr.Move(sr.PostureTarget(ends[1]))])
    is_first = np.array(rig.setpoints)[1:, 0] < 1
    assert 0.4 < rig.speeds()[is_first].max() <= 0.45 and rig.speeds()[~is_first].max() > 1.4


def test_a_cube_is_carried_and_the_scene_follows(rig):
    assert rig.do(PICK).state == "reached"
    assert rig.fingers == pytest.approx(0.02, abs=2e-3)  # which is no stall
    assert [at.name for at in rig.loop.scene.held] == ["cube"]
    assert rig.do([0.4, 0.0, 0.4]).state == "reached" and rig.arm.held() == ["cube"]
    low = rig.do(sr.HandTarget([0.45, 0, 0.015], LEVEL))  # the fingers alone would be clear
    assert low.state == "blocked" and "cube touches table" in low.reason
    assert rig.do(sr.HandTarget([0.45, 0, 0.2], LEVEL)).state == "reached"
    assert_placed(rig, rig.do(PLACE))
    for sent, expected in ((CUBE, THERE), (Box([0.3, 0.3, 0.02], [0.04] * 3, name="cube"), None)):
        rig.set_obstacles(TABLE, sent)
        [cube] = [at for at in rig.loop.scene.obstacles if at.name == "cube"]
        assert cube.position == pytest.approx(
            sent.position if expected is None else expected, abs=2e-3
        )


def test_nothing_moves_if_a_later_step_cannot_be_planned(rig):
    report = rig.do([*PICK, sr.Move([2, 0, 0])])
    assert (report.state, report.step) == ("unreachable", 6)
    assert not rig.speeds().any() and rig.fingers == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("step", [1, 6])
def test_a_new_obstacle_has_the_rest_planned_again(rig, step):
    stamp = rig.send([*PICK, *PLACE])
    rig.run_to_step(step, 0.04)
    rig.set_obstacles(TABLE, CUBE, Box([0.5, 0.03, 0.1], [0.3, 0.02, 0.2], name="wall"))
    assert_placed(rig, rig.answer(stamp))
    assert sum(report.state == "planning" for report in rig.reports) >= 2


def test_an_obstacle_in_a_line_stops_it_and_is_named(rig):
    stamp = rig.send([PICK[1], sr.Line([0, 0.45, 0.0], speed=0.3)])
    rig.run_to_step(1, 0.3)
    rig.set_obstacles(TABLE, CUBE, Box([0.45, 0.2, 0.1], [0.1, 0.02, 0.2], name="wall"))
    report = rig.answer(stamp)
    assert (report.state, report.step) == ("blocked", 1) and "wall" in report.reason
    assert not rig.contacts


def test_after_a_push_a_line_still_ends_where_it_was_to(rig):
    stamp = rig.send(
        [sr.Move(sr.HandTarget([0.45, -0.1, 0.4], LEVEL)), sr.Line([0, 0.3, 0], speed=0.3)]
    )
    rig.run_to_step(1, 0.8)
    rig.arm.push([0, 0, 200], 0.15)
    assert rig.answer(stamp).state == "reached"
    assert sum(report.state == "planning" for report in rig.reports) >= 2
    assert rig.hand == pytest.approx([0.45, 0.2, 0.4], abs=1e-3)
    assert line_deviation(Truth(*source("panda")), rig.plans[-1].trajectory.postures) < 1e-4


def test_a_lock_that_is_set_between_two_steps_holds_for_the_rest(rig):
    stamp = rig.send([sr.Grip(0.04), sr.Move([0.3, 0.3, 0.4])])
    rig.run_to_step(0, 0.2)
    rig.set_obstacles(TABLE, sr.terms.LockedJoint("panda_joint1"))
    assert rig.answer(stamp).state == "reached" and not rig.speeds()[:, 0].any()


def test_a_stop_halts_the_fingers_and_never_loosens_a_grip(rig):
    stamp = rig.send([sr.Grip(0.04)])
    rig.run_to_step(0, 0.3)
    rig.loop.stop(rig.arm.time, "Stop.")
    rig.run(2.1)
    assert rig.answer(stamp).state == "stopped" and 0.005 < rig.fingers < 0.03
    stamp = rig.send([*PICK, *PLACE])
    rig.run_to_step(6, 0.3)
    rig.loop.stop(rig.arm.time, "Stop.")
    rig.run(2.1)
    assert (rig.answer(stamp).step, rig.arm.held()) == (6, ["cube"])
    assert_placed(rig, rig.do(PLACE))


def test_fingers_that_cannot_open_are_a_stall(rig):
    rails = [Box([0.307, y, 0.49], [0.05, 0.01, 0.02]) for y in (-0.045, 0.045)]
    rig.arm.set_obstacles(rails)  # the controller knows nothing of them
    report = rig.do([sr.Grip(0.04), sr.Line(UP)])
    assert (report.state, report.step) == ("stalled", 0) and "short of 0.04" in report.reason


def test_a_drive_without_a_gripper_rejects_a_grip_and_the_arm_goes_on(rig):
    rig.drive_changes = {"no_gripper": "No action server."}
    stamp = rig.send([0.3, 0.3, 0.4])
    rig.run(0.3)
    report = rig.do([sr.Move([0.4, 0, 0.4]), sr.Grip(0.04)])
    assert (report.state, report.step) == ("rejected", 1) and "No action server" in report.reason
    assert rig.answer(stamp).state == "reached"


@pytest.mark.parametrize("is_reported", [True, False])
def test_fingers_that_are_not_reported_cover_their_whole_travel(rig, is_reported):
    rig.reports_fingers = is_reported
    rig.run(2)
    rig.set_obstacles(*(Box([0.45, y, 0.2], [0.1, 0.02, 0.02], name="rail") for y in (-0.05, 0.05)))
    between = sr.HandTarget([0.45, 0, 0.2], LEVEL)
    states = {rig.do(goal).state for goal in (between, [sr.Move(between)])}
    assert states == {"reached" if is_reported else "blocked"} and not rig.contacts


def test_an_object_that_the_fingers_miss_is_not_carried():
    steps = [*PICK[:3], sr.Grip(0.03), *PICK[4:]]
    movement = sr.reach(panda(), steps, [TABLE, CUBE], start=PANDA_START)
    assert movement.state == "reached" and "fingers met nothing" in movement.reason
    assert movement.objects["cube"] == pytest.approx(CUBE.position, abs=1e-3)


def test_a_learned_so101_with_a_wrong_urdf_puts_a_cube_into_a_cup():
    (model, body), (steps, obstacles) = wrong_so101(), cube_into_cup(np.random.default_rng(1))
    movement = sr.reach(model, steps, obstacles, true_body=body)
    assert movement.state == "reached" and is_in_cup(movement.objects["cube"], obstacles)
    assert {*movement.contacts} <= EXCUSED


def test_a_grip_on_an_object_that_the_fingers_touch_already_is_no_stall(rig):
    assert rig.do([*PICK[:3], sr.Grip(0.02, may_touch=["cube"]), *PICK[3:]]).state == "reached"
    assert rig.do([sr.Grip(0.0)]).state == "reached" and rig.arm.held() == ["cube"]
    assert rig.do([sr.Release("cube")]).state == "reached"
    for goal in ([0.4, 0, 0.4], [sr.Line(UP)]):
        assert "still closed" in rig.do(goal).reason


def test_an_object_that_was_deleted_while_it_was_held_leaves_no_ghost(rig):
    rig.do(PICK)
    rig.set_obstacles(TABLE)
    assert rig.do(PLACE).state == rig.do([0.4, 0, 0.4]).state == "reached"
    assert [at.name for at in rig.loop.scene.obstacles] == ["table"]


def servo_rig(bias=None, **settings):
    truth, model = Truth(*source("panda")), panda()
    tracker = None if bias is None else lambda links: truth.hand_position(links) + bias
    servo = Servo(PANDA_START)
    return Rig(model.body, planner_of(model), servo, tracker=tracker, **settings), truth


def test_lines_keep_the_correction_of_a_tracker_and_do_not_repeat_it():
    bias = np.array([0, 0, 0.004])
    (rig, truth), place = servo_rig(bias), np.array([0.4, 0, 0.4])
    assert rig.reach([sr.Move(place), sr.Line([0, 0.05, 0])]).state == "reached"
    for _ in range(3):
        assert rig.reach([sr.Line([0, 0.05, 0])]).state == "reached"
    assert truth.hand_position(rig.servo.links) + bias == pytest.approx([0.4, 0.2, 0.4], abs=1e-3)


def test_a_slow_grip_outlasts_a_moment_in_which_the_drive_has_dropped_it():
    watch = GripWatch(gripper_of(panda().arm), 0.0, 0.04, 0.0, False, False)
    dropped = Drive(DriveState.ENABLED, no_gripper="")
    assert not watch.is_done(3.0, replace(dropped, grip=watch.command.number, gripping=True), 0.02)
    assert not watch.is_done(3.1, dropped, 0.02)
    with pytest.raises(sr.SureReachError, match="does not carry out"):
        watch.is_done(5.1, dropped, 0.02)


def test_a_line_from_beside_its_start_ends_where_it_was_planned_to():
    rig, truth = servo_rig(tolerance=0.03, turn_tolerance=0.1)
    stamp = rig.send([sr.Move(sr.HandTarget([0.4, 0, 0.4], LEVEL)), sr.Line([0, 0, -0.1])])
    rig.run(0.1)
    rig.servo.offset = 0.04 * np.eye(7)[0]  # the move ends 16 mm off, which counts as there
    assert rig.answer(stamp).state == "reached"
    assert truth.hand_position(rig.servo.links) == pytest.approx([0.4, 0, 0.3], abs=1e-3)


@pytest.mark.parametrize("sag", [0.0, 0.05])
def test_a_hand_that_tilts_off_its_keep_is_stopped(sag):
    (rig, _), keep = servo_rig(), sr.Pointing([0, 0, -1], 0.02)
    stamp = rig.send([sr.Move([0.3, 0.4, 0.3], keep)])
    rig.run(0.3)
    rig.servo.offset = sag * np.eye(7)[5]
    report = rig.answer(stamp)
    assert report.state == ("stalled" if sag else "reached") and (
        "to keep" in report.reason
    ) == bool(sag)
