"""Run every condition, and write what they show."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sure_reach.experiments.ideomotor import figures, paper
from sure_reach.experiments.ideomotor.claims import claims
from sure_reach.experiments.ideomotor.conditions import Condition, run_conditions
from sure_reach.experiments.ideomotor.report import details, headlines, report
from sure_reach.experiments.runs import changes, write_results
from sure_reach.files import replacing

FIGURES = {
    "figure2.png": (figures.one_to_one, "Figure 2. Case 1: one action for each effect."),
    "figure3.png": (figures.irrelevant_actions, "Figure 3. Case 2: irrelevant actions."),
    "figure4.png": (figures.paper_plane, "Figure 4. Case 3: the paper plane."),
    "figure5.png": (figures.ball_flight, "Figure 5. Case 4: the ball's flight."),
    "figure6.png": (
        figures.traces_and_exploration,
        "Figure 6. Case 5: sequences. In A and B the shade is the weight's square root.",
    ),
    "figure7.png": (
        figures.consolidation_and_planning,
        "Figure 7. Case 5 with consolidation and planning.",
    ),
    "untried_first.png": (
        figures.untried_first,
        "Not in the paper: each kind of exploration with each read-out, after 10,000 episodes.",
    ),
}


def reproduce(
    out: Path,
    seed: int,
    jobs: int,
    conditions: Mapping[str, Condition] | None = None,
    settings: Mapping[str, Any] = {},
) -> None:
    """Write `results.json`, `report.md` and the figures. Either of the last two varies the run."""
    changed, usual = changes(paper.CONSTANTS, settings), paper.conditions(settings)
    changed |= dict(_differences("", usual, conditions or usual))
    outcomes = run_conditions(conditions or usual, seed, jobs)
    results = {
        "seed": seed,
        **({"changed": changed} if changed else {}),
        **headlines(outcomes),
        "conditions": {name: details(outcome) for name, outcome in outcomes.items()},
    }
    captions = {name: caption for name, (_, caption) in FIGURES.items()}
    write_results(out, results, report(results, claims(outcomes), captions), indent=1)
    for name, (draw, _) in FIGURES.items():
        with replacing(out / name) as draft:
            draw(outcomes).savefig(draft, dpi=90)


def _differences(name: str, published: Any, used: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each part of the conditions that differs, such as `case1/10.runs`."""
    old, new = _parts(published), _parts(used)
    if old and new:
        for key in old | new:
            yield from _differences(f"{name}.{key}".lstrip("."), old.get(key), new.get(key))
    elif old or new or not np.array_equal(published, used):
        yield name, {"published": _shown(published), "used": _shown(used)}


def _parts(value: Any) -> dict[str, Any]:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return dict(value) if isinstance(value, Mapping) else getattr(value, "_asdict", dict)()


def _shown(value: Any) -> Any:
    with np.printoptions(threshold=16):
        text = getattr(value, "__name__", None) or " ".join(str(value).split())
    return value if isinstance(value, int | float) else text
