"""Which nodes an action activates: tuning, irrelevant actions and noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.ideomotor.checks import check_number, check_whole
from sure_reach.ideomotor.memory import MAX_ACTIONS
from sure_reach.kernels import kernel

_MAX_SD = 1e3


class Code(NamedTuple):
    """A `Coding` as the kernels take it. `tuning` is (actions, actions): action by node."""

    tuning: Floats
    irrelevant_probability: float
    node_noise_sd: float


@dataclass(frozen=True)
class Coding:
    """By default, an action or an effect activates its own node and no other.

    Attributes:
        tuning_sd: The width, in nodes, of the Gaussian over which an action spreads.
        irrelevant_nodes: Further action nodes, which have no effect.
        irrelevant_probability: The chance that each of those is active beside an action.
        node_noise_sd: Gaussian noise on every action and effect node, while learning.
        weight_noise_sd: Gaussian noise on the first weights.
    """

    tuning_sd: float = 0.0
    irrelevant_nodes: int = 0
    irrelevant_probability: float = 0.25
    node_noise_sd: float = 0.0
    weight_noise_sd: float = 0.0

    def __post_init__(self) -> None:
        for name in ("tuning_sd", "node_noise_sd", "weight_noise_sd"):
            check_number(name, getattr(self, name), 0, _MAX_SD)
        check_whole("irrelevant_nodes", self.irrelevant_nodes, 0, MAX_ACTIONS)
        check_number("irrelevant_probability", self.irrelevant_probability, 0, 1)

    def code(self, actions: int) -> Code:
        return Code(
            tuning_curves(actions, self.tuning_sd),
            float(self.irrelevant_probability),
            float(self.node_noise_sd),
        )


def tuning_curves(actions: int, sd: float) -> Floats:
    """(actions, nodes) the mass of a Gaussian about each action within 0.5 of each node."""
    if sd == 0:
        return np.eye(actions)
    from scipy.special import ndtr

    distances = np.abs(np.subtract.outer(np.arange(actions), np.arange(actions)))
    return ndtr((0.5 - distances) / sd) - ndtr((-0.5 - distances) / sd)


@kernel()
def encode_action(code: Code, action: int, rng: np.random.Generator, nodes: Floats) -> None:
    """Set the activation of each action node."""
    tuning = code.tuning
    for node in range(len(tuning)):
        nodes[node] = tuning[action, node]
    for node in range(len(tuning), len(nodes)):
        nodes[node] = rng.random() < code.irrelevant_probability
    if code.node_noise_sd > 0:
        for node in range(len(nodes)):
            nodes[node] += code.node_noise_sd * rng.standard_normal()
