"""Each kernel against the dense twin."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from support import dense
from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.kinematic_arm import KinematicArm, babbling_commands
from sure_reach.planners.grid import training
from sure_reach.planners.grid.activation import PEAK, Activation, Links, gates_of
from sure_reach.planners.grid.code import Code, encode
from sure_reach.planners.grid.constants import paper_constants
from sure_reach.planners.grid.networks import Networks, anticipate
from sure_reach.planners.grid.spreading import follow

CONSTANTS = replace(paper_constants(), babbling_steps=900)


@pytest.fixture(scope="module")
def arm():
    return KinematicArm.of(Body.as_described(read_arm(bundled.URDF, "hand", collisions=False)))


def activity(code, point):
    return dense.population(code.centres(), code.spacing, point)


@pytest.fixture(scope="module")
def twins(arm):
    """Both learners after the same babbling, which ours takes in three batches."""
    joints = arm.body.arm
    postures = Code.covering(joints.lower, joints.upper, np.radians(50))
    hands = Code.covering(np.array([-0.75, 0.0]), np.array([0.75, 0.75]), 0.15)
    commands = babbling_commands(6, 900, 0.3, 8, np.random.default_rng(1))
    batches = iter(np.split(commands, 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "_BATCH", 300)
        patch.setattr(training, "babbling_commands", lambda *_: next(batches))
        networks = training.train(arm, postures, hands, CONSTANTS, np.random.default_rng(2))
    twin = dense.DenseLearner(6, postures.size, hands.size, CONSTANTS)
    posture = joints.random_postures(1, np.random.default_rng(2))[0]
    for step, command in enumerate(commands):
        earlier = activity(postures, posture)
        posture = dense.arm_step(posture, command, np.radians(2.25), joints.lower, joints.upper)
        hand = activity(hands, dense.planar_hand(posture))
        twin.learn(step, command, earlier, activity(postures, posture), hand)
    return networks, twin


@given(st.integers(1, 3), st.integers(0, 2**32))
def test_the_code_responds_as_the_tuning_curves_say(dimensions, seed):
    rng = np.random.default_rng(seed)
    lower, spans = rng.uniform(-2, 0, dimensions), rng.uniform(1, 3, dimensions)
    periodic = rng.random(dimensions) < 0.4
    code = Code.covering(lower, lower + spans, 0.3, periodic)
    point = rng.uniform(lower - 0.5, lower + spans + 0.5)
    expected = dense.population(
        code.centres(), code.spacing, point, np.where(periodic, spans, np.inf)
    )
    (neurons,), (responses,) = encode(code, point[None])
    np.testing.assert_allclose(np.bincount(neurons, responses, code.size), expected, atol=1e-12)


def test_both_learning_rules_match(twins):
    networks, twin = twins
    assert min(twin.memory.max(), twin.links.max()) > 0.005
    np.testing.assert_allclose(networks.memory.toarray().T, twin.memory, atol=1e-8)
    links = networks.transitions.toarray().reshape(twin.links.shape)
    np.testing.assert_allclose(links, twin.links, atol=1e-6)


def test_recall_is_the_normalised_product(twins):
    networks, twin = twins
    hand = networks.hands.centres()[twin.memory.sum(axis=0).argmax()] + 0.02
    expected = twin.memory @ activity(networks.hands, hand)
    np.testing.assert_allclose(networks.recall(hand), expected / expected.sum(), atol=1e-6)
    assert not networks.recall(np.array([3.0, 3.0])).any()


def test_each_sweep_matches(twins):
    networks, twin = twins
    goal, expected = np.random.default_rng(3).random(len(twin.memory)) ** 20, 0 * twin.traces
    assert networks.constants.sweeps == 25
    for sweeps in range(1, 26):
        expected = dense.sweep(expected, goal, twin.links, 0.17, 0.43)
        activation = replace(networks, constants=replace(CONSTANTS, sweeps=sweeps)).spread(goal)
        np.testing.assert_allclose(activation, expected, atol=1e-6)


def test_with_no_trace_shared_slots_learn_the_same_links_to_neighbours(arm):
    joints, constants = arm.body.arm, replace(CONSTANTS, trace_decay=0.0, babbling_steps=5000)
    code = Code.covering(joints.lower, joints.upper, np.radians(30))
    places = np.indices(code.counts).reshape(3, -1).T
    slots, memory = places % 4 @ [16, 4, 1], np.zeros((code.size, code.size))
    own, shared = (
        training.babble(arm, code, code, constants, np.random.default_rng(6), memory, given)
        for given in (np.arange(code.size), slots)
    )
    earlier, later = np.nonzero(np.abs(places[:, None] - places).max(axis=2) <= 1)
    assert own.max() > 0.01
    np.testing.assert_array_equal(shared[:, earlier, slots[later]], own[:, earlier, later])


@pytest.mark.parametrize(
    ("counts", "periodic", "ease"),
    [
        ([8], [True], [1]),
        ([5, 8], [False, True], [0.3, 1]),
        ([8, 2, 4], [True, False, False], [1, 1, 1]),
        ([4, 3, 8], [False, False, True], [1, 0, 0.5]),
    ],
)
def test_each_banded_sweep_matches(counts, periodic, ease):
    rng, joints, size = np.random.default_rng(7), len(counts), np.prod(counts)
    code = Code(np.zeros(joints), np.ones(joints), np.array(counts), np.array(periodic))
    steps = np.abs(code.centres()[:, None] - code.centres())
    steps = np.where(periodic, np.minimum(steps, counts - steps), steps)
    links = rng.random((2 * joints, size, size), np.float32)
    networks = Networks(code, code, None, csr_array(links.reshape(-1, size)), CONSTANTS)
    links = links * (steps.max(axis=2) <= 2) * (np.array(ease) ** steps).prod(axis=2)
    links *= 3 / links.sum(axis=2, keepdims=True)
    goal, gates = np.eye(size)[1], rng.choice([0.0, 0.5, 1.0, 1.0], size)
    gates[1], expected = 1.0, np.zeros((2 * joints, size))
    bands = Links.of(networks).scaled(np.array(ease))
    _, *sweeps = Activation.at_rest(networks, bands, goal, gates).onwards()
    assert len(sweeps) > 2
    for activation in sweeps:
        passed = dense.sweep(expected, goal, 0 * links, 0.17, 0.43) * gates
        expected = passed + np.einsum("ijk,ik->ij", links, passed)
        np.testing.assert_allclose(activation.layers / PEAK, expected, rtol=1e-4)


def test_gates_close_on_a_thin_obstacle_between_free_neurons_whatever_its_scale():
    code = Code.covering(np.zeros(1), np.full(1, 8.0), 1.0)
    for metres in (0.01, 0.1):
        gates = gates_of(code, metres * (np.abs(np.arange(9) - 3.5) - 0.1), 0.0)
        assert gates[[3, 4]].max() < 1e-4
        assert (np.delete(gates, [3, 4]) == 1).all()
    assert (gates_of(code, np.full(9, 0.001), 0.02) == 1).all()


def test_the_read_out_matches_and_stands_still_without_activation(arm, twins):
    code, joints = twins[0].postures, arm.body.arm
    activation = 1e-15 * np.random.default_rng(4).random((6, code.size))
    limits = (arm.gains, joints.lower, joints.upper)
    start = np.array([2.0, -0.1, 0.2])
    postures = follow(code, activation, start, 60, *limits)
    for before, after in pairwise(postures):
        command = dense.motor_command(activation, activity(code, before))
        np.testing.assert_allclose(after, dense.arm_step(before, command, *limits), atol=1e-9)
    assert (follow(code, 0 * activation, start, 5, *limits) == start).all()


def test_anticipation_is_equation_1():
    next_activation = np.array([[0.0, 0.001, 0.5], [0.0, 0.009, 0.5]])
    goal = anticipate(np.array([0.5, 0.5, 0.0]), next_activation, alpha=3)
    np.testing.assert_allclose(goal, [1 / 11, 10 / 11, 0.0])


def test_babbling_has_the_papers_statistics():
    commands = babbling_commands(6, 200_000, 0.3, 8, np.random.default_rng(5))
    assert commands.shape == (200_000, 6)
    assert commands.any(axis=1).all()
    np.testing.assert_allclose(commands.mean(axis=0), 0.3 / (1 - 0.7**6), atol=0.01)
    changes = np.diff(commands, axis=0).any(axis=1).sum()
    assert len(commands) / changes == pytest.approx(4.5, rel=0.05)
