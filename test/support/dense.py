"""Herbort & Butz (2007) in dense float64, straight from the equations."""

import numpy as np


def population(centres, spacing, point, periods=None):
    """p_i = Π_j max(1 - |φ_j - p_i^j| / spacing, 0). `periods` is inf where there is none."""
    distances = np.abs(point - centres)
    if periods is not None:
        distances = np.minimum(distances % periods, periods - distances % periods)
    return np.maximum(1 - distances / spacing, 0).prod(axis=1)


def arm_step(posture, command, gains, lower, upper):
    return np.clip(posture + gains * (command[0::2] - command[1::2]), lower, upper)


def planar_hand(posture, lengths=(0.32, 0.25, 0.18)):
    """(x, y), with relative angles, counter-clockwise from +y."""
    angles = np.cumsum(posture, axis=-1)
    return np.stack([-np.sin(angles) @ lengths, np.cos(angles) @ lengths], axis=-1)


class DenseLearner:
    """`memory` is W_PM, (posture, hand), and `links` the W_i, (muscle, earlier, later)."""

    def __init__(self, muscles, posture_neurons, hand_neurons, constants):
        self.constants = constants
        self.memory = np.zeros((posture_neurons, hand_neurons))
        self.links = np.zeros((muscles, posture_neurons, posture_neurons))
        self.traces = np.zeros((muscles, posture_neurons))

    def learn(self, step, command, earlier, later, hand):
        """One step, from the activities P(t - 1), P(t) and H(t)."""
        constants = self.constants
        fall = constants.last_learning_rate / constants.first_learning_rate
        rate = constants.first_learning_rate * fall ** (step / constants.babbling_steps)
        self.memory += constants.hebbian_rate * np.outer(later, hand)
        self.traces = constants.trace_decay * self.traces + np.outer(command, earlier)
        for links, trace in zip(self.links, self.traces, strict=True):
            links += np.outer(rate * trace, later) * (constants.weight_ceiling - links)


def sweep(activation, goal, links, damping, crosstalk):
    others = (activation.sum(axis=0) - activation) / (len(activation) - 1)
    injected = np.maximum(damping * (crosstalk * others + (1 - crosstalk) * activation), goal)
    return injected + np.einsum("ijk,ik->ij", links, injected)


def motor_command(activation, activity):
    wanted = activation @ activity
    leads = np.maximum(wanted - wanted.reshape(-1, 2)[:, ::-1].ravel(), 0)
    return leads / leads.sum() if leads.any() else leads
