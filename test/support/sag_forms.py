"""Ways in which an arm may sag, none of which shares code with the package.

Each takes the rigid arm's (postures, joints + 1, 3) points, its joints and then its hand, and its
(postures, joints, 3) axes, which are zero for a slide. It gives the hand's shift, at any scale.
"""

from collections.abc import Callable

import numpy as np

from sure_reach.arrays import Floats

Form = Callable[[Floats, Floats], Floats]
_DOWN = np.array([0.0, 0.0, -1.0])


def _drop(power: int, coordinates: int) -> Form:
    def form(points: Floats, _: Floats) -> Floats:
        return np.outer(np.linalg.norm(points[:, -1, :coordinates], axis=1) ** power, _DOWN)

    return form


def _moments(about: Floats, places: Floats, weights: Floats) -> Floats:
    return np.cross(np.einsum("k,nki->ni", weights, places - about[:, None]), _DOWN)


def _beams(points: Floats, _: Floats) -> Floats:
    """Euler-Bernoulli beams between the joints, thinner towards the hand, by unit loads."""
    shares = (np.arange(4) + 0.5) / 4
    links = np.diff(points, axis=1)
    pieces = (points[:, :-1, None] + shares[:, None] * links[:, :, None]).reshape(len(links), -1, 3)
    ways = links.repeat(len(shares), axis=1) / len(shares)
    lengths = np.linalg.norm(ways[0], axis=1)
    widths = 1 - 0.4 * lengths.cumsum() / lengths.sum()
    weights = lengths * widths**2
    weights[-1] += 0.2 * weights.sum()
    shifts = np.zeros((len(points), 3))
    for index in np.flatnonzero(lengths > 1e-9):
        moments = _moments(pieces[:, index], pieces[:, index:], weights[index:])
        along = ways[:, index] / lengths[index]
        bends = moments - along * (moments * along).sum(axis=1, keepdims=True)
        turns = bends * lengths[index] / widths[index] ** 4
        shifts += np.cross(turns, points[:, -1] - pieces[:, index])
    return shifts


def _soft_joints(points: Floats, axes: Floats) -> Floats:
    """Equally soft joints, with the weight in every other motor and in the hand."""
    weights, shifts = 1.0 + 3 * (np.arange(points.shape[1]) % 2), np.zeros((len(points), 3))
    for index, axis in enumerate(axes.swapaxes(0, 1)):
        moments = _moments(points[:, index], points[:, index:], weights[index:])
        turns = axis * (moments * axis).sum(axis=1, keepdims=True)
        shifts += np.cross(turns, points[:, -1] - points[:, index])
    return shifts


SAG_FORMS: dict[str, Form] = {
    "reach": _drop(1, 2),
    "reach squared": _drop(2, 2),
    "reach cubed": _drop(3, 2),
    "distance": _drop(1, 3),
    "distance squared": _drop(2, 3),
    "distance cubed": _drop(3, 3),
    "bending links": _beams,
    "other masses": _soft_joints,
}
