"""The kinds of chart that the figures are made of."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats
from sure_reach.experiments.ideomotor.conditions import Outcome

_MARKERS = "os^vDp"
_MOST_MARKERS = 20
_PERCENT = (-3, 103)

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
