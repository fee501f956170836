"""Task terms, and the problem that a list of them builds for one arm and one start."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Bools, Floats
from sure_reach.errors import SureReachError
from sure_reach.task.codec import Kind, sequence
from sure_reach.task.failure import RejectedError
from sure_reach.task.regions import PostureSet, Target

MAX_OBSTACLES = 10_000
AT_THE_LOCK = 5e-3  # radians by which a locked joint's reading may jitter


class Term(Kind):
    """Its `key` is the field of a request that lists the terms of its kind."""

    kinds: ClassVar[dict[str, type["Term"]]] = {}
    other_keys: ClassVar[tuple[str, ...]] = ()  # if it takes more of a request's fields

    def apply(self, task: "Task") -> None:
        """Change the task that is being built."""
        raise NotImplementedError

    @classmethod
    def decode(cls, request: dict[str, Any]) -> Iterable["Term"]:
        """The terms of this kind in a request that has the field `key`."""
        items = sequence(cls.key, request[cls.key])
        return [cls.from_fields(f"An item of {cls.key}", item) for item in items]

    def encode(self, request: dict[str, Any]) -> None:
        request.setdefault(self.key, []).append(self.fields())


@dataclass(eq=False)
class Task:
    """What a planner must respect. A step costs the length of `costs * step`."""

    arm: Arm
    start: Floats
    lower: Floats  # the goal's bounds; for a locked joint, both are the start's position
    upper: Floats
    locked: Bools
    costs: Floats
    obstacles: list[Any] = field(default_factory=list)  # as their convex parts
    held: tuple[Any, ...] = ()  # likewise, in the hand's frame
    leaving: frozenset[str] = frozenset()  # objects just released, which the hand may still touch
    side_joints: dict[str, tuple[float, float]] = field(default_factory=dict)  # their spans
    pressing: float | None = None  # the position that the fingers press towards, on an object
    is_gripper_seen: bool = True  # if not, it is taken to be anywhere even after a grip
    next_target: Target | PostureSet | None = None
    next_weight: float = 0.0  # the next movement's share of the cost
    restrictions: list[str] = field(default_factory=list)  # locks and ranges, in words
    conflict: str | None = None  # why the terms cannot all hold from this start

    @classmethod
    def of(cls, arm: Arm, start: Floats, terms: Iterable[Term] = ()) -> "Task":
        count = len(arm.joints)
        bounds = arm.lower.copy(), arm.upper.copy()
        task = cls(arm, start, *bounds, np.zeros(count, dtype=bool), np.ones(count))
        for term in terms:
            if not isinstance(term, Term):
                raise RejectedError(f"{term!r:.80} is not a task term.")
            term.apply(task)
        task._check_obstacles()
        if task.locked.any():
            task._hold_locked_joints()
        return task

    @property
    def under(self) -> str:
        """The locks and ranges, as the end of a sentence."""
        return f" under {' and '.join(self.restrictions)}" if self.restrictions else ""

    @property
    def is_plain(self) -> bool:
        """Whether no term has a say in the start, the goal or the cost of a path."""
        has_a_say = self.restrictions or self.next_weight or self.leaving
        return not has_a_say and set(self.costs.tolist()) == {1.0}

    def index_of(self, joint: str) -> int:
        try:
            return self.arm.joint_index(joint)
        except SureReachError as error:
            raise RejectedError(str(error)) from error

    def lock(self, joint: str) -> None:
        self.locked[self.index_of(joint)] = True
        self.restrictions.append(f"the lock on {joint}")

    def narrow(self, joint: str, lower: float, upper: float) -> None:
        at = self.index_of(joint)
        if lower > self.upper[at] or upper < self.lower[at]:
            raise RejectedError(
                f"The range {lower:g} to {upper:g} of {joint} lies outside "
                f"{self.lower[at]:g} to {self.upper[at]:g}, where that joint may go."
            )
        self.lower[at], self.upper[at] = max(self.lower[at], lower), min(self.upper[at], upper)
        self.restrictions.append(f"the range of {joint}")

    def _hold_locked_joints(self) -> None:
        arm, start, locked = self.arm, self.start, self.locked
        # A broken joint may rest a little past its limit. Only a narrower range objects to that.
        inside = start.clip(arm.lower, arm.upper)
        beyond = np.abs(inside.clip(self.lower, self.upper) - inside)
        if (outside := locked & (beyond > AT_THE_LOCK * arm.joint_scales)).any():
            at = outside.argmax()
            self.conflict = (
                f"The lock on {arm.joint_names[at]} holds it at {start[at]:g}, "
                f"outside its range of {self.lower[at]:g} to {self.upper[at]:g}."
            )
        self.lower[locked] = self.upper[locked] = start[locked]

    def _check_obstacles(self) -> None:
        check_obstacle_count(len(self.obstacles) + len(self.held))
        if (self.obstacles or self.held) and self.arm.spheres is None:
            raise RejectedError(
                "This model was learned with --no-collisions, so it cannot avoid obstacles. "
                "Learn it again with its collision meshes."
            )


def check_obstacle_count(count: int) -> None:
    if count > MAX_OBSTACLES:
        raise RejectedError(
            f"There are {count} obstacles or parts of them; the limit is {MAX_OBSTACLES}."
        )
