"""Which goal to go to, and by which way."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collisions import ROUNDING
from sure_reach.geometry.lanes import WIDTH
from sure_reach.geometry.solver import EXACT, Solver
from sure_reach.geometry.survey import World
from sure_reach.planners.goals import Choices, ranked
from sure_reach.planners.shortening import cost_of
from sure_reach.planners.tree.search import Search
from sure_reach.planners.windings import long_ways, periods_of
from sure_reach.task.targets import HandTarget

# Budgets, in surveys.
_BRIEF = 3_000
_SHORT_WAY = 50_000
_PATIENT = 250_000
_RETRY = 400
_IMPROVEMENT = 1500

_MOST_RETRIES = 8
_FAVOURITES = 6
_STRAIGHT_TRIES = 24
_CLOSE_ENOUGH = 0.02  # of the best conceivable cost


def best_path(search: Search, choices: Choices, patient: bool) -> Floats | None:
    """The cheapest path found. An impatient search soon gives up."""
    world = strict_world(search, choices.postures[0])
    found = _first_path(search, world, choices, patient)
    if found is None:
        return None
    path, surcharge = found
    path = search.shorten(world, path)
    if not isinstance(choices.target, HandTarget) or not patient:
        return path
    return _improved(search, world, choices, path, surcharge)


def strict_world(search: Search, goal: Floats) -> World:
    """With a hair more margin, so that rounding cannot fail a later check of part of the path."""
    world = search.checker.world
    hair = search.checker.clearance([search.start, goal], 4 * ROUNDING).min() / 2
    return world._replace(margins=world.margins + hair)


def _first_path(
    search: Search, world: World, choices: Choices, patient: bool
) -> tuple[Floats, float] | None:
    """A path, and its goal's surcharge. The search widens from the best goals to all."""
    start, task, postures = search.start, search.task, choices.postures
    if search.is_clear(world, start, postures[0]):
        return np.array([start, postures[0]]), choices.surcharges[0]
    stages = [(_FAVOURITES, _RETRY)] if len(postures) > _FAVOURITES else []
    for count, budget in [*stages, (len(postures), _SHORT_WAY if patient else _BRIEF)]:
        if found := search.connect(world, postures[:count], budget):
            return found[0], choices.surcharges[found[1]]
    if not patient:
        return None
    periods = periods_of(search.checker.body, choices.target)
    postures = np.vstack([postures[:256], long_ways(postures[:32], start, periods, task)])
    found = search.connect(world, postures, _PATIENT)
    return None if found is None else (found[0], choices.surcharges.max())


def _improved(
    search: Search, world: World, choices: Choices, path: Floats, surcharge: float
) -> Floats:
    """Search again, each time among the goals that could still do better."""
    start, costs, until = search.start, search.task.costs, search.work + _IMPROVEMENT
    slides = not choices.surcharges.any()
    best = _slid(search, world, choices, path) if slides else path
    least = cost_of(best, costs) + surcharge
    for index in np.flatnonzero(choices.costs[:_STRAIGHT_TRIES] < least):
        if search.is_clear(world, start, choices.postures[index]):
            best, least = np.array([start, choices.postures[index]]), choices.costs[index]
            break
    for retry in range(_MOST_RETRIES):
        slack = _CLOSE_ENOUGH * (least - surcharge)
        hopeful = np.count_nonzero(choices.costs < least - slack)
        if hopeful == 0 or search.work > until or search.is_late():
            break
        count = hopeful if retry % 2 == 0 else min(hopeful, _FAVOURITES)
        if found := search.connect(world, choices.postures[:count], _RETRY):
            path = search.shorten(world, found[0])
            path = _slid(search, world, choices, path) if slides else path
            if (cost := cost_of(path, costs) + choices.surcharges[found[1]]) < least:
                best, least, surcharge = path, cost, choices.surcharges[found[1]]
    return search.shorten(world, best)


def _slid(search: Search, world: World, choices: Choices, path: Floats) -> Floats:
    """The path with its end moved, among the postures that reach the target, towards its way."""
    task, target = search.task, choices.target
    if not isinstance(target, HandTarget) or len(path) == 2:
        return path
    solver = Solver(search.checker.body, target, task.lower, task.upper, task.costs)
    shares = np.linspace(1, 0, WIDTH, endpoint=False)[:, None] ** 2
    ends = solver.attempt(
        np.tile(path[-1], (WIDTH, 1)), path[-1] + shares * (path[-2] - path[-1]), 8
    )
    slid = ends.within(EXACT)
    options = ranked(target, slid, np.zeros(len(slid)), path[-2], task)
    for end in options.postures[options.costs < cost_of(path[-2:], task.costs)][::2]:
        if search.is_clear(world, path[-2], end):
            return np.vstack([path[:-1], end])
    return path
