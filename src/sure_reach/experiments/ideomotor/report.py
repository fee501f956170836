"""The numbers in `results.json`, in percent, and the paper's claims beside them in Markdown."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sure_reach.experiments.ideomotor import paper
from sure_reach.experiments.ideomotor.claims import Claim
from sure_reach.experiments.ideomotor.conditions import Outcome, Outcomes
from sure_reach.experiments.ideomotor.paper import sequence_name
from sure_reach.experiments.runs import changes_section
from sure_reach.ideomotor.scoring import Score

_DIGITS = 3
_READINGS = """\
A reading marked † was chosen because it fits the paper's results, so that fit is no evidence.

| Where the paper is silent or unclear | Ours |
|---|---|
| Repeats of a test with random ties | The exact mean that endless repeats would give |
| Episodes in 2B | 5,000 |
| Runs in Cases 2 to 4 | 100, of 1,000 episodes each |
| Case 2's probabilities and counts, Case 4's windows, Figure 7C's sizes | As in the figures, \
chosen to span the claims |
| Node noise | Unclipped; the outer product of the noisy activations is added |
| Clumsy child | The intended action is tied to the substituted action's effect |
| Tuning at the edges | Not renormalised |
| Case 4's heights | † 0.3, 0.6, 0.9 and 1.2 m; the nearest node is active; a landed ball is E1 |
| Success in Case 4 | 5A: the peak is the goal. 5B, 5C: the ball passes it. † Only A4 is optimal |
| Decays in 5C | † For sample k at time t: e^−k, 1 − t and 1/(1 + k) |
| Case 5's trace | e^−0.2t |
| An episode | It ends at a throw or at the goal; a test also ends after 2(n − 1) actions |
| Pairs of start and goal | 6C, 6D: those that need two actions or more. † Figure 7: all |
| The teacher's way to a throw | Best effect: † down to E1 first. Best action: a shortest sequence |
| Planning | † Layer by layer from the goal; a state takes its largest weights to the layer before |
| Consolidation | † Random actions on the learned one-step table, with the same trace |
| Size of the task in 7D | 96 actions |
"""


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


def report(results: Mapping[str, Any], claims: Sequence[Claim], captions: Mapping[str, str]) -> str:
    """`captions` are by the figures' file names."""
    rows = "\n".join(map(_row, claims))
    figures = "\n\n".join(f"![{name}]({name})\n\n{caption}" for name, caption in captions.items())
    held = sum(claim.holds for claim in claims)
    return f"""\
# Herbort & Butz (2012), reproduced

Seed {results["seed"]}. {held} of {len(claims)} claims hold. The paper states most of them in \
words, so the checks are ours. `results.json` holds every curve, with its run count and SD.

{changes_section(results)}## Claims

| Figure | The paper's claim | Check | Ours | Verdict |
|---|---|---|---|---|
{rows}

## Beyond the paper

With 96 actions and 10,000 episodes, the paper's goal-directed learner reaches \
{results["case5_n96_without_planning"]:.1f}% of the goals, and \
{results["case5_n96_with_planning"]:.1f}% with its planning. A learner that seeks out untried \
actions and plans exactly on what it saw reaches {results["case5_n96_untried_first_optimal"]:.1f}% \
*optimally*, with no teacher. Its episodes are longer, since it walks to what is untried.

## Figures

{figures}

## Readings

{_READINGS}"""


def _row(claim: Claim) -> str:
    ours = ", ".join(f"{round(value, 1):g}" for value in claim.ours)
    verdict = "holds" if claim.holds else "**miss**"
    return f"| {claim.panel} | {claim.paper} | {claim.check} | {ours} | {verdict} |"
