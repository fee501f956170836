"""A picture of how well a learned body fits samples that it was not fitted to."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sure_reach.body.report import Report
from sure_reach.errors import require_extra
from sure_reach.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_residuals(report: Report, path: str | Path | None = None) -> "Figure":
    """The held-out residuals over time, and their sizes beside the URDF's. Saved if `path`."""
    require_extra("matplotlib", "plots")
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4), layout="constrained")
    panels = figure.subplot_mosaic([[axis, "sizes"] for axis in "xyz"], width_ratios=[3, 2])
    residuals = report.held_out_residuals * 1e3
    distances = np.linalg.norm(residuals, axis=1)
    edge = max(4 * np.median(distances), 0.01)
    for name, values in zip("xyz", residuals.T, strict=True):
        panel, is_inside = panels[name], np.abs(values) < edge
        panel.plot(report.held_out_times[is_inside], values[is_inside], ".", markersize=2)
        beyond = edge * np.sign(values[~is_inside])
        panel.plot(report.held_out_times[~is_inside], beyond, "x", color="grey", markersize=3)
        panel.set(ylabel=f"{name} (mm)", ylim=(-1.1 * edge, 1.1 * edge))
        panel.tick_params(labelbottom=name == "z")
    panels["x"].set_title("Seen minus modelled, held out (×: off the scale)")
    panels["z"].set_xlabel("time (s)")

    sizes, shares = panels["sizes"], np.linspace(0, 100, len(distances))
    sizes.semilogx(np.sort(distances).clip(1e-3), shares, label="learned")
    sizes.semilogx(np.sort(report.urdf_distances * 1e3).clip(1e-3), shares, label="URDF")
    sizes.set(title="Distance from the samples", xlabel="mm", ylabel="% of samples within")
    sizes.legend(loc="upper left")
    if path is not None:
        with replacing(Path(path)) as draft:
            figure.savefig(draft, dpi=100)
    return figure
