"""The paper's test as a learner can take it alone: on the effects that it has seen."""

import numpy as np

from sure_reach.ideomotor.learner import Learner
from sure_reach.ideomotor.scoring import action_limit

_NEGLIGIBLE = 1e-10


def expected_success(learner: Learner) -> float:
    """The chance to reach a goal, averaged over all goals and states. Untried actions miss."""
    memory, activations = learner.memory, learner.activations()  # (goals, states, nodes)
    wins = activations == activations.max(axis=2, keepdims=True)
    wins &= activations.any(axis=2, keepdims=True)
    choices = (wins / np.maximum(wins.sum(axis=2, keepdims=True), 1))[..., : learner.actions]
    chances = np.minimum(memory.one_step / np.maximum(memory.tries, 1)[:, None], 1)
    onward = np.flatnonzero(memory.leads_on)
    moves = np.einsum("gsa,sta->gst", choices, chances[:, onward], optimize=True)
    moves[onward, :, np.arange(len(onward))] = 0  # it stops at the goal
    total = arriving = np.einsum("gsa,sga->gs", choices, chances)
    for _ in range(action_limit(learner.states) - 1):
        if arriving.max() < _NEGLIGIBLE:
            break
        arriving = (moves @ arriving[:, onward, None])[..., 0]
        total = total + arriving
    return float(np.minimum(total, 1).mean())
