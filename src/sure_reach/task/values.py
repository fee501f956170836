"""Checks on the numbers in targets and task terms."""

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arrays import Floats
from sure_reach.task.failure import RejectedError

MAX_MAGNITUDE = 1e6
_UNIT_SLACK = 0.05  # quaternions typed with two digits pass, angles in their place do not


def finite_vector(what: str, values: ArrayLike, length: int | None = None) -> Floats:
    """A copy of `values` as floats, or a refusal that names `what`."""
    wanted = f"{length} numbers" if length else "a list of numbers"
    try:
        given = np.asarray(values)
    except ValueError as error:
        raise RejectedError(f"{what} must be {wanted}, not {values!r:.80}.") from error
    if given.dtype.kind not in "iuf" or given.ndim != 1 or len(given) != (length or len(given)):
        raise RejectedError(f"{what} must be {wanted}, not {values!r:.80}.")
    vector = given.astype(np.float64)
    if not (np.abs(vector) <= MAX_MAGNITUDE).all():
        raise RejectedError(
            f"{what} must be finite and within {MAX_MAGNITUDE:g}, not {vector.tolist()!r:.80}."
        )
    return vector


def finite_number(what: str, value: float) -> float:
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    if not is_number or not abs(value) <= MAX_MAGNITUDE:
        raise RejectedError(
            f"{what} must be a finite number within {MAX_MAGNITUDE:g}, not {value!r:.80}."
        )
    return float(value)


def unit_quaternion(what: str, values: ArrayLike) -> Floats:
    quaternion = finite_vector(what, values, 4)
    length = float(np.sqrt(quaternion @ quaternion))
    if abs(length - 1.0) > _UNIT_SLACK:
        raise RejectedError(
            f"{what} must be a unit quaternion (x, y, z, w), but its length is {length:.3g}."
        )
    return quaternion / length


def checked_seed(seed: int) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise RejectedError(f"The seed must be a whole number from 0, not {seed!r:.40}.")
    return seed
