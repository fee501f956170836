"""The paper's tasks: a child throws a ball or a paper plane."""

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats, Ints
from sure_reach.ideomotor.memory import NONE
from sure_reach.ideomotor.task import Task

GRAVITY = 9.81  # m/s²
PEAKS = np.array([0.3, 0.6, 0.9, 1.2])  # m above the hand: Case 4's throws, and its effect nodes
LAUNCH_SPEEDS = np.sqrt(2 * GRAVITY * PEAKS)  # m/s
FLIGHT_SECONDS = 1.0


def one_to_one(actions: int) -> Task:
    """Cases 1 and 2: each throw reaches a height of its own."""
    return _single_throws(actions, np.arange(actions))


def paper_plane() -> Task:
    """Case 3: up to the fourth of seven throws the plane flies further, and then less far."""
    return _single_throws(4, [0, 1, 2, 3, 2, 1, 0])


def ball_flight(rate: int) -> Task:
    """Case 4: the ball's height is seen `rate` times a second, for the second after the throw."""
    times = np.arange(1, round(rate * FLIGHT_SECONDS) + 1) / rate
    heights = np.outer(LAUNCH_SPEEDS, times) - GRAVITY / 2 * times**2
    return _single_throws(len(PEAKS), height_effects(heights))


def fastest_flight(rate: int) -> Task:
    """Case 4 with only the strongest throw counted, which passes every height soonest."""
    outcomes = ball_flight(rate).outcomes[0]
    outcomes[:-1] = NONE
    return _single_throws(len(PEAKS), outcomes)


def height_effects(heights: Floats) -> Ints:
    """The effect node nearest to each height, in metres above the hand."""
    return np.abs(np.subtract.outer(heights, PEAKS)).argmin(axis=-1)


def sequences(actions: int) -> Task:
    """Case 5: each action takes the hand to a height. Rising by two or more throws the ball.

    The first `actions` effects are the ball in the hand, and the rest are ever higher throws.
    """
    rise = np.arange(actions) - np.arange(actions)[:, None]
    thrown = rise > 1
    outcomes = np.where(thrown, actions - 2 + rise, np.arange(actions))
    return Task(2 * actions - 2, outcomes[..., None], thrown)


def teachers_way(actions: int) -> Ints:
    """(states, effects) the effect that a teacher of Case 5 points to next, for each goal.

    The hand rises one height at a time, and a throw is always wound up from the lowest.
    """
    state, goal = np.indices((actions, 2 * actions - 2))
    return np.where(goal < actions, np.minimum(goal, state + 1), np.where(state == 0, goal, 0))


def _single_throws(effects: int, outcomes: ArrayLike) -> Task:
    by_action = np.asarray(outcomes)
    actions = len(by_action)
    return Task(effects, by_action.reshape(1, actions, -1), np.ones((1, actions), np.bool_))
