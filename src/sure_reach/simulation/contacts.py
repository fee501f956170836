"""What the arm and the objects that it holds touch."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.simulation.client import Client
from sure_reach.simulation.multibody import Multibody
from sure_reach.simulation.objects import Objects

_LOOK_AHEAD = 0.02  # metres


class Contact(NamedTuple):
    link: str  # or a held object's name
    other: str  # an obstacle's or another link's name
    depth: float


class Contacts:
    """The hand's own hold on an object is no contact."""

    def __init__(self, client: Client, arm: Multibody, objects: Objects) -> None:
        self._client, self._arm, self._objects = client, arm, objects
        self._noted: dict[tuple[str, str], Contact] | None = None
        ends = np.array([[arm.levers[at] for at in pair] for pair in arm.checked_parts])
        ends = ends.reshape(-1, 2, len(arm.joints) + len(arm.sides))
        self._levers = ends.sum(axis=1) * ~ends.all(axis=1)  # of the joints between the two
        self._clearances = np.zeros(len(ends))  # at least

    def now(self) -> list[Contact]:
        closest, objects = self._client.getClosestPoints, self._objects
        others = [*objects.obstacles.parts, *(body.id for body in objects.moving.values())]
        points = [
            point
            for mover in self._movers()
            for other in others
            if other != mover
            for point in closest(mover, other, 0.0)
        ]
        return [*self._named(points), *self._between_links()]

    def take(self) -> list[Contact]:
        """Each pair's deepest since the last call. The first one begins the watch."""
        if self._noted is None:
            self._noted = {}
            self._note(self.now())
        noted, self._noted = self._noted, {}
        return list(noted.values())

    def step(self, joint_changes: Floats) -> None:
        """Call it after each step."""
        self._clearances -= self._levers @ joint_changes
        if self._noted is None:
            return
        client = self._client
        found = (point for mover in self._movers() for point in client.getContactPoints(mover))
        points = [point for point in found if point[8] <= 0 or point[9] > 0]
        for mover, link, body in self._objects.obstacles.overlaps:
            points += client.getClosestPoints(mover, body, 0.0, link)
        self._note([*self._named(points), *self._between_links()])

    def _note(self, contacts: Iterable[Contact]) -> None:
        assert self._noted is not None
        for contact in contacts:
            if contact.depth >= self._noted.get(contact[:2], contact).depth:
                self._noted[contact[:2]] = contact

    def _movers(self) -> list[int]:
        return [self._arm.id, *(body.id for body in self._objects.held.values())]

    def _named(self, points: Iterable[Any]) -> Iterator[Contact]:
        arm, standing = self._arm, self._objects.obstacles.parts
        loose = {body.id: name for name, body in self._objects.moving.items()}
        held = {body.id for body in self._objects.held.values()}
        for _, body, other, link, *_, distance in (point[:9] for point in points):
            if (name := standing[other].name if other in standing else loose.get(other)) is None:
                continue
            if body in held:
                yield Contact(loose[body], name, max(-distance, 0.0))
            elif body == arm.id and (
                link not in arm.hand_parts if other in held else link in arm.moving_parts
            ):
                yield Contact(arm.parts[link].name, name, max(-distance, 0.0))

    def _between_links(self) -> Iterator[Contact]:
        """A pair is looked at again only when its joints may have used up its clearance."""
        arm = self._arm
        for index in np.flatnonzero(self._clearances <= 0):
            one, other = arm.checked_parts[index]
            points = self._client.getClosestPoints(arm.id, arm.id, _LOOK_AHEAD, one, other)
            self._clearances[index] = gap = min((at[8] for at in points), default=_LOOK_AHEAD)
            if gap <= 0:
                yield Contact(arm.parts[one].name, arm.parts[other].name, -gap)
