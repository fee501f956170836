"""The agent behind a bad link, without ROS and without waiting."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sure_reach.ideomotor import ball_tasks, traces
from sure_reach.ideomotor.agent import MAX_LOSSES, Agent, Step
from sure_reach.ideomotor.exchange import Exchange
from sure_reach.ideomotor.learner import Learner


@given(st.integers(0, 2**32))
def test_no_delay_loss_or_repeat_pairs_an_action_with_anothers_effects(seed):
    rng, truth = np.random.default_rng(seed), ball_tasks.ball_flight(4).outcomes[0]
    exchange, under_way, steps, losses = Exchange(1, 4, patience=4), [], [], 0
    for now in range(400):
        if not exchange.waiting:
            action_id, action = exchange.begin(int(rng.integers(4)), now)
            for sample, effect in enumerate(truth[action - 1] + 1, 1):
                message = [action_id, 1, sample, effect, int(sample == 4)]
                copies = rng.choice(3, p=[0.1, 0.7, 0.2])
                under_way += [(now + rng.geometric(0.3), message) for _ in range(copies)]
        for message in (message for due, message in under_way if due == now):
            exchange.hear_effect(message, now)
        if step := exchange.take_step():
            steps.append(step)
        losses += exchange.gives_up(now)
    assert steps and losses
    assert all(list(step.effects) == truth[step.action].tolist() for step in steps)


def test_a_step_waits_for_the_state_after_it():
    exchange = Exchange(4, 6, patience=1)
    action_id, _ = exchange.begin(3, 0)
    exchange.hear_effect([action_id, 1, 1, 6, 1], 0)
    exchange.hear_state([action_id - 1, 1])
    assert exchange.take_step() is None
    exchange.hear_state([action_id, 3])
    assert (exchange.take_step(), exchange.state) == ((0, 3, (5,)), 2)


@pytest.fixture
def answers():
    return []


@pytest.fixture
def agent(answers):
    return Agent(Learner(4, 6, 4, trace=traces.flat(), seed=0), 100, answers.append)


def teach(agent, *steps):
    for step in steps:
        agent.next_action(0)
        agent.observe(step) if step else agent.lose()


@pytest.mark.parametrize(
    ("steps", "linked"),
    [
        ([Step(3, 0, (0,)), Step(0, 3, (5,))], True),
        ([Step(3, 0, (0,)), None, Step(0, 3, (5,))], False),
        ([Step(3, 1, (1,)), Step(0, 3, (5,))], False),
    ],
)
def test_the_trace_does_not_bridge_what_was_not_seen(agent, steps, linked):
    teach(agent, *steps)
    assert agent.learner.weights[3, 5].any() == linked


def test_every_goal_gets_one_true_answer_and_teaches_nothing(agent, answers):
    teach(agent, Step(0, 3, (5,)))
    weights = agent.learner.weights.copy()
    agent.pursue(4)
    agent.pursue(5)
    assert agent.next_action(0) == 3
    agent.pursue(5)
    agent.observe(Step(0, 3, (5,)))  # begun for the goal that was superseded
    teach(agent, Step(0, 3, (4,)))
    agent.pursue(5)
    teach(agent, *[None] * MAX_LOSSES)
    agent.pursue(5)
    teach(agent, None, Step(0, 3, (5,)))
    agent.pursue(5)
    agent.next_action(2)
    ends = [answer.state for answer in answers if answer.state != "pursuing"]
    assert ends == ["unknown", "superseded", "missed", "missed", "reached", "unknown"]
    assert np.array_equal(agent.learner.weights, weights)
