"""What is measured of an arm, whether simulated, from a file or live."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError

MAX_ROWS = 10_000_000  # of joint readings, or of hand positions, in a file
MAX_SPOTS = 100


@dataclass(frozen=True, eq=False)
class Recording:
    """Joint readings and a tracker's samples, each at its own rising times in seconds.

    Postures at rest need no clock: their times count 0, 1, 2 and so on.
    """

    joint_names: tuple[str, ...]
    posture_times: Floats  # (readings,)
    postures: Floats  # (readings, joints)
    hand_times: Floats  # (samples,)
    hand_positions: Floats  # (samples, 3); NaN where the tracker lost the marker
    hand_frame: str = ""  # the frame that the tracker named, if it named one
    hand_orientations: Floats | None = None  # (samples, 4) as x, y, z, w; NaN where there is none

    def __post_init__(self) -> None:
        _check_shape("postures", self.postures, self.posture_times, len(self.joint_names))
        _check_shape("hand_positions", self.hand_positions, self.hand_times, 3)
        if self.hand_orientations is not None:
            _check_shape("hand_orientations", self.hand_orientations, self.hand_times, 4)

    def joints(self, names: Sequence[str]) -> Floats:
        """The readings of these joints, in that order."""
        return _columns(self.postures, self.joint_names, names)


@dataclass(frozen=True, eq=False)
class Touches:
    """Postures at rest. Those with the same spot had the tip at the same place."""

    joint_names: tuple[str, ...]
    postures: Floats  # (touches, joints)
    spots: tuple[str, ...]

    def __post_init__(self) -> None:
        _check_shape("postures", self.postures, self.spots, len(self.joint_names))

    def joints(self, names: Sequence[str]) -> Floats:
        """The readings of these joints, in that order."""
        return _columns(self.postures, self.joint_names, names)


def _check_shape(name: str, table: Floats, labels: Any, width: int) -> None:
    shape, wanted = np.shape(table), (np.size(labels), width)
    if shape != wanted or np.ndim(labels) != 1:
        raise SureReachError(
            f"A recording's {name} must have the shape {wanted}, a row for each time or touch, "
            f"and not {shape}."
        )


def _columns(postures: Floats, recorded: Sequence[str], names: Sequence[str]) -> Floats:
    if missing := [name for name in names if name not in recorded]:
        raise SureReachError(
            f"The recording has no joint {', '.join(missing)}; it has {', '.join(recorded)}."
        )
    return np.take(postures, [recorded.index(name) for name in names], axis=1)
