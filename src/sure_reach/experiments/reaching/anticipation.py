"""The second experiment: where a movement ends depends on the target after it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist

from sure_reach.arrays import Floats
from sure_reach.experiments.reaching.controller import Controller, Movement, degrees_between
from sure_reach.experiments.reaching.protocol import CM, Protocol
from sure_reach.planners.grid.networks import anticipate


class Route(NamedTuple):
    """From the start to the via target, and on to one of the two last targets."""

    to_via: Movement
    onward: Movement


class MovementSet(NamedTuple):
    """The routes to T1 and T2: without anticipation, and for each α."""

    control: list[Route]
    by_alpha: list[list[Route]]


def run_sets(controller: Controller, rng: np.random.Generator) -> list[MovementSet]:
    count = controller.protocol.movement_sets
    return [_run_set(controller, *_separated_places(controller, rng)) for _ in range(count)]


def _separated_places(
    controller: Controller, rng: np.random.Generator
) -> tuple[Floats, Floats, list[Floats]]:
    """The start posture, the via target, and T1 and T2."""
    while True:
        postures = [controller.random_posture(rng) for _ in range(4)]
        hands = [controller.hand(posture) for posture in postures]
        if pdist(hands).min() >= controller.protocol.separation_cm * CM:
            return postures[0], hands[1], hands[2:]


def _run_set(
    controller: Controller, start: Floats, via: Floats, targets: list[Floats]
) -> MovementSet:
    networks = controller.networks
    goal = networks.recall(via)
    afterwards = [(target, controller.prepare(target)) for target in targets]

    def route(via_activation: Floats, target: Floats, activation: Floats) -> Route:
        to_via = controller.move(start, via, via_activation)
        return Route(to_via, controller.move(to_via.end, target, activation))

    plain = networks.spread(goal)
    return MovementSet(
        [route(plain, target, activation) for target, activation in afterwards],
        [
            [
                route(networks.spread(anticipate(goal, activation, alpha)), target, activation)
                for target, activation in afterwards
            ]
            for alpha in controller.protocol.alphas
        ],
    )


def via_posture_difference(routes: list[Route]) -> float:
    first, second = routes
    return degrees_between(first.to_via.end, second.to_via.end)


def _transition(routes: list[Route]) -> float:
    return float(np.mean([degrees_between(move.start, move.end) for _, move in routes]))


def _duration(routes: list[Route], radius_cm: float) -> float:
    """NaN, which excludes the set, if either movement never arrived."""
    return float(np.mean([onward.steps_to(radius_cm) for _, onward in routes]))


def _effects(movements: MovementSet, radius_cm: float) -> list[list[float]]:
    """For each α: the difference at the via target, and the transition and the steps saved."""
    control = movements.control
    return [
        [
            via_posture_difference(routes),
            _transition(control) - _transition(routes),
            _duration(control, radius_cm) - _duration(routes, radius_cm),
        ]
        for routes in movements.by_alpha
    ]


def summarise_sets(
    by_controller: Sequence[list[MovementSet]], protocol: Protocol
) -> dict[str, Any]:
    radius = protocol.arrived_cm
    effects = np.array([[_effects(each, radius) for each in own] for own in by_controller])
    strongest = [
        route.to_via.steps_to(radius)
        for own in by_controller
        for each in own
        for route in each.by_alpha[-1]
    ]
    results = {
        "alphas": protocol.alphas,
        "excluded_percent": 100 * np.isnan(effects[..., -1]).mean(),
        "via_within_5cm_percent": 100 * np.isfinite(strongest).mean(),
    }
    measures = np.nanmean(effects, axis=1).T  # (measures, alphas, controllers)
    for name, groups in zip(("via_posture", "transition", "duration"), measures, strict=True):
        anova = stats.f_oneway(*groups)
        results[f"{name}_f"] = anova.statistic
        results[f"{name}_p"] = anova.pvalue
        results[f"{name}_by_alpha"] = groups.mean(axis=1).tolist()
        results[f"{name}_sd_by_alpha"] = groups.std(axis=1, ddof=1).tolist()
    return results
