"""The bundled arm's plans, judged by its closed-form geometry."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sure_reach.planners.grid.planner import GridPlanner

from support import planar
from support.dense import planar_hand
from sure_reach.errors import SureReachError
from sure_reach.planners.grid import planner as planner_module
from sure_reach.task.failure import BlockedError, UnreachableError
from sure_reach.task.shapes import Cylinder
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.task import Task
from sure_reach.task.terms import JointCost, JointRange, LockedJoint, NextTarget

START = np.array([1.2, -0.5, 0.0])


def at(position):
    return HandTarget([*position, 0.0])


def disc(centre, radius):
    return Cylinder([*centre, 0.0], radius, 0.3, name="post")


def trials(count, postures=2):
    return np.random.default_rng(count).uniform(planar.LOWER, planar.UPPER, (count, postures, 3))


@pytest.fixture
def path_to(body, planner):
    def plan(start, position, *terms, planner=planner):
        path = planner.plan(
            start, planner.recall(at(position)), Task.of(body.arm, start, terms)
        ).path
        assert (path[0] == start).all()
        assert np.linalg.norm(planar_hand(path[-1]) - position) < 3e-4
        assert ((path[1:] > planar.LOWER - 1e-9) & (path[1:] < planar.UPPER + 1e-9)).all()
        return path

    return plan


@pytest.fixture
def networks_alone(monkeypatch):
    monkeypatch.setattr(planner_module, "lattice_way", lambda *_: pytest.fail("fell back"))


def test_recall_covers_the_goal_curve_below_the_x_axis_too(planner):
    hands = planar_hand(trials(60)[:, 0])
    assert hands[:, 1].min() < -0.1
    for hand in hands:
        goals = planner.recall(at(hand))
        assert np.abs(planar_hand(goals.postures) - hand).max() < 2e-5
        assert goals.weights.sum() == pytest.approx(1)
        assert cdist(planar.goal_curve(hand), goals.postures).min(axis=1).max() < 0.35


def test_the_edge_of_the_workspace_is_reached_and_nothing_beyond(planner, path_to):
    path_to(START, [0.0, 0.75])
    for position in ([0.0, 0.752], [0.0, -0.7], [1e5, 0.0]):
        with pytest.raises(UnreachableError, match="out of reach"):
            planner.recall(at(position))


def test_an_ordinary_reach_is_straight_and_nearly_the_shortest(path_to, networks_alone):
    for start, goal in trials(80):
        path = path_to(start, planar_hand(goal))
        least = cdist([start], planar.goal_curve(planar_hand(goal))).min()
        assert len(path) == 2
        assert planar.length_of(path) < 1.1 * least + 0.02


def test_it_is_the_learned_links_that_lead_the_arm(body, weights, planner, path_to, monkeypatch):
    ways, read_out = [], planner_module.read_out
    monkeypatch.setattr(
        planner_module, "read_out", lambda *given: ways.append(read_out(*given)) or ways[-1]
    )
    unlearned = GridPlanner(body, weights | {"transitions_data": 0 * weights["transitions_data"]})
    for own in (planner, unlearned):
        path_to(START, [0.5, 0.1], planner=own)
    longest_legs = [np.abs(np.diff(way, axis=0)).max() for way in ways]
    assert longest_legs[0] < 0.5 < 1.5 < longest_legs[1]


def test_discs_are_passed_with_room_and_often_by_the_networks_alone(path_to, monkeypatch):
    fallbacks, lattice_way, rooms = [], planner_module.lattice_way, []
    monkeypatch.setattr(
        planner_module, "lattice_way", lambda *given: fallbacks.append(1) or lattice_way(*given)
    )
    for start, goal in trials(90):
        centre = planar_hand((start + path_to(start, planar_hand(goal))[-1]) / 2)
        ends = planar.disc_clearance(np.array([start, goal]).T, centre, 0.04)
        if ends.min() > 0.04 and np.linalg.norm(centre) > 0.47:
            path = path_to(start, planar_hand(goal), disc(centre, 0.04))
            assert len(path) <= 12
            rooms.append(planar.disc_clearance(planar.densely(path).T, centre, 0.04).min())
    assert len(rooms) > 20
    assert min(rooms) > 0
    assert np.quantile(rooms, 0.2) > 0.015
    assert len(fallbacks) < 0.75 * len(rooms)


def test_a_way_too_narrow_for_the_code_is_found_and_always_the_same(path_to):
    posts = [([0.0, 0.41], 0.04), ([0.3, 0.45], 0.05)]
    path, again = (path_to(START, [0.55, 0.1], *(disc(*p) for p in posts)) for _ in range(2))
    np.testing.assert_array_equal(path, again)
    for post in posts:
        assert planar.disc_clearance(planar.densely(path).T, *post).min() > 0


def test_with_no_way_the_reason_names_the_obstacle(path_to):
    with pytest.raises(BlockedError, match=r"No way.*cannot get past post"):
        path_to(START, [0.6, 0.1], disc([0.0, 0.25], 0.05))
    with pytest.raises(BlockedError, match=r"lock on elbow.*post"):
        path_to(START, planar_hand([-0.5, -0.5, 0]), disc([0, 0.5], 0.05), LockedJoint("elbow"))


@pytest.mark.parametrize("joint", range(3))
def test_a_locked_joint_is_still(body, path_to, networks_alone, joint):
    for start, goal in trials(20):
        goal[joint] = start[joint]
        path = path_to(start, planar_hand(goal), LockedJoint(body.arm.joint_names[joint]))
        assert (path[:, joint] == start[joint]).all()


def test_a_range_holds_and_a_start_outside_goes_no_further_out(path_to):
    terms = JointRange("wrist", -0.9, -0.6), disc([0.0, 0.62], 0.05)
    wrist = path_to(START, [0.5, 0.2], *terms)[:, 2]
    assert -0.9 <= wrist.min() <= wrist[-1] <= -0.6
    assert wrist.max() <= START[2]


@pytest.mark.parametrize("cost", [0.01, 5, 1000])
def test_a_joints_cost_moves_the_end_to_the_cheapest(path_to, cost):
    costs, ours, least = np.array([1, 1, cost]), 0, 0
    for start, goal in trials(25):
        path = path_to(start, planar_hand(goal), JointCost("wrist", cost))
        ours += planar.length_of(path * costs)
        least += cdist([start * costs], planar.goal_curve(planar_hand(goal)) * costs).min()
    assert ours < 1.05 * least


def test_the_next_target_shortens_the_second_movement(path_to):
    lengths = []
    for start, *goals in trials(25, postures=3):
        via, last = planar_hand(np.array(goals))
        ends = [path_to(start, via, NextTarget(at(last), weight))[-1] for weight in (0, 1)]
        curve = planar.goal_curve(last)[::4]
        lengths.append(
            [*cdist(ends, curve).min(axis=1), cdist(planar.goal_curve(via), curve).min()]
        )
    plain, ours, best = np.mean(lengths, axis=0)
    assert plain - ours > 0.8 * (plain - best) > 0.02


@pytest.mark.parametrize("speed", [np.inf, 0.015])
def test_a_dragged_target_moves_the_end_smoothly_even_if_the_arm_lags(path_to, speed):
    posture = end = path_to(START, 0.45 * np.array([np.cos(2.6), np.sin(2.6)]))[-1]
    for angle in np.linspace(2.6, -0.3, 150):
        previous, end = end, path_to(posture, 0.45 * np.array([np.cos(angle), np.sin(angle)]))[-1]
        assert np.abs(end - previous).max() < 0.15
        posture = posture + (end - posture) * min(1, speed / (np.abs(end - posture).max() + 1e-9))


def test_posture_and_pose_targets(body, planner):
    goal, task = np.array([-0.3, -1.5, 0.4]), Task.of(body.arm, START)
    pose = HandTarget([*planar_hand(goal), 0], [0, 0, np.sin(-0.7), np.cos(-0.7)])
    for target in (PostureTarget(goal), pose):
        end = planner.plan(START, planner.recall(target), task).path[-1]
        np.testing.assert_allclose(end, goal, atol=1e-3)


def test_the_spreading_grows_from_the_goal_and_shows_the_terms(body, planner):
    task = Task.of(body.arm, START, [disc([0.0, 0.6], 0.08), JointRange("wrist", -0.1, 0.1)])
    sweeps = planner.spreading(START, planner.recall(at([0.5, 0.1])), task)
    assert sweeps.shape == (25, 10, 9, 8)
    assert np.count_nonzero(sweeps[0]) < np.count_nonzero(sweeps[3])
    neurons = np.stack(np.meshgrid(*planner.posture_axes, indexing="ij"))
    in_contact = planar.disc_clearance(neurons, [0.0, 0.6], 0.08) < -0.01
    assert in_contact.any()
    assert not sweeps[:, in_contact | (np.abs(neurons[2]) > 0.5)].any()
    peak = neurons.reshape(3, -1)[:, sweeps[-1].argmax()]
    assert np.linalg.norm(planar_hand(peak) - [0.5, 0.1]) < 0.15


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("transitions_indices", lambda values: values + 1),
        ("transitions_indptr", lambda values: values[::-1]),
        ("transitions_data", lambda values: values * np.nan),
        ("memory_indices", lambda values: -values),
        ("postures_counts", lambda values: values + 1),
        ("postures_spacing", lambda values: 0 * values),
        ("hands_first", lambda values: values[:2]),
    ],
)
def test_damaged_weights_are_refused(body, weights, name, damage):
    with pytest.raises(SureReachError, match="damaged"):
        GridPlanner(body, weights | {name: damage(weights[name])})
    with pytest.raises(SureReachError, match=name):
        GridPlanner(body, {key: weights[key] for key in weights if key != name})
