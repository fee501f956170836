"""The sizes and criteria of the paper's experiments."""

from dataclasses import dataclass

import yaml

from sure_reach.planners.grid.constants import PAPER_FILE

CM = 0.01


@dataclass(frozen=True)
class Protocol:
    """`config/paper_reaching.yaml` gives the values."""

    hand_spacing_cm: float
    hand_lower_cm: list[float]
    hand_upper_cm: list[float]
    controllers: int
    movement_steps: int
    targets: int
    reached_cm: float
    movement_sets: int
    alphas: list[float]
    separation_cm: float
    arrived_cm: float


def paper_protocol() -> Protocol:
    return Protocol(**yaml.safe_load(PAPER_FILE.read_bytes())["experiments"])
