"""Figures 2 to 5: the cases with a single throw."""

from matplotlib.figure import Figure

from sure_reach.experiments.ideomotor import paper
from sure_reach.experiments.ideomotor.conditions import Outcomes
from sure_reach.experiments.ideomotor.panels import (
    bars,
    by_episodes,
    learning_curve,
    title,
    weight_map,
)
from sure_reach.ideomotor.coding import tuning_curves

_DRAWN_WINDOWS = (0.1, 0.3, 0.5, 1.0)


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
