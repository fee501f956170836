"""What learning found: how good the body model is, and where it differs from the URDF."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sure_reach.arrays import Floats

_SHOWN_UNITS = {
    "m": (1e3, "mm"),
    "rad": (180 / math.pi, "°"),
    "s": (1e3, "ms"),
    "share": (100.0, "%"),
}


@dataclass(frozen=True)
class Difference:
    """How far one quantity is from the URDF's value."""

    part: str  # a joint's name, "hand" or "tracker"
    quantity: str
    value: float
    uncertainty: float  # one standard deviation; inf where the recording cannot tell
    unit: Literal["m", "rad", "s", "share"]
    note: str = ""

    def cells(self) -> tuple[str, ...]:
        scale, unit = _SHOWN_UNITS[self.unit]
        value = f"{round(self.value * scale, 2) + 0.0:.2f} {unit}"
        spread = f"{self.uncertainty * scale:.2f}" if 0 < self.uncertainty < math.inf else ""
        return self.part, self.quantity, value, spread, self.note


@dataclass(frozen=True, eq=False)
class Report:
    """`print` gives its summary. Lengths are in metres."""

    sightings: int  # hand positions in the recording
    lost: int  # of those, where the tracker had lost the marker
    unpaired: int  # where there were no joint readings around that time
    outliers: int
    hand_error: float  # the model's expected mean error, free of the tracker's noise
    held_out_error: float  # the mean distance to held-out samples, outliers aside
    held_out_times: Floats  # (shown,), seconds
    held_out_residuals: Floats  # (shown, 3), seen minus modelled
    urdf_distances: Floats  # (shown,), the same samples' distances from the URDF's hand
    differences: tuple[Difference, ...]
    notes: tuple[str, ...]
    touches: int = 0  # that were fitted
    fitted_urdf_error: float | None = None  # the URDF's median distance, with base and tool fitted
    recorded_hand_error: float | None = None  # `hand_error`, within the joints' recorded ranges
    held_out_spots: tuple[str, ...] = ()  # for each residual, if they are touches'
    # (count, 4), of orientations: the time, and a rotation vector in the marker's frame
    held_out_turns: Floats | None = None

    def __str__(self) -> str:
        used = self.sightings - self.lost - self.unpaired - self.outliers
        tally = (
            f"Used {used:,} of {self.sightings:,} hand positions: {self.lost:,} lost by the "
            f"tracker, {self.unpaired:,} without joint readings, {self.outliers:,} outliers."
        )
        noise = "tracker noise"
        if not self.sightings:
            used, noise = self.touches - self.outliers, "play in the dents"
            tally = f"Used {used:,} of {self.touches:,} touches: {self.outliers:,} outliers."
        urdf = f"The URDF as it stands is {np.median(self.urdf_distances) * 1e3:.2f} mm off"
        if self.fitted_urdf_error is not None:
            urdf += f", and {self.fitted_urdf_error * 1e3:.2f} mm with its base and tool fitted"
        expected = f"{self.hand_error * 1e3:.2f} mm"
        if self.recorded_hand_error is not None:
            within = f"{self.recorded_hand_error * 1e3:.2f} mm within the joints' recorded ranges"
            expected = f"{within}, and {expected} over their whole ranges"
        return "\n".join(
            [
                tally,
                f"Held-out error: {self.held_out_error * 1e3:.2f} mm, {noise} included. {urdf}.",
                f"Expected error of the modelled hand: {expected}.",
                *self.notes,
            ]
        )

    def table(self) -> str:
        """The differences from the URDF, as aligned text."""
        rows: list[tuple[str, ...]] = [("Part", "Quantity", "Difference", "±", "Note")]
        rows += [difference.cells() for difference in self.differences]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(
                f"{cell:{side}{width}}"
                for cell, side, width in zip(row, "<<>><", widths, strict=True)
            ).rstrip()
            for row in rows
        )
