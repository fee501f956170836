"""What the user tells of a recording's file: where its values are, and their units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from sure_reach.errors import SureReachError

_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
UNITS = {  # for each option, its units in the SI's, which comes first
    "angle_unit": {"rad": 1.0, "deg": math.pi / 180},
    "length_unit": _LENGTHS,
    "prismatic_unit": _LENGTHS,
    "time_unit": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
}
UNIT_NAMES = {
    "rad": "radians",
    "deg": "degrees",
    "m": "metres",
    "cm": "centimetres",
    "mm": "millimetres",
    "in": "inches",
    "s": "seconds",
    "ms": "milliseconds",
    "us": "microseconds",
    "ns": "nanoseconds",
}


@dataclass(frozen=True)
class FileOptions:
    """`sr.learn` and `sr.read_recording` take each of these by name. Empty means not given."""

    columns: Mapping[str, str] = field(default_factory=dict)  # for each of our names, the file's
    spot_per_file: bool = False
    angle_unit: str = ""
    length_unit: str = ""
    prismatic_unit: str = ""  # if it is not the length unit
    time_unit: str = ""
    joint_topic: str = ""
    hand_topic: str = ""
    marker_frame: str = ""
    tracker_frame: str = ""
    camera_on_hand: bool | str = False  # or the camera's frame

    def __post_init__(self) -> None:
        for option, units in UNITS.items():
            if (unit := getattr(self, option)) not in ("", *units):
                raise SureReachError(f"{option} is one of {', '.join(units)}, and not {unit!r}.")
        if not isinstance(self.columns, Mapping) or not all(
            isinstance(text, str) for pair in self.columns.items() for text in pair
        ):
            raise SureReachError("columns maps names to headers, such as {'x': 'X1', 'y': '@2'}.")
        if self.hand_topic and self.marker_frame:
            raise SureReachError("Name either the hand's topic or the marker's tf frame, not both.")

    def unit(self, option: str) -> str:
        """The one that holds, whether it was given or not."""
        shared = self.length_unit if option == "prismatic_unit" else ""
        return getattr(self, option) or shared or next(iter(UNITS[option]))

    def factor(self, option: str) -> float:
        return UNITS[option][self.unit(option)]
