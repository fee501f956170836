"""How actions are chosen while learning: the paper's four methods, and one more."""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Ints
from sure_reach.errors import SureReachError
from sure_reach.ideomotor.checks import check_number, check_whole
from sure_reach.ideomotor.memory import NONE, Memory, draw, winner
from sure_reach.ideomotor.task import Task
from sure_reach.kernels import kernel

_NO_TEACHER = np.zeros((0, 0), np.int64)


class Exploration(NamedTuple):
    """Made by the functions below.

    Attributes:
        pursuit: The chance that an action pursues the episode's goal. The others are random.
        shown_effects: (states, goals) the effect that a teacher points to next, or empty.
        shown_actions: (states, goals) the action that a teacher makes it execute, or empty.
        wanted_tries: Above 0, seek out the state–action pairs tried less often than this.
    """

    pursuit: float = 0.0
    shown_effects: Ints = _NO_TEACHER
    shown_actions: Ints = _NO_TEACHER
    wanted_tries: int = 0

    def check_fit(self, states: int, actions: int, effects: int) -> None:
        for shown, count in ((self.shown_effects, effects), (self.shown_actions, actions)):
            fits = shown.shape == (states, effects) and np.all((shown >= 0) & (shown < count))
            if shown.size and not fits:
                raise SureReachError(
                    f"The teacher's table must have the shape {(states, effects)}, states by "
                    f"goals, and hold numbers from 0 to {count - 1}."
                )


def random() -> Exploration:
    return Exploration()


def goal_directed(pursuit: float = 0.5) -> Exploration:
    """Pursue the episode's goal with the weights as they are."""
    check_number("pursuit", pursuit, 0, 1)
    return Exploration(float(pursuit))


def best_effect(shown_effects: Ints, pursuit: float = 0.5) -> Exploration:
    """Pursue the effect that a teacher points to. `shown_effects` is (states, goals)."""
    shown = np.array(shown_effects, np.int64, order="C")
    return goal_directed(pursuit)._replace(shown_effects=shown)


def best_action(task: Task) -> Exploration:
    """Always execute a shortest sequence to the episode's goal."""
    return Exploration(shown_actions=task.best_actions())


def untried_first(tries: int = 1) -> Exploration:
    """Go to the nearest state with an action tried fewer than `tries` times, and try it.

    Once is enough in a deterministic world. With none left, take the least tried action.
    """
    check_whole("tries", tries, 1, 1_000_000_000)
    return Exploration(wanted_tries=int(tries))


@kernel()
def explore(
    memory: Memory, exploration: Exploration, state: int, goal: int, rng: np.random.Generator
) -> int:
    """The next action of a learning episode."""
    actions = memory.tries.shape[1]
    if exploration.shown_actions.size:
        return exploration.shown_actions[state, goal]
    if exploration.wanted_tries:
        return _seek_untried(memory, exploration.wanted_tries, state, rng)
    if rng.random() < exploration.pursuit:
        if exploration.shown_effects.size:
            goal = exploration.shown_effects[state, goal]
        # Where nothing is tied to the goal all nodes tie, so the action is random.
        return winner(memory.weights[state, goal, :actions], rng)
    return draw(actions, rng)


@kernel()
def _seek_untried(memory: Memory, wanted_tries: int, state: int, rng: np.random.Generator) -> int:
    towards = first_step_to_untried(memory, wanted_tries, state)
    merits = np.empty(memory.tries.shape[1])
    for action in range(len(merits)):
        tries = memory.tries[state, action]
        if towards == NONE:
            merits[action] = -tries
        else:
            merits[action] = memory.one_step[state, towards, action] / max(tries, 1)
    return winner(merits, rng)


@kernel()
def first_step_to_untried(memory: Memory, wanted_tries: int, start: int) -> int:
    """The next state on a shortest known way to one with an untried action.

    NONE if the start has one itself, or if no way is known.
    """
    linked, leads_on, fewest_tries = memory.linked, memory.leads_on, memory.fewest_tries
    states, unfinished = len(fewest_tries), False
    for state in range(states):
        unfinished |= leads_on[state] and fewest_tries[state] < wanted_tries
    if fewest_tries[start] < wanted_tries or not unfinished:
        return NONE
    first_steps, queue = np.full(states, NONE), np.full(states, start)
    first_steps[start] = start
    head, tail = 0, 1
    while head < tail:
        here = queue[head]
        head += 1
        for there in range(states):
            if first_steps[there] == NONE and linked[here, there] and leads_on[there]:
                first_steps[there] = there if here == start else first_steps[here]
                if fewest_tries[there] < wanted_tries:
                    return first_steps[there]
                queue[tail] = there
                tail += 1
    return NONE
