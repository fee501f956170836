"""What the arm must respect just now."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

from sure_reach.arm.side_joints import Spans, gripper_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.marker_scene import are_same
from sure_reach.geometry.collision.checker import CollisionChecker, PreparedObstacles, checker_of
from sure_reach.planners.departure import is_clear_once_left
from sure_reach.planners.situation import (
    IN_THE_HAND,
    Parts,
    Situation,
    all_parts,
    by_name,
    fingers_slack,
    fingers_way,
    gaps_to_hand,
    namesakes_of,
    too_far,
)
from sure_reach.task.failure import BlockedError
from sure_reach.task.shapes.obstacle import Obstacle, Primitive
from sure_reach.task.task import Task, Term
from sure_reach.task.terms import Held

_CLOSE = 1e-3  # metres
_AGAINST = 2e-3


@dataclass(frozen=True, eq=False)
class Scene:
    """The terms in force, and what the arm has done to their obstacles.

    A held object stays in the hand whatever is sent. A released one stays where it was released,
    until the obstacle of its name is changed or deleted.
    """

    terms: tuple[Term, ...]
    base: (
        CollisionChecker  # of the terms' obstacles alone; another object after each change of terms
    )
    stated: Spans  # the side joints, as the terms have them
    stated_held: Mapping[str, Parts]  # as the terms have them, until they are released
    reported: Spans = field(default_factory=dict)
    objects: Situation = field(default_factory=Situation)
    replaced: Mapping[str, Parts] = field(default_factory=dict)  # by the released objects
    may_touch: frozenset[str] = frozenset()
    pressing: float | None = None  # as in a `Task`

    @classmethod
    def of(
        cls,
        body: Body,
        posture: Floats,
        terms: tuple[Term, ...],
        base: CollisionChecker | None = None,
    ) -> "Scene":
        """Raises if the terms do not fit the arm. `base` serves if it has their very obstacles."""
        task = Task.of(body.arm, posture, terms)
        if base is None or base.obstacles != task.obstacles:
            base = checker_of(body, task.obstacles)
        return cls(terms, copy(base), task.side_joints, by_name(task.held))

    @cached_property
    def situation(self) -> Situation:
        objects = self.objects
        held = {name: at for name, at in self.stated_held.items() if name not in objects.released}
        spans = {**self.stated, **self.reported}
        namesakes = namesakes_of(self.stated_held, self.base.obstacles if self.stated_held else ())
        return replace(
            objects, side_joints=spans, held={**held, **objects.held}, namesakes=namesakes
        )

    @cached_property
    def checker(self) -> CollisionChecker:
        return self.situation.checker(self.base, self.may_touch)

    @cached_property
    def obstacles(self) -> list[Primitive]:
        """In the root frame: the standing ones, the request's own, and those that were released."""
        there, as_sent = self.checker.obstacles, PreparedObstacles(self.base)
        return as_sent if there == as_sent else there

    @property
    def held(self) -> Parts:
        """In the hand's frame."""
        return all_parts(self.situation.held)

    @property
    def other_terms(self) -> list[object]:
        """In a form that compares by value."""
        return [(type(at), at.fields()) for at in self.terms if not isinstance(at, Obstacle | Held)]

    def with_terms(
        self,
        posture: Floats,
        terms: tuple[Term, ...],
        deleted: Collection[str] = (),
        are_unchanged: bool = False,
    ) -> "Scene":
        """Obstacles with the `deleted` names are new, even if they look as before.

        If those that it has already `are_unchanged`, they need not be prepared again.
        """
        new = Scene.of(self.base.body, posture, terms, self.base if are_unchanged else None)
        sent = new._sent if self.replaced else {}
        kept = {
            name: parts
            for name, parts in self.replaced.items()
            if are_same(sent.get(name, ()), parts) and not (parts and name in deleted)
        }
        stated = {"base": new.base, "stated": new.stated, "stated_held": new.stated_held}
        return replace(self._with_released(kept), terms=terms, **stated)  # type: ignore[arg-type]

    @property
    def _sent(self) -> dict[str, Parts]:
        return by_name(self.base.obstacles) | dict(self.stated_held)

    def for_new_request(self) -> "Scene":
        """An object that was deleted while it was held is gone, once its request is over."""
        kept = {name: parts for name, parts in self.replaced.items() if parts}
        return self._with_released(kept).allowing(frozenset())

    def _with_released(self, kept: Mapping[str, Parts]) -> "Scene":
        """With only this part of `replaced`, and the objects that stand for it."""
        if len(kept) == len(self.replaced):
            return self
        released = {name: self.objects.released[name] for name in kept}
        return replace(self, objects=replace(self.objects, released=released), replaced=kept)

    def allowing(self, may_touch: frozenset[str]) -> "Scene":
        return self if may_touch == self.may_touch else replace(self, may_touch=may_touch)

    def attached(self, name: str, posture: Floats) -> "Scene":
        body, there = self.base.body, by_name(self.obstacles)
        if name not in there:
            raise BlockedError(f"{name} is no longer in the scene.")
        gap = gaps_to_hand(body, there[name], self.situation.side_joints, posture[None])[0]
        if gap > IN_THE_HAND:
            raise BlockedError(str(too_far(name, gap)))
        replaced = {other: parts for other, parts in self.replaced.items() if other != name}
        objects = self.objects.attached(name, there, body.hand_pose(posture))
        return replace(self, objects=objects, replaced=replaced)

    def let_go(self, name: str, posture: Floats) -> "Scene":
        replaced = {**self.replaced, name: self._sent.get(name, ())}
        if (parts := self.situation.held.get(name)) is None:
            raise BlockedError(f"{name} is no longer in the hand.")
        objects = replace(self.objects, held={**self.objects.held, name: parts})
        objects = objects.let_go(name, self.base.body.hand_pose(posture))
        return replace(self, objects=objects, replaced=replaced)

    def leaving(self, posture: Floats) -> frozenset[str]:
        """The released objects, while the hand may still be against one."""
        released = self.objects.released
        if not released:
            return frozenset()
        alone = self.situation.checker(CollisionChecker(self.base.body))
        return frozenset(
            name
            for name, parts in released.items()
            if alone.given(added=parts).obstacle_clearance(posture, _CLOSE)[0] < _CLOSE
        )

    def is_clear(self, path: Floats) -> bool:
        lenient = self.situation.checker(self.base, self.may_touch | self.leaving(path[0]))
        return is_clear_once_left(self.checker, lenient, path)

    def fills_hand(self, posture: Floats) -> bool:
        """Whether the fingers may be against an object already."""
        strict = self.checker.given(may_touch=())
        return bool(self.held) or strict.obstacle_clearance(posture, _AGAINST)[0] < _AGAINST

    def lets_fingers_move(self, posture: Floats, position: float) -> bool:
        spans = self.situation.side_joints
        swept, before = fingers_way(self.base.body.arm, spans, position)
        return bool(
            fingers_slack(self.checker.given(side_joints=swept), before, posture[None])[0] > 0
        )

    def task(self, start: Floats, *more: Term) -> Task:
        """For a plan from here."""
        others = (term for term in self.terms if not isinstance(term, Obstacle))
        arm, spans = self.base.body.arm, dict(self.situation.side_joints)
        gripper = gripper_of(arm)
        return replace(
            Task.of(arm, start, (*others, *more)),
            obstacles=self.obstacles,
            held=self.held,
            leaving=self.leaving(start),
            side_joints=spans,
            pressing=self.pressing,
            is_gripper_seen=gripper is not None and self.reported.keys() >= {*gripper.joints},
        )
