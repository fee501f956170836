"""Whole tasks: the choice across steps, grips, and held objects."""

import io
import json

import numpy as np
import pytest

import sure_reach as sr
from support import sphere_arm
from support.arms import source
from support.plan_truth import PlanTruth, step_paths, worst_tilt
from support.sphere_truth import dense
from support.tasks import DOWN, PANDA_START, UPRIGHT, panda, shelf_to_shelf
from sure_reach.api.learning import bundled_model
from sure_reach.api.replies import replies
from sure_reach.control.timing import timed_plan
from sure_reach.task.request import Request
from sure_reach.task.shapes.floor import floor_at
from sure_reach.task.task import Task

Box = sr.terms.Box
CUBE, TABLE = (
    Box([0.45, -0.2, 0.02], [0.04] * 3, name="cube"),
    Box([0.5, 0, -0.01], [0.5, 1, 0.02], name="table"),
)
ALONG_X, ALONG_Y = [1, 0, 0, 0], [0.5**0.5, 0.5**0.5, 0, 0]  # of the hand's x, with its z down
PICK = [
    sr.Grip(0.04),
    sr.Move(sr.HandTarget([0.45, -0.2, 0.1], ALONG_X)),
    sr.Line([0, 0, -0.08]),
    sr.Grip(0.01),
    sr.Attach("cube"),
    sr.Line([0, 0, 0.08], may_touch=["table"]),
]


@pytest.fixture(scope="module")
def truth():
    return PlanTruth(*source("panda"))


def plan(steps, *terms):
    return sr.plan(panda(), PANDA_START, steps, terms or (CUBE, TABLE))


def failure(steps, *terms):
    with pytest.raises(sr.SureReachError) as caught:
        plan(steps, *terms)
    return caught.value


@pytest.mark.parametrize("seed", range(3))
def test_a_mug_goes_from_shelf_to_shelf_upright_and_clear(truth, seed):
    steps, obstacles = shelf_to_shelf(np.random.default_rng(seed))
    found = plan(steps, *obstacles)
    assert truth.least_clearance(steps, obstacles, found, 0.03, step=0.04) > 0
    assert worst_tilt(truth, step_paths(found)[6], UPRIGHT) <= UPRIGHT.tolerance
    grasp = steps[1].target.candidates[found.chosen[1]]
    assert truth.hand_position(found.path[found.step_ends[1]]) == pytest.approx(
        grasp.position, abs=2e-5
    )
    assert np.array_equal(found.path, plan(steps, *obstacles).path)


@pytest.mark.parametrize("slot_is_along_x", [False, True])
def test_the_grasp_is_chosen_for_the_placing(truth, slot_is_along_x):
    """A rod is put down with a given pose of the hand, into a slot that takes it one way only."""
    rod = Box([0.45, -0.2, 0.015], [0.2, 0.03, 0.03], name="rod")
    block = Box([0.45, -0.2, 0.06], [0.03, 0.03, 0.06], name="rod")
    across = np.array([0, 0.04, 0] if slot_is_along_x else [0.04, 0, 0])
    size = [0.3, 0.02, 0.03] if slot_is_along_x else [0.02, 0.3, 0.03]
    slot = [Box([0.45, 0.25, 0.015] + side * across, size, name="slot") for side in (-1, 1)]
    grasps = sr.AnyOf(sr.HandTarget([0.45, -0.2, 0.15], turn) for turn in (ALONG_X, ALONG_Y))
    steps = [
        *(sr.Grip(0.04), sr.Move(grasps), sr.Line([0, 0, -0.07]), sr.Grip(0.01), sr.Attach("rod")),
        sr.Line([0, 0, 0.07], may_touch=["table"]),
        sr.Move(sr.HandTarget([0.45, 0.25, 0.15], ALONG_X)),
        sr.Line([0, 0, -0.065]),
    ]
    found = plan(steps, rod, block, TABLE, *slot)
    assert found.chosen[1] == (0 if slot_is_along_x else 1)
    assert truth.least_clearance(steps, [rod, block, TABLE, *slot], found, 0.015, step=0.04) > 0
    steps[1] = sr.Move(sr.AnyOf([grasps.candidates[1 - found.chosen[1]]]))
    error = failure(steps, rod, block, TABLE, *slot)
    assert (
        error.step == 7
        and "rod touches slot" in error.reason
        and "candidate 1 of step 2" in error.reason
    )


def test_the_first_move_ends_where_the_line_after_it_can_be_finished():
    model, place, rescued = sphere_arm.model(), [0.3, 0.2, 0.5], 0
    alone = sr.plan(model, sphere_arm.START, place).path[-1]
    for shift in 0.35 * np.vstack([np.eye(3), -np.eye(3)]):
        sr.plan(model, sphere_arm.START, [sr.Move(place), sr.Line(shift)])
        try:
            sr.plan(model, alone, [sr.Line(shift)])
        except sr.SureReachError:
            rescued += 1
    assert rescued


def test_may_touch_lasts_for_one_step_and_never_excuses_the_arm():
    error = failure([*PICK[:5], sr.Line([0, 0, 0.08])])
    assert (error.step, error.state) == (5, "blocked") and "cube touches table" in error.reason
    slide = sr.Line([0.05, 0, 0], may_touch=["table"])
    plan([*PICK[:5], slide])
    assert failure([*PICK[:5], slide, sr.Line([0.05, 0, 0])]).step == 6
    error = failure([*PICK[:2], sr.Line([0, 0, -0.3], may_touch=["table", "cube"])])
    assert "panda_link" in error.reason


def test_a_table_that_may_be_touched_stands_for_the_floor_that_it_lies_in():
    floor, lift = floor_at(0.0), sr.Line([0, 0, 0.08], may_touch=["table"])
    steps = [*PICK[:3], sr.Grip(0.0), sr.Attach("cube"), lift]
    assert len(sr.plan(panda(), PANDA_START, steps, [TABLE, CUBE, floor]).step_ends) == 6
    for height in (-0.03, 0.001):  # sunk below it, and a card that lies on it
        other = Box([0.5, 0, height], [0.5, 1, 0.002], name="table")
        with pytest.raises(sr.SureReachError, match="cube touches the floor"):
            sr.plan(panda(), PANDA_START, steps, [other, CUBE, floor])


def test_a_released_object_stays_where_it_is_and_is_left_without_a_touch(truth):
    steps = [
        *PICK,
        sr.Move(sr.HandTarget([0.45, 0.2, 0.2], DOWN)),
        sr.Grip(0.04),
        sr.Release("cube"),
    ]
    away = [*steps, sr.Move(sr.HandTarget([0.45, 0.2, 0.03], DOWN))]
    assert "touches cube" in failure(away).reason  # the hand would be where the cube now is
    back = [*steps, sr.Move(sr.HandTarget([0.45, -0.2, 0.025], ALONG_X)), sr.Grip(0)]
    assert truth.least_clearance(back, [CUBE, TABLE], plan(back), 0.02) > 0


def test_the_hand_may_slide_off_what_it_has_released_but_not_into_it():
    steps = [*PICK, sr.Grip(0.02), sr.Release("cube")]  # the fingers lie against it
    plan([*steps, sr.Line([0, 0, 0.06])])
    assert failure([*steps, sr.Line([0, 0.06, 0])]).step == 8


def test_fingers_count_with_their_real_opening():
    gap = [Box([0.45, y, 0.02], [0.1, 0.02, 0.04], name="rail") for y in (-0.045, 0.045)]
    between = sr.HandTarget([0.45, 0, 0.03], ALONG_X)
    assert "finger touches rail" in failure(between, *gap).reason
    plan(between, *gap, sr.terms.SideJoints({"panda_finger_joint1": 0.005}))
    plan([sr.Grip("closed"), sr.Move(between)], *gap)
    error = failure([sr.Grip(0.005), sr.Move(between), sr.Grip("open")], *gap)
    assert error.step == 2 and "On the fingers' way" in error.reason


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([sr.Attach("cube")], r"cube is 0\.\d+ m from the hand"),
        ([sr.Move([0.45, 0.2, 0.3]), sr.Attach("cube")], "from the hand"),
        ([sr.Attach("cub")], "No obstacle is named 'cub'; the scene has 'cube', 'table'"),
        ([sr.Move("rest", may_touch=["floor"])], "No obstacle is named 'floor'"),
        ([sr.Release("cube")], "is not held"),
        ([*PICK, sr.Attach("cube")], "held already"),
        ([sr.Grip(0.8)], "goes from 0 to 0.04"),
        ([sr.Grip("wide")], "there are open, closed"),
        ([sr.Line(sr.NamedTarget("rest"))], "not to a posture"),
        ([sr.Move(sr.PostureTarget([0, 0]))], "has 2 numbers"),
    ],
)
def test_a_senseless_step_is_rejected(steps, cause):
    with pytest.raises(sr.SureReachError, match=f"^Step {len(steps)} .*{cause}") as caught:
        plan(steps)
    assert caught.value.state == "rejected"


def test_a_grip_needs_a_gripper():
    with pytest.raises(sr.SureReachError, match="no gripper"):
        sr.plan(sphere_arm.model(), sphere_arm.START, [sr.Grip(0)])


def test_the_networks_steer_moves_of_the_bundled_arm():
    steps = [sr.Move([-0.22, 0.54, 0.0]), sr.Move([0.2, 0.4, 0]), sr.Line([0.05, 0, 0])]
    found = sr.plan(bundled_model(progress=False), [-0.25, -0.7, -0.3], steps)
    assert found.search == "networks" and found.error < 1e-3


def test_the_plan_command_answers_steps():
    request = Request(tuple(PICK), (CUBE, TABLE)).fields() | {"start": PANDA_START.tolist()}
    bad = request | {"steps": request["steps"][4:]}
    lines = io.StringIO("\n".join(map(json.dumps, (request, bad))))
    good, refused = replies(panda(), lines, 0.0, 0, timed=True)
    assert (good["status"], good["chosen"], good["search"]) == ("planned", [None] * 6, "rrt")
    assert good["step_ends"][-1] == len(good["path"]) - 1 and good["step_ends"][0] == 0
    assert good["trajectory"]["positions"][-1] == pytest.approx(good["path"][-1])
    assert (refused["status"], refused["step"]) == ("rejected", 0)


def test_a_move_that_may_touch_a_board_goes_round_it_and_not_through(truth):
    board = Box([0.55, -0.2, 0.29], [0.2, 0.2, 0.02], name="board")
    cube = Box([0.5, -0.2, 0.32], [0.04] * 3, name="cube")
    steps = [
        *(sr.Grip(0.04), sr.Move(sr.HandTarget([0.5, -0.2, 0.4], ALONG_X)), sr.Line([0, 0, -0.08])),
        *(sr.Grip(0.01), sr.Attach("cube")),
        sr.Move(sr.HandTarget([0.3, -0.2, 0.1], ALONG_X), may_touch=["board"]),
    ]
    found = plan(steps, board, cube)
    run = timed_plan(
        panda().body, found, Task.of(panda().arm, PANDA_START, [board, cube])
    ).trajectory
    for path in (dense(found.path, 0.005), run.postures):
        centres = np.array([*map(truth.hand_position, path)]) - board.position
        assert (np.abs(centres) - board.size / 2).max(axis=1).min() > 0.019


def test_a_move_may_end_inside_what_it_may_touch():
    ball = sr.terms.Sphere([0.45, 0, 0.3], 0.05, "ball")
    assert "touches ball" in failure([sr.Move(ball.position)], ball).reason
    plan([sr.Move(ball.position, may_touch=["ball"]), sr.Move("rest", may_touch=["ball"])], ball)


def test_the_arm_does_not_move_off_with_what_it_has_released():
    error = failure([*PICK, sr.Release("cube"), sr.Line([0, 0, 0.06])])
    assert (error.state, error.step) == ("rejected", 7) and "still closed" in error.reason
    plan([*PICK, sr.Release("cube"), sr.Grip(0.04), sr.Line([0, 0, 0.06])])


def test_a_line_keeps_to_limits_and_ranges():
    with pytest.raises(sr.SureReachError, match="outside its limits"):
        sr.plan(panda(), PANDA_START + 5 * np.eye(7)[0], [sr.Line([0, 0, 0.02])])
    error = failure([sr.Line([0, 0, 0.02])], sr.terms.JointRange("panda_joint1", 0.5, 1))
    assert "the range of panda_joint1" in error.reason


def test_a_wide_pointing_gives_way_to_a_narrow_keep(truth):
    keep = sr.Pointing([0, 0, -1], 0.02)
    found = plan([sr.Move(sr.HandTarget([0.4, 0.2, 0.3], sr.Pointing([0.3, 0, -1], 0.5)), keep)])
    assert worst_tilt(truth, found.path, keep) <= 0.02
