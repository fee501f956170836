"""The obstacles that markers add and delete, by RViz's rules."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of
from sure_reach.nodes.messages.obstacles import SCENE_FILE_NAMESPACE, Key, name_of, obstacle_of
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.task import MAX_OBSTACLES

_FOREVER_UP_TO = 100_000  # nanoseconds of lifetime, as in RViz


class Scene:
    """Times are seconds on the clock that lifetimes run on.

    A marker that cannot be understood keeps its key, as a fault, until it is replaced or deleted.
    """

    def __init__(self, frames: Frames, from_file: Sequence[Primitive] = ()) -> None:
        self._frames = frames
        self.obstacles = {(SCENE_FILE_NAMESPACE, at): item for at, item in enumerate(from_file)}
        self.revision = 0  # it grows with each change of `obstacles`
        self._faults: dict[Key, str] = {}
        self._watched: dict[Key, Marker] = {}  # their frames are unknown so far, or followed
        self._ends: dict[Key, float] = {}
        self._loss: str | None = None

    @property
    def fault(self) -> str | None:
        if self._loss is not None:
            return f"{self._loss} Send a DELETEALL marker, and then fewer."
        for (namespace, number), cause in self._faults.items():
            return (
                f"An obstacle cannot be understood. {cause} "
                f"Replace or delete the marker with ns {namespace!r:.80} and id {number}."
            )
        return None

    def note_loss(self, cause: str) -> None:
        """Markers may have been dropped, which is a fault until all are deleted."""
        self._loss = cause

    def apply(self, now: float, markers: Iterable[Marker]) -> None:
        """The markers of one message, in which two different obstacles must not share a key."""
        added: dict[Key, Marker | None] = {}
        for marker in markers:
            if marker.action == Marker.DELETEALL:
                self._delete_all(marker.ns)
            elif marker.action == Marker.DELETE:
                self._delete((marker.ns, marker.id))
            else:
                self._add(now, marker, added)

    def refresh(self, now: float) -> None:
        """End lifetimes, and place the watched markers again."""
        for key in [key for key, end in self._ends.items() if end <= now]:
            self._delete(key)
        for key, marker in list(self._watched.items()):
            self._place(key, marker)

    def _add(self, now: float, marker: Marker, added: dict[Key, Marker | None]) -> None:
        key = (marker.ns, marker.id)
        is_new = key not in self.obstacles and key not in self._faults
        if is_new and len(self.obstacles) + len(self._faults) >= MAX_OBSTACLES:
            self.note_loss(f"More than {MAX_OBSTACLES} obstacles were sent.")
            return
        lifetime = nanoseconds_of(marker.lifetime)
        end = now + lifetime / BILLION if lifetime > _FOREVER_UP_TO else math.inf
        if key in added and not is_new and marker != added[key]:
            self._ends[key] = max(end, self._ends[key])
            added[key] = None  # no later marker repeats them both
            self._watched.pop(key, None)
            self._reject(
                key, "Two markers in one array have the same ns and id: give each its own."
            )
        else:
            added[key] = marker
            self._ends[key] = end
            self._place(key, marker)

    def _place(self, key: Key, marker: Marker) -> None:
        header = Header(frame_id=marker.header.frame_id) if marker.frame_locked else marker.header
        try:
            if marker.action != Marker.ADD:
                raise RejectedError(f"The action {marker.action} of {name_of(marker)} is unknown.")
            obstacle = self._frames.in_root(obstacle_of(marker), header)
        except RejectedError as error:
            self._reject(key, str(error))
        else:
            self._faults.pop(key, None)
            if not is_same(obstacle, self.obstacles.get(key)):
                self.obstacles[key] = obstacle
                self.revision += 1
        if (marker.frame_locked or key in self._faults) and not self._frames.is_fixed(header):
            self._watched[key] = marker
        else:
            self._watched.pop(key, None)

    def _reject(self, key: Key, cause: str) -> None:
        self._faults[key] = cause
        self.revision += self.obstacles.pop(key, None) is not None

    def _delete(self, key: Key) -> None:
        self.revision += self.obstacles.pop(key, None) is not None
        for table in (self._faults, self._watched, self._ends):
            table.pop(key, None)

    def _delete_all(self, namespace: str) -> None:
        """Many senders begin each message with this, so it spares the scene file unless named."""
        for key in [*self.obstacles, *self._faults]:
            if key[0] == namespace or not (namespace or key[0] == SCENE_FILE_NAMESPACE):
                self._delete(key)
        if not namespace:
            self._loss = None


def is_same(obstacle: Primitive, other: Primitive | None) -> bool:
    return other is obstacle or (
        type(other) is type(obstacle)
        and all(np.array_equal(value, vars(other)[name]) for name, value in vars(obstacle).items())
    )
