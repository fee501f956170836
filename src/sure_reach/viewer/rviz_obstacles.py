"""The obstacles that RViz can drag, and what their drags and menus mean."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sure_reach.arm.poses import inverse, moved
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.control.marker_scene import CLOUD_KEY, FLOOR_KEY, REQUEST_NAMESPACE, Key, are_same
from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.obstacle import SHAPES, Primitive
from sure_reach.task.shapes.primitives import PRIMITIVES
from sure_reach.task.values import UPRIGHT, placed, pose_matrix
from sure_reach.viewer.layout import free_place
from sure_reach.viewer.rviz_drag import Drag
from sure_reach.viewer.rviz_menu import Entry

Edits = Mapping[Key, Primitive | None]  # None deletes

NAMESPACE = "rviz"
MOST_HANDLES = 50
_NEW_SIZE, _LARGE = 0.15, 0.6  # shares of the arm's size
_STEP = 1.25  # of a resizing
_SIZES = (0.002, 20.0)  # metres


@dataclass(frozen=True, eq=False)
class Movable:
    """An obstacle with all its parts."""

    parts: dict[Key, Primitive]
    large: float  # metres
    surface: float  # the z below which the pointer reaches nothing

    @property
    def is_simple(self) -> bool:
        return not any(isinstance(part, Compound) for part in self.parts.values())

    @cached_property
    def only_part(self) -> Primitive | None:
        return next(iter(self.parts.values())) if self.is_simple and len(self.parts) == 1 else None

    @cached_property
    def grip(self) -> Primitive | None:
        """Its body, unless that is hollow, covered, or so large as to be hit to turn the view."""
        if (part := self.only_part) is None or max(part.extents) > self.large:
            return None
        return part if corners_of(part)[:, 2].max() > self.surface else None

    @cached_property
    def pose(self) -> Floats:
        """Of its handle: its own, or that of a knob on the upper corner that faces the camera."""
        if self.grip is not None:
            return pose_matrix(self.grip.position, self.grip.orientation)
        corners = np.vstack([corners_of(part) for part in self.parts.values()])
        x, y, z = corners[(corners @ (1.0, -1.0, 2.0)).argmax()]
        return pose_matrix((x, y, max(z, self.surface)), UPRIGHT)


class MovableObstacles:
    """`send` gets each change. `on_edit` is called once a drag or an entry has made its last."""

    def __init__(
        self, body: Body, send: Callable[[Edits], None], on_edit: Callable[[], None]
    ) -> None:
        self._body, self._send, self._on_edit = body, send, on_edit
        self._space = workspace_of(body)
        self._scene: Mapping[Key, Primitive] = {}
        self.movables: dict[str, Movable] = {}  # by the name of the handle
        self.chosen = ""  # the one with arrows and rings
        self.drag = Drag(self._space)
        self._pressed: Movable | None = None
        self._dragged: Edits = {}
        self._surface = -np.inf
        self._numbers = itertools.count(1)

    def hear(self, scene: Mapping[Key, Primitive], thinned: set[Key]) -> None:
        """Of a `thinned` obstacle we know too little to send it again."""
        groups: dict[str, dict[Key, Primitive]] = {}
        for key, part in sorted(scene.items(), key=lambda item: item[0][0] != NAMESPACE):
            if key not in (FLOOR_KEY, CLOUD_KEY) and key[0] != REQUEST_NAMESPACE:
                groups.setdefault(_handle_name(key, part), {})[key] = part
        whole = ((name, parts) for name, parts in groups.items() if thinned.isdisjoint(parts))
        self._scene, self.movables = (
            scene,
            {
                name: self._movable(name, parts)
                for name, parts in itertools.islice(whole, MOST_HANDLES)
            },
        )

    def hear_surface(self, height: float) -> None:
        self._surface = -np.inf if self._space.is_planar else height
        self.movables = {name: self._movable(name, at.parts) for name, at in self.movables.items()}

    def add(self, shape: str, posture: Floats | None, target: Floats) -> None:
        """Clear of the arm and its target."""
        size, names = _NEW_SIZE * self._space.size, {part.name for part in self._scene.values()}
        taken = [target, *(movable.pose[:3, 3] for movable in self.movables.values())]
        place = free_place(self._body, posture, taken, size, self._surface + size / 2)
        place = self._space.in_plane(place)
        number = next(
            number
            for number in self._numbers
            if (NAMESPACE, number) not in self._scene and f"{shape} {number}" not in names
        )
        part = PRIMITIVES[shape].sized(place, (size,) * 3, UPRIGHT, f"{shape} {number}")
        self.chosen = _handle_name(key := (NAMESPACE, number), part)
        self._edit({key: part})

    def menu(self, name: str) -> list[Entry]:
        part = self.movables[name].only_part
        shape = "" if part is None else part.shape

        def resizing(step: float) -> list[Entry]:
            ways = {"box": {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1)}}
            ways["cylinder"] = {"radius": (1, 1, 0), "length": (0, 0, 1)}
            return [
                Entry(title, partial(self._resize, name, step ** np.array(axes)))
                for title, axes in ({"all": (1, 1, 1)} | ways.get(shape, {})).items()
            ]

        return [
            Entry("Larger", resizing(_STEP), part is not None),
            Entry("Smaller", resizing(1 / _STEP), part is not None),
            Entry("Delete", partial(self._edit, dict.fromkeys(self.movables[name].parts))),
        ]

    def press(self, name: str, pose: Floats) -> None:
        self._pressed, self._dragged = self.movables.get(name), {}
        self.drag.press(pose)

    def move(self, pose: Floats) -> None:
        if self._pressed is not None and self.drag.start is not None and self.drag.move(pose):
            motion = pose @ inverse(self.drag.start)
            self._dragged = {key: placed(at, motion) for key, at in self._pressed.parts.items()}

    def cycle(self) -> None:
        """A mesh is sent only on release, since the controller takes long to read one."""
        if self._pressed is not None and self._pressed.is_simple:
            self._send_dragged()

    def release(self, name: str) -> None:
        """A mere click shows or hides its arrows and rings."""
        was_dragged = self.drag.has_shifted or self.drag.has_turned
        self.chosen = name if was_dragged or name != self.chosen else ""
        self._send_dragged()
        self.drag.release()
        if was_dragged:
            self._on_edit()

    def _send_dragged(self) -> None:
        """What has meanwhile been deleted or picked up is not put back."""
        edits = {key: part for key, part in self._dragged.items() if key in self._scene}
        self._dragged = {}
        if edits:
            self._send(edits)

    def _resize(self, name: str, factors: Floats) -> None:
        [(key, part)] = self.movables[name].parts.items()
        size = (np.array(part.extents) * factors).clip(*_SIZES)
        self._edit({key: part.sized(part.position, size, part.orientation, part.name)})

    def _edit(self, edits: Edits) -> None:
        self._send(edits)
        self._on_edit()

    def _movable(self, name: str, parts: dict[Key, Primitive]) -> Movable:
        """The same object for as long as it is unchanged."""
        old = self.movables.get(name)
        is_kept = old and old.surface == self._surface and [*old.parts] == [*parts]
        if old and is_kept and are_same([*old.parts.values()], [*parts.values()]):
            return old
        return Movable(parts, _LARGE * self._space.size, self._surface)


def _handle_name(key: Key, part: Primitive) -> str:
    """The parts of one obstacle share a namespace, and a name that is more than their shape."""
    return repr(key if part.name in SHAPES else (key[0], part.name))


def corners_of(part: Primitive) -> Floats:
    """(8, 3), of the box about it. The bits of a row's index tell its side along x, y and z."""
    half = np.array(part.extents) / 2
    bounds = part.bounds if isinstance(part, Compound) else np.array([-half, half])
    corners = np.array([*itertools.product(*bounds.T)])
    return moved(corners, pose_matrix(part.position, part.orientation))
