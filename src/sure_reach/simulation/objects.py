"""Where the objects really are: fingers push, hold and drop them, whatever the scene says."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.marker_scene import are_same
from sure_reach.simulation.client import Client
from sure_reach.simulation.drive import TIME_STEP
from sure_reach.simulation.layout import Layout, upright_bounds
from sure_reach.simulation.loose_body import TOP_SPEED, LooseBody, box_around, is_loose
from sure_reach.simulation.multibody import Multibody
from sure_reach.simulation.obstacles import NEAR, Obstacles
from sure_reach.simulation.side_motors import SideMotors
from sure_reach.task.shapes.obstacle import Primitive

_OPPOSING = -0.1  # the cosine between two contacts' normals that friction can still hold
_CLAMPING = 10  # steps between opposing contacts, after which it is held
_GIVING = 0.002  # of their travel; fingers that close further in that time are still turning it
_RESTING = 25  # steps
_LONGEST_FALL = 5.0  # seconds; a ball would roll for ever
_LATEST_SCENE = 3.0  # seconds after a release, by which the scene shows it
_BY_THE_HAND = 0.05  # metres by which a released object's place may differ from the hand's
_TOUCHING = 0.002


@dataclass(eq=False)
class _Object:
    """One that is not, or may not be, where the scene has it."""

    parts: list[Primitive]  # where it last stood still
    sent: list[Primitive] | None  # by the scene; None while that has it as held
    reach: float = 0.0  # from the hand to it, as the scene has it held
    body: LooseBody | None = None
    touched_at: float = 0.0  # by the arm or by another that moves
    clamped: int = 0
    opening: float = np.inf  # the fingers', when that count began
    resting: int = 0


class Objects:
    """An object stands still until a closing finger touches it, and again once it has fallen."""

    def __init__(self, client: Client, arm: Multibody, motors: SideMotors, hand: Floats) -> None:
        self._client, self._arm, self._motors, self._hand = client, arm, motors, hand
        self.obstacles, self._sent = Obstacles(client), Layout()
        self._own: dict[str, _Object] = {}
        self._trail: deque[Floats] = deque(maxlen=round(_LATEST_SCENE / TIME_STEP))
        self._travelled = self._time = 0.0

    def parts(self) -> list[Primitive]:
        standing = [part for part in self._sent.parts if part.label not in self._own]
        return standing + self.own_parts()

    def own_parts(self) -> list[Primitive]:
        """Of the objects that fingers have moved, or that the scene has or had as held."""
        return [
            part
            for item in self._own.values()
            for part in (item.body.parts() if item.body else item.parts)
        ]

    @property
    def held(self) -> dict[str, LooseBody]:
        return {name: body for name, body in self.moving.items() if body.is_held}

    @property
    def moving(self) -> dict[str, LooseBody]:
        return {name: item.body for name, item in self._own.items() if item.body}

    def show(self, layout: Layout, held: Sequence[Primitive]) -> None:
        """Take a new scene. Only an object that it sends to a new place goes there."""
        self._trail.append(self._hand_position())
        for part in held:
            if part.name in self._own or self._adopt(part.name).parts:
                item = self._own[part.name]
                item.sent, item.reach = None, float(np.linalg.norm(part.position))
            else:
                del self._own[part.name]
        for name in self._own.keys() - {part.name for part in held}:
            item, sent = self._own[name], layout.parts_of(name)
            if self._is_in_place(item, sent):
                item.sent = sent
            else:
                self._stand(item)
                del self._own[name]
        self._sent = layout
        self._rearrange()

    def step(self, time: float, travel: float) -> None:
        """Call it after each step, with the most that any link can have moved in it."""
        self._time = time
        if any(item.sent is None for item in self._own.values()):
            self._trail.append(self._hand_position())
        is_closing = not self.held and self._motors.is_closing
        if is_closing:
            self._wake_touched()
        for item in list(self._own.values()):
            if item.body is not None:
                self._move(item, item.body, is_closing)
        has_falling = len(self.moving) > len(self.held)
        self._travelled += max(travel * (1 + bool(self.held)), has_falling * TOP_SPEED * TIME_STEP)
        if self._travelled > NEAR * 0.7:
            self._gather()

    def _is_in_place(self, item: _Object, sent: list[Primitive]) -> bool:
        if item.sent is not None:
            return are_same(sent, item.sent)
        trail, most = np.array(self._trail), item.reach + _BY_THE_HAND
        return any(np.linalg.norm(trail - at.position, axis=1).min() <= most for at in sent)

    def _wake_touched(self) -> None:
        touched = {
            self.obstacles.parts[point[2]].label
            for point in self._client.getContactPoints(self._arm.id)
            if point[9] > 0 and point[3] in self._motors.finger_parts
            if point[2] in self.obstacles.parts
        }
        self._wake(touched)

    def _wake(self, names: set[str]) -> None:
        for name in sorted(names):
            item = self._own.get(name)
            parts = item.parts if item else self._sent.parts_of(name)
            if name not in self.moving and is_loose(parts):
                item = item or self._adopt(name)
                item.body = body = LooseBody(self._client, self.obstacles, item.parts)
                item.touched_at, item.opening, item.resting = self._time, np.inf, 0
                self._rearrange()
                self.obstacles.excuse({body.id: body.links}, list(self.obstacles.parts))
                self._wake(self._riders(body))

    def _move(self, item: _Object, body: LooseBody, is_closing: bool) -> None:
        if body.is_held:
            item.touched_at = self._time
            if self._motors.is_opening:
                body.let_go()
                self._motors.stop_fingers(False)
                if not self._has_support(body):
                    self._settle(item)
            return
        points = self._client.getContactPoints(body.id)
        if any(at[8] < _TOUCHING and at[2] not in self.obstacles.parts for at in points):
            item.touched_at = self._time
        untouched = self._time - item.touched_at
        if is_closing and untouched < _RESTING * TIME_STEP:
            if (opening := self._motors.opening) < item.opening - _GIVING:
                item.opening, item.clamped = opening, 0
            item.clamped += self._is_clamped(points)
            body.hover()
            if item.clamped >= _CLAMPING:
                body.hold(self._arm.id, self._arm.joints[-1], sorted(self._arm.hand_parts))
                self._motors.stop_fingers(True)
            return
        item.opening = np.inf
        item.resting = (item.resting + 1) * body.fall()
        has_ended = item.resting > _RESTING or untouched > _LONGEST_FALL
        if (untouched > 0 and has_ended) or not self._has_support(body):
            self._settle(item)

    def _is_clamped(self, points: Sequence[Sequence[Any]]) -> bool:
        arm, fingers = self._arm, self._motors.finger_parts
        pressing = [
            at for at in points if at[2] == arm.id and at[4] in arm.hand_parts and at[9] > 0
        ]
        return any(
            one[4] != other[4]
            and not fingers.isdisjoint((one[4], other[4]))
            and np.dot(one[7], other[7]) < _OPPOSING
            for one, other in combinations(pressing, 2)
        )

    def _riders(self, body: LooseBody) -> set[str]:
        """What lies on it or in it, and so has to move with it."""
        low, high = upright_bounds(body.box())
        near = self.obstacles.within(low, high + _TOUCHING)
        centres = ((part.label, box_around([part])[0][:3, 3]) for part in near)
        return {name for name, at in centres if (at > low).all() and (at < high)[:2].all()}

    def _has_support(self, body: LooseBody) -> bool:
        """Whether anything is under it, however far down."""
        low, high = upright_bounds(body.box())
        low[2], high[2] = -np.inf, low[2] + _TOUCHING
        if next(self.obstacles.within(low, high), None) is not None:
            return True
        fixtures = [at for at in self._arm.parts if at not in self._arm.moving_parts]
        others = [other.box() for other in self.moving.values() if other is not body]
        ends = map(upright_bounds, self._arm.boxes(fixtures) + others)
        return any((at[0] <= high).all() and (at[1] >= low).all() for at in ends)

    def _adopt(self, name: str) -> _Object:
        parts = self._sent.parts_of(name)
        return self._own.setdefault(name, _Object(parts, parts))

    def _stand(self, item: _Object) -> None:
        if item.body is not None:
            item.parts, body, item.body = item.body.parts(), item.body, None
            body.remove()
            if not self.held:
                self._motors.stop_fingers(False)

    def _settle(self, item: _Object) -> None:
        self._stand(item)
        self._rearrange()

    def _rearrange(self) -> None:
        self._sent.hide(self._own)
        resting = [part for item in self._own.values() if not item.body for part in item.parts]
        self.obstacles.layouts = self._sent, Layout(resting)
        self._gather()

    def _gather(self) -> None:
        self._travelled, arm, bodies = 0.0, self._arm, self.moving.values()
        if self._sent.parts or self._own or self.obstacles.parts:
            movers = {arm.id: arm.moving_parts} | {body.id: list(body.links) for body in bodies}
            self.obstacles.gather(arm.boxes(arm.moving_parts) + [at.box() for at in bodies], movers)

    def _hand_position(self) -> Floats:
        return (self._arm.pose_of(self._arm.joints[-1]) @ self._hand)[:3, 3]
