"""The postures that reach a target."""

from dataclasses import dataclass

from sure_reach.arrays import Floats
from sure_reach.task.targets import Target


@dataclass(frozen=True, eq=False)
class PostureSet:
    """The paper's P_goal. It keeps its target, so that task terms can refine the set."""

    target: Target
    postures: Floats  # (count, joints)
    weights: Floats  # (count,), summing to 1
