"""How task terms change the spreading, and where the read-out then takes the arm."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.planners.grid.code import Code
from sure_reach.planners.grid.layout import step_sizes
from sure_reach.planners.grid.spreading import follow
from sure_reach.task.task import Task

_STEPS_PER_CELL = 12  # the read-out needs 9 in a straight line
_AMPLE_ROOM = 0.04  # metres, from which on a neuron is not inhibited at all
_ARRIVED = 0.5  # cells


def gates_for(code: Code, task: Task, clearance: Floats, lower: Floats, upper: Floats) -> Floats:
    """(muscles, neurons) factors on each sweep's activation.

    Neurons are inhibited by their lack of room, and silenced if no posture within the bounds
    excites them. A muscle's layer is scaled by ν, which falls with its joint's cost and is 0 for
    a locked joint.
    """
    movable = np.where(task.locked, np.inf, task.costs)
    layers = np.where(task.locked, 0.0, movable.min() / task.costs)
    centres = code.centres()
    middle = np.where(np.isfinite(lower), lower, 0.0) + np.where(np.isfinite(upper), upper, 0.0)
    within = np.abs(offsets(code, middle / 2, centres)) < (upper - lower) / 2 + code.spacing
    neurons = within.all(axis=1) * np.clip(clearance / _AMPLE_ROOM, 0.0, 1.0)
    return np.outer(np.repeat(layers, 2), neurons)


def offsets(code: Code, start: Floats, end: Floats) -> Floats:
    """From `start` to `end`, the short way round where the code is periodic."""
    period = code.spacing * code.counts
    return end - start - code.periodic * period * np.round((end - start) / period)


def read_out(
    code: Code, activation: Floats, start: Floats, goals: Floats, lower: Floats, upper: Floats
) -> Floats:
    """The postures that the muscles lead through, until they are near one of `goals`.

    A population code cannot tell postures within a cell apart, so the rest is left to homing.
    If the read-out never gets that near, this ends where it came nearest.
    """
    steps = _STEPS_PER_CELL * int(code.counts.sum())
    postures = follow(code, activation, start, steps, step_sizes(code), lower, upper)[::3]
    cells = np.abs(offsets(code, postures[:, None], goals) / code.spacing).max(axis=2).min(axis=1)
    return postures[: np.argmax(cells <= max(_ARRIVED, cells.min())) + 1]
