"""The paper's test: ask for every goal in every state, with learning switched off."""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.errors import SureReachError
from sure_reach.ideomotor.memory import peak
from sure_reach.ideomotor.task import Task
from sure_reach.kernels import kernel

_NEGLIGIBLE = 1e-10


class Score(NamedTuple):
    """(states, goals) the chance to reach a goal at all, and with the fewest actions."""

    reached: Floats
    optimal: Floats


def action_limit(states: int) -> int:
    """A test gets twice the actions that a way through all states would take."""
    return max(1, 2 * (states - 1))


def score(task: Task, activations: Floats) -> Score:
    """What endless repeats of the test would average to, for (goals, states, nodes) activations."""
    goals, states, nodes = activations.shape
    if (goals, states) != (task.effects, task.states) or nodes < task.actions:
        raise SureReachError(
            f"Activations of shape {activations.shape} do not fit a task with {task.effects} "
            f"effects, {task.states} states and {task.actions} actions."
        )
    reached, optimal = np.zeros((2, states, goals))
    for goal in range(goals):
        of_goal = np.ascontiguousarray(activations[goal], np.float64)
        arrivals = arrival_chances(of_goal, task.outcomes, task.ends, goal, action_limit(states))
        in_fewest = np.arange(1, len(arrivals) + 1)[:, None] == task.fewest_actions[:, goal]
        reached[:, goal], optimal[:, goal] = arrivals.sum(0), arrivals.sum(0, where=in_fewest)
    return Score(reached, optimal)


@kernel()
def arrival_chances(
    activations: Floats, outcomes: Ints, ends: Bools, goal: int, limit: int
) -> Floats:
    """(limit, states) the chance to first meet the goal with the 1st, 2nd, … action."""
    states, actions = ends.shape
    arrivals, moves = np.zeros((limit, states)), np.zeros((states, states))  # moves[to, from]
    for state in range(states):
        highest, ties = peak(activations[state])
        for action in range(actions):  # an irrelevant node that wins achieves nothing
            if activations[state, action] == highest:
                if goal in outcomes[state, action]:
                    arrivals[0, state] += 1 / ties
                elif not ends[state, action]:
                    moves[outcomes[state, action, -1], state] += 1 / ties
    for step in range(1, limit):
        for via in range(states):
            onward = arrivals[step - 1, via]
            if onward > _NEGLIGIBLE:
                for state in range(states):
                    arrivals[step, state] += moves[via, state] * onward
    return arrivals
