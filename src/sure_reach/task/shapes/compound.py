"""What meshes and clouds share: many small convex pieces that count as one obstacle."""

import reprlib
from collections.abc import Callable
from copy import copy
from itertools import chain
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from sure_reach.arrays import Floats
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes.obstacle import Primitive

Derived = TypeVar("Derived")


class Compound(Primitive):
    """Its pieces are in its own frame and never change, so copies share what is made of them."""

    _derived: dict[Any, Any]

    def derived(self, make: Callable[[Self], Derived], known: Derived | None = None) -> Derived:
        """`make(self)`, worked out once unless `known`. It must not depend on pose or name."""
        if make not in self._derived:
            self._derived[make] = make(self) if known is None else known
        return self._derived[make]

    def thinned(self) -> Self:
        """For a display: with fewer pieces, if it has very many."""
        if (light := self.derived(type(self)._lightened)) is None:
            return self
        other = copy(light)
        other.position, other.orientation, other.name = self.position, self.orientation, self.name
        return other

    def _lightened(self) -> Self | None:
        raise NotImplementedError

    def corners(self) -> NDArray[Any]:
        """(count, 3): it lies within `skin` of their convex hull."""
        raise NotImplementedError

    @property
    def skin(self) -> float:
        return 0.0

    @property
    def bounds(self) -> Floats:
        """(2, 3): the lowest and the highest corner of its box, in its own frame."""
        return self.derived(type(self)._bounds)

    @property
    def extents(self) -> tuple[float, ...]:
        """Of the box about its origin that holds it."""
        return tuple((2 * np.abs(self.bounds).max(axis=0)).tolist())

    def _bounds(self) -> Floats:
        return box_about(self.corners(), self.skin)


def box_about(points: NDArray[Any], margin: Floats | float) -> Floats:
    if not len(points):
        return np.zeros((2, 3))
    low, high = np.array([(column.min(), column.max()) for column in points.T], np.float64).T
    return np.array([low - margin, high + margin])


def rows_of(what: str, given: Any, shape: tuple[int, ...], most: int) -> NDArray[Any]:
    """An array of at most `most` rows of that shape, which may be `given` itself."""
    if isinstance(given, list | tuple):
        _check_count(what, len(given), most)
    try:
        rows = np.asarray(given if _is_shallow(given, shape) else None)
    except ValueError:
        rows = np.asarray(None)
    if rows.shape == (0,):
        return np.empty((0, *shape))
    if rows.dtype.kind not in "iuf" or rows.shape[1:] != shape:
        found = f"{given.dtype} {given.shape}" if rows is given else f"{reprlib.repr(given):.80}"
        wanted = ", ".join(map(str, shape))
        raise RejectedError(f"{what} must be numbers in the shape (count, {wanted}), not {found}.")
    _check_count(what, len(rows), most)
    return rows


def _check_count(what: str, count: int, most: int) -> None:
    if count > most:
        raise RejectedError(f"{what} number {count}; the limit is {most}.")


def _is_shallow(given: Any, shape: tuple[int, ...]) -> bool:
    """NumPy would take a bool for 1, and unfold YAML's aliases to any depth."""
    if not isinstance(given, list):
        return True
    items: Any = given
    for length in shape:
        try:
            if not set(map(len, items)) <= {length}:
                return False
        except TypeError:
            return False
        items = list(chain.from_iterable(items))
    return {bool, list, dict}.isdisjoint(map(type, items))
