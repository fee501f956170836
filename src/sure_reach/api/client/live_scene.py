"""The obstacles that a client's controller knows."""

import reprlib
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from sure_reach.api.client.link import Link, Names
from sure_reach.control.marker_scene import CLOUD_KEY, FLOOR_KEY, SCENE_FILE_NAMESPACE, Key
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import SHAPES, Obstacle, Primitive
from sure_reach.task.task import Task, check_obstacle_count
from sure_reach.task.terms import Held

_HELD = "held "  # begins the namespace of what was added as held, which may be removed as such


class LiveScene:
    """Each call returns once the controller heeds it. Obstacles outlast the client.

    It iterates over their primitives in the root frame, released objects included.
    """

    def __init__(self, link: Link, owner: object) -> None:
        self._link, self._owner = link, owner  # which closes the link once it is dropped

    def add(self, *obstacles: Obstacle | Held | Iterable[Obstacle]) -> None:
        """They replace those of the same names. One with no name of its own replaces none."""
        given = _flattened(obstacles)
        if others := [at for at in given if not isinstance(at, Obstacle | Held)]:
            raise RejectedError(f"A scene holds only obstacles, not {reprlib.repr(others[0]):.80}.")
        arm, namespace = self._link.model.arm, uuid.uuid4().hex[:12]
        task = Task.of(arm, arm.lower, given)
        added = {(namespace, at): (part, False) for at, part in enumerate(task.obstacles)}
        added |= {(_HELD + namespace, at): (part, True) for at, part in enumerate(task.held)}
        there = self._link.scene_names()
        namesakes = _keys_of({part.name for part, _ in added.values()}, there)
        deleted = [key for key in namesakes if there[key][0] not in SHAPES]
        check_obstacle_count(len(there) - len(deleted) + len(added))
        self._link.edit_scene(deleted, added)

    def remove(self, *obstacles: str | Obstacle | Iterable[str | Obstacle]) -> None:
        """By name."""
        names = {at.name if isinstance(at, Obstacle) else str(at) for at in _flattened(obstacles)}
        there = self._link.scene_names()
        if unknown := names - {name for name, _ in there.values()}:
            raise RejectedError(f"No obstacle is named {min(unknown)!r:.80}.")
        self._link.edit_scene(_keys_of(names, there), {})
        if stays := names & self.names:
            raise RejectedError(
                f"{min(stays)} stays: it is attached, the floor, the camera's, or the last "
                "request's own."
            )

    def clear(self) -> None:
        """But for the scene file's obstacles, the floor, the camera's cloud and what is held."""
        self._link.edit_scene(
            [
                key
                for key, (_, is_held) in self._link.scene_names().items()
                if not (is_held or key in (FLOOR_KEY, CLOUD_KEY) or key[0] == SCENE_FILE_NAMESPACE)
            ],
            {},
        )

    @property
    def names(self) -> set[str]:
        """Of the obstacles, and of what is held."""
        return {name for name, _ in self._link.scene_names().values()}

    @property
    def held(self) -> list[Primitive]:
        """In the hand's frame."""
        return [part for part, is_held in self._link.scene().values() if is_held]

    def __iter__(self) -> Iterator[Primitive]:
        return iter([part for part, is_held in self._link.scene().values() if not is_held])

    def __len__(self) -> int:
        return sum(not is_held for _, is_held in self._link.scene_names().values())

    def __contains__(self, name: object) -> bool:
        return (name, False) in self._link.scene_names().values()

    def __getitem__(self, name: str) -> Primitive:
        """Of an obstacle that has several parts, the first."""
        if (found := next((part for part in self if part.name == name), None)) is None:
            raise KeyError(name)
        return found

    def __repr__(self) -> str:
        return f"<LiveScene {reprlib.repr([*dict.fromkeys(part.name for part in self)])}>"


def _flattened(given: Iterable[Any]) -> list[Any]:
    def items(at: Any) -> Iterable[Any]:
        return at if isinstance(at, Iterable) and not isinstance(at, str) else [at]

    return [one for at in given for one in items(at)]


def _keys_of(names: set[str], entries: Names) -> list[Key]:
    found = {key: entry for key, entry in entries.items() if entry[0] in names}
    for (namespace, _), (name, is_held) in found.items():
        if is_held and not namespace.startswith(_HELD):
            raise RejectedError(f"The hand holds {name}. Run a Release of it first.")
    return list(found)
