"""What a learner keeps of its experience, and how an action is read out of it."""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.errors import SureReachError
from sure_reach.ideomotor.checks import check_whole
from sure_reach.kernels import kernel

NONE = -1  # in place of a state, an action or an effect
MAX_ACTIONS = 1_000
MAX_WEIGHTS = 10_000_000


class Memory(NamedTuple):
    """The paper's weights, and the one-step table that is kept beside them.

    Attributes:
        weights: (states, effects, action nodes) the paper's w, or m where there are states. The
            first nodes are the task's actions; any others are irrelevant ones.
        one_step: (states, effects, actions) how often an action itself gave an effect.
        tries: (states, actions) how often an action was executed.
        leads_on: (effects,) the effects after which an episode was seen to go on.
        linked: (states, effects) where `one_step` has any action.
        fewest_tries: (states,) the least of `tries`.
    """

    weights: Floats
    one_step: Ints
    tries: Ints
    leads_on: Bools
    linked: Bools
    fewest_tries: Ints

    @classmethod
    def of(cls, weights: Floats, one_step: Ints, tries: Ints, leads_on: Bools) -> "Memory":
        linked = np.asarray(one_step.any(axis=2))
        return cls(weights, one_step, tries, leads_on, linked, tries.min(axis=1))

    @classmethod
    def blank(cls, states: int, actions: int, effects: int, irrelevant_nodes: int = 0) -> "Memory":
        check_sizes(states, actions, effects, irrelevant_nodes)
        return cls.of(
            np.zeros((states, effects, actions + irrelevant_nodes)),
            np.zeros((states, effects, actions), np.int64),
            np.zeros((states, actions), np.int64),
            np.zeros(effects, np.bool_),
        )


def check_sizes(states: int, actions: int, effects: int, irrelevant_nodes: int) -> None:
    check_whole("The number of actions", actions, 1, MAX_ACTIONS)
    check_whole("The number of irrelevant nodes", irrelevant_nodes, 0, MAX_ACTIONS)
    check_whole("The number of effects", effects, 1, MAX_WEIGHTS)
    check_whole("The number of states", states, 1, effects)
    count = int(states) * int(effects) * int(actions + irrelevant_nodes)
    if count > MAX_WEIGHTS:
        raise SureReachError(
            f"{states} states, {effects} effects and {actions} actions need {count:,} weights, "
            f"and the limit is {MAX_WEIGHTS:,}."
        )


@kernel()
def record(memory: Memory, state: int, action: int, effects: Ints, ended: bool) -> None:
    """Enter an action and the effects that it gave in the one-step table."""
    for effect in effects:
        memory.one_step[state, effect, action] += 1
        memory.linked[state, effect] = True
    if not ended:
        memory.leads_on[effects[-1]] = True
    tries = memory.tries
    tries[state, action] += 1
    fewest = tries[state, action]
    for other in range(tries.shape[1]):
        fewest = min(fewest, tries[state, other])
    memory.fewest_tries[state] = fewest


@kernel()
def draw(count: int, rng: np.random.Generator) -> int:
    """One of 0 … count - 1. `rng.integers` takes seconds longer to compile."""
    return int(rng.random() * count)


@kernel()
def peak(activations: Floats) -> tuple[float, int]:
    """The highest activation, and the number of nodes that share it."""
    highest, ties = -np.inf, 0
    for activation in activations:
        if activation > highest:
            highest, ties = activation, 1
        elif activation == highest:
            ties += 1
    return highest, ties


@kernel()
def winner(activations: Floats, rng: np.random.Generator) -> int:
    """Winner takes all, and chance settles a tie."""
    highest, ties = peak(activations)
    to_skip = draw(ties, rng)
    for node in range(len(activations)):
        if activations[node] == highest:
            if to_skip == 0:
                return node
            to_skip -= 1
    return NONE
