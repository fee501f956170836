"""Each kernel beside a plain twin, on random worlds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path
from scipy.stats import norm

from sure_reach.ideomotor import ball_tasks, planning, traces
from sure_reach.ideomotor.coding import Coding
from sure_reach.ideomotor.expectation import expected_success
from sure_reach.ideomotor.exploration import first_step_to_untried, untried_first
from sure_reach.ideomotor.learner import Learner
from sure_reach.ideomotor.memory import NONE, winner
from sure_reach.ideomotor.scoring import score
from sure_reach.ideomotor.task import Task

STATES, ACTIONS, EFFECTS = 5, 3, 7
seeds = st.integers(0, 2**32)


def random_task(rng):
    outcomes = rng.integers(EFFECTS, size=(STATES, ACTIONS, 1))
    return Task(EFFECTS, outcomes, outcomes[..., 0] >= STATES)


def after_random_steps(rng, steps):
    """In a world where any action may give any effect."""
    learner = Learner(ACTIONS, EFFECTS, STATES, trace=traces.exponential())
    for state, action, effect in rng.integers((STATES, ACTIONS, EFFECTS), size=(steps, 3)):
        learner.observe(state, action, [effect], effect >= STATES)
    return learner


@given(seeds, st.integers(1, 6), st.sampled_from([0, 1.5]))
def test_association_and_the_one_step_table(seed, length, sd):
    rng = np.random.default_rng(seed)
    trace = rng.random(length)
    learner = Learner(ACTIONS, EFFECTS, STATES, trace=trace, coding=Coding(sd))
    nodes = np.eye(ACTIONS)
    if sd:
        nodes = np.diff(norm.cdf(np.arange(ACTIONS + 1) - 0.5, np.arange(ACTIONS)[:, None], sd))
    weights, one_step = np.zeros((2, STATES, EFFECTS, ACTIONS))
    for _ in range(3):
        learner.begin_episode()
        done, time = [], 0
        for state, action in rng.integers((STATES, ACTIONS), size=(8, 2)):
            effects = rng.integers(STATES, size=rng.integers(1, 4))
            learner.observe(state, action, effects, False)
            done.append((state, action, time))
            for effect in effects:
                one_step[state, effect, action] += 1
                for before, acted, onset in done:
                    if time - onset < length:
                        weights[before, effect] += trace[time - onset] * nodes[acted]
                time += 1
    assert learner.weights == pytest.approx(weights)
    assert np.array_equal(learner.memory.one_step, one_step)
    assert np.array_equal(learner.memory.fewest_tries, learner.memory.tries.min(axis=1))


def test_ties_are_settled_evenly():
    rng, activations = np.random.default_rng(0), np.array([2.0, 1, 2, -3, 2])
    wins = np.bincount([winner(activations, rng) for _ in range(6_000)])
    assert wins / 6_000 == pytest.approx([1 / 3, 0, 1 / 3, 0, 1 / 3], abs=0.02)


def test_compiled_practice_is_the_step_by_step_loop():
    task, rng = ball_tasks.sequences(4), np.random.default_rng(0)
    compiled, stepped = (Learner(4, 6, 4, trace=traces.exponential(), seed=s) for s in (1, 2))
    compiled.practise(task, 100_000)
    for _ in range(5_000):
        goal, state, over = stepped.begin_episode(), rng.integers(4), False
        while not over:
            action = stepped.explore(state)
            effect, ended = task.outcomes[state, action, 0], task.ends[state, action]
            stepped.observe(state, action, [effect], ended)
            state, over = effect, ended or effect == goal
    assert stepped.weights / 5_000 == pytest.approx(compiled.weights / 100_000, rel=0.15, abs=0.01)


@given(seeds, st.integers(1, 40))
def test_exact_planning_is_value_iteration(seed, steps):
    memory = after_random_steps(np.random.default_rng(seed), steps).memory
    shares = memory.one_step / np.maximum(memory.tries, 1)[:, None]
    goal, worth = seed % EFFECTS, np.zeros(EFFECTS)
    for _ in range(1_500):
        worth[goal] = 1
        values = np.einsum("sea,e->sa", shares, worth)
        worth[:STATES] = planning.DISCOUNT * values.max(axis=1)
    assert planning.exact(memory, np.array([goal]))[0] == pytest.approx(values, abs=1e-5)


@given(seeds, st.integers(1, 8))
def test_spreading_goes_layer_by_layer(seed, steps):
    memory, goal = after_random_steps(np.random.default_rng(seed), steps).memory, seed % EFFECTS
    expected = memory.weights[:, goal].copy()
    layer = expected.any(axis=1)
    while layer.any():
        unassigned = ~expected.any(axis=1)
        expected[unassigned] = memory.weights[:, np.flatnonzero(layer)].max(axis=1)[unassigned]
        layer = unassigned & expected.any(axis=1)
    assert np.array_equal(planning.spreading(memory, np.array([goal]))[0], expected)


@given(seeds, st.integers(10, 50))
def test_the_way_to_untried_actions_is_a_shortest_one(seed, steps):
    memory = after_random_steps(np.random.default_rng(seed), steps).memory
    links = memory.one_step[:, :STATES].any(axis=2)
    unfinished = (memory.tries == 0).any(axis=1)
    distances = shortest_path(links.astype(float))[:, unfinished].min(axis=1, initial=np.inf)
    for start in range(STATES):
        step = first_step_to_untried(memory, 1, start)
        if distances[start] in (0, np.inf):
            assert step == NONE
        else:
            assert links[start, step] and distances[step] == distances[start] - 1


@given(seeds)
def test_the_score_is_the_mean_over_every_course_of_the_test(seed):
    rng = np.random.default_rng(seed)
    task = random_task(rng)
    activations = rng.integers(3, size=(EFFECTS, STATES, ACTIONS + 1)).astype(float)
    goal, start = seed % EFFECTS, seed % STATES

    def chance(state, left):
        winners = np.flatnonzero(activations[goal, state] == activations[goal, state].max())
        effects = task.outcomes[state, winners[winners < ACTIONS], 0] if left else []
        onward = (1 if e == goal else chance(e, left - 1) if e < STATES else 0 for e in effects)
        return sum(onward) / len(winners)

    reached, optimal = score(task, activations)
    fewest = min(task.fewest_actions[start, goal], STATES)
    assert reached[start, goal] == pytest.approx(chance(start, 2 * (STATES - 1)))
    assert optimal[start, goal] == pytest.approx(chance(start, fewest))


@given(seeds, st.integers(0, 30))
def test_a_learner_never_expects_more_than_it_achieves(seed, episodes):
    task = random_task(np.random.default_rng(seed))
    parts = {"exploration": untried_first(), "readout": planning.exact}
    learner = Learner(ACTIONS, EFFECTS, STATES, seed=seed, **parts)
    learner.practise(task, episodes)
    assert expected_success(learner) <= score(task, learner.activations()).reached.mean() + 1e-9
    learner.practise(task, 200)
    assert expected_success(learner) == pytest.approx(np.isfinite(task.fewest_actions).mean())
