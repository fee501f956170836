"""Run every condition, and write what they show."""

import json
from collections.abc import Mapping
from pathlib import Path

from sure_reach.experiments.ideomotor import paper, sequence_figures, throw_figures
from sure_reach.experiments.ideomotor.claims import claims
from sure_reach.experiments.ideomotor.conditions import Condition, run_conditions
from sure_reach.experiments.ideomotor.report import report
from sure_reach.experiments.ideomotor.results import details, headlines
from sure_reach.files import replacing

FIGURES = {
    "figure2.png": (throw_figures.one_to_one, "Figure 2. Case 1: one action for each effect."),
    "figure3.png": (throw_figures.irrelevant_actions, "Figure 3. Case 2: irrelevant actions."),
    "figure4.png": (throw_figures.paper_plane, "Figure 4. Case 3: the paper plane."),
    "figure5.png": (throw_figures.ball_flight, "Figure 5. Case 4: the ball's flight."),
    "figure6.png": (
        sequence_figures.traces_and_exploration,
        "Figure 6. Case 5: sequences. In A and B the shade is the weight's square root.",
    ),
    "figure7.png": (
        sequence_figures.consolidation_and_planning,
        "Figure 7. Case 5 with consolidation and planning.",
    ),
    "untried_first.png": (
        sequence_figures.untried_first,
        "Not in the paper: each kind of exploration with each read-out, after 10,000 episodes.",
    ),
}


def reproduce(
    out: Path, seed: int, jobs: int, conditions: Mapping[str, Condition] | None = None
) -> None:
    """Write `results.json`, `report.md` and the figures. `conditions` vary the paper's."""
    outcomes = run_conditions(conditions or paper.conditions(), seed, jobs)
    results = {
        "seed": seed,
        **headlines(outcomes),
        "conditions": {name: details(outcome) for name, outcome in outcomes.items()},
    }
    captions = {name: caption for name, (_, caption) in FIGURES.items()}
    for name, text in (
        ("results.json", json.dumps(results, indent=1) + "\n"),
        ("report.md", report(results, claims(outcomes), captions)),
    ):
        with replacing(out / name) as draft:
            draft.write_text(text, encoding="utf-8")
    for name, (draw, _) in FIGURES.items():
        with replacing(out / name) as draft:
            draw(outcomes).savefig(draft, dpi=90)
