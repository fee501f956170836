"""The paper's Figures 2 and 3, from our runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.experiments.reaching.anticipation import MovementSet, via_posture_difference
from sure_reach.experiments.reaching.controller import Movement, degrees_between
from sure_reach.experiments.reaching.protocol import CM, Protocol
from sure_reach.experiments.reaching.start_posture import Pair
from sure_reach.files import replacing

_COLOURS = ("tab:blue", "tab:orange")
_EXAMPLE_RANKS = (0.6, 0.85)  # by the size of the effect, among the examples that arrive


def draw_examples(
    body: Body, pairs: Sequence[Pair], sets: Sequence[MovementSet], protocol: Protocol, path: Path
) -> None:
    """Figure 2."""
    figure = Figure(figsize=(10, 6), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey=True).T.ravel()
    pairs = _examples(
        pairs,
        [max(move.errors[-1] for move in pair) for pair in pairs],
        [degrees_between(first.end, second.end) for first, second in pairs],
        protocol,
    )
    for axes, pair in zip(panels[:2], pairs, strict=True):
        for number, (move, colour) in enumerate(zip(pair, _COLOURS, strict=True), 1):
            _draw_movement(axes, body, move, colour, f"S{number}")
        _mark(axes, pair[0].target, "T")
    strongest = [each.by_alpha[-1] for each in sets]
    strongest = _examples(
        strongest,
        [max(move.errors[-1] for route in routes for move in route) for routes in strongest],
        [via_posture_difference(routes) for routes in strongest],
        protocol,
    )
    for column, routes in zip((panels[2:4], panels[4:]), strongest, strict=True):
        for number, (axes, route, colour) in enumerate(zip(column, routes, _COLOURS, strict=True)):
            _draw_movement(axes, body, route.to_via, colour, "S")
            axes.plot(*_joints(body, route.onward.postures)[:, -1].T, ":", color=colour)
            _mark(axes, route.to_via.target, "Via")
            _mark(axes, route.onward.target, f"T{number + 1}")
    titles = ["Two starts, one target"] * 2 + [
        f"Anticipating T{number}, α = {protocol.alphas[-1]:g}" for number in (1, 2, 1, 2)
    ]
    for letter, title, axes in zip("ABCDEF", titles, panels, strict=True):
        axes.set_title(f"{letter}  {title}", loc="left", fontsize=10)
        axes.set(aspect="equal", xlim=(-80, 80), ylim=(-30, 85))
    figure.supxlabel("x (cm). Pale: the start posture. Bold: the end posture.", fontsize=10)
    figure.supylabel("y (cm)", fontsize=10)
    _save(figure, path)


def draw_effects(results: Mapping[str, Any], path: Path) -> None:
    """Figure 3."""
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    panels = {
        "via_posture": ("A  Posture difference at the via target", "degrees"),
        "transition": ("B  Joint transition saved afterwards", "degrees"),
        "duration": ("C  Time saved afterwards", "steps"),
    }
    alphas = [f"{alpha:g}" for alpha in results["alphas"]]
    for axes, (name, (title, unit)) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        spread = results[f"{name}_sd_by_alpha"]
        spread = spread if np.isfinite(spread).any() else None  # no movement arrived
        axes.bar(alphas, results[f"{name}_by_alpha"], yerr=spread, capsize=4, color=_COLOURS[0])
        axes.set_title(title, loc="left", fontsize=10)
        axes.set(xlabel="α", ylabel=unit)
    _save(figure, path)


def _examples(
    items: Sequence[Any], errors: list[float], effects: list[float], protocol: Protocol
) -> list[Any]:
    limit = max(protocol.arrived_cm * CM, min(errors))
    ranked = [index for index in np.argsort(effects) if errors[index] <= limit]
    return [items[ranked[int(rank * len(ranked))]] for rank in _EXAMPLE_RANKS]


def _joints(body: Body, postures: Floats) -> Floats:
    """(count, joints + 1, 2) places of the joints and then the hand, in centimetres."""
    joints = body.segment_poses(postures)[:, 1:, :2, 3]
    return np.concatenate([joints, body.hand_position(postures)[:, None, :2]], axis=1) / CM


def _draw_movement(axes: Axes, body: Body, move: Movement, colour: str, start_label: str) -> None:
    joints = _joints(body, move.postures)
    axes.plot(*joints[0].T, "o-", color=colour, alpha=0.3, markersize=3)
    axes.plot(*joints[-1].T, "o-", color=colour, linewidth=2.5, markersize=4)
    axes.plot(*joints[:, -1].T, color=colour, linewidth=0.8)
    axes.annotate(start_label, joints[0, -1], xytext=(4, 4), textcoords="offset points")


def _mark(axes: Axes, target: Floats, label: str) -> None:
    axes.plot(*target / CM, "k+", markersize=10)
    axes.annotate(label, tuple(target / CM), xytext=(5, 5), textcoords="offset points")


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as draft:
        figure.savefig(draft, dpi=90)
