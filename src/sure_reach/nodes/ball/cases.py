"""The paper's five cases as `ball_task` plays them: what an action does, and how that looks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats, Ints
from sure_reach.errors import SureReachError
from sure_reach.ideomotor import ball_tasks
from sure_reach.ideomotor.task import Task
from sure_reach.simulation.ball import STEPS_PER_SECOND, Ball

SIZES = {1: (2, 250), 2: (2, 250), 3: (7, 7), 4: (4, 4), 5: (3, 96)}  # actions, least and most
_PAPER_SIZES = {1: 4, 2: 4, 3: 7, 4: 4, 5: 4}
_IRRELEVANT_ACTIONS = 16  # in Case 2
_FARTHEST = 1.2  # m
_HIGHEST_HAND = 0.6  # m, in Case 5
_CARRYING = 0.3  # how long it takes to move the hand, as a share of a throw
_PHASE = np.linspace(0, 1, 61)


class Move(NamedTuple):
    """What one action does. Its effects are seen at even intervals, the last at its end.

    Attributes:
        hand, ball: (frames, 3) positions from start to end. The hand's is where it holds the ball.
        duration: As a share of a throw's.
    """

    effects: Ints
    hand: Floats
    ball: Floats
    duration: float = 1.0


class Case(NamedTuple):
    """`places` is (effects, 3), `rests` is the hand's (states, 3), and `move(state, action)`."""

    title: str
    task: Task
    places: Floats
    meanings: list[str]  # of the effects
    rests: Floats
    move: Callable[[int, int], Move]
    irrelevant_actions: int = 0


def ball_case(number: int, size: int, sample_rate: int) -> Case:
    """A `size` of 0 is the paper's."""
    least, most = SIZES[number]
    size = size or _PAPER_SIZES[number]
    if not least <= size <= most:
        valid = f"from {least} to {most}" if least < most else str(least)
        raise SureReachError(
            f"The size of case {number} must be {valid}, or 0 for the paper's, not {size}."
        )
    return {
        1: lambda: _one_to_one(size),
        2: lambda: _one_to_one(size)._replace(
            title="Throws among irrelevant actions", irrelevant_actions=_IRRELEVANT_ACTIONS
        ),
        3: _paper_plane,
        4: lambda: _flight(sample_rate),
        5: lambda: _sequences(size),
    }[number]()


def _one_to_one(size: int) -> Case:
    task, peaks = ball_tasks.one_to_one(size), _evenly(size, _FARTHEST)

    def move(state: int, action: int) -> Move:
        effects = task.outcomes[state, action]
        return Move(effects, _points(0), _points(_arc(peaks[effects[0]])))

    return Case(
        "A height for each throw", task, _points(peaks), _said("{} high", peaks), _points(0), move
    )


def _paper_plane() -> Case:
    task = ball_tasks.paper_plane()
    distances, peaks = _evenly(task.effects, _FARTHEST), _evenly(task.actions, _FARTHEST)

    def move(state: int, action: int) -> Move:
        effects = task.outcomes[state, action]
        return Move(effects, _points(0), _points(_arc(peaks[action]), distances[effects] * _PHASE))

    return Case(
        "The paper plane",
        task,
        _points(0, distances),
        _said("{} away", distances),
        _points(0),
        move,
    )


def _flight(rate: int) -> Case:
    ball = Ball(ball_tasks.GRAVITY)

    def move(state: int, action: int) -> Move:
        heights = ball.throw(ball_tasks.LAUNCH_SPEEDS[action], ball_tasks.FLIGHT_SECONDS)
        interval = STEPS_PER_SECOND // rate
        effects = ball_tasks.height_effects(heights[interval::interval])
        return Move(effects, _points(0), _points(heights))

    task, peaks = ball_tasks.ball_flight(rate), ball_tasks.PEAKS
    return Case(
        "The whole flight", task, _points(peaks), _said("passes {}", peaks), _points(0), move
    )


def _sequences(size: int) -> Case:
    task, held = ball_tasks.sequences(size), np.linspace(0, _HIGHEST_HAND, size)
    heights = np.concatenate([held, _HIGHEST_HAND + _evenly(size - 2, _FARTHEST - _HIGHEST_HAND)])

    def move(state: int, action: int) -> Move:
        effects, hand = (
            task.outcomes[state, action],
            np.interp(_PHASE, (0, 1), held[[state, action]]),
        )
        if not task.ends[state, action]:
            return Move(effects, _points(hand), _points(hand), _CARRYING)
        swing = hand[::8]
        flight = held[action] + _arc(heights[effects[0]] - held[action])
        waiting = np.full_like(flight, held[action])
        return Move(effects, _points(np.r_[swing, waiting]), _points(np.r_[swing, flight]))

    meanings = _said("held at {}", held) + _said("thrown to {}", heights[size:])
    return Case("Sequences", task, _points(heights), meanings, _points(held), move)


def _said(phrase: str, lengths: Floats) -> list[str]:
    return [phrase.format(f"{length:.2f} m") for length in lengths]


def _evenly(count: int, last: float) -> Floats:
    return last * np.arange(1, count + 1) / count


def _arc(peak: float) -> Floats:
    return 4 * peak * _PHASE * (1 - _PHASE)


def _points(z: ArrayLike, x: ArrayLike = 0) -> Floats:
    return np.column_stack(np.broadcast_arrays(x, 0.0, z)).astype(np.float64)
