"""How task terms change the spreading, and where the read-out then takes the arm."""

import numpy as np
from scipy.ndimage import minimum_filter

from sure_reach.arrays import Floats
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.planners.grid.code import Code, grid_points
from sure_reach.planners.grid.layout import step_sizes
from sure_reach.planners.grid.spreading import follow
from sure_reach.planners.problem import Problem

_AMPLE_ROOM = 0.13  # of the arm's size, from which on a neuron is not inhibited at all
_STEEPNESS = 10.0
_STEPS_PER_CELL = 12  # the read-out needs 9 in a straight line
_STRIDE = 4  # steps between waypoints
_HOMING = 1.5  # cells
_BEARABLE = 0.5  # radians of surcharge above the best goal's


def goal_for(code: Code, problem: Problem) -> Floats:
    """P_goal, with each posture weighted as the task ranks it."""
    goals = problem.goals
    return code.activity(goals.postures, goals.weights)


def gates_for(code: Code, problem: Problem) -> Floats:
    """(muscles, neurons) factors on each sweep's activation.

    A neuron is inhibited near an obstacle, and silent in contact or beyond a joint's range. A
    muscle's layer is scaled by ν, which falls with its joint's cost and is 0 under a lock.
    """
    task, centres = problem.task, code.centres()
    cheapest = np.where(task.locked, np.inf, task.costs).min()
    layers = np.where(task.locked, 0.0, cheapest / task.costs)
    beyond = np.abs(_offsets(code, centres - (problem.bounds[0] + problem.bounds[1]) / 2))
    is_within = (beyond < (problem.bounds[1] - problem.bounds[0]) / 2 + code.spacing).all(axis=1)
    is_free = is_within & (problem.checker.clearance(centres, ROUNDING) > 0)
    neurons = is_free * _disinhibition(code, problem.checker) if task.obstacles else is_free
    return np.outer(np.repeat(layers, 2), neurons)


def _disinhibition(code: Code, checker: CollisionChecker) -> Floats:
    """From 0 to 1 for each neuron, by the least room in its cell.

    Links span several cells, so activation leaps over a few silent neurons. Only inhibition that
    sets in well before contact, and steeply, turns the read-out aside.
    """
    ample = _AMPLE_ROOM * workspace_of(checker.body).size
    halves = tuple(
        first + spacing / 2 * np.arange(-1, 2 * count)
        for first, spacing, count in zip(code.first, code.spacing, code.counts, strict=True)
    )
    arm = checker.body.arm
    rooms = checker.obstacle_clearance(grid_points(halves).clip(arm.lower, arm.upper), ample)
    rooms = minimum_filter(rooms.reshape(2 * code.counts + 1), 3)
    least = rooms[(slice(1, None, 2),) * rooms.ndim].ravel()
    return np.exp(_STEEPNESS * (least - least.max()) / ample)


def read_out(code: Code, activation: Floats, problem: Problem) -> Floats:
    """The way that the muscles take, ending on a goal. It is not yet checked.

    The code cannot tell postures within a cell apart, so the last leg is straight: to the best of
    the goals around the posture at which the read-out comes to rest, or else to the best of all.
    """
    steps, goals = _STEPS_PER_CELL * int(code.counts.sum()), problem.goals.postures
    bounds = (problem.bounds[0], problem.bounds[1])
    postures = follow(code, activation, problem.start, steps, step_sizes(code), *bounds)[::_STRIDE]
    last = np.abs((goals - postures[-1]) / code.spacing).max(axis=1)
    is_fit = problem.goals.surcharges <= problem.goals.surcharges[0] + _BEARABLE
    goal = goals[np.argmax((last <= _HOMING) & is_fit)]
    cells = np.abs((goal - postures) / code.spacing).max(axis=1)
    return np.vstack([postures[: np.argmax(cells <= cells.min() + 0.5) + 1], goal])


def _offsets(code: Code, differences: Floats) -> Floats:
    """The short way round, where the code is periodic."""
    period = code.spacing * code.counts
    return differences - code.periodic * period * np.round(differences / period)
