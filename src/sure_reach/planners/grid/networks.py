"""The published model once it has learned: a posture memory and a motor controller."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from sure_reach.arrays import Floats
from sure_reach.planners.grid.code import Code, encode
from sure_reach.planners.grid.constants import Constants
from sure_reach.planners.grid.spreading import sweep


@dataclass(frozen=True, eq=False)
class Networks:
    """Activations are shaped (muscles, posture neurons), and goals (posture neurons,)."""

    postures: Code
    hands: Code
    memory: csr_array  # the transpose of W_PM, (hand neurons, posture neurons)
    transitions: csr_array  # the W_i, one below the other: (muscles * earlier, later)
    constants: Constants

    def recall(self, hand: Floats) -> Floats:
        """P_goal = W_PM H_goal, scaled to sum to 1. All zero if the hand has never been there."""
        neurons, responses = encode(self.hands, np.array([hand]))
        goal = np.zeros(self.postures.size)
        for neuron, response in zip(neurons[0], responses[0], strict=True):
            row = slice(*self.memory.indptr[neuron : neuron + 2])
            goal[self.memory.indices[row]] += response * self.memory.data[row]
        return _summing_to_one(goal)

    def spread(self, goal: Floats) -> Floats:
        """The activation A after the last sweep, which maps each posture to an action."""
        links, constants = self.transitions, self.constants
        activation = np.zeros((links.shape[0] // len(goal), len(goal)))
        rows = (links.indptr.astype(np.uint32), links.indices.astype(np.uint32), links.data)
        for _ in range(constants.sweeps):
            activation = sweep(activation, goal, *rows, constants.damping, constants.crosstalk)
        return activation


def anticipate(goal: Floats, next_activation: Floats, alpha: float) -> Floats:
    """Equation 1: favour the goal postures that are close to the next target."""
    return _summing_to_one(goal * (10.0**-alpha + next_activation.max(axis=0)))


def _summing_to_one(goal: Floats) -> Floats:
    return goal / (goal.sum() or 1.0)
