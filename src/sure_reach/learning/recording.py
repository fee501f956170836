"""What babbling leaves behind, whether simulated, from a file or from a live arm."""

from dataclasses import dataclass

from sure_reach.arrays import Floats


@dataclass(frozen=True, eq=False)
class Recording:
    """Joint readings and observed hand positions, each at its own rising times in seconds."""

    joint_names: tuple[str, ...]
    posture_times: Floats  # (readings,)
    postures: Floats  # (readings, joints)
    hand_times: Floats  # (sightings,)
    hand_positions: Floats  # (sightings, 3); NaN where the tracker lost the marker
