"""A deterministic task as a table, which the learner can practise without leaving compiled code."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.errors import SureReachError
from sure_reach.ideomotor.memory import NONE, check_sizes


@dataclass(frozen=True, eq=False)
class Task:
    """What each action does in each state. A task with one state is free of context.

    Attributes:
        effects: The number of effect nodes.
        outcomes: (states, actions, samples) the effects that follow an action, in order. NONE
            throughout is an action that ends the episode with no effect.
        ends: (states, actions) whether the episode is then over. If not, the last effect is the
            next state.
    """

    effects: int
    outcomes: Ints
    ends: Bools

    def __post_init__(self) -> None:
        outcomes, ends = np.ascontiguousarray(self.outcomes), np.ascontiguousarray(self.ends, bool)
        if outcomes.dtype.kind != "i" or ends.ndim != 2 or outcomes.shape[:-1] != ends.shape:
            raise SureReachError(
                "A task needs integer outcomes of shape (states, actions, samples) and ends of "
                f"shape (states, actions), not {outcomes.shape} and {ends.shape}."
            )
        object.__setattr__(self, "outcomes", outcomes.astype(np.int64))
        object.__setattr__(self, "ends", ends)
        check_sizes(self.states, self.actions, self.effects, 0)
        given = outcomes[~((outcomes == NONE).all(axis=2) & ends)]
        if not outcomes.size or np.any((given < 0) | (given >= self.effects)):
            raise SureReachError(f"A task's outcomes must be effects from 0 to {self.effects - 1}.")
        if np.any(outcomes[~ends, -1] >= self.states):
            raise SureReachError(
                f"An action that does not end the episode must lead to a state from 0 to "
                f"{self.states - 1}."
            )

    @property
    def states(self) -> int:
        return self.outcomes.shape[0]

    @property
    def actions(self) -> int:
        return self.outcomes.shape[1]

    @cached_property
    def fewest_actions(self) -> Floats:
        """(states, effects) the length of a shortest sequence to each goal, or inf."""
        from scipy.sparse.csgraph import shortest_path

        neighbours = np.zeros((self.states, self.states))
        neighbours[np.nonzero(~self.ends)[0], self.outcomes[~self.ends, -1]] = 1
        between = shortest_path(neighbours, unweighted=True)
        fewest = np.full((self.states, self.effects), np.inf)
        for last in range(self.states):
            goals = np.setdiff1d(self.outcomes[last], NONE)
            fewest[:, goals] = np.minimum(fewest[:, goals], between[:, last, None] + 1)
        return fewest

    def best_actions(self) -> Ints:
        """(states, effects) the first action of a shortest sequence to each goal."""
        best = np.empty((self.states, self.effects), np.int64)
        for state, (outcomes, ends) in enumerate(zip(self.outcomes, self.ends, strict=True)):
            remaining = np.full((self.actions, self.effects), np.inf)
            remaining[~ends] = self.fewest_actions[outcomes[~ends, -1]]
            remaining[(outcomes[..., None] == np.arange(self.effects)).any(axis=1)] = 0
            best[state] = remaining.argmin(axis=0)
        return best
