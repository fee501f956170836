"""Which goal to go to, and by which way."""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.checker import ROUNDING
from sure_reach.geometry.collision.swept_clearance import World
from sure_reach.geometry.ik import EXACT, IK
from sure_reach.geometry.simd import WIDTH
from sure_reach.planners.free_postures import many_free_postures
from sure_reach.planners.goals import Choices, drawbacks, looks_ahead, ranked
from sure_reach.planners.shortening import cost_of
from sure_reach.planners.tree.search import MOST_GOALS, Search
from sure_reach.planners.windings import long_ways, periods_of
from sure_reach.task.targets import HandTarget

# Budgets, in collision checks.
_RETRY = 400
_BRIEF = 3_000
_IMPROVEMENT = 2_000
_USUAL = 30_000
_PATIENT = 250_000

_MOST_RETRIES = 6
_FAVOURITES = 6
_STRAIGHT_TRIES = 24
_CLOSE_ENOUGH = 0.01  # of the path's cost
_ROUGH, _FINE = 60, 250  # efforts of shortening


class _Route(NamedTuple):
    path: Floats
    surcharge: float  # its goal's


def brief_path(search: Search, goal: Floats) -> Floats | None:
    """A path to one posture, if there is an easy one."""
    world = strict_world(search, goal)
    found = search.connect(world, goal[None], _BRIEF)
    return None if found is None else search.shorten(world, found[0])


def best_path(search: Search, choices: Choices, room: float, seed: int) -> Floats:
    """The cheapest path found to any of the choices. Raises `BlockedError` if there is none."""
    world = strict_world(search, choices.postures[0])
    route = _first_route(search, world, choices, seed)
    if isinstance(choices.target, HandTarget) or (search.task.costs != 1).any():
        return _improved(search, world, choices, route, room)
    return search.shorten(world, route.path)


def strict_world(search: Search, goal: Floats) -> World:
    """With a hair more margin, so that rounding cannot fail a later check of part of the path."""
    world = search.checker.world
    hair = min(search.checker.clearance([search.start, goal], 4 * ROUNDING)) / 2
    return world._replace(margins=world.margins + hair)


def _first_route(search: Search, world: World, choices: Choices, seed: int) -> _Route:
    """The search widens: the best goals, all of them, a denser set, and the long ways round."""
    checker, start, task, postures = search.checker, search.start, search.task, choices.postures
    stages = [(_FAVOURITES, _RETRY)] if len(postures) > _FAVOURITES else []
    for count, budget in [*stages, (len(postures), _USUAL)]:
        if found := search.connect(world, postures[:count], budget):
            return _Route(found[0], choices.surcharges[found[1]])
    if isinstance(choices.target, HandTarget):
        more = many_free_postures(checker, start, choices.target, task, seed)
        postures = np.vstack([postures[: MOST_GOALS // 8], more[: MOST_GOALS * 3 // 4]])
    others = long_ways(postures, start, periods_of(checker.body, choices.target), task)
    for goals, budget in [(postures, _USUAL), (np.vstack([postures, others]), _PATIENT)]:
        if found := search.connect(world, goals, budget):
            return _Route(found[0], choices.surcharges.max())
    raise search.failure()


def _improved(search: Search, world: World, choices: Choices, first: _Route, room: float) -> Floats:
    """Search again, each time among the goals that could still do better."""

    def total(route: _Route) -> float:
        return cost_of(route.path, search.task.costs) + route.surcharge

    def polished(route: _Route, effort: int) -> _Route:
        route = route._replace(path=search.shorten(world, route.path, effort))
        return _slid(search, world, choices, route, room)

    best, until = polished(first, _ROUGH), search.work + _IMPROVEMENT
    for index in np.flatnonzero(choices.costs[:_STRAIGHT_TRIES] < total(best)):
        if search.is_clear(world, search.start, choices.postures[index]):
            straight = np.array([search.start, choices.postures[index]])
            best = _Route(straight, choices.surcharges[index])
            break
    for retry in range(_MOST_RETRIES):
        least = total(best)
        hopeful = np.count_nonzero(choices.costs < least - _CLOSE_ENOUGH * (least - best.surcharge))
        if hopeful == 0 or search.work > until or search.is_late():
            break
        count = hopeful if retry % 2 == 0 else min(hopeful, _FAVOURITES)
        longest = least - choices.surcharges.min()
        if found := search.connect(world, choices.postures[:count], _RETRY, longest):
            other = polished(_Route(found[0], choices.surcharges[found[1]]), _ROUGH)
            best = min(best, other, key=total)
    return search.shorten(world, polished(best, _FINE).path, _FINE)


def _slid(search: Search, world: World, choices: Choices, route: _Route, room: float) -> _Route:
    """With its end moved towards the last corner, among the postures that reach the target."""
    task, target, path = search.task, choices.target, route.path
    if not isinstance(target, HandTarget) or looks_ahead(task):
        return route
    ik = IK(search.checker.body, target, task.lower, task.upper, task.costs)
    shares = np.linspace(1, 0, WIDTH, endpoint=False)[:, None] ** 2
    anchors = path[-1] + shares * (path[-2] - path[-1])
    ends = ik.attempt(np.tile(path[-1], (WIDTH, 1)), anchors, steps=8).within(EXACT)
    options = ranked(target, ends, drawbacks(search.checker, target, ends, room), path[-2], task)
    for index in np.flatnonzero(options.costs < cost_of(path[-2:], task.costs) + route.surcharge):
        if search.is_clear(world, path[-2], options.postures[index]):
            return _Route(
                np.vstack([path[:-1], options.postures[index]]), options.surcharges[index]
            )
    return route
