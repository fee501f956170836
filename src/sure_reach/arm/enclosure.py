"""Growing spheres until they hold a solid entirely, and not just some points of it."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.kernels import kernel

_DEEPEST = 200  # halvings; three of them halve a tetrahedron's size


@kernel()
def grow_to_enclose(tetrahedra: Floats, centres: Floats, radii: Floats, slack: float) -> None:
    """Halve each tetrahedron until each part lies within one sphere, growing `radii` as needed.

    The corners of a part that does not are held with `slack` to spare, so the halving ends.
    """
    stack = np.empty((_DEEPEST, 4, 3))
    for first in range(len(tetrahedra)):
        for entry in range(12):
            stack[0, entry // 3, entry % 3] = tetrahedra[first, entry // 3, entry % 3]
        top = 0
        while top >= 0:
            cell = stack[top]
            if _is_held(cell, centres, radii):
                top -= 1
                continue
            _hold_corners(cell, centres, radii, slack)
            if top == _DEEPEST - 1:
                raise ValueError("a shape is too large for its spheres")
            _halve(cell, stack[top + 1])
            top += 1


@kernel()
def _squared_distance(these: Floats, one: int, those: Floats, other: int) -> float:
    total = 0.0
    for axis in range(3):
        total += (these[one, axis] - those[other, axis]) ** 2
    return total


@kernel()
def _is_held(cell: Floats, centres: Floats, radii: Floats) -> bool:
    for sphere in range(len(radii)):
        for corner in range(4):
            if _squared_distance(cell, corner, centres, sphere) > radii[sphere] ** 2:
                break
        else:
            return True
    return False


@kernel()
def _hold_corners(cell: Floats, centres: Floats, radii: Floats, slack: float) -> None:
    for corner in range(4):
        nearest, least = 0, np.inf
        for sphere in range(len(radii)):
            outside = np.sqrt(_squared_distance(cell, corner, centres, sphere)) - radii[sphere]
            if outside < least:
                nearest, least = sphere, outside
        radii[nearest] += max(least + slack, 0.0)


@kernel()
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
