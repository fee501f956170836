"""A picture of how well a learned body fits samples that it was not fitted to."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.report import Report
from sure_reach.errors import require_extra
from sure_reach.files import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_NAMED = 16  # spots
_LONGEST_NAME = 16


def plot_residuals(report: Report, path: str | Path | None = None) -> "Figure":
    """The held-out residuals by time, row or spot, and their sizes beside the URDF's.

    It is saved if there is a `path`.
    """
    require_extra("matplotlib", "plots")
    from matplotlib.figure import Figure

    turns = report.held_out_turns
    figure = Figure(figsize=(9 if turns is None else 13, 4.5), layout="constrained")
    names = ["{}", "sizes"] if turns is None else ["{}", "about {}", "sizes"]
    mosaic: Any = [[name.format(axis) for name in names] for axis in "xyz"]
    panels = figure.subplot_mosaic(mosaic, width_ratios=[3] * (len(names) - 1) + [2])
    column, residuals = [panels[axis] for axis in "xyz"], report.held_out_residuals * 1e3
    if report.held_out_spots:
        _draw_by_spot(column, np.array(report.held_out_spots), residuals)
    else:
        _draw_by_time(column, report.held_out_times, residuals, "Seen minus modelled", "{} (mm)")
    if turns is not None:
        column, degrees = [panels[f"about {axis}"] for axis in "xyz"], np.degrees(turns[:, 1:])
        _draw_by_time(column, turns[:, 0], degrees, "Orientation", "about {} (°)")
    _draw_sizes(panels["sizes"], report)
    figure.legend(loc="outside lower right", ncols=3, fontsize="small", frameon=False)
    if path is not None:
        with replacing(Path(path)) as draft:
            figure.savefig(draft, dpi=100)
    return figure


def _draw_by_time(
    column: list["Axes"], times: Floats, residuals: Floats, title: str, label: str
) -> None:
    _draw(column, times, residuals, title, label)
    # Rows without a time count 0, 1, 2 and so on.
    is_counted = not (times % 1).any() and (np.diff(times) == 1).any()
    column[-1].set_xlabel("row" if is_counted else "time (s)")


def _draw_by_spot(column: list["Axes"], spots: np.ndarray, residuals: Floats) -> None:
    """Each spot's touches are in their order, so that a slip shows as a step."""
    names, indices, counts = np.unique(spots, return_inverse=True, return_counts=True)
    ordered, ends = residuals[np.argsort(indices, kind="stable")], np.cumsum(counts) - 0.5
    _draw(column, np.arange(float(len(spots))), ordered, "Spot minus tip", "{} (mm)")
    for panel in column:
        panel.set_xlim(-0.5, ends[-1])
        panel.set_xticks([])
        for end in ends[:-1]:
            panel.axvline(end, color="lightgrey", linewidth=0.8)
    named = slice(None, None, (len(names) - 1) // _MOST_NAMED + 1)
    labels = [name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}" for name in names]
    column[-1].set_xticks(
        (ends - counts / 2)[named], labels[named], rotation=30, ha="right", parse_math=False
    )


def _draw(column: list["Axes"], places: Floats, residuals: Floats, title: str, label: str) -> None:
    edge = max(4 * float(np.median(np.linalg.norm(residuals, axis=1))), 0.01)
    size = 2 if len(places) > 300 else 5
    for axis, panel, values in zip("xyz", column, residuals.T, strict=True):
        is_inside = np.abs(values) < edge
        panel.plot(places[is_inside], values[is_inside], ".", markersize=size)
        beyond = edge * np.sign(values[~is_inside])
        panel.plot(places[~is_inside], beyond, "x", color="grey", markersize=size + 1)
        panel.set(ylabel=label.format(axis), ylim=(-1.1 * edge, 1.1 * edge))
        panel.tick_params(labelbottom=axis == "z")
    column[0].set_title(f"{title}, held out (×: off the scale)")


def _draw_sizes(panel: "Axes", report: Report) -> None:
    learned = np.linalg.norm(report.held_out_residuals, axis=1)
    shares = np.linspace(0, 100, len(learned))
    for label, distances in ("learned", learned), ("URDF", report.urdf_distances):
        panel.semilogx(np.sort(distances * 1e3).clip(1e-3), shares, label=label)
    if report.fitted_urdf_error is not None:
        label = "its median with base and tool fitted"
        panel.plot(max(report.fitted_urdf_error * 1e3, 1e-3), 50, "o", color="C1", label=label)
    what, whence = ("touches", "spots") if report.held_out_spots else ("samples", "samples")
    panel.set(title=f"Distance from the {whence}", xlabel="mm", ylabel=f"% of {what} within")
    panel.tick_params(which="minor", labelbottom=False)
    low, high = np.log10(panel.get_xlim())
    panel.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))  # so that two ticks have a label
