import numpy as np
import pytest

from support import scenes, sphere_arm
from sure_reach.api.planning import plan
from sure_reach.task.shapes import Cylinder
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.terms import JointCost, JointRange, LockedJoint, NextTarget

START = sphere_arm.START


def trials(count):
    """Free starts, each with the hand's position at another free posture."""
    ends = sphere_arm.free_postures(np.random.default_rng(0), 2 * count)
    return [(start, sphere_arm.truth().hand_position(end)) for start, end in ends.reshape(-1, 2, 7)]


@pytest.mark.parametrize("joint", range(7))
def test_a_locked_joint_stays_exactly_where_it_is(joint):
    model, truth = sphere_arm.model(), sphere_arm.truth()
    goals = sphere_arm.free_postures(np.random.default_rng(joint), 12)
    goals[:, joint] = START[joint]
    for goal in goals[truth.clearances(goals) > 0.005][:4]:
        target = scenes.pose_target(truth, goal)
        path = plan(model, START, target, [LockedJoint(model.arm.joint_names[joint])]).path
        assert (path[:, joint] == START[joint]).all()
        assert np.all(np.less(scenes.misses(truth, path[-1], target), (3e-4, 3e-3)))


def test_a_narrow_range_is_sampled_anew_and_never_left_further():
    truth, goal = sphere_arm.truth(), np.array([1.0, 0.2, 0.7, 0.0, 0.0, 1.0, 0.0])
    terms = [JointRange("elbow", 0.7, 0.7001), JointRange("pitch", 0.9, 1.1)]
    path = plan(sphere_arm.model(), START, truth.hand_position(goal), terms).path
    assert 0.7 <= path[-1, 2] <= 0.7001
    assert 0.9 <= path[-1, 5] <= 1.1
    assert path[:, 2].max() <= START[2]
    assert path[:, 5].min() >= START[5]
    assert truth.hand_position(path[-1]) == pytest.approx(truth.hand_position(goal), abs=2e-5)


def test_a_costly_joint_moves_less():
    def travel(terms):
        paths = [plan(sphere_arm.model(), *trial, terms).path for trial in trials(12)]
        return sum(np.abs(np.diff(path[:, 2])).sum() for path in paths)

    assert travel([JointCost("elbow", 20)]) < 0.7 * travel([])


def test_a_cost_changes_the_way_round_an_obstacle():
    post, goal = Cylinder([0.25, 0.3, 0.2], 0.04, 0.7), PostureTarget(START + 1.6 * np.eye(7)[0])
    lift, elbow = (
        np.ptp(plan(sphere_arm.model(), START, goal, [post, JointCost(joint, 100)]).path, axis=0)
        for joint in ("lift", "elbow")
    )
    assert lift[1] < 0.05 < elbow[1]
    assert elbow[2] < 0.05 < lift[2]


def test_the_next_target_shortens_the_second_movement():
    model, problems = sphere_arm.model(), trials(9)

    def lengths(weight):
        total = np.zeros(2)
        for (start, first), (_, second) in zip(problems[1:], problems, strict=False):
            path = plan(model, start, first, [NextTarget(HandTarget(second), weight)]).path
            total += scenes.length(path), scenes.length(plan(model, path[-1], second).path)
        return total

    none, half, full = map(lengths, (0.0, 0.5, 1.0))
    assert full[1] < half[1] < none[1]
    assert full[1] < 0.8 * none[1]
    assert half.sum() < min(none.sum(), full.sum())


def test_a_next_target_out_of_reach_changes_nothing():
    start, target = trials(1)[0]
    alone = plan(sphere_arm.model(), start, target).path
    path = plan(sphere_arm.model(), start, target, [NextTarget(HandTarget([9, 0, 0]))]).path
    assert np.array_equal(path, alone)
