"""The one learning rule: nodes that are active together are tied together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats, Ints
from sure_reach.errors import SureReachError
from sure_reach.ideomotor.coding import Code, encode_action
from sure_reach.kernels import kernel

MAX_TRACE = 10_000
_ACTIONS, _EFFECTS = 0, 1


class Afterglow(NamedTuple):
    """The episode's recent actions, whose nodes are still active, in a ring as long as the trace.

    Attributes:
        trace: (length,) the paper's f, by the number of effects since an action's first.
        states: (length,) the state that each action started from.
        nodes: (length, action nodes) what each activated.
        onsets: (length,) the episode's count of effects when each was executed.
        counts: The episode's number of actions and of effects so far. Zeros begin an episode.
    """

    trace: Floats
    states: Ints
    nodes: Floats
    onsets: Ints
    counts: Ints

    @classmethod
    def blank(cls, trace: ArrayLike, action_nodes: int) -> "Afterglow":
        factors = np.asarray(trace)
        is_list = factors.dtype.kind in "iuf" and factors.ndim == 1
        if not (
            is_list and 0 < len(factors) <= MAX_TRACE and np.all((factors >= 0) & (factors <= 1))
        ):
            raise SureReachError(
                f"A trace must be a list of 1 to {MAX_TRACE} factors from 0 to 1, "
                f"not {trace!r:.60}."
            )
        length = len(factors)
        return cls(
            factors.astype(np.float64),
            np.zeros(length, np.int64),
            np.zeros((length, action_nodes)),
            np.zeros(length, np.int64),
            np.zeros(2, np.int64),
        )


@kernel()
def associate(
    weights: Floats,
    afterglow: Afterglow,
    code: Code,
    state: int,
    action: int,
    effects: Ints,
    rng: np.random.Generator,
) -> None:
    """Tie each of an action's effects to it and, through the trace, to the actions before it."""
    counts = afterglow.counts
    slot = counts[_ACTIONS] % len(afterglow.trace)
    afterglow.states[slot] = state
    afterglow.onsets[slot] = counts[_EFFECTS]
    encode_action(code, action, rng, afterglow.nodes[slot])
    counts[_ACTIONS] += 1
    for effect in effects:
        _strengthen(weights, afterglow, effect, 1.0)
        if code.node_noise_sd > 0:
            for node in range(weights.shape[1]):
                _strengthen(weights, afterglow, node, code.node_noise_sd * rng.standard_normal())
        counts[_EFFECTS] += 1


@kernel()
def _strengthen(weights: Floats, afterglow: Afterglow, effect: int, activation: float) -> None:
    """m[s(u), effect, :] += f(t - u) · activation · A(u), for each action u within the trace."""
    trace, states, nodes, onsets, counts = afterglow
    for back in range(min(counts[_ACTIONS], len(trace))):
        slot = (counts[_ACTIONS] - 1 - back) % len(trace)
        age = counts[_EFFECTS] - onsets[slot]
        if age >= len(trace):
            break
        state, strength = states[slot], trace[age] * activation
        for node in range(nodes.shape[1]):
            weights[state, effect, node] += strength * nodes[slot, node]
