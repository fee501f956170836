"""The obstacles that the controller avoids, and the means to change them."""

import itertools
import secrets
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np
import viser

from sure_reach.arrays import Floats
from sure_reach.body.workspace import Workspace
from sure_reach.control.marker_scene import REQUEST_NAMESPACE, Key
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.shapes.primitives import PRIMITIVES
from sure_reach.task.values import UPRIGHT
from sure_reach.viewer.controls import Controls
from sure_reach.viewer.dragging import Grip
from sure_reach.viewer.fields import POSITION, Form
from sure_reach.viewer.objects import Objects
from sure_reach.viewer.site import Colour, Site, paragraph
from sure_reach.viewer.solids import FAULT, MESH, OBSTACLE, SEE_THROUGH, SMALL, Solid

SELECTED = (255, 110, 120)
_OPACITY = 0.85
NAMESPACE = "viewer"
_NEW_SIZE, _SMALL_SIZE = 0.13, 0.08  # shares of the arm's size
MOST_EDITABLE = 200  # the others are only drawn
_NONE = "none"
_BOUNDS = (0.001, 100.0)  # metres
_EDGES = Form("Size (m)", ("Size x", "Size y", "Size z"), _BOUNDS)
_WIDTH = Form("Diameter (m)", ("Diameter",), _BOUNDS)
_LENGTH = Form("Length (m)", ("Length",), _BOUNDS)
_AXES_OF_SIZES = {_EDGES: [0, 1, 2], _WIDTH: [0, 1, 2], _LENGTH: [2]}  # the later one wins
_SIZES_OF = {"box": [_EDGES], "sphere": [_WIDTH], "cylinder": [_WIDTH, _LENGTH]}


class ObstacleView:
    """Those that can be edited are meshes of their own, and the rest are drawn in batches.

    A batch that takes clicks would take them in empty space too, and so hide the target's ball.
    So would a mesh that is around the ball, which is therefore only drawn, and see-through.
    """

    def __init__(
        self,
        site: Site,
        size: float,
        on_click: Callable[[Key], None],
        on_drag: Callable[[Key, Any], None],
    ) -> None:
        self._site, self._on_click, self._on_drag = site, on_click, on_drag
        self._small = _SMALL_SIZE * size
        self._shapes = {kind: PRIMITIVES[kind].unit_mesh() for kind in PRIMITIVES}
        self._meshes: dict[tuple[Key, str], viser.MeshHandle] = {}
        self._numbers = itertools.count()  # a marker's namespace could be no part of a path
        self._others = Objects(site.scene, "/obstacles", self._colour_of, _OPACITY)
        self._faint = Objects(site.scene, "/faint", self._colour_of, SEE_THROUGH)
        self.at_fault = ""  # an obstacle's label

    def show(
        self,
        obstacles: Mapping[Key, Primitive],
        editable: Collection[Key],
        selected: Key | None,
        around_ball: Collection[Key],
    ) -> None:
        faint = {key for key, item in obstacles.items() if self._is_at_fault(item)} - {*editable}
        faint, editable = faint | {*around_ball}, {*editable} - {*around_ball}
        for gone in self._meshes.keys() - {(key, obstacles[key].shape) for key in editable}:
            self._meshes.pop(gone).remove()
        for key in editable:
            solid = Solid.of(obstacles[key])
            mesh = self._meshes.get((key, solid.kind)) or self._add_mesh(key, solid.kind)
            mesh.position, mesh.wxyz = solid.position, np.roll(solid.orientation, 1)
            mesh.scale = tuple(solid.size.tolist())
            is_marked = key == selected and not self._is_at_fault(obstacles[key])
            mesh.color = SELECTED if is_marked else self._colour_of(obstacles[key])
        others = obstacles.keys() - editable - faint
        self._others.show({key: item for key, item in obstacles.items() if key in others})
        self._faint.show({key: obstacles[key] for key in faint})

    def _is_at_fault(self, obstacle: Primitive) -> bool:
        return self.at_fault.startswith(obstacle.name) and obstacle.label == self.at_fault

    def _colour_of(self, obstacle: Primitive) -> Colour:
        """A cube must stand out from its table, and from the cup that it is in."""
        if self._is_at_fault(obstacle):
            return FAULT
        if obstacle.shape in PRIMITIVES and max(obstacle.extents) < self._small:
            return SMALL
        return MESH if obstacle.shape == "mesh" else OBSTACLE

    def _add_mesh(self, key: Key, kind: str) -> viser.MeshHandle:
        shape, name = self._shapes[kind], f"/obstacles/{next(self._numbers)}"
        mesh = self._site.scene.add_mesh_simple(name, shape.vertices, shape.faces, opacity=_OPACITY)
        mesh.on_click(self._site.relay(lambda _: self._on_click(key)))
        mesh.on_drag(self._site.relay(partial(self._on_drag, key)))
        self._meshes[key, kind] = mesh
        return mesh


class ObstaclePanel:
    """`free_place` takes a size, and finds room for a new obstacle."""

    def __init__(
        self,
        site: Site,
        space: Workspace,
        controls: Controls,
        free_place: Callable[[float], Floats],
    ) -> None:
        self._space, self._controls, self._free_place = space, controls, free_place
        self.obstacles: Mapping[Key, Primitive] = {}
        self._selected: Key | None = None
        self._shown: Solid | None = None
        self._listed: dict[str, Key | None] = {}
        self._ball = np.full(3, np.inf)
        self._around_ball: set[Key] = set()
        self._grip = Grip(site, "/selected", space, self._move)
        self._view = ObstacleView(site, space.size, self._select, self._drag)
        gui, relay, relay_value = site.gui, site.relay, site.relay_value
        gui.add_html(paragraph("Drag an obstacle to move it. The whole arm keeps clear of it."))
        self.adding = gui.add_button_group("Add", [kind.title() for kind in PRIMITIVES])
        self.adding.on_click(relay_value(self._add))
        self._list = gui.add_dropdown("Selected", [_NONE])
        self._list.on_update(relay_value(lambda name: self._select(self._listed.get(name))))
        self._position = site.add_fields(POSITION, lambda place: self._change(position=place))
        self._sizes = {
            form: site.add_fields(form, partial(self._resize, form)) for form in _AXES_OF_SIZES
        }
        self._removal = gui.add_button("Remove", color="gray")
        self._removal.on_click(relay(self._remove))
        self.show({})

    def show(self, obstacles: Mapping[Key, Primitive]) -> None:
        self.obstacles = obstacles
        # A marker can replace only another marker, and only these shapes can be sent back whole.
        keys = (key for key, item in obstacles.items() if item.shape in PRIMITIVES)
        markers = [key for key in keys if key[0] != REQUEST_NAMESPACE]
        own_first = sorted(markers, key=lambda key: (key != self._selected, key[0] != NAMESPACE))
        editable = set(own_first[:MOST_EDITABLE])
        self._show_list([key for key in markers if key in editable])
        self._around_ball = self._find_around_ball()
        self._view.show(obstacles, editable, self._selected, self._around_ball)
        chosen = self._selected if self._selected in editable else None
        self._show_fields(Solid.of(obstacles[chosen]) if chosen else None)

    def show_ball(self, place: Floats, at_fault: str) -> None:
        """Where the target's ball is, and the label of the obstacle that its refusal names."""
        has_moved, self._ball = not np.array_equal(place, self._ball), place
        # One that was let go around the ball has not moved since.
        may_differ = has_moved or self._selected is not None
        if at_fault != self._view.at_fault or (
            may_differ and self._find_around_ball() != self._around_ball
        ):
            self._view.at_fault = at_fault
            self.show(self.obstacles)

    def _find_around_ball(self) -> set[Key]:
        """Not one that is being dragged, since its mesh must last as long."""
        dragged = self._selected if self._grip.is_held else None
        keys = (key for key in self._listed.values() if key is not None and key != dragged)
        return {key for key in keys if Solid.of(self.obstacles[key]).holds(self._ball)}

    def _show_list(self, keys: list[Key]) -> None:
        self._listed = {_NONE: None}
        chosen = _NONE
        for number, key in enumerate(keys, 1):
            name = self.obstacles[key].name
            while name in self._listed:
                name = f"{name} ({number})"
            self._listed[name] = key
            chosen = name if key == self._selected else chosen
        self._list.options, self._list.value = tuple(self._listed), chosen

    def _show_fields(self, solid: Solid | None) -> None:
        self._shown, subject = solid, repr(self._selected)
        self._grip.arrows.visible = self._position.html.visible = solid is not None
        self._removal.visible = solid is not None
        self._position.show(solid.position if solid else None, subject)
        for form, row in self._sizes.items():
            row.html.visible = solid is not None and form in _SIZES_OF[solid.kind]
            axes = _AXES_OF_SIZES[form][: len(form.names)]
            row.show(solid.size[axes] if solid else None, subject)
        if solid is not None:
            self._grip.put(solid.position)

    def _select(self, key: Key | None) -> None:
        self._selected, self._grip.is_held = key, False
        self.show(self.obstacles)

    def _drag(self, key: Key, event: Any) -> None:
        if event.phase == "start":
            self._select(key)
        self._grip.follow_pointer(event)

    def _add(self, label: str) -> None:
        kind = next(kind for kind in PRIMITIVES if kind.title() == label)
        size = round(_NEW_SIZE * self._space.size, 3)
        taken = {obstacle.name for obstacle in self.obstacles.values()}
        name = next(name for at in itertools.count(1) if (name := f"{kind} {at}") not in taken)
        # A random id replaces nothing that another viewer, or an earlier one, has added.
        self._selected = (NAMESPACE, secrets.randbits(31))
        place = self._free_place(size).round(3)
        solid = Solid(kind, place, np.array(UPRIGHT), np.full(3, size))
        self._controls.place_obstacle(self._selected, solid.obstacle(name))

    def _move(self, place: Floats) -> None:
        self._position.forget_entries()
        self._change(position=place)

    def _resize(self, form: Form, lengths: Floats) -> None:
        self._change(size=self._size({form: lengths}))

    def _size(self, entered: Mapping[Form, Floats]) -> Floats:
        assert self._shown is not None
        size = self._shown.size.copy()
        for form in _SIZES_OF[self._shown.kind]:
            size[_AXES_OF_SIZES[form]] = entered.get(form, self._sizes[form].numbers)
        return size

    def _change(self, **fields: Any) -> None:
        """The rest comes from the fields, which know of entries that the scene lacks as yet."""
        if self._shown and self._selected and (old := self.obstacles.get(self._selected)):
            solid = self._shown._replace(position=self._position.numbers, size=self._size({}))
            self._controls.place_obstacle(
                self._selected, solid._replace(**fields).obstacle(old.name)
            )

    def _remove(self, _: Any) -> None:
        if self._selected is not None:
            self._controls.remove_obstacle(self._selected)
