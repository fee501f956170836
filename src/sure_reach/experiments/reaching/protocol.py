"""The sizes and criteria of the paper's experiments, and what was published of all constants."""

from dataclasses import dataclass

import yaml

from sure_reach.experiments.runs import Constant
from sure_reach.planners.grid.constants import PAPER_FILE

CM = 0.01
# A run is compared with these, since the file that gives its values may have been edited.
CONSTANTS = {
    "posture_spacing_deg": Constant(20, 10.0, 90.0),  # at 10, a worker's weights take 0.6 GB
    "babbling_steps": Constant(1_000_000, 1, 1_000_000_000),
    "muscle_probability": Constant(0.3, 0.001, 1.0),
    "longest_hold": Constant(8, 1, 100),
    "hebbian_rate": Constant(0.001, 0.0, 1.0),
    "trace_decay": Constant(0.5, 0.0, 0.9),
    "first_learning_rate": Constant(0.1, 1e-6, 1.0),
    "last_learning_rate": Constant(0.01, 1e-6, 1.0),
    "weight_ceiling": Constant(0.1, 0.0, 1.0),
    "damping": Constant(0.17, 0.0, 1.0),
    "crosstalk": Constant(0.43, 0.0, 1.0),
    "sweeps": Constant(25, 1, 100),
    "hand_spacing_cm": Constant(3, 1.5, 50.0),
    "hand_lower_cm": Constant([-75, 0], -80.0, 0.0, (2, 2)),
    "hand_upper_cm": Constant([75, 75], 10.0, 80.0, (2, 2)),
    "controllers": Constant(10, 2, 100),
    "movement_steps": Constant(100, 1, 1_000),
    "targets": Constant(25, 1, 1_000),
    "reached_cm": Constant(3, 0.1, 50.0),
    "movement_sets": Constant(50, 1, 1_000),
    "alphas": Constant([3, 4, 5, 6], 0.0, 20.0, (2, 10)),
    "separation_cm": Constant(20, 0.0, 40.0),
    "arrived_cm": Constant(5, 0.1, 50.0),
}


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
