"""The loop that practises every tabulated task, whether real or imagined."""

import numpy as np

from sure_reach.arrays import Bools, Ints
from sure_reach.ideomotor.association import Afterglow, associate
from sure_reach.ideomotor.coding import Code
from sure_reach.ideomotor.exploration import Exploration, explore
from sure_reach.ideomotor.memory import NONE, Memory, draw, record
from sure_reach.kernels import kernel

MAX_EPISODE_ACTIONS = 1_000


@kernel()
def practise(
    memory: Memory,
    afterglow: Afterglow,
    code: Code,
    exploration: Exploration,
    outcomes: Ints,
    ends: Bools,
    clumsiness: float,
    imagined: bool,
    episodes: int,
    rng: np.random.Generator,
) -> None:
    """Each episode starts in a random state, and lasts until a random goal is met or it ends."""
    states, effects, actions = memory.one_step.shape
    for _ in range(episodes):
        afterglow.counts[:] = 0
        state, goal = draw(states, rng), draw(effects, rng)
        for _ in range(MAX_EPISODE_ACTIONS):
            intended = executed = explore(memory, exploration, state, goal, rng)
            if clumsiness > 0 and rng.random() < clumsiness:
                executed = (intended + 1 + draw(actions - 1, rng)) % actions
            seen, ended = outcomes[state, executed], ends[state, executed]
            if seen[0] == NONE:
                seen = seen[:0]
            associate(memory.weights, afterglow, code, state, intended, seen, rng)
            if not imagined:
                record(memory, state, intended, seen, ended)
            if ended or seen[-1] == goal:
                break
            state = seen[-1]
