"""Drawing spheres back from where other links pass close by.

Near a wrist, links miss each other by millimetres, and evenly fitted spheres would overlap. There
a sphere is split and moved, so that it sticks out on a side where that does no harm.
"""

import numpy as np
from scipy.spatial.distance import cdist

from sure_reach.arm.cover import Cover
from sure_reach.arrays import Floats

_ROOM = 0.002  # metres that a sphere tries to keep from the passers
_MOST_PASSERS = 300
_ROUNDS = 10
_TRIALS = 24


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
