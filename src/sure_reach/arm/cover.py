"""Covering one link's hulls with few spheres that stick out little.

A sphere sticks out by its radius less its centre's depth in the link. Spheres are chosen so that
each of some sample points lies in one that sticks out no more than a tolerance.
"""

import numpy as np
from scipy.spatial.distance import cdist

from sure_reach.arm.convex import area_vectors, drawn_by_area, hull_triangles, points_on
from sure_reach.arrays import Floats, Ints
from sure_reach.kernels import kernel

_DEEPEST = 200  # halvings; three of them halve a tetrahedron's size
_POINTS = 1200
_DENSE_POINTS = 10_000
_CANDIDATES = 900
_PLANES = 60  # of each kind, for each hull
_POLISHING_ROUNDS = 16
_WORST_POINTS = 150
_TRIALS = 12
_SLACK = 3e-4  # metres by which a sphere holds the points it was grown for


@kernel()
def grow_to_enclose(tetrahedra: Floats, centres: Floats, radii: Floats, slack: float) -> None:
    """Halve each tetrahedron until each part lies within one sphere, growing `radii` as needed.

    The corners of a part that does not are held with `slack` to spare, so the halving ends.
    """
    stack, last = np.empty((_DEEPEST, 4, 3)), 0  # the last part's sphere mostly holds the next too
    for first in range(len(tetrahedra)):
        for entry in range(12):
            stack[0, entry // 3, entry % 3] = tetrahedra[first, entry // 3, entry % 3]
        top = 0
        while top >= 0:
            cell = stack[top]
            holder = _holder(cell, centres, radii, last)
            if holder >= 0:
                top, last = top - 1, holder
                continue
            _hold_corners(cell, centres, radii, slack, last)
            if top == _DEEPEST - 1:
                raise ValueError("a shape is too large for its spheres")
            _halve(cell, stack[top + 1])
            top += 1


@kernel(_nrt=False)
def _squared_distance(these: Floats, one: int, those: Floats, other: int) -> float:
    total = 0.0
    for axis in range(3):
        total += (these[one, axis] - those[other, axis]) ** 2
    return total


@kernel(_nrt=False)
def _holder(cell: Floats, centres: Floats, radii: Floats, likeliest: int) -> int:
    """A sphere that holds it all, or -1."""
    for index in range(-1, len(radii)):
        sphere = likeliest if index < 0 else index
        for corner in range(4):
            if _squared_distance(cell, corner, centres, sphere) > radii[sphere] ** 2:
                break
        else:
            return sphere
    return -1


@kernel(_nrt=False)
def _hold_corners(
    cell: Floats, centres: Floats, radii: Floats, slack: float, likeliest: int
) -> None:
    for corner in range(4):
        nearest, least = 0, np.inf
        for index in range(-1, len(radii)):
            sphere = likeliest if index < 0 else index
            outside = np.sqrt(_squared_distance(cell, corner, centres, sphere)) - radii[sphere]
            if outside < least:
                nearest, least = sphere, outside
                if least + slack <= 0:
                    break
        radii[nearest] += max(least + slack, 0.0)


@kernel(_nrt=False)
def _halve(cell: Floats, other_half: Floats) -> None:
    """Cut across the longest edge."""
    start, end, longest = 0, 1, 0.0
    for one in range(4):
        for axis in range(3):
            other_half[one, axis] = cell[one, axis]
        for other in range(one):
            length = _squared_distance(cell, one, cell, other)
            if length > longest:
                start, end, longest = one, other, length
    for axis in range(3):
        cell[start, axis] = other_half[end, axis] = (cell[start, axis] + cell[end, axis]) / 2


class Cover:
    """Spheres are rows of x, y, z and radius."""

    def __init__(self, hulls: list[Floats]) -> None:
        """Each hull is given by its corners."""
        self._rng = rng = np.random.default_rng(0)
        skins = [hull_triangles(hull) for hull in hulls]
        self._tetrahedra = _filling(skins)
        self._normals = [_normals(skin, rng) for skin in skins]
        self._offsets = [
            (hull @ normals.T).max(axis=0)
            for hull, normals in zip(hulls, self._normals, strict=True)
        ]
        corners = np.concatenate(hulls)

        def samples(count: int) -> Floats:
            outer = points_on(drawn_by_area(np.concatenate(skins), count, rng), rng, evenness=0.4)
            inner = _points_in(self._tetrahedra, count // 6, rng)
            return np.vstack([outer, rng.permutation(corners)[: count // 4], inner])

        self._points = samples(_POINTS)
        self._dense_points = np.vstack([self._points, samples(_DENSE_POINTS)])
        self._candidates = self._deepened(_points_in(self._tetrahedra, _CANDIDATES, rng))
        depths = self._depths(self._candidates).astype(np.float32)
        # A row for each point, and a column for each candidate.
        self._needs = cdist(self._points, self._candidates).astype(np.float32) - depths
        self._least_needs = self._needs.min(axis=1, keepdims=True)

    def centres(self, tolerance: float, most: int) -> Floats:
        """A greedy choice that covers all points, or the first `most` + 1 of it."""
        covers = self._needs <= np.maximum(np.float32(tolerance), self._least_needs)
        gains, left = covers.sum(axis=0, dtype=np.int16), np.ones(len(self._points), bool)
        chosen: list[int] = []
        while left.any() and len(chosen) <= most:
            chosen.append(int(gains.argmax()))
            newly = left & covers[:, chosen[-1]]
            gains -= covers[newly].sum(axis=0, dtype=np.int16)
            left &= ~newly
        return self._candidates[chosen]

    def polished(self, centres: Floats) -> Floats:
        """Better spheres, from these centres on."""
        points = self._points
        for round_ in range(_POLISHING_ROUNDS):
            if round_ % 4 == 2:  # gaps between the sample points would show only when enclosing
                needs = self._assigned(centres, self._dense_points)[2]
                points = np.vstack([points, self._dense_points[np.argsort(-needs)[:_WORST_POINTS]]])
            centres, owners, needs = self._assigned(centres, points)
            typical = abs(needs.max()) / 2
            steps = self._rng.normal(0, typical * 0.87**round_, (_TRIALS, *centres.shape))
            steps[0] = 0
            trials = centres + steps
            depths = self._depths(trials.reshape(-1, 3)).reshape(_TRIALS, -1)
            needs = np.linalg.norm(trials[:, owners] - points, axis=2) - depths[:, owners]
            # A high power stands for the largest need, and lets neighbours trade points.
            costs = np.square(np.square(np.square(needs.clip(0)))) @ np.eye(len(centres))[owners]
            centres = trials[costs.argmin(axis=0), np.arange(len(centres))]
        centres, owners, _ = self._assigned(centres, self._dense_points)
        radii = np.zeros(len(centres))
        np.maximum.at(radii, owners, np.linalg.norm(self._dense_points - centres[owners], axis=1))
        return np.column_stack([centres, radii])

    def enclosing(self, spheres: Floats) -> Floats:
        """The spheres, grown until they hold the hulls entirely."""
        centres, radii = spheres[:, :3].copy(), spheres[:, 3].copy()
        grow_to_enclose(self._tetrahedra, centres, radii, max(_SLACK, 0.005 * radii.max()))
        return np.column_stack([centres, radii])

    def _assigned(self, centres: Floats, points: Floats) -> tuple[Floats, Ints, Floats]:
        """The centres that some point needs, each point's centre, and how far that sticks out."""
        needs = cdist(points, centres) - self._depths(centres)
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

    def _deepened(self, points: Floats) -> Floats:
        """Points at all depths, most of them drawn to the middle, where the largest spheres fit."""
        count = len(points)
        points[: count // 8] = self._points[: count // 8]  # thin parts have little volume
        depths = self._depths(points)
        for _ in range(8):
            trials = points + self._rng.normal(0, 0.3, points.shape) * np.abs(depths).mean()
            trial_depths = self._depths(trials)
            deeper = trial_depths > depths
            deeper[: count // 4] = False
            points[deeper], depths[deeper] = trials[deeper], trial_depths[deeper]
        return points


def _filling(skins: list[Floats]) -> Floats:
    """(triangles, 4, 3) tetrahedra that fill the hulls."""
    return np.concatenate([np.insert(skin, 3, skin.mean(axis=(0, 1)), axis=1) for skin in skins])


def _points_in(tetrahedra: Floats, count: int, rng: np.random.Generator) -> Floats:
    volumes = np.abs(np.linalg.det(tetrahedra[:, 1:] - tetrahedra[:, :1])) + 1e-30
    chosen = tetrahedra[rng.choice(len(tetrahedra), count, p=volumes / volumes.sum())]
    return np.einsum("pc,pcx->px", rng.dirichlet(np.ones(4), count), chosen)


def _normals(skin: Floats, rng: np.random.Generator) -> Floats:
    """Directions whose planes follow a hull well: its larger faces', and random ones."""
    vectors = area_vectors(skin)
    areas = np.linalg.norm(vectors, axis=1) + 1e-30
    faces = vectors[rng.choice(len(skin), _PLANES, p=areas / areas.sum())]
    both = np.vstack([faces, -faces, rng.normal(size=(_PLANES, 3))]) + 1e-30
    return both / np.linalg.norm(both, axis=1, keepdims=True)
