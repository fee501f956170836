"""The task term for anticipation."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from sure_reach.task.failure import RejectedError
from sure_reach.task.posture_set import PostureSet
from sure_reach.task.targets import Target
from sure_reach.task.values import finite_number


@dataclass(frozen=True, eq=False)
class NextTarget:
    """End this reach where the following one is short.

    At `weight` 0 only this movement's length counts, at 0.5 both count alike, and at 1 the
    following movement's length decides. Planners recall the postures of a bare target themselves.
    """

    target: Target | PostureSet | ArrayLike
    weight: float = 0.5

    def __post_init__(self) -> None:
        if not 0 <= finite_number("The next target's weight", self.weight) <= 1:
            raise RejectedError(
                f"The next target's weight must be from 0 to 1, not {self.weight:g}."
            )
