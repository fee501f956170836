"""The numbers in `results.json`, in percent."""

from typing import Any

import numpy as np

from sure_reach.experiments.ideomotor import paper
from sure_reach.experiments.ideomotor.conditions import Outcome, Outcomes
from sure_reach.experiments.ideomotor.paper import sequence_name
from sure_reach.ideomotor.scoring import Score

_DIGITS = 3


def headlines(outcomes: Outcomes) -> dict[str, Any]:
    whole_flight, twelve = outcomes["case4/window/1.0"], outcomes[sequence_name(12)]
    explored = {
        f"case5_{method.replace('-', '_').replace(' ', '_')}": outcomes[sequence_name(12, method)]
        for method in paper.METHODS
    }
    found = {
        "case1_n10_after_10": outcomes["case1/10"].after(10),
        "case3_by_tuning_sd": [outcomes[f"case3/{sd}"].final() for sd in paper.TUNING_SDS],
        "case4_suboptimal": whole_flight.final() - whole_flight.final(exam="fastest"),
        **{key: outcome.final(shortest=2) for key, outcome in explored.items()},
        "case5_without_planning": twelve.final(),
        "case5_with_planning": twelve.final(exam="spreading"),
        "case5_n96_without_planning": outcomes[sequence_name(96)].final(),
        "case5_n96_with_planning": outcomes[sequence_name(96)].final(exam="spreading"),
        "case5_n96_untried_first_optimal": outcomes[sequence_name(96, paper.UNTRIED)].final(
            "optimal", "exact"
        ),
    }
    return {key: _rounded(value) for key, value in found.items()}


def details(outcome: Outcome) -> dict[str, Any]:
    """For each exam and measure, the mean and the SD over runs after each amount of practice."""
    exams = {
        exam: {
            measure: {
                "mean": _rounded(outcome.curves(measure, exam).mean(axis=0)),
                "sd": _rounded(outcome.curves(measure, exam).std(axis=0)),
                "final_by_length": _rounded(outcome.by_length(measure, exam)),
            }
            for measure in Score._fields
        }
        for exam in outcome.percent
    }
    return {"runs": outcome.runs, "episodes": outcome.episodes, "exams": exams}


def _rounded(value: Any) -> Any:
    return np.round(value, _DIGITS).tolist()
