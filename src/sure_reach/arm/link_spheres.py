"""One link's spheres, while they are being fitted."""

import numpy as np

from sure_reach.arm.cover import Cover
from sure_reach.arm.fixtures import SMALLEST_FIXTURE, Workspace, thickened, within_reach
from sure_reach.arm.hulls import Hull
from sure_reach.arm.retreat import retreated
from sure_reach.arrays import Floats

_LOOSER = 1.2  # the step from one tolerance to the next
_MOST_SPHERES = 100
_MOST_FOR_A_FIXTURE = 150  # such as a table, which the arm should still get close to
_BASE_LAXNESS = 1.7  # the base never moves towards an obstacle


class LinkSpheres:
    """`rows` holds x, y, z and radius: first the URDF's own spheres, then those fitted."""

    def __init__(self, hulls: list[Hull], on_base: bool, workspace: Workspace) -> None:
        own = [[*hull.corners[0], hull.padding] for hull in hulls if len(hull.corners) == 1]
        others = [hull for hull in hulls if len(hull.corners) > 1]
        size = np.ptp(np.concatenate([hull.corners for hull in hulls]), axis=0).max()
        self.is_fixture = bool(on_base and size > SMALLEST_FIXTURE)
        self._most = _MOST_FOR_A_FIXTURE if self.is_fixture else _MOST_SPHERES
        room = None
        if self.is_fixture and others:
            wider = within_reach(others, workspace._replace(radius=2 * workspace.radius))
            room = [thickened(hull, workspace) for hull in wider]
            others = within_reach(others, workspace)
        self._cover = Cover(others, room) if others else None
        self._laxness = _BASE_LAXNESS if on_base else 1.0
        self.rows = self._own = np.reshape(own, (-1, 4))

    @property
    def fitted_count(self) -> int:
        return len(self.rows) - len(self._own)

    def count_for(self, tolerance: float) -> int:
        if self._cover is None:
            return 0
        return len(self._cover.centres(self._laxness * tolerance, _MOST_FOR_A_FIXTURE))

    def fit(self, tolerance: float) -> None:
        if self._cover is not None:
            while self.count_for(tolerance) > self._most:
                tolerance *= _LOOSER
            self._tolerance = self._laxness * tolerance
            centres = self._cover.centres(self._tolerance, self._most)
            self.rows = np.vstack([self._own, self._cover.polished(centres)])
            self.enclose()

    def is_fitted(self, row: int) -> bool:
        return row >= len(self._own)

    def retreat(self, row: int, passers: Floats, split: bool) -> None:
        """Draw a fitted sphere back from other links' spheres."""
        assert self._cover is not None
        fitted, index = self.rows[len(self._own) :], row - len(self._own)
        fitted = retreated(self._cover, fitted, index, passers, 1.3 * self._tolerance, split)
        self.rows = np.vstack([self._own, fitted])

    def enclose(self) -> None:
        if self._cover is not None:
            self.rows = np.vstack([self._own, self._cover.enclosing(self.rows[len(self._own) :])])
