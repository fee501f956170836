"""What babbling leaves behind, whether simulated, from a file or from a live arm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError

MAX_ROWS = 10_000_000  # of joint readings, or of hand positions, in a file


@dataclass(frozen=True, eq=False)
class Recording:
    """Joint readings and observed hand positions, each at its own rising times in seconds."""

    joint_names: tuple[str, ...]
    posture_times: Floats  # (readings,)
    postures: Floats  # (readings, joints)
    hand_times: Floats  # (samples,)
    hand_positions: Floats  # (samples, 3); NaN where the tracker lost the marker
    hand_frame: str = ""  # the frame that the tracker named, if it named one

    def __post_init__(self) -> None:
        for name, times, width in [
            ("postures", self.posture_times, len(self.joint_names)),
            ("hand_positions", self.hand_times, 3),
        ]:
            shape, wanted = np.shape(getattr(self, name)), (np.size(times), width)
            if shape != wanted or np.ndim(times) != 1:
                raise SureReachError(
                    f"A recording's {name} must have the shape {wanted}, a row for each time, "
                    f"and not {shape}."
                )

    def joints(self, names: Sequence[str]) -> Floats:
        """The readings of these joints, in that order."""
        if missing := [name for name in names if name not in self.joint_names]:
            raise SureReachError(
                f"The recording has no joint {', '.join(missing)}; "
                f"it has {', '.join(self.joint_names)}."
            )
        return np.take(self.postures, [self.joint_names.index(name) for name in names], axis=1)
