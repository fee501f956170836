"""The constants of the published model."""

from dataclasses import dataclass
from functools import cache

import yaml

from sure_reach import bundled

PAPER_FILE = bundled.CONFIG / "paper_reaching.yaml"


@dataclass(frozen=True)
class Constants:
    """`config/paper_reaching.yaml` gives the values, each with the paper's symbol."""

    posture_spacing_deg: float
    babbling_steps: int
    muscle_probability: float
    longest_hold: int
    hebbian_rate: float
    trace_decay: float
    first_learning_rate: float
    last_learning_rate: float
    weight_ceiling: float
    damping: float
    crosstalk: float
    sweeps: int


@cache
def paper_constants() -> Constants:
    return Constants(**yaml.safe_load(PAPER_FILE.read_bytes())["model"])
