"""The obstacles in the scene."""

import itertools
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np
import viser

from sure_reach.viewer.controls import ObstacleKey
from sure_reach.viewer.site import Site
from sure_reach.viewer.solids import KINDS, OBSTACLE, Batch, Kind, Solid, unit_mesh

SELECTED = (255, 110, 120)
_OPACITY = 0.85


class ObstacleView:
    """Those that can be edited are meshes of their own, and the rest are drawn in batches.

    A batch that takes clicks would take them in empty space too, and so hide the target's ball.
    """

    def __init__(
        self,
        site: Site,
        on_click: Callable[[ObstacleKey], None],
        on_drag: Callable[[ObstacleKey, Any], None],
    ) -> None:
        self._site, self._on_click, self._on_drag = site, on_click, on_drag
        self._shapes = {kind: unit_mesh(kind) for kind in KINDS}
        self._meshes: dict[tuple[ObstacleKey, Kind], viser.MeshHandle] = {}
        self._numbers = itertools.count()  # a marker's namespace could be no part of a path
        self._batches = {
            kind: Batch(site.scene, f"/obstacles/{kind}", unit_mesh(kind, fine=False), _OPACITY)
            for kind in KINDS
        }

    def show(
        self,
        solids: Mapping[ObstacleKey, Solid],
        editable: Collection[ObstacleKey],
        selected: ObstacleKey | None,
    ) -> None:
        for gone in self._meshes.keys() - {(key, solids[key].kind) for key in editable}:
            self._meshes.pop(gone).remove()
        for key in editable:
            solid = solids[key]
            mesh = self._meshes.get((key, solid.kind)) or self._add_mesh(key, solid.kind)
            mesh.position, mesh.wxyz = solid.position, np.roll(solid.orientation, 1)
            mesh.scale = tuple(solid.size.tolist())
            mesh.color = SELECTED if key == selected else OBSTACLE
        rest = [solid for key, solid in solids.items() if key not in editable]
        for kind, batch in self._batches.items():
            batch.show([solid for solid in rest if solid.kind == kind], [OBSTACLE])

    def _add_mesh(self, key: ObstacleKey, kind: Kind) -> viser.MeshHandle:
        shape, name = self._shapes[kind], f"/obstacles/{next(self._numbers)}"
        mesh = self._site.scene.add_mesh_simple(name, shape.vertices, shape.faces, opacity=_OPACITY)
        mesh.on_click(self._site.relay(lambda _: self._on_click(key)))
        mesh.on_drag(self._site.relay(partial(self._on_drag, key)))
        self._meshes[key, kind] = mesh
        return mesh
