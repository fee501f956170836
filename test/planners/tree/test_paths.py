from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import Bounds, NonlinearConstraint, minimize

from support import scenes, sphere_arm
from support.arms import public_arm
from support.sphere_truth import dense
from sure_reach.api.planning import plan, postures
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.shortening import EFFORT, counters_for, shortened
from sure_reach.planners.tree.rrt_connect import Run, new_trees, rrt_connect
from sure_reach.simulation.imperfections import Imperfections, true_body
from sure_reach.task.shapes import Box, Cylinder
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.targets.hand import clicked_target

START = sphere_arm.START
PAN = np.eye(7)[0]
POST = Cylinder([0.25, 0.3, 0.3], 0.04, 0.7, name="the post")


@pytest.mark.parametrize("name", ["panda", "ur5"])
def test_public_problems_are_solved_with_no_contact(name):
    model, truth = scenes.model_of(name), scenes.truth_of(name)
    for index, problem in enumerate(scenes.problems_of(name)[::10]):
        pose = scenes.pose_target(truth, problem.goal)
        target = pose if index % 2 else PostureTarget(problem.goal)
        path = plan(model, problem.start, target, problem.obstacles).path
        assert np.array_equal(path[0], problem.start)
        assert np.all((model.arm.lower <= path) & (path <= model.arm.upper))
        assert np.all(np.less(scenes.misses(truth, path[-1], pose), (2e-5, 1e-4)))
        assert truth.least_clearance(path, problem.obstacles) > 0


def test_a_pose_that_can_be_reached_exactly_is_never_nearly_missed():
    model, truth = scenes.model_of("ur5"), scenes.truth_of("ur5")
    for problem in scenes.problems_of("ur5"):
        pose = scenes.pose_target(truth, problem.goal)
        end = plan(model, problem.start, pose).path[-1]
        assert np.all(np.less(scenes.misses(truth, end, pose), (2e-5, 1e-4))), problem.name


def test_paths_of_a_worn_arm_keep_its_margins_in_clutter():
    rng, body = np.random.default_rng(0), sphere_arm.worn_body()
    for _ in range(8):
        obstacles, ends = sphere_arm.clutter(rng, 30), body.arm.random_postures(50, rng)
        start, goal = ends[sphere_arm.clearances(body, ends, obstacles) > 0.005][:2]
        path = plan(Model(body, "tree"), start, body.hand_position(goal), obstacles).path
        assert sphere_arm.clearances(body, dense(path, 0.005), obstacles).min() > 0
        assert body.hand_position(path[-1]) == pytest.approx(body.hand_position(goal), abs=2e-5)


def test_the_same_seed_gives_the_same_path_in_any_thread():
    def path(seed):
        return plan(
            sphere_arm.model(), START, PostureTarget(START + 1.6 * PAN), [POST], seed=seed
        ).path

    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(path, [5] * 8))
    assert all(np.array_equal(other, path(5)) for other in paths)
    assert not np.array_equal(path(5), path(6))


@pytest.mark.parametrize("turns", [0, 7])
def test_a_continuous_joint_goes_the_short_way(turns):
    start, goal = START + (3 + 2 * np.pi * turns) * PAN, START - 3 * PAN
    path = plan(sphere_arm.model(), start, PostureTarget(goal)).path
    assert path[-1] - start == pytest.approx((2 * np.pi - 6) * PAN)
    pose = scenes.pose_target(sphere_arm.truth(), goal)
    assert scenes.length(plan(sphere_arm.model(), start, pose).path) <= 2 * np.pi - 6 + 1e-3


def test_a_dragged_target_never_changes_branch():
    model, posture = sphere_arm.model(), START
    pose = scenes.pose_target(sphere_arm.truth(), START)
    for angle in np.linspace(0, 2 * np.pi, 60):
        position = pose.position + 0.08 * np.array([np.cos(angle) - 1, np.sin(angle), 0])
        path = plan(model, posture, HandTarget(position, pose.orientation), room=0.02).path
        assert len(path) == 2
        assert scenes.length(path) < 0.15
        posture = path[-1]


def test_room_is_kept_where_there_is_some():
    model, truth, goal = sphere_arm.model(), sphere_arm.truth(), PostureTarget(START + 1.8 * PAN)
    checker = CollisionChecker(model.body, [POST])
    tight, wide = (plan(model, START, goal, [POST], room=room).path for room in (0.0, 0.03))
    assert checker.obstacle_clearance(dense(tight, 0.01)).min() < 0.01
    assert checker.obstacle_clearance(dense(wide, 0.01)).min() > 0.0299
    gap = truth.hand_position(goal.posture) - [0, 0, 0.045]
    assert plan(model, START, goal, [Box(gap, [0.1, 0.1, 0.002])], room=0.03).path[
        -1
    ] == pytest.approx(goal.posture)


def test_shortening_pulls_a_detour_taut():
    detour = (
        START + np.outer([0, 0, 1.8, 1.8], PAN) - np.outer([0, 1, 1, 0], [0, 0.5, 1.2, 0, 1, 0, 2])
    )
    world = CollisionChecker(sphere_arm.model().body, [POST]).world
    path = shortened(world, detour, np.ones(7), counters_for(0), EFFORT)
    assert np.array_equal(path[[0, -1]], detour[[0, -1]])
    assert scenes.length(path) < 0.5 * scenes.length(detour)
    assert sphere_arm.truth().least_clearance(path, [POST]) > 0


def test_each_node_hangs_on_an_older_one_by_a_clear_leg():
    arm, post = sphere_arm.model().arm, Cylinder([0.25, 0.3, 0], 0.05, 9)
    trees, world = new_trees(7, 64), CollisionChecker(sphere_arm.model().body, [post]).world
    ends, limits = ((START + 1.6 * PAN)[None], np.zeros(1)), (arm.lower, arm.upper, np.ones(7))
    run = Run(0.01, 0.5, 1.0, np.inf, 1, 0, False)
    rrt_connect(world, trees, START, ends, limits, run, counters_for(1), 5000, True)
    assert trees.counts.max() > 20
    for nodes, parents, count in zip(trees.postures, trees.parents, trees.counts, strict=True):
        for node in range(1, count):
            assert 0 <= parents[node] < node
            assert (
                sphere_arm.truth().least_clearance(nodes[[parents[node], node]], [post], 0.02) > 0
            )


def test_a_path_avoids_the_arm_itself_where_the_straight_way_does_not():
    model, truth, rng = scenes.model_of("ur5"), scenes.truth_of("ur5"), np.random.default_rng(2)
    free = model.arm.random_postures(600, rng)
    free[:, 1] = -np.abs(free[:, 1])  # the upper arm cannot pass the base
    free = free[truth.clearances(free) > 1e-3]
    folded = [
        (start, goal)
        for start, goal in pairwise(free)
        if truth.clearances(np.linspace(start, goal, 12)).min() < 0
    ][:12]
    assert len(folded) == 12
    for index, (start, goal) in enumerate(folded):
        target = PostureTarget(goal) if index % 2 else scenes.pose_target(truth, goal)
        path = plan(model, start, target, room=0.02 * (index % 3 == 0)).path
        assert truth.least_clearance(path, [], 0.01) > 0


def test_the_posture_set_covers_all_branches():
    model, truth = scenes.model_of("ur5"), scenes.truth_of("ur5")
    target = scenes.pose_target(truth, np.array([0.3, -1.4, 1.2, -1.0, -1.3, 0.4]))
    found = postures(model, target)
    assert len(np.unique(found.postures.round(2), axis=0)) >= 4
    assert {(a > 0, b > 0) for a, b in found.postures[:, [2, 4]]} == {
        (False, False),
        (False, True),
        (True, False),
        (True, True),
    }
    assert found.weights.min() > 0
    assert found.weights.sum() == pytest.approx(1)
    assert truth.clearances(found.postures).min() > 0
    assert max(scenes.misses(truth, posture, target)[0] for posture in found.postures) < 2e-5


@pytest.mark.parametrize("tilt", [0.0, 0.02])
def test_a_click_near_a_planar_arms_plane_is_projected(tilt):
    body = Body.as_described(public_arm("bundled"))
    body = true_body(body, Imperfections(turn_error=tilt), seed=1)
    model, start = Model(body, "tree"), [0.0, -1.0, 0.0]
    target = clicked_target(body, np.array([0.2, 0.4, 0.03]))
    assert len(postures(model, target).postures) > 30
    found = plan(model, start, target)
    hand = body.hand_position(found.path[-1])
    assert np.linalg.norm(hand - target.position) == pytest.approx(found.error)
    assert found.error < 2e-5 + tilt / 10
    assert hand[:2] == pytest.approx([0.2, 0.4], abs=1e-5 + tilt / 10)


def test_in_free_space_a_position_is_reached_nearly_as_soon_as_an_optimiser_does():
    model, truth, rng = sphere_arm.model(), sphere_arm.truth(), np.random.default_rng(4)
    ratios, limits = [], Bounds(model.arm.lower, model.arm.upper)
    for goal in sphere_arm.free_postures(rng, 8):
        place = truth.hand_position(goal)
        path = plan(model, START, place).path
        there = NonlinearConstraint(truth.hand_position, place, place)
        best = minimize(
            lambda q: (q - START) @ (q - START), path[-1], bounds=limits, constraints=[there]
        )
        ratios.append(scenes.length(path) / np.sqrt(best.fun))
    assert max(ratios) < 1.02
