"""The paper's Figures 2 to 7, from our runs."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats
from sure_reach.experiments.ideomotor import paper
from sure_reach.experiments.ideomotor.conditions import Outcome, Outcomes
from sure_reach.experiments.ideomotor.paper import sequence_name
from sure_reach.ideomotor.coding import tuning_curves

_MARKERS = "os^vDp"
_MOST_MARKERS = 20
_PERCENT = (-3, 103)
_DRAWN_WINDOWS = (0.1, 0.3, 0.5, 1.0)
_LENGTH = "fewest actions that reach the goal"
_MECHANISMS = {  # whether it consolidates, and its exam
    "neither": (False, "direct"),
    "consolidation": (True, "direct"),
    "planning": (False, "spreading"),
    "both": (True, "spreading"),
}

Series = Mapping[str, tuple[ArrayLike, ArrayLike]]


def title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=10)


def learning_curve(
    outcome: Outcome, measure: str = "reached", exam: str = "direct", shortest: int = 1
) -> tuple[ArrayLike, ArrayLike]:
    return outcome.episodes, outcome.curves(measure, exam, shortest).mean(axis=0)


def length_curve(
    outcome: Outcome, measure: str = "reached", exam: str = "direct"
) -> tuple[ArrayLike, ArrayLike]:
    return np.arange(len(outcome.pairs)) + 1, outcome.by_length(measure, exam)


def lines(axes: Axes, heading: str, series: Series, xlabel: str, ylabel: str) -> None:
    for number, (label, (x, y)) in enumerate(series.items()):
        # Open markers of falling size, so that equal curves stay visible.
        (line,) = axes.plot(x, y, f"{_MARKERS[number]}-", label=label, linewidth=1.2)
        line.set(fillstyle="none", markersize=7 - 0.7 * number)
        if np.size(x) > _MOST_MARKERS:
            line.set_markevery(np.geomspace(1, np.size(x), _MOST_MARKERS).astype(int) - 1)
    axes.set(xlabel=xlabel, ylabel=f"{ylabel} (%)", ylim=_PERCENT)
    axes.grid(alpha=0.25)
    axes.legend(fontsize=8)
    title(axes, heading)


def by_episodes(axes: Axes, heading: str, series: Series, ylabel: str = "successful") -> None:
    first = min(np.min(x) for x, _ in series.values())
    if first == 0:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    else:
        axes.set_xscale("log")
    lines(axes, heading, series, "learning episodes", ylabel)
    axes.set_xlim(left=first)


def by_size(
    axes: Axes, heading: str, sizes: Sequence[int], series: Mapping[str, ArrayLike], ylabel: str
) -> None:
    lines(axes, heading, {label: (sizes, y) for label, y in series.items()}, "actions", ylabel)
    axes.set_xscale("log")
    axes.set_xticks(sizes, map(str, sizes))
    axes.xaxis.set_minor_locator(NullLocator())


def bars(axes: Axes, heading: str, scores: Mapping[str, tuple[float, float]], xlabel: str) -> None:
    """`scores` holds the percent of successful and of optimal actions, by label."""
    successful, optimal = np.array(list(scores.values())).T
    labels = list(scores)
    axes.bar(labels, optimal, color="tab:blue", label="optimal")
    axes.bar(labels, successful - optimal, bottom=optimal, color="0.7", label="suboptimal")
    axes.set(xlabel=xlabel, ylabel="successful (%)", ylim=(0, 118), yticks=range(0, 101, 20))
    axes.tick_params("x", labelsize=8)
    axes.legend(fontsize=8, ncols=2, loc="upper center", frameon=False)
    title(axes, heading)


def weight_map(axes: Axes, weights: Floats, darkest: float | None = None) -> None:
    """(effects, actions) weights. Darker is stronger, and white is none."""
    effects, actions = weights.shape
    axes.imshow(weights, cmap="Greys", origin="lower", vmin=0, vmax=darkest)
    axes.set_xticks(range(actions), [f"A{number + 1}" for number in range(actions)], fontsize=7)
    axes.set_yticks(range(effects), [f"E{number + 1}" for number in range(effects)], fontsize=7)


def one_to_one(outcomes: Outcomes) -> Figure:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    sizes = {f"{n} actions": learning_curve(outcomes[f"case1/{n}"]) for n in paper.THROWS}
    by_episodes(left, "A  Number of actions and effects", sizes)
    noises = {name: learning_curve(outcomes[f"case1/{name}"]) for name in paper.NOISES}
    by_episodes(right, "B  Noise, with four actions", noises)
    return figure


def irrelevant_actions(outcomes: Outcomes) -> Figure:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    chances = {
        f"p = {chance:g}": learning_curve(outcomes[f"case2/probability/{chance}"])
        for chance in paper.PROBABILITIES
    }
    by_episodes(left, "A  16 irrelevant nodes, each active with probability p", chances)
    counts = {
        f"{count} irrelevant": learning_curve(outcomes[f"case2/nodes/{count}"])
        for count in paper.IRRELEVANT_NODES
    }
    by_episodes(right, "B  Irrelevant nodes beside four relevant ones, p = 0.25", counts)
    return figure


def paper_plane(outcomes: Outcomes) -> Figure:
    figure = Figure(figsize=(10, 6), layout="constrained")
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    rows = left.subplots(len(paper.TUNING_SDS), 2)
    for letter, sd, (weights, tuning) in zip("ABCD", paper.TUNING_SDS, rows, strict=True):
        learned = outcomes[f"case3/{sd}"].weights[0]
        weight_map(weights, learned)
        title(weights, f"{letter}  Weights, SD = {sd}")
        nodes = [f"A{number + 1}" for number in range(learned.shape[1])]
        tuning.bar(nodes, tuning_curves(len(nodes), sd)[3], color="0.4")
        tuning.set(ylim=(0, 1.05))
        tuning.tick_params(labelsize=7)
        title(tuning, "Activation by action 4")
    curves = {f"SD = {sd}": learning_curve(outcomes[f"case3/{sd}"]) for sd in paper.TUNING_SDS}
    by_episodes(right.subplots(), "E  Width of the tuning", curves)
    return figure


def ball_flight(outcomes: Outcomes) -> Figure:
    figure = Figure(figsize=(11, 6), layout="constrained")
    top, bottom = figure.subfigures(2, 1, height_ratios=(3, 2), squeeze=False)[:, 0]
    rates, windows, decays = top.subplots(1, 3)
    names = {"peak only": "case4/peak only"} | {f"{r} Hz": f"case4/rate/{r}" for r in paper.RATES}
    curves = {label: learning_curve(outcomes[name], exam="peak") for label, name in names.items()}
    by_episodes(rates, "A  Sampling rate", curves, "peak at the goal")
    for axes, heading, kind, values, xlabel in (
        (windows, "B  Time window", "window", paper.WINDOWS, "seconds"),
        (decays, "C  Trace decay", "decay", paper.DECAYS, ""),
    ):
        chosen = {str(value): outcomes[f"case4/{kind}/{value}"] for value in values}
        scores = {
            label: (each.final(), each.final(exam="fastest")) for label, each in chosen.items()
        }
        bars(axes, heading, scores, xlabel)
    for letter, window, axes in zip("DEFG", _DRAWN_WINDOWS, bottom.subplots(1, 4), strict=True):
        weight_map(axes, outcomes[f"case4/window/{window}"].weights[0])
        title(axes, f"{letter}  Weights, 0 to {window} s")
    return figure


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
