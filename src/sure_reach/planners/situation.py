"""What steps change about the world: the fingers' opening, and where objects are."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.poses import inverse
from sure_reach.arm.side_joints import Spans, gripper_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.task import Task
from sure_reach.task.values import placed

IN_THE_HAND = 0.02  # metres between the hand and an object that it may take
_HAIR = 1e-4  # metres
_SAME_GRASP = 1e-4  # metres, and in a quaternion's numbers

Parts = tuple[Primitive, ...]


@dataclass(frozen=True, eq=False)
class Situation:
    """Objects are known by name. One that has been taken is no longer where the scene has it."""

    side_joints: Spans = field(default_factory=dict)
    held: Mapping[str, Parts] = field(default_factory=dict)  # in the hand's frame
    released: Mapping[str, Parts] = field(default_factory=dict)  # in the root frame
    leaving: frozenset[str] = frozenset()  # released since the arm last moved
    # What was in the hand from the start is not the obstacle that shares its name, such as "box".
    namesakes: frozenset[str] = frozenset()

    @classmethod
    def of(cls, task: Task) -> "Situation":
        held = by_name(task.held)
        return cls(task.side_joints, held, {}, task.leaving, namesakes_of(held, task.obstacles))

    @cached_property
    def key(self) -> tuple[bytes, ...]:
        """The same where the objects lie alike."""
        firsts = (parts[0] for parts in (*self.held.values(), *self.released.values()))
        poses = (np.append(part.position, _upper(part.orientation)) for part in firsts)
        return tuple(np.rint(pose / _SAME_GRASP).astype(np.int64).tobytes() for pose in poses)

    def checker(self, base: CollisionChecker, may_touch: Iterable[str] = ()) -> CollisionChecker:
        if not (self.side_joints or self.held or self.released or may_touch):
            return base
        return base.given(
            side_joints=self.side_joints,
            held=all_parts(self.held),
            may_touch=frozenset(may_touch),
            without=frozenset((*self.held, *self.released)) - self.namesakes,
            added=all_parts(self.released),
        )

    def attached(self, name: str, standing: Mapping[str, Parts], hand: Floats) -> "Situation":
        """With an object taken by the hand at this 4 x 4 pose."""
        root = inverse(hand)
        parts = tuple(placed(part, root) for part in self.released.get(name) or standing[name])
        others = {other: parts for other, parts in self.released.items() if other != name}
        held, leaving = {**self.held, name: parts}, self.leaving - {name}
        return replace(self, held=held, released=others, leaving=leaving)

    def let_go(self, name: str, hand: Floats) -> "Situation":
        held = dict(self.held)
        released = {**self.released, name: tuple(placed(part, hand) for part in held.pop(name))}
        return replace(self, held=held, released=released, leaving=self.leaving | {name})


def by_name(parts: Iterable[Primitive]) -> dict[str, Parts]:
    groups: dict[str, list[Primitive]] = {}
    for part in parts:
        groups.setdefault(part.name, []).append(part)
    return {name: tuple(group) for name, group in groups.items()}


def namesakes_of(held: Mapping[str, Parts], obstacles: Iterable[Primitive]) -> frozenset[str]:
    return frozenset(at.name for at in obstacles if at.name in held) if held else frozenset()


def all_parts(objects: Mapping[str, Parts]) -> Parts:
    return tuple(part for parts in objects.values() for part in parts)


def gaps_to_hand(body: Body, parts: Parts, side_joints: Spans, postures: Floats) -> Floats:
    """Metres from the hand to one object; inf if the arm is nearer."""
    alone = CollisionChecker(body, parts).given(side_joints=side_joints)
    nearest = alone.obstacle_clearance(postures, 1.0)
    arm = alone.given(may_touch={parts[0].name}).obstacle_clearance(postures, 1.0)
    return np.where((nearest < arm) | (nearest > IN_THE_HAND), nearest, np.inf)


def fingers_way(arm: Arm, spans: Spans, position: float) -> tuple[Spans, Spans | None]:
    """The side joints during a grip, and before it unless the fingers' place is unknown."""
    gripper = gripper_of(arm)
    assert gripper is not None
    whole = gripper.lower, gripper.upper
    ends = [position, *(end for joint in gripper.joints for end in spans.get(joint, whole))]
    swept = {**spans, **dict.fromkeys(gripper.joints, (min(ends), max(ends)))}
    return swept, spans if spans.keys() >= {*gripper.joints} else None


def fingers_slack(swept: CollisionChecker, before: Spans | None, postures: Floats) -> Floats:
    """Above 0 where the fingers' way is clear, or no worse than where they begin."""
    swept = swept.given(held=())
    slack = swept.clearance(postures, _HAIR)
    if slack.min() > 0 or before is None:
        return slack
    resting = swept.given(side_joints=before).clearance(postures, _HAIR)
    return slack - np.minimum(resting - _HAIR, 0.0)


def too_far(name: str, gap: float) -> RejectedError:
    where = f"{'over ' * bool(gap >= 1)}{gap:.3f} m from" if gap < np.inf else "not in"
    return RejectedError(
        f"{name} is {where} the hand. Only what is within {IN_THE_HAND:g} m can be attached."
    )


def _upper(quaternion: Floats) -> Floats:
    """Of q and -q, which are one turn."""
    return quaternion * np.sign(quaternion @ [0.61, 0.53, 0.47, 0.36])
