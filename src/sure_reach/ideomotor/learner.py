"""The one learner. Its parts combine freely."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.errors import SureReachError
from sure_reach.ideomotor import planning, traces
from sure_reach.ideomotor.association import Afterglow, associate
from sure_reach.ideomotor.checks import check_number, check_whole
from sure_reach.ideomotor.coding import Code, Coding
from sure_reach.ideomotor.exploration import Exploration, explore, random
from sure_reach.ideomotor.memory import NONE, Memory, draw, record, winner
from sure_reach.ideomotor.task import Task
from sure_reach.kernels import kernel

MAX_EPISODES = 1_000_000_000
_BATCH = 10_000  # episodes; Ctrl-C is not heard inside a kernel
MAX_EPISODE_ACTIONS = 1_000


class Learner:
    """Ties actions to their effects, and then gives the action for an effect that is wanted.

    A `Task` is learned with `practise`. Any other world is learned step by step, with
    `begin_episode`, `explore` and `observe`. The defaults are the paper's plain model.

    Args:
        states: 1 makes the weights the same in all situations.
        coding: Tuning, irrelevant actions and noise.
        trace: From `traces`, or any list of factors. By default there is none.
        exploration: From `exploration`. By default it is random.
        readout: From `planning`. It serves `action_for`, and never exploration.
    """

    def __init__(
        self,
        actions: int,
        effects: int,
        states: int = 1,
        *,
        coding: Coding | None = None,
        trace: ArrayLike | None = None,
        exploration: Exploration | None = None,
        readout: planning.Readout = planning.direct,
        seed: int | np.random.SeedSequence | None = None,
    ) -> None:
        coding = coding or Coding()
        self._memory = Memory.blank(states, actions, effects, coding.irrelevant_nodes)
        self.states, self.actions, self.effects = int(states), int(actions), int(effects)
        self.readout = readout
        self._exploration = exploration or random()
        self._exploration.check_fit(states, actions, effects)
        self._code = coding.code(actions)
        self._afterglow = Afterglow.blank(
            traces.direct() if trace is None else trace, actions + coding.irrelevant_nodes
        )
        self._rng = np.random.default_rng(seed)
        self._goal = 0
        if coding.weight_noise_sd:
            self.weights[:] = self._rng.normal(0, coding.weight_noise_sd, self.weights.shape)

    @property
    def memory(self) -> Memory:
        """All that was learned. It can be replaced by one of the same sizes."""
        return self._memory

    @memory.setter
    def memory(self, memory: Memory) -> None:
        if _sizes(memory) != _sizes(self._memory):
            raise SureReachError(
                f"The weights are for {_sizes(memory)}, and this task has {_sizes(self._memory)}."
            )
        self._memory = memory

    @property
    def weights(self) -> Floats:
        """(states, effects, action nodes)"""
        return self._memory.weights

    def practise(self, task: Task, episodes: int, clumsiness: float = 0.0) -> None:
        """Learn from a task. `clumsiness` is the chance that another action slips in unnoticed."""
        check_number("clumsiness", clumsiness, 0, 1)
        if (task.states, task.effects, task.actions) != self._memory.one_step.shape:
            raise SureReachError(
                f"The task has {task.states} states, {task.actions} actions and {task.effects} "
                f"effects, and the learner has {_sizes(self._memory)}."
            )
        self._practise(task, self._exploration, episodes, float(clumsiness), imagined=False)

    def consolidate(self, episodes: int) -> None:
        """Learn from imagined random actions, each with its most frequent effect so far."""
        memory = self._memory
        outcomes = np.where(memory.one_step.any(axis=1), memory.one_step.argmax(axis=1), NONE)
        ends = (outcomes == NONE) | ~memory.leads_on[outcomes]
        task = Task(self.effects, outcomes[..., None], ends)
        self._practise(task, random(), episodes, 0.0, imagined=True)

    def begin_episode(self) -> int:
        """Let the trace fade, and draw the goal that goal-directed exploration pursues."""
        self._afterglow.counts[:] = 0
        self._goal = int(self._rng.integers(self.effects))
        return self._goal

    def explore(self, state: int = 0) -> int:
        """An action to try."""
        check_whole("A state", state, 0, self.states - 1)
        return explore(self._memory, self._exploration, int(state), self._goal, self._rng)

    def observe(self, state: int, action: int, effects: Sequence[int], ended: bool) -> None:
        """Learn that an action gave these effects. Unless it ended there, the last is a state."""
        check_whole("A state", state, 0, self.states - 1)
        check_whole("An action", action, 0, self.actions - 1)
        for effect in effects:
            check_whole("An effect", effect, 0, self.effects - 1)
        if not ended:
            last = effects[-1] if len(effects) else None
            check_whole("An effect after which the episode goes on", last, 0, self.states - 1)
        state, action, seen = int(state), int(action), np.array(effects, np.int64)
        associate(self.weights, self._afterglow, self._code, state, action, seen, self._rng)
        record(self._memory, state, action, seen, bool(ended))

    def has_experienced(self, effect: int) -> bool:
        check_whole("A goal", effect, 0, self.effects - 1)
        return bool(self._memory.linked[:, effect].any())

    def action_for(self, goal: int, state: int = 0) -> int | None:
        """The action node that the goal activates most, or None if no way to it is known."""
        check_whole("A state", state, 0, self.states - 1)
        if not self.has_experienced(goal):
            return None
        activations = self.readout(self._memory, np.array([goal], np.int64))[0, state]
        return winner(activations, self._rng) if activations.any() else None

    def activations(self, readout: planning.Readout | None = None) -> Floats:
        """(goals, states, action nodes) for `scoring.score`, by its own read-out or another."""
        return (readout or self.readout)(self._memory, np.arange(self.effects))

    def _practise(
        self, task: Task, how: Exploration, episodes: int, clumsiness: float, imagined: bool
    ) -> None:
        check_whole("The number of episodes", episodes, 0, MAX_EPISODES)
        parts = self._memory, self._afterglow, self._code, how
        for done in range(0, episodes, _BATCH):
            batch = int(min(_BATCH, episodes - done))
            practise(*parts, task.outcomes, task.ends, clumsiness, imagined, batch, self._rng)
        self._afterglow.counts[:] = 0


def _sizes(memory: Memory) -> str:
    states, effects, actions = memory.one_step.shape
    irrelevant = memory.weights.shape[2] - actions
    others = f", with {irrelevant} irrelevant nodes" if irrelevant else ""
    return f"{states} states, {actions} actions and {effects} effects{others}"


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
    """Each episode, real or imagined, runs from a random state to a random goal or its end."""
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
