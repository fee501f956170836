"""From a goal to the activation of the action nodes: directly, or by planning.

Each read-out takes a memory and (goals,) effects, and gives (goals, states, action nodes)
activations. They are all zero in a state from which no way to the goal is known.
"""

from collections.abc import Callable

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.ideomotor.memory import Memory
from sure_reach.kernels import kernel

Readout = Callable[[Memory, Ints], Floats]

DISCOUNT = 0.99  # per action: of two equally sure ways, the shorter wins
_SETTLED = 1e-9  # a relative gain in value that is not worth passing on


def direct(memory: Memory, goals: Ints) -> Floats:
    """Strong ideomotor theory: the goal's node activates the actions that it is tied to."""
    return memory.weights.transpose(1, 0, 2)[goals]


def spreading(memory: Memory, goals: Ints) -> Floats:
    """The paper's planning: activation spreads along the weights, from the goal outwards."""
    activations = np.ascontiguousarray(direct(memory, goals))
    tied = memory.weights.max(axis=2) > 0
    for goal, of_goal in zip(goals, activations, strict=True):
        _spread(memory.weights, tied, memory.leads_on, goal, of_goal)
    return activations


def exact(memory: Memory, goals: Ints) -> Floats:
    """Dynamic programming on the one-step table: the discounted chance to reach the goal."""
    states, effect_count, _ = memory.one_step.shape
    effects, sources = np.nonzero(memory.linked.T)
    link, actions = np.nonzero(memory.one_step[sources, effects])
    effects, sources, actions = effects[link], sources[link], np.ascontiguousarray(actions)
    shares = memory.one_step[sources, effects, actions] / memory.one_step.sum(1)[sources, actions]
    firsts = np.searchsorted(effects, np.arange(effect_count + 1))
    values = np.zeros((len(goals), states, memory.weights.shape[2]))
    for goal, of_goal in zip(goals, values, strict=True):
        _back_up(firsts, sources, actions, shares, memory.leads_on, goal, of_goal)
    return values


READOUTS: dict[str, Readout] = {"direct": direct, "spreading": spreading, "exact": exact}


@kernel()
def _spread(weights: Floats, tied: Bools, leads_on: Bools, goal: int, activations: Floats) -> None:
    """Fill in the states that are not tied to the goal, layer by layer.

    The states tied to the goal are layer 1. A state tied to layer k joins layer k + 1, and each
    of its actions takes its largest weight to layer k.
    """
    states, nodes = activations.shape
    layers = np.zeros(states, np.int64)
    for state in range(states):
        layers[state] = tied[state, goal]
    layer, grew = 1, True
    while grew:
        grew = False
        for nearer in range(states):
            if layers[nearer] != layer or not leads_on[nearer]:
                continue
            for state in range(states):
                if tied[state, nearer] and (layers[state] == 0 or layers[state] > layer):
                    layers[state], grew = layer + 1, True
                    for node in range(nodes):
                        weight = weights[state, nearer, node]
                        activations[state, node] = max(activations[state, node], weight)
        layer += 1


@kernel()
def _back_up(
    firsts: Ints,
    sources: Ints,
    actions: Ints,
    shares: Floats,
    leads_on: Bools,
    goal: int,
    values: Floats,
) -> None:
    """Value iteration that passes on only what changed, so one round per state in a sure world.

    Entries firsts[e]:firsts[e + 1] list the states and actions that gave effect e, and its share
    of all that they gave.
    """
    states = len(values)
    best, passed_on, gains = np.zeros(states), np.zeros(states), np.zeros(len(leads_on))
    gains[goal] = 1.0
    changed = True
    while changed:
        for effect in range(len(gains)):
            if gains[effect] > 0:
                for entry in range(firsts[effect], firsts[effect + 1]):
                    state, action = sources[entry], actions[entry]
                    values[state, action] += shares[entry] * gains[effect]
                    best[state] = max(best[state], values[state, action])
                gains[effect] = 0.0
        changed = False
        for state in range(states):
            gain = best[state] - passed_on[state]
            if state != goal and leads_on[state] and gain > _SETTLED * best[state]:
                gains[state], passed_on[state], changed = DISCOUNT * gain, best[state], True
