"""One link's spheres, while they are being fitted."""

import numpy as np

from sure_reach.arm.cover import Cover
from sure_reach.arm.hulls import Hull
from sure_reach.arrays import Floats

LOOSER = 1.2  # the step from one tolerance to the next
_TIGHTER = 0.65
_MOST_SPHERES = 60
_MOST_FOR_A_FIXTURE = 250  # such as a table, which the arm should still get close to
_FIXTURE_SIZE = 0.6
_BASE_LAXNESS = 1.4  # the base never moves towards an obstacle


class LinkSpheres:
    """`rows` holds x, y, z and radius: first the URDF's own spheres, then those fitted."""

    def __init__(self, hulls: list[Hull], on_base: bool) -> None:
        own = [[*hull.corners[0], hull.padding] for hull in hulls if len(hull.corners) == 1]
        others = [hull for hull in hulls if len(hull.corners) > 1]
        size = np.ptp(np.concatenate([hull.corners for hull in hulls]), axis=0).max()
        self.is_fixture = bool(on_base and size > _FIXTURE_SIZE)
        self._most = _MOST_FOR_A_FIXTURE if self.is_fixture else _MOST_SPHERES
        self._cover = Cover(others, 4 if self.is_fixture else 1) if others else None
        self._laxness = _BASE_LAXNESS if on_base else 1.0
        self.rows = self._own = np.reshape(own, (-1, 4))

    @property
    def fitted_count(self) -> int:
        return len(self.rows) - len(self._own)

    def count_for(self, tolerance: float) -> int:
        if self._cover is None:
            return 0
        return len(self._cover.centres(np.array(self._laxness * tolerance), _MOST_FOR_A_FIXTURE))

    def fit(self, tolerance: float) -> None:
        if self._cover is not None:
            while self.count_for(tolerance) > self._most:
                tolerance *= LOOSER
            self._refit(self._cover, np.full(len(self._cover.points), self._laxness * tolerance))

    def tighten(self, blame: Floats, most_new: int) -> bool:
        """Fit more closely where the spheres with the most blame are, if the count allows."""
        blame = blame[len(self._own) :]
        if self._cover is None or not blame.any():
            return False
        guilty = (blame >= blame.max() / 3)[self._owners]
        tolerances = np.where(guilty, _TIGHTER, 1.0) * self._tolerances
        most = min(self._most, self.fitted_count + most_new)
        if len(self._cover.centres(tolerances, most)) > most:
            return False
        self._refit(self._cover, tolerances)
        return True

    def enclose(self) -> None:
        if self._cover is not None:
            self.rows = np.vstack([self._own, self._cover.enclosing(self.rows[len(self._own) :])])

    def _refit(self, cover: Cover, tolerances: Floats) -> None:
        fitted, self._owners = cover.polished(cover.centres(tolerances, self._most), tolerances)
        self.rows, self._tolerances = np.vstack([self._own, fitted]), tolerances
