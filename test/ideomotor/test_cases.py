"""The paper's cases, against closed forms."""

import numpy as np
import pytest

from sure_reach.ideomotor import ball_tasks, exploration, planning, traces
from sure_reach.ideomotor.coding import Coding
from sure_reach.ideomotor.learner import Learner
from sure_reach.ideomotor.scoring import score

SAMPLES_AT_10_HZ = [[10, 6, 4, 3], [0, 4, 2, 1], [0, 0, 4, 3], [0, 0, 0, 3]]


def trained(task, episodes, seed=0, clumsiness=0.0, **parts):
    learner = Learner(task.actions, task.effects, task.states, seed=seed, **parts)
    learner.practise(task, episodes, clumsiness)
    return learner


def mean_success(task, episodes, runs, **parts):
    learners = (trained(task, episodes, seed, **parts) for seed in range(runs))
    return np.mean([score(task, learner.activations()).reached for learner in learners])


@pytest.mark.parametrize(("n", "episodes"), [(2, 1), (10, 0), (10, 10), (50, 30)])
def test_one_to_one_follows_the_closed_form(n, episodes):
    expected = 1 - (1 - 1 / n) ** (episodes + 1)
    assert mean_success(ball_tasks.one_to_one(n), episodes, 400) == pytest.approx(
        expected, abs=0.015
    )


def test_a_clumsy_child_ties_the_intended_action_to_the_others_effects():
    weights = trained(ball_tasks.one_to_one(4), 40_000, clumsiness=0.5).weights[0]
    assert weights / 10_000 == pytest.approx(np.where(np.eye(4), 1 / 2, 1 / 6), abs=0.02)


def test_node_noise_adds_the_outer_product_of_noisy_activations():
    task, coding = ball_tasks.one_to_one(4), Coding(node_noise_sd=1)
    weights = np.array([trained(task, 1, seed, coding=coding).weights[0] for seed in range(3_000)])
    assert weights.mean(axis=0) == pytest.approx(np.eye(4) / 4, abs=0.1)
    assert np.mean(weights**2) == pytest.approx(25 / 16, abs=0.1)  # (4 + 3·2·2 + 9) / 16


def test_weight_noise_is_in_the_first_weights():
    assert Learner(100, 100, coding=Coding(weight_noise_sd=2), seed=0).weights.std() == (
        pytest.approx(2, abs=0.05)
    )


def test_an_irrelevant_node_ties_with_the_action_until_it_once_was_off():
    coding = Coding(irrelevant_nodes=1, irrelevant_probability=0.8)
    success = mean_success(ball_tasks.one_to_one(1), 3, 2_000, coding=coding)
    assert success == pytest.approx(1 - 0.8**3 / 2, abs=0.02)


@pytest.mark.parametrize(("sd", "limit"), [(0, 1), (1, 0.75), (2, 0.5), (3, 0.25)])
def test_tuning_limits_the_paper_plane(sd, limit):
    assert mean_success(ball_tasks.paper_plane(), 20_000, 3, coding=Coding(sd)) == limit


def test_a_flight_ties_each_sample_to_its_throw():
    task = ball_tasks.ball_flight(10)
    learner = trained(task, 4, trace=traces.flat(), exploration=exploration.untried_first())
    assert learner.weights[0].tolist() == SAMPLES_AT_10_HZ
    assert score(task, learner.activations()).reached.mean() == 1
    assert score(ball_tasks.fastest_flight(10), learner.activations()).reached.mean() == 0.25


@pytest.mark.parametrize("n", [3, 4, 12, 96])
def test_shortest_sequences_follow_the_closed_form(n):
    def fewest(s, g):
        return max(1, g - s) if g <= n else 1 if s + g - n + 1 <= n else 2

    expected = [[fewest(s, g) for g in range(1, 2 * n - 1)] for s in range(1, n + 1)]
    assert ball_tasks.sequences(n).fewest_actions.tolist() == expected


def test_without_a_trace_the_highest_throw_is_known_from_the_lowest_state_only():
    task = ball_tasks.sequences(4)
    assert trained(task, 2_000).weights[:, 5].any(axis=1).tolist() == [True, False, False, False]
    assert trained(task, 2_000, trace=traces.exponential()).weights[:, 5].any(axis=1).all()


def test_consolidation_links_what_was_never_done_in_a_row():
    learner = Learner(2, 3, 2, trace=traces.exponential(), seed=0)
    for state, action, effect in ((0, 0, 1), (1, 1, 2)):
        learner.begin_episode()
        learner.observe(state, action, [effect], ended=effect == 2)
    assert learner.action_for(2, state=0) is None
    learner.consolidate(200)
    assert learner.action_for(2, state=0) == 0
    assert learner.memory.tries.sum() == 2


def test_96_actions_are_mastered_without_a_teacher():
    task = ball_tasks.sequences(96)
    learner = trained(task, 5_000, exploration=exploration.untried_first(), readout=planning.exact)
    assert learner.memory.tries.all()
    assert score(task, learner.activations()).optimal.min() == pytest.approx(1)
    for start, goal, fewest in ((1, 96, 95), (96, 190, 2), (40, 3, 1)):  # by the paper's footnote 5
        effect = start
        for _ in range(fewest):
            action = learner.action_for(goal - 1, effect - 1) + 1
            effect = action if effect + 1 >= action else 95 + action - effect
        assert effect == goal
