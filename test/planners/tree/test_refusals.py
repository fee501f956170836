from dataclasses import replace

import numpy as np
import pytest

from support import sphere_arm
from support.arms import public_arm
from support.sphere_truth import dense
from sure_reach.api.planning import plan
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.planners.pipeline import Planner
from sure_reach.task.failure import BlockedError, RejectedError, UnreachableError
from sure_reach.task.shapes import Box, Sphere
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.task import Task
from sure_reach.task.terms import JointRange, LockedJoint

START = sphere_arm.START
ASIDE = START + 1.5 * np.eye(7)[0]
LOCKS = [LockedJoint(joint) for joint in ("lift", "elbow", "slide", "roll", "pitch", "spin")]


def hand(posture):
    return sphere_arm.truth().hand_position(posture)


@pytest.mark.parametrize(
    ("target", "terms", "error", "reason"),
    [
        ([0, 0, 2], [], UnreachableError, "no nearer than 0.91 m"),
        ([0, 0, 2], [LockedJoint("lift")], UnreachableError, "out of reach"),
        (HandTarget([0, 0, 1.05], [1, 0, 0, 0]), [], UnreachableError, "not with that orientation"),
        (PostureTarget(START + 2 * np.eye(7)[1]), [], UnreachableError, "lift at 2.5 rad"),
        (PostureTarget([0, 0]), [], RejectedError, "2 numbers, but the arm has 7 joints"),
        ([0, 0, 1.05], [LockedJoint("elbow")], BlockedError, "under the lock on elbow"),
        ([0, 0, 1.05], [JointRange("lift", 1, 1.5)], BlockedError, "under the range of lift"),
        (PostureTarget(ASIDE), [LockedJoint("pan")], BlockedError, "lock on pan keeps it"),
        (
            [0, 0.4, 0.3],
            [Sphere([0, 0.4, 0.3], 0.05, "the ball")],
            BlockedError,
            "touches the ball",
        ),
    ],
)
def test_each_failure_has_its_state_and_reason(target, terms, error, reason):
    with pytest.raises(error, match=reason):
        plan(sphere_arm.model(), START, target, terms)


def test_the_edge_of_the_workspace_is_sharp():
    top = hand([0, 0, 0, 0.05, 0, 0, 0])
    assert hand(plan(sphere_arm.model(), START, top).path[-1]) == pytest.approx(top, abs=3e-4)
    with pytest.raises(UnreachableError):
        plan(sphere_arm.model(), START, top + np.array([0, 0, 1e-3]))


def test_the_long_way_round_serves_if_the_short_one_is_shut():
    ball = Sphere(hand((START + ASIDE) / 2), 0.05, "the ball")
    path = plan(sphere_arm.model(), START, PostureTarget(ASIDE), [ball, *LOCKS]).path
    assert path[-1, 0] == pytest.approx(1.5 - 2 * np.pi)
    with pytest.raises(BlockedError, match=r"No free path.*range of pan.*the ball is in the way"):
        plan(
            sphere_arm.model(),
            START,
            PostureTarget(ASIDE),
            [ball, *LOCKS, JointRange("pan", -2, 2)],
        )


def test_a_start_in_collision_is_named():
    with pytest.raises(BlockedError, match="start is in collision: spin_link touches the cup"):
        plan(sphere_arm.model(), START, hand(ASIDE), [Sphere(hand(START), 0.01, "the cup")])


def test_a_start_slightly_past_a_limit_is_brought_back():
    start = START.copy()
    start[4] = 3.02
    path = plan(sphere_arm.model(), start, hand(ASIDE)).path
    assert np.array_equal(path[0], start)
    assert path[1:, 4].max() <= 3.0
    start[4] = 110
    with pytest.raises(RejectedError, match="start has roll at 110 rad"):
        plan(sphere_arm.model(), start, hand(ASIDE))


def test_a_start_inside_the_margin_moves_away():
    body, shelf = sphere_arm.model().body, Box(hand(START) - [0, 0, 0.046], [0.2, 0.2, 0.02])
    gap = sphere_arm.truth().clearances([START], [shelf])[0]
    margins = np.zeros_like(body.margins)
    margins[0, 1:] = 0.01
    assert 0 < gap < 0.01
    body = replace(body, margins=margins)
    path = plan(Model(body, "tree"), START, hand(ASIDE), [shelf]).path
    assert sphere_arm.truth().least_clearance(path, [shelf]) > gap - 5e-5
    assert sphere_arm.clearances(body, dense(path[1:], 0.01), [shelf]).min() > 0


def test_a_target_far_off_a_planar_arms_plane_is_unreachable():
    model = Model(Body.as_described(public_arm("bundled")), "tree")
    with pytest.raises(UnreachableError, match=r"0\.3000 m off the plane"):
        plan(model, [0, -1, 0], [0.2, 0.4, 0.3])


def test_an_arm_without_shapes_plans_but_refuses_obstacles():
    body = sphere_arm.model().body
    model = Model(replace(body, arm=replace(body.arm, spheres=None)), "tree")
    assert len(plan(model, START, hand(ASIDE), room=0.02).path) == 2
    with pytest.raises(RejectedError, match="--no-collisions"):
        plan(model, START, hand(ASIDE), [Sphere([1, 1, 1], 0.1)])


@pytest.mark.parametrize("room", [0.0, 0.02])
def test_the_hand_does_not_leave_what_its_fingers_still_press(room):
    model, cup = sphere_arm.model(), Sphere([2, 2, 2], 0.02, name="cup")
    task = replace(Task.of(model.arm, START, [cup]), leaving=frozenset({"cup"}), pressing=0.0)
    with pytest.raises(RejectedError, match="still closed"):
        Planner(model.body, room).plan_goal(PostureTarget(START + 0.02), task)
