"""A posture set as faint arms."""

import numpy as np
import trimesh
import viser

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.task.regions import PostureSet
from sure_reach.viewer.layout import joint_places
from sure_reach.viewer.solids import Batch

GHOST = (90, 165, 255)
MOST_GHOSTS = 50
# An opacity for each ghost would make the browser build a new shader for each set.
_OPACITIES = (0.1, 0.17, 0.25, 0.35)
_WIDTH = 0.014  # a share of the arm's size


class Ghosts:
    """Rods from joint to joint: fifty arms in full would be a fog, and slow to draw."""

    def __init__(self, scene: viser.SceneApi, body: Body) -> None:
        self._body, self._width = body, _WIDTH * workspace_of(body).size
        rod = trimesh.creation.cylinder(radius=0.5, height=1, sections=5)
        self._grades = [
            Batch(scene, f"/ghosts/{grade}", rod, opacity)
            for grade, opacity in enumerate(_OPACITIES)
        ]

    def show(self, goals: PostureSet | None) -> None:
        """Each is as opaque as it is heavy. The heaviest alone would all look alike."""
        for batch in self._grades:
            batch.handle.visible = goals is not None
        if goals is None:
            return
        ranks = np.unique(np.linspace(0, len(goals.weights) - 1, MOST_GHOSTS).round().astype(int))
        shown = np.argsort(-goals.weights, kind="stable")[ranks]
        shares = goals.weights[shown] / goals.weights.max()
        grades = np.minimum((shares * len(_OPACITIES)).astype(int), len(_OPACITIES) - 1)
        places = joint_places(self._body, goals.postures[shown])
        for grade, batch in enumerate(self._grades):
            own = places[grades == grade]
            self._show_rods(batch, own[:, :-1].reshape(-1, 3), own[:, 1:].reshape(-1, 3))

    def _show_rods(self, batch: Batch, starts: Floats, ends: Floats) -> None:
        lengths = np.linalg.norm(ends - starts, axis=1)
        along = (ends - starts) * np.where(ends[:, 2:] < starts[:, 2:], -1, 1)
        # Half a turn about the line midway between z and the rod takes z there.
        midway = along / lengths.clip(1e-9)[:, None] + (0, 0, 1)
        turns = np.pad(midway / np.linalg.norm(midway, axis=1, keepdims=True), ((0, 0), (0, 1)))
        sizes = np.column_stack([np.full((len(lengths), 2), self._width), lengths.clip(1e-6)])
        batch.place((starts + ends) / 2, turns, sizes, [GHOST])
