"""One link's spheres, while they are being fitted, and drawn back from links that pass close by.

Near a wrist, links miss each other by millimetres, and evenly fitted spheres would overlap. There
a sphere is split and moved, so that it sticks out on a side where that does no harm.
"""

import numpy as np
from scipy.spatial.distance import cdist

from sure_reach.arm.cover import Cover
from sure_reach.arm.fixtures import SMALLEST_FIXTURE, Workspace, thickened, within_reach
from sure_reach.arm.hulls import Hull
from sure_reach.arrays import Floats

_ROOM = 0.002  # metres that a sphere tries to keep from the passers
_MOST_PASSERS = 300
_ROUNDS = 10
_TRIALS = 24
_LOOSER = 1.2  # the step from one tolerance to the next
_MOST_SPHERES = 100
_MOST_FOR_A_FIXTURE = 150  # such as a table, which the arm should still get close to
_BASE_LAXNESS = 1.7  # the base never moves towards an obstacle


def retreated(
    cover: Cover, spheres: Floats, index: int, passers: Floats, tolerance: float, split: bool
) -> Floats:
    """`spheres`, with the one at `index` improved and, with `split`, perhaps one more at the end.

    `passers` are other links' spheres at postures that should count as free. No sphere comes to
    stick out by more than `tolerance`.
    """
    rng, sphere = np.random.default_rng(index), spheres[index]
    near = passers[_intrusions(sphere[None], passers)[0] > -tolerance / 2]
    near = rng.permutation(near)[:_MOST_PASSERS]
    own = cover.held_only_by(spheres, index)
    if len(own) < 2:
        return spheres
    options = [[own]]
    if split:
        spread = np.linalg.svd(own - own.mean(axis=0), full_matrices=False)[2][0]
        options.append(np.array_split(own[np.argsort(own @ spread)], 2))
    found = [
        np.array([_best(cover, sphere, part, near, tolerance, rng) for part in parts])
        for parts in options
    ]
    # A second sphere has to earn its place.
    best = min(found, key=lambda rows: _harm(_intrusions(rows, near).max(0)) * 1.1 ** len(rows))
    return np.vstack([spheres[:index], best[:1], spheres[index + 1 :], best[1:]])


def _best(
    cover: Cover,
    start: Floats,
    points: Floats,
    passers: Floats,
    tolerance: float,
    rng: np.random.Generator,
) -> Floats:
    """A random search for the sphere around the points that intrudes least."""
    best = start
    for round_ in range(_ROUNDS):
        centres = best[:3] + rng.normal(0, 0.3 * start[3] * 0.68**round_, (_TRIALS, 3))
        centres[0] = best[:3]
        radii = cdist(centres, points).max(axis=1) + cover.padding
        trials, overhangs = np.column_stack([centres, radii]), radii - cover.depths(centres)
        costs = _harm(_intrusions(trials, passers)) + 0.1 * overhangs
        costs[1:][overhangs[1:] > max(tolerance, overhangs[0])] = np.inf
        best = trials[costs.argmin()]
    return best


def _intrusions(spheres: Floats, passers: Floats) -> Floats:
    return spheres[:, 3:] + passers[:, 3] - cdist(spheres[:, :3], passers[:, :3])


def _harm(intrusions: Floats) -> Floats:
    return np.maximum(intrusions + _ROOM, 0).sum(axis=-1)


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
