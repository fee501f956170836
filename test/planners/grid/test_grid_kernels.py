"""Each kernel against the dense twin."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import dense
from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.kinematic_arm import KinematicArm, babbling_commands
from sure_reach.planners.grid import training
from sure_reach.planners.grid.code import Code
from sure_reach.planners.grid.constants import paper_constants
from sure_reach.planners.grid.networks import anticipate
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
    np.testing.assert_allclose(code.activity(point[None]), expected, atol=1e-12)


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


@pytest.mark.parametrize("gated", [False, True])
def test_each_sweep_matches(twins, gated):
    networks, twin = twins
    rng, shape = np.random.default_rng(3), twin.traces.shape
    goal = rng.random(shape[1]) ** 20
    gates = rng.choice([0.0, 0.5, 1.0], shape) if gated else None
    expected, sweeps = np.zeros(shape), list(networks.sweeps(goal, gates))
    assert len(sweeps) == 25
    for activation in sweeps:
        expected = dense.sweep(expected, goal, twin.links, 0.17, 0.43) * (gates if gated else 1)
        np.testing.assert_allclose(activation, expected, atol=1e-6)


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
