"""Things that are only drawn: meshes, clouds, held objects, and what the page cannot edit."""

import itertools
from collections.abc import Callable, Mapping
from copy import copy
from typing import Any

import numpy as np
import viser

from sure_reach.control.marker_scene import Key, is_same
from sure_reach.task.shapes.cloud import Boxes, Cloud
from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.shapes.primitives import PRIMITIVES
from sure_reach.task.values import UPRIGHT
from sure_reach.viewer.site import Colour
from sure_reach.viewer.solids import SEE_THROUGH, Batch, Solid


class Objects:
    """Their poses are in the frame `parent`. Boxes, spheres and cylinders are drawn in batches."""

    def __init__(
        self,
        scene: viser.SceneApi,
        parent: str,
        colour_of: Callable[[Primitive], Colour],
        opacity: float | None = None,
    ) -> None:
        self._scene, self._parent, self._colour_of = scene, parent, colour_of
        self._mesh_opacity = opacity if opacity == SEE_THROUGH else None  # else it looks torn
        self._numbers = itertools.count()  # a marker's namespace could be no part of a path
        self._compounds: dict[Key, tuple[Compound, Any]] = {}
        self._batches = {
            shape: Batch(scene, f"{parent}/{shape}", kind.unit_mesh(fine=False), opacity)
            for shape, kind in PRIMITIVES.items()
        }

    def show(self, objects: Mapping[Key, Primitive]) -> None:
        for shape, batch in self._batches.items():
            own = [item for item in objects.values() if item.shape == shape]
            batch.show([*map(Solid.of, own)], [*map(self._colour_of, own)])
        before, self._compounds = self._compounds, {}
        for key, item in objects.items():
            if isinstance(item, Compound):
                handle: Any
                old, handle = before.get(key, (None, None))
                if old is None or not _has_same_pieces(item, old):
                    handle = self._add(item)
                else:
                    del before[key]
                handle.position, handle.wxyz = item.position, np.roll(item.orientation, 1)
                self._compounds[key] = item, handle
        for _, handle in before.values():  # last, so that a camera's cloud does not flicker
            handle.remove()

    def _add(self, compound: Any) -> Any:
        name, shown = f"{self._parent}/compound{next(self._numbers)}", compound.thinned()
        colour = self._colour_of(compound)
        if isinstance(shown, Cloud):
            return self._scene.add_point_cloud(
                name,
                shown.points,
                colour,
                point_size=2 * shown.radius * (self._mesh_opacity or 1),  # points are opaque
                point_shape="circle",
                precision="float32",
            )
        if isinstance(shown, Boxes):
            batch = Batch(self._scene, name, PRIMITIVES["box"].unit_mesh(), self._mesh_opacity)
            turns = np.tile(UPRIGHT, (len(shown.points), 1))
            batch.place(shown.points, turns, np.tile(shown.size, (len(turns), 1)), [colour])
            return batch.handle
        corners = shown.corners()
        return self._scene.add_mesh_simple(
            name,
            corners,
            np.arange(len(corners)).reshape(-1, 3),
            color=colour,
            opacity=self._mesh_opacity,
            flat_shading=True,
            side="double",
        )


def _has_same_pieces(one: Compound, other: Compound) -> bool:
    moved = copy(other)
    moved.position, moved.orientation = one.position, one.orientation
    return is_same(one, moved)
