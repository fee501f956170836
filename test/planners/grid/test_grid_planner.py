"""The bundled arm's plans, judged by its closed-form geometry."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from support import planar
from support.dense import planar_hand
from sure_reach.body.kinematic_arm import KinematicArm
from sure_reach.errors import SureReachError
from sure_reach.planners.grid import search
from sure_reach.planners.grid.code import Code
from sure_reach.planners.grid.constants import paper_constants
from sure_reach.planners.grid.search import NetworkSearch
from sure_reach.planners.grid.training import train
from sure_reach.planners.pipeline import Planner
from sure_reach.task.failure import BlockedError, UnreachableError
from sure_reach.task.shapes import Cylinder
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.task import Task
from sure_reach.task.terms import JointCost, JointRange, LockedJoint, NextTarget

CELL = np.radians(10)
START = np.array([1.2, -0.5, 0.0])


def at(position):
    return HandTarget([*position, 0.0])


def disc(centre, radius):
    return Cylinder([*centre, 0.0], radius, 0.3, name="post")


def trials(count, postures=2):
    return np.random.default_rng(count).uniform(planar.LOWER, planar.UPPER, (count, postures, 3))


@pytest.fixture
def plan_to(body, planner):
    def plan(start, position, *terms, planner=planner, activation=None):
        task = Task.of(body.arm, start, terms)
        plan = planner.plan(start, planner.recall(at(position)), task, activation=activation)
        path = plan.path
        assert (path[0] == start).all()
        assert np.linalg.norm(planar_hand(path[-1]) - position) < 3e-4
        assert ((path[1:] > planar.LOWER - 1e-9) & (path[1:] < planar.UPPER + 1e-9)).all()
        return plan

    return plan


@pytest.fixture
def path_to(plan_to):
    """By the networks alone."""

    def path(*given):
        plan = plan_to(*given)
        assert plan.search == "networks"
        return plan.path

    return path


def test_recall_covers_the_goal_curve_below_the_x_axis_too(planner):
    hands = planar_hand(trials(60)[:, 0])
    assert hands[:, 1].min() < -0.1
    for hand in hands:
        goals = planner.networks.recall(at(hand))
        assert np.abs(planar_hand(goals.postures) - hand).max() < 2e-5
        assert goals.weights.sum() == pytest.approx(1)
        assert cdist(planar.goal_curve(hand), goals.postures).min(axis=1).max() < 0.35


def test_the_edge_of_the_workspace_is_reached_and_nothing_beyond(planner, path_to):
    path_to(START, [0.0, 0.75])
    for position in ([0.0, 0.752], [0.0, -0.7], [1e5, 0.0]):
        with pytest.raises(UnreachableError, match="out of reach"):
            planner.recall(at(position))


def test_an_ordinary_reach_is_smooth_and_nearly_the_shortest(path_to):
    for start, goal in trials(80):
        path = path_to(start, planar_hand(goal))
        least = cdist([start], planar.goal_curve(planar_hand(goal))).min()
        assert planar.length_of(path) < 1.1 * least + 0.02
        legs = np.diff(path, axis=0)
        legs /= np.linalg.norm(legs, axis=1, keepdims=True)
        assert len(path) <= 8
        assert ((legs[1:] * legs[:-1]).sum(axis=1) > np.cos(np.radians(45))).all()


def test_the_path_is_the_read_outs_up_to_its_last_cell(path_to, monkeypatch):
    ways, follow = [], search.follow
    monkeypatch.setattr(search, "follow", lambda *given: ways.append(follow(*given)) or ways[-1])
    path = planar.densely(path_to(START, [0.5, 0.1], disc([0.0, 0.6], 0.05)))
    before_the_end = path[np.linalg.norm(path - path[-1], axis=1) > 1.5 * CELL]
    assert cdist(before_the_end, planar.densely(ways[-1])).min(axis=1).max() < 0.15 * CELL
    assert cdist(path, planar.densely(path[[0, -1]])).min(axis=1).max() > CELL


def test_with_no_memory_the_networks_recall_nothing(body, weights):
    forgetful = NetworkSearch(body, weights | {"memory_data": 0 * weights["memory_data"]})
    assert forgetful.recall(at([0.5, 0.1])) is None


def test_with_no_links_the_networks_find_no_way_however_short(body, weights, plan_to):
    links = {"transitions_data": 0 * weights["transitions_data"]}
    unlearned = Planner(body, 0.02, NetworkSearch(body, weights | links))
    for start, goal in trials(10):
        for end in (goal, start + 0.02 * (goal - start)):
            assert plan_to(start, planar_hand(end)).search == "networks"
            assert plan_to(start, planar_hand(end), planner=unlearned).search == "rrt"


def test_discs_are_passed_with_room_and_mostly_by_the_networks_alone(path_to, plan_to):
    searches, rooms = [], []
    for start, goal in trials(90):
        centre = planar_hand((start + path_to(start, planar_hand(goal))[-1]) / 2)
        ends = planar.disc_clearance(np.array([start, goal]).T, centre, 0.04)
        if ends.min() > 0.04 and np.linalg.norm(centre) > 0.47:
            plan = plan_to(start, planar_hand(goal), disc(centre, 0.04))
            assert len(plan.path) <= 12
            searches.append(plan.search)
            rooms.append(planar.disc_clearance(planar.densely(plan.path).T, centre, 0.04).min())
    assert len(rooms) > 20
    assert min(rooms) > 0
    assert np.quantile(rooms, 0.2) > 0.015
    assert searches.count("networks") >= 0.9 * len(rooms)


def test_a_pushed_arm_goes_on_from_the_same_activation(plan_to):
    reach = [0.5, 0.1], disc([0.0, 0.6], 0.05)
    first = plan_to(START, *reach)
    layers = first.activation.layers.copy()
    on_the_way = first.path[len(first.path) // 2] + [0.1, -0.1, 0.1]
    assert plan_to(on_the_way, *reach, activation=first.activation).activation is first.activation
    beyond = plan_to(np.array([2.0, -0.1, 1.0]), *reach, activation=first.activation).activation
    assert beyond.goal is first.activation.goal
    assert beyond.sweeps > first.activation.sweeps
    np.testing.assert_array_equal(first.activation.layers, layers)


def test_an_activation_that_no_longer_serves_is_spread_anew(plan_to):
    stale = plan_to(START, [-0.3, 0.3]).activation
    assert plan_to(START, [0.5, 0.1], activation=stale).search == "networks"


def test_the_papers_coarse_networks_still_steer(body, weights, plan_to):
    """Released model files hold such networks."""
    code = Code.covering(body.arm.lower, body.arm.upper, 2 * CELL)
    hands = Code.covering(np.array([-0.75, -0.75, 0]), np.array([0.75, 0.75, 0]), 0.03)
    networks = train(
        KinematicArm.of(body), code, hands, paper_constants(), np.random.default_rng(0)
    )
    arrays = {"postures": code, "hands": hands}
    arrays |= {"memory": networks.memory, "transitions": networks.transitions}
    coarse = {key: getattr(arrays[key.split("_")[0]], key.split("_")[1]) for key in weights}
    planner = Planner(body, 0.02, NetworkSearch(body, coarse))
    plans = [plan_to(start, planar_hand(goal), planner=planner) for start, goal in trials(20)]
    assert sum(plan.search == "networks" for plan in plans) > 10


def test_a_way_too_narrow_for_the_code_is_found_and_always_the_same(plan_to):
    posts = [([0.0, 0.41], 0.04), ([0.3, 0.45], 0.05)]
    path, again = (plan_to(START, [0.55, 0.1], *(disc(*p) for p in posts)).path for _ in range(2))
    np.testing.assert_array_equal(path, again)
    for post in posts:
        assert planar.disc_clearance(planar.densely(path).T, *post).min() > 0


def test_with_no_way_the_reason_names_the_obstacle(path_to):
    with pytest.raises(BlockedError, match=r"No free path.*post is in the way"):
        path_to(START, [0.6, 0.1], disc([0.0, 0.25], 0.05))
    with pytest.raises(BlockedError, match=r"lock on elbow.*post"):
        path_to(START, planar_hand([-0.5, -0.5, 0]), disc([0, 0.5], 0.05), LockedJoint("elbow"))


@pytest.mark.parametrize("joint", range(3))
def test_a_locked_joint_is_still(body, path_to, joint):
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


def test_a_costly_joint_is_spared_in_a_detour(path_to):
    reach = START, [0.5, 0.1], disc([0.0, 0.7], 0.04)
    for joint, name in ((1, "elbow"), (2, "wrist")):
        plain, spared = (path_to(*reach, JointCost(name, cost))[:, [joint]] for cost in (1, 3))
        assert planar.length_of(spared) < planar.length_of(plain)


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
        plan = planner.plan(START, planner.recall(target), task)
        assert plan.search == "networks"
        np.testing.assert_allclose(plan.path[-1], goal, atol=1e-3)


def test_the_spreading_grows_from_the_goal_and_shows_the_terms(body, planner):
    task = Task.of(body.arm, START, [disc([0.0, 0.6], 0.08), JointRange("wrist", -0.1, 0.1)])
    sweeps = planner.spreading(START, planner.recall(at([0.5, 0.1])), task)
    assert sweeps.shape[1:] == (19, 17, 15)
    assert np.count_nonzero(sweeps[0]) < np.count_nonzero(sweeps[3])
    neurons = np.stack(np.meshgrid(*planner.networks.posture_axes, indexing="ij"))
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
        NetworkSearch(body, weights | {name: damage(weights[name])})
    with pytest.raises(SureReachError, match=name):
        NetworkSearch(body, {key: weights[key] for key in weights if key != name})
