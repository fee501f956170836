"""Figures 6 and 7, on sequences, and one more that goes beyond the paper."""

import numpy as np
from matplotlib.figure import Figure, SubFigure

from sure_reach.arrays import Floats
from sure_reach.experiments.ideomotor import paper
from sure_reach.experiments.ideomotor.conditions import Outcomes
from sure_reach.experiments.ideomotor.panels import (
    bars,
    by_episodes,
    by_size,
    learning_curve,
    length_curve,
    lines,
    weight_map,
)
from sure_reach.experiments.ideomotor.paper import sequence_name

_LENGTH = "fewest actions that reach the goal"
_MECHANISMS = {  # whether it consolidates, and its exam
    "neither": (False, "direct"),
    "consolidation": (True, "direct"),
    "planning": (False, "spreading"),
    "both": (True, "spreading"),
}


def traces_and_exploration(outcomes: Outcomes) -> Figure:
    figure = Figure(figsize=(12, 6), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=(2, 3), squeeze=False)[:, 0]
    left, right = top.subfigures(1, 2)
    _state_maps(left, "A  Weights without a trace", outcomes["case5/trace/direct only"].weights)
    _state_maps(right, "B  With an exponential trace", outcomes["case5/trace/exponential"].weights)
    decays, methods, lengths = bottom.subplots(1, 3)
    curves = {
        name: learning_curve(outcomes[f"case5/trace/{name}"], "optimal", shortest=2)
        for name in paper.TRACES
    }
    by_episodes(decays, "C  Trace, 4 actions", curves, "sequences optimal")
    explored = {method: outcomes[sequence_name(12, method)] for method in paper.METHODS}
    scores = {
        method: (each.final(shortest=2), each.final("optimal", shortest=2))
        for method, each in explored.items()
    }
    bars(methods, "D  Exploration, 12 actions", scores, "goals that need two actions or more")
    by_length = {method: length_curve(each) for method, each in explored.items()}
    lines(lengths, "E  Length of the sequence, 12 actions", by_length, _LENGTH, "successful")
    lengths.legend(fontsize=8, loc=(0.47, 0.2))
    return figure


def consolidation_and_planning(outcomes: Outcomes) -> Figure:
    figure = Figure(figsize=(10, 7), layout="constrained")
    reached, optimal, sizes, lengths = figure.subplots(2, 2).ravel()
    tested = {
        label: ({n: outcomes[sequence_name(n, consolidates=sleeps)] for n in paper.SIZES}, exam)
        for label, (sleeps, exam) in _MECHANISMS.items()
    }
    for axes, heading, measure in (
        (reached, "A  Goals reached, 12 actions", "reached"),
        (optimal, "B  Goals reached optimally, 12 actions", "optimal"),
    ):
        curves = {
            label: learning_curve(sized[12], measure, exam)
            for label, (sized, exam) in tested.items()
        }
        by_episodes(axes, heading, curves, measure)
    finals = {
        label: [each.final(exam=exam) for each in sized.values()]
        for label, (sized, exam) in tested.items()
    }
    by_size(sizes, "C  Size of the task, after 10,000 episodes", paper.SIZES, finals, "reached")
    by_length = {
        label: length_curve(sized[96], exam=exam) for label, (sized, exam) in tested.items()
    }
    lines(lengths, "D  Length of the sequence, 96 actions", by_length, _LENGTH, "reached")
    lengths.set_xscale("log")
    return figure


def untried_first(outcomes: Outcomes) -> Figure:
    figure = Figure(figsize=(12, 3.8), layout="constrained")
    panels = {
        "A  Read out directly": "direct",
        "B  With the paper's planning": "spreading",
        "C  With exact planning": "exact",
    }
    for axes, (heading, exam) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        finals = {
            method: [outcomes[sequence_name(n, method)].final("optimal", exam) for n in paper.SIZES]
            for method in (*paper.METHODS, paper.UNTRIED)
        }
        by_size(axes, heading, paper.SIZES, finals, "reached optimally")
    return figure


def _state_maps(figure: SubFigure, heading: str, weights: Floats) -> None:
    """Shades follow the square root, or the rare long sequences would look like no weight."""
    figure.suptitle(heading, x=0.06, ha="left", fontsize=10)
    shades = np.sqrt(weights)
    for state, axes in enumerate(figure.subplots(1, len(weights))):
        weight_map(axes, shades[state], shades.max())
        axes.set_xlabel(f"state {state + 1}", fontsize=8)
