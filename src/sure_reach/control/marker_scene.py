"""How markers add, move and delete obstacles."""

import itertools
import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.task import MAX_OBSTACLES, Term
from sure_reach.task.terms import Held

Key = tuple[str, int]  # a marker's namespace and id

FLOOR_KEY = ("floor_parameter", 0)
CLOUD_KEY = ("obstacle_cloud", 0)
SCENE_FILE_NAMESPACE = "scene_file"
RECEIPT_NAMESPACE = "receipt"  # `scene` repeats the id of a marker that is deleted there
REQUEST_NAMESPACE = "request"  # on `scene`, for the obstacles that came with a request
_RECEIPTS = 32


class Edit(NamedTuple):
    """What one marker asks for."""

    action: str  # "add", "delete" or "delete all"
    key: Key
    place: Callable[[], Primitive]  # where it is now, in the root frame; raises if that is unknown
    lifetime: float = math.inf  # seconds
    may_move: bool = False  # its frame is not fixed to the root
    follows: bool = False  # it moves with that frame
    marker: object = None  # to tell a repeat from another obstacle
    is_held: Callable[[], bool] = bool  # then its place is in the hand's frame


class MarkerScene:
    """The obstacles that markers add and delete, by RViz's rules, on their lifetimes' clock.

    A marker that cannot be understood keeps its key, as a fault, until it is replaced or deleted.
    """

    def __init__(self, from_file: Sequence[Primitive] = ()) -> None:
        self.obstacles = {(SCENE_FILE_NAMESPACE, at): item for at, item in enumerate(from_file)}
        self.revision = 0  # it grows with each change of `obstacles`
        self._held: set[Key] = set()  # those of them that are in the hand's frame
        self.receipts: deque[int] = deque(maxlen=_RECEIPTS)
        self._deleted: set[str] = set()
        self._faults: dict[Key, str] = {}
        self._watched: dict[Key, Edit] = {}  # their frames are unknown so far, or followed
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

    def terms_of(self, obstacles: Iterable[tuple[Key, Primitive]]) -> list[Term]:
        return [Held(at) if key in self._held else at for key, at in obstacles]

    def take_deleted(self) -> set[str]:
        """The names of the obstacles that have been deleted by their keys, since the last call."""
        deleted, self._deleted = self._deleted, set()
        return deleted

    def note_loss(self, cause: str) -> None:
        """Markers may have been dropped, which is a fault until all are deleted."""
        self._loss = cause

    def apply(self, now: float, edits: Iterable[Edit]) -> None:
        """The markers of one message, in which two different obstacles must not share a key."""
        added: dict[Key, object] = {}
        for edit in edits:
            if edit.action == "delete all":
                self._delete_all(edit.key[0])
            elif edit.action == "delete":
                if edit.key[0] == RECEIPT_NAMESPACE:
                    self.receipts.append(edit.key[1])
                if edit.key in self.obstacles:
                    self._deleted.add(self.obstacles[edit.key].name)
                self._delete(edit.key)
            else:
                self._add(now, edit, added)

    def refresh(self, now: float) -> None:
        """End lifetimes, and place the watched markers again."""
        for key in [key for key, end in self._ends.items() if end <= now]:
            self._delete(key)
        for key, edit in list(self._watched.items()):
            self._place(key, edit)

    def _add(self, now: float, edit: Edit, added: dict[Key, object]) -> None:
        key, end = edit.key, now + edit.lifetime
        is_new = key not in self.obstacles and key not in self._faults
        if is_new and len(self.obstacles) + len(self._faults) >= MAX_OBSTACLES:
            self.note_loss(f"More than {MAX_OBSTACLES} obstacles were sent.")
            return
        if key in added and not is_new and edit.marker != added[key]:
            self._ends[key] = max(end, self._ends[key])
            added[key] = None  # no later marker repeats them both
            self._watched.pop(key, None)
            self._reject(
                key, "Two markers in one array have the same ns and id: give each its own."
            )
        else:
            added[key] = edit.marker
            self._ends[key] = end
            self._place(key, edit)

    def _place(self, key: Key, edit: Edit) -> None:
        try:
            obstacle = edit.place()
        except RejectedError as error:
            self._reject(key, str(error))
        else:
            self._faults.pop(key, None)
            is_held = edit.is_held()
            if not is_same(obstacle, self.obstacles.get(key)) or is_held != (key in self._held):
                (self._held.add if is_held else self._held.discard)(key)
                self.obstacles[key] = obstacle
                self.revision += 1
        if (edit.follows or key in self._faults) and edit.may_move:
            self._watched[key] = edit
        else:
            self._watched.pop(key, None)

    def _reject(self, key: Key, cause: str) -> None:
        self._faults[key] = cause
        self.revision += self.obstacles.pop(key, None) is not None

    def _delete(self, key: Key) -> None:
        self.revision += self.obstacles.pop(key, None) is not None
        self._held.discard(key)
        for table in (self._faults, self._watched, self._ends):
            table.pop(key, None)

    def _delete_all(self, namespace: str) -> None:
        """Many senders begin each message with this, so it spares the scene file unless named."""
        for key in [*self.obstacles, *self._faults]:
            if key[0] == namespace or not (namespace or key[0] == SCENE_FILE_NAMESPACE):
                self._delete(key)
        if not namespace:
            self._loss = None


class SceneKeys:
    """Gives each thing in the executor's scene its key on `scene`.

    One that is held or was released is a copy, and has the key of the marker of the same name.
    """

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, int], int] = {}  # by name, and place among its namesakes

    def of(
        self,
        standing: Sequence[tuple[Key, Primitive]],
        held: Sequence[Primitive],
        obstacles: Sequence[Primitive],
    ) -> dict[Key, tuple[Primitive, bool]]:
        """Each with whether it is held."""
        there, known = set(map(id, obstacles)), {id(item) for _, item in standing}
        found = {key: (item, False) for key, item in standing if id(item) in there}
        vacant: dict[str, deque[Key]] = defaultdict(deque)
        for key, item in standing:
            if key not in found:
                vacant[item.name].append(key)
        before, self._numbers, namesakes = self._numbers, {}, Counter[str]()
        taken = {key[1] for key, _ in standing if key[0] == REQUEST_NAMESPACE}
        used = taken | set(before.values())
        unused = (number for number in itertools.count() if number not in used)
        others = [(item, False) for item in obstacles if id(item) not in known]
        for item, is_held in [*((item, True) for item in held), *others]:
            if vacant[item.name]:
                found[vacant[item.name].popleft()] = item, is_held
                continue
            namesakes[item.name] += 1
            number = before.get(which := (item.name, namesakes[item.name]))
            self._numbers[which] = next(unused) if number is None or number in taken else number
            found[REQUEST_NAMESPACE, self._numbers[which]] = item, is_held
        return found


def are_same(parts: Sequence[Primitive], others: Sequence[Primitive]) -> bool:
    return len(parts) == len(others) and all(map(is_same, parts, others))


def is_same(obstacle: Primitive, other: Primitive | None) -> bool:
    return other is obstacle or (
        type(other) is type(obstacle)
        and all(
            value is vars(other)[name] or np.array_equal(value, vars(other)[name])
            for name, value in vars(obstacle).items()
            if not name.startswith("_")
        )
    )
