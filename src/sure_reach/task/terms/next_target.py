"""The task term for anticipation."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from sure_reach.task.failure import RejectedError
from sure_reach.task.regions import PostureSet, Target, target_of
from sure_reach.task.targets.hand import as_target
from sure_reach.task.task import Task, Term
from sure_reach.task.values import number_within


@dataclass(frozen=True, eq=False)
class NextTarget(Term):
    """End this reach where the following one is short.

    At `weight` 0 only this movement's length counts, at 0.5 both count alike, and at 1 the
    following movement's length decides. Planners recall the postures of a bare target themselves.
    """

    key, other_keys = "next_target", ("next_target_weight",)
    target: Target | PostureSet | ArrayLike
    weight: float = 0.5

    def __post_init__(self) -> None:
        number_within("The next target's weight", self.weight, 0, 1)
        if len(self.bare_target.candidates) > 1:
            raise RejectedError("A next target is no choice of targets: give steps instead.")

    @property
    def bare_target(self) -> Target:
        return self.target.target if isinstance(self.target, PostureSet) else as_target(self.target)

    def apply(self, task: Task) -> None:
        task.next_target = self.target if isinstance(self.target, PostureSet) else self.bare_target
        task.next_weight = self.weight

    @classmethod
    def decode(cls, request: dict[str, Any]) -> list[Term]:
        target = target_of("The next target", request[cls.key])
        return [cls(target, request.get("next_target_weight", cls.weight))]

    def encode(self, request: dict[str, Any]) -> None:
        request.update(next_target=self.bare_target.fields(), next_target_weight=float(self.weight))
