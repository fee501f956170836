"""Our results beside the paper's, with the misses named."""

from collections.abc import Mapping
from typing import Any

from sure_reach.experiments.runs import changes_section

_AGREEMENT = 0.1  # a figure within this share of the paper's counts as reproduced
_SIGNIFICANT = 0.001

_FIGURES = {
    "within_3cm_percent": ("Movements that come within 3 cm (%)", 94.8),
    "steps_mean": ("Steps until then", 38.8),
    "miss_error_cm": ("Final error of the others (cm)", 6.65),
    "end_posture_difference_deg": ("Difference between end postures from two starts (°)", 39.2),
    "efficiency_deg": ("Efficiency E (°)", 27.1),
    "excluded_percent": ("Movement sets excluded from the durations (%)", 6.0),
}
_CLAIMS = {
    "efficiency": ("End postures lie near their starts: E > 0", "t", 8.91),
    "via_posture": ("With higher α, the next target shapes the via posture more", "f", 70.2),
    "transition": ("With higher α, the next movement is shorter", "f", 108),
    "duration": ("With higher α, the next movement is quicker", "f", 127),
}


def report(results: Mapping[str, Any]) -> str:
    """The report, in Markdown."""
    claims = "\n".join(_claim_row(results, name) for name in _CLAIMS)
    figures = "\n".join(_figure_row(results, key) for key in _FIGURES)
    how = "with changed constants" if "changed" in results else "as published"
    return f"""\
# Herbort & Butz (2007), reproduced

Seed {results["seed"]}, with {results["controllers"]} controllers. The model ran {how}, on \
the kinematic arm and without final correction. `results.json` holds every number.

{changes_section(results)}## Claims

A claim holds if the effect has the paper's direction, with p < {_SIGNIFICANT}.

| Claim | Paper | Ours | p | Verdict |
|---|---|---|---|---|
{claims}

## Figures

A figure more than {_AGREEMENT:.0%} from the paper's, either way, is a miss.

| Figure | Paper | Ours | Verdict |
|---|---|---|---|
{figures}

## What the paper does not report

- The median final error is {results["final_error_median_cm"]:.1f} cm, and \
{results["ended_within_3cm_percent"]:.0f}% of the movements *end* within 3 cm.
- Anticipation costs accuracy. At α = {results["alphas"][-1]:g}, \
{results["via_within_5cm_percent"]:.0f}% of the movements to the via target come within 5 cm.

![Example movements](figure2.png)

Figure 2. The examples are movements that arrive, with an effect above the median.

![The effects of anticipation](figure3.png)

Figure 3. Error bars are standard deviations over the controllers.
"""


def _claim_row(results: Mapping[str, Any], name: str) -> str:
    claim, statistic, paper = _CLAIMS[name]
    ours, chance = results[f"{name}_{statistic}"], results[f"{name}_p"]
    if statistic == "t":
        rises = ours > 0
    else:
        rises = results[f"{name}_by_alpha"][-1] > results[f"{name}_by_alpha"][0]
    verdict = "holds" if rises and chance < _SIGNIFICANT else "**miss**"
    symbol = statistic.replace("f", "F")
    return f"| {claim} | {symbol} = {paper:g} | {symbol} = {ours:.3g} | {chance:.1g} | {verdict} |"


def _figure_row(results: Mapping[str, Any], key: str) -> str:
    what, paper = _FIGURES[key]
    off = results[key] / paper - 1
    verdict = "agrees" if abs(off) <= _AGREEMENT else f"**miss** ({off:+.0%})"
    return f"| {what} | {paper:g} | {results[key]:.3g} | {verdict.replace(' (+nan%)', '')} |"
