"""The first experiment: where a movement ends depends on where it starts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from sure_reach.experiments.reaching.controller import Controller, Movement, degrees_between
from sure_reach.experiments.reaching.protocol import CM, Protocol

Pair = tuple[Movement, Movement]


def run_pairs(controller: Controller, rng: np.random.Generator) -> list[Pair]:
    """Two movements to each random target, from two random starts."""
    pairs = []
    for _ in range(controller.protocol.targets):
        target = controller.hand(controller.random_posture(rng))
        activation = controller.prepare(target)
        first, second = (
            controller.move(controller.random_posture(rng), target, activation) for _ in range(2)
        )
        pairs.append((first, second))
    return pairs


def efficiency(first: Movement, second: Movement) -> float:
    """E: how many degrees further the two would have had to go to each other's end posture."""
    swapped = degrees_between(first.start, second.end) + degrees_between(second.start, first.end)
    made = degrees_between(first.start, first.end) + degrees_between(second.start, second.end)
    return swapped - made


def summarise_pairs(by_controller: Sequence[list[Pair]], protocol: Protocol) -> dict[str, Any]:
    pairs = [pair for own in by_controller for pair in own]
    movements = [movement for pair in pairs for movement in pair]
    steps = np.array([movement.steps_to(protocol.reached_cm) for movement in movements])
    final_errors = np.array([movement.errors[-1] for movement in movements]) / CM
    missed = np.isnan(steps)
    differences = [degrees_between(first.end, second.end) for first, second in pairs]
    efficiencies = [np.mean([efficiency(*pair) for pair in own]) for own in by_controller]
    test = stats.ttest_1samp(efficiencies, 0.0)
    return {
        "movements": len(movements),
        "within_3cm_percent": 100 * np.mean(~missed),
        "steps_mean": steps[~missed].mean(),
        "steps_sd": steps[~missed].std(ddof=1),
        "miss_error_cm": final_errors[missed].mean() if missed.any() else 0.0,
        "final_error_median_cm": np.median(final_errors),
        "ended_within_3cm_percent": 100 * np.mean(final_errors <= protocol.reached_cm),
        "end_posture_difference_deg": np.mean(differences),
        "end_posture_difference_sd_deg": np.std(differences, ddof=1),
        "efficiency_deg": np.mean(efficiencies),
        "efficiency_sd_deg": np.std(efficiencies, ddof=1),
        "efficiency_t": test.statistic,
        "efficiency_p": test.pvalue,
    }
