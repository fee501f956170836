"""All that a node needs to know about an arm."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from sure_reach.arm.description import Arm
from sure_reach.body.body import Body


@dataclass(frozen=True, eq=False)
class Model:
    """A body, and the name and weights of the planner that moves it."""

    body: Body
    planner: str
    weights: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @property
    def arm(self) -> Arm:
        return self.body.arm
