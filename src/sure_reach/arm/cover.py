"""Covering one link's hulls with few spheres that stick out little.

A sphere sticks out by its radius less its centre's depth in the link. Spheres are chosen so that
each of some sample points lies in one that sticks out no more than that point's tolerance.
"""

import numpy as np
from scipy.spatial.distance import cdist

from sure_reach.arm.convex import area_vectors, hull_triangles, points_on
from sure_reach.arm.hulls import Hull
from sure_reach.arrays import Floats, Ints

_POINTS = 1200
_CANDIDATES = 500
_PLANES = 60  # of each kind, for each hull
_POLISHING_ROUNDS = 12
_TRIALS = 12
_SLACK = 3e-4  # metres by which a sphere holds the points it was grown for


class Cover:
    """Spheres are rows of x, y, z and radius."""

    def __init__(self, hulls: list[Hull], detail: int = 1) -> None:
        self._rng = rng = np.random.default_rng(0)
        self._padding = max(hull.padding for hull in hulls)
        skins = [hull_triangles(hull.corners) for hull in hulls]
        self._tetrahedra = np.concatenate([_filling(skin) for skin in skins])
        self._normals = np.array([_normals(skin, rng) for skin in skins])
        self._offsets = np.array(
            [(h.corners @ n.T).max(axis=0) for h, n in zip(hulls, self._normals, strict=True)]
        )
        corners = np.concatenate([hull.corners for hull in hulls])
        self.points = np.vstack(
            [
                points_on(np.concatenate(skins), detail * _POINTS, rng),
                rng.permutation(corners)[: _POINTS // 4],
                self._inner_points(detail * _POINTS // 8),
            ]
        )
        self._candidates = self._deep_points(detail * _CANDIDATES)
        depths = self._depths(self._candidates)[:, None]
        self._needs = (cdist(self._candidates, self.points) - depths).astype(np.float32)

    def centres(self, tolerances: Floats, most: int) -> Floats:
        """A greedy choice that covers all points, or the first `most` + 1 of it."""
        covers = self._needs <= np.maximum(tolerances, self._needs.min(axis=0)).astype(np.float32)
        gains, left, chosen = covers.sum(axis=1), np.ones(len(self.points), bool), []
        while left.any() and len(chosen) <= most:
            chosen.append(gains.argmax())
            newly = left & covers[chosen[-1]]
            gains -= covers[:, newly].sum(axis=1)
            left &= ~newly
        return self._candidates[chosen]

    def polished(self, centres: Floats, tolerances: Floats) -> tuple[Floats, Ints]:
        """Better spheres from these centres on, and the sphere that holds each point."""
        for round_ in range(_POLISHING_ROUNDS):
            centres, owners, needs = self._assigned(centres)
            scale = np.median(needs) * 1.5 * 0.8**round_
            trials = centres + self._rng.normal(0, abs(scale), (_TRIALS, *centres.shape))
            trials[0] = centres
            depths = self._depths(trials.reshape(-1, 3)).reshape(_TRIALS, -1)
            needs = np.linalg.norm(trials[:, owners] - self.points, axis=2) - depths[:, owners]
            # A high power stands for the largest need, and lets neighbours trade points.
            costs = (
                np.square(np.square(np.square(needs / tolerances))) @ np.eye(len(centres))[owners]
            )
            centres = trials[costs.argmin(axis=0), np.arange(len(centres))]
        centres, owners, _ = self._assigned(centres)
        radii = np.zeros(len(centres))
        np.maximum.at(radii, owners, np.linalg.norm(self.points - centres[owners], axis=1))
        return np.column_stack([centres, radii + self._padding]), owners

    def enclosing(self, spheres: Floats) -> Floats:
        """The spheres, grown until they hold the hulls entirely and not just the sample points.

        The hulls are cut into ever smaller tetrahedra until each lies within a single sphere.
        """
        centres, radii = spheres[:, :3], spheres[:, 3] - self._padding
        slack = max(_SLACK, 0.01 * float(np.median(radii)))
        pending = [self._tetrahedra]
        while pending:
            cells = pending.pop()
            distances = cdist(cells.reshape(-1, 3), centres)
            nearest = (distances - radii).argmin(axis=1)
            np.maximum.at(radii, nearest, distances[np.arange(len(nearest)), nearest] + slack)
            held = (distances.reshape(len(cells), 4, -1).max(axis=1) <= radii).any(axis=1)
            if not held.all():
                halves = _halved(cells[~held])
                pending += np.array_split(halves, 1 + len(halves) // 10_000)
        return np.column_stack([centres, radii + self._padding])

    def _assigned(self, centres: Floats) -> tuple[Floats, Ints, Floats]:
        """The centres that some point needs, each point's centre, and how far that sticks out."""
        needs = cdist(self.points, centres) - self._depths(centres)
        used, owners = np.unique(needs.argmin(axis=1), return_inverse=True)
        return centres[used], owners, needs.min(axis=1)

    def _depths(self, points: Floats) -> Floats:
        return np.max(
            [
                (offsets - points @ normals.T).min(axis=1)
                for normals, offsets in zip(self._normals, self._offsets, strict=True)
            ],
            axis=0,
        )

    def _inner_points(self, count: int) -> Floats:
        cells = self._tetrahedra
        volumes = np.abs(np.linalg.det(cells[:, 1:] - cells[:, :1])) + 1e-30
        chosen = cells[self._rng.choice(len(cells), count, p=volumes / volumes.sum())]
        return np.einsum("pc,pcx->px", self._rng.dirichlet(np.ones(4), count), chosen)

    def _deep_points(self, count: int) -> Floats:
        """Points at all depths, drawn towards the middle, where the largest spheres fit."""
        points = self._inner_points(count)
        depths = self._depths(points)
        for _ in range(8):
            trials = points + self._rng.normal(0, 0.3, points.shape) * np.abs(depths).mean()
            trial_depths = self._depths(trials)
            deeper = trial_depths > depths
            deeper[: count // 4] = False
            points[deeper], depths[deeper] = trials[deeper], trial_depths[deeper]
        return points


def _filling(skin: Floats) -> Floats:
    """(triangles, 4, 3) tetrahedra that fill a hull."""
    return np.concatenate(
        [skin, np.broadcast_to(skin.mean(axis=(0, 1)), (len(skin), 1, 3))], axis=1
    )


def _normals(skin: Floats, rng: np.random.Generator) -> Floats:
    """Directions whose planes follow a hull well: its larger faces', and random ones."""
    vectors = area_vectors(skin)
    areas = np.linalg.norm(vectors, axis=1) + 1e-30
    faces = vectors[rng.choice(len(skin), _PLANES, p=areas / areas.sum())]
    both = np.vstack([faces, -faces, rng.normal(size=(_PLANES, 3))]) + 1e-30
    return both / np.linalg.norm(both, axis=1, keepdims=True)


def _halved(cells: Floats) -> Floats:
    """Each tetrahedron, cut across its longest edge."""
    starts, ends = np.triu_indices(4, 1)
    longest = np.square(cells[:, starts] - cells[:, ends]).sum(axis=2).argmax(axis=1)
    rows, start, end = np.arange(len(cells)), starts[longest], ends[longest]
    one, other = cells.copy(), cells.copy()
    one[rows, start] = other[rows, end] = (cells[rows, start] + cells[rows, end]) / 2
    return np.concatenate([one, other])
