"""The numbers in targets and task terms: their checks, and a change of frame."""

import math
import reprlib
from copy import copy
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arm.description import Arm
from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.task.failure import RejectedError

MAX_MAGNITUDE = 1e6
UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_UNIT_SLACK = 0.05  # quaternions typed with two digits pass, angles in their place do not
_NO_NUMBERS = {bool, list, dict}  # NumPy would take the first for 1, and unfold YAML's aliases

Placed = TypeVar("Placed")


def finite_vector(what: str, values: ArrayLike, length: int | None = None) -> Floats:
    """A copy of `values` as floats, or a refusal that names `what`."""
    is_flat = not isinstance(values, list) or _NO_NUMBERS.isdisjoint(map(type, values))
    try:
        given = np.asarray(values if is_flat else None)
    except ValueError:
        given = np.asarray(None)
    if given.dtype.kind not in "iuf" or given.ndim != 1 or len(given) != (length or len(given)):
        wanted = f"{length} numbers" if length and is_flat else "a list of numbers"
        raise RejectedError(f"{what} must be {wanted}, not {reprlib.repr(values):.80}.")
    vector = given.astype(float)
    # The length of a list is quickly had, and mostly settles it.
    if not (
        math.hypot(*vector.tolist()) <= MAX_MAGNITUDE or (np.abs(vector) <= MAX_MAGNITUDE).all()
    ):
        raise RejectedError(
            f"{what} must be finite and within {MAX_MAGNITUDE:g}, not {vector.tolist()!r:.80}."
        )
    return vector


def finite_number(what: str, value: float) -> float:
    is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
    if not is_number or not abs(value) <= MAX_MAGNITUDE:
        raise RejectedError(
            f"{what} must be a finite number within {MAX_MAGNITUDE:g}, "
            f"not {reprlib.repr(value):.80}."
        )
    return float(value)


def number_within(what: str, value: float, least: float, most: float) -> float:
    if not least <= (number := finite_number(what, value)) <= most:
        raise RejectedError(f"{what} must be from {least:g} to {most:.4g}, not {number:g}.")
    return number


def sendable(text: str) -> str:
    """JSON's escapes can write half a character or a NUL, which no message can carry."""
    return text.encode(errors="replace").decode().replace("\0", "?")


def checked_name(what: str, name: str) -> str:
    """A whole number serves too, as it does for an obstacle's name in a file."""
    if type(name) not in (str, int) or name == "":
        raise RejectedError(f"{what} must be a name, not {reprlib.repr(name)}.")
    return sendable(str(name))


def unit_quaternion(what: str, values: ArrayLike) -> Floats:
    if values is UPRIGHT:
        return np.array(UPRIGHT)
    quaternion = finite_vector(what, values, 4)
    length = math.hypot(*quaternion.tolist())
    if abs(length - 1.0) > _UNIT_SLACK:
        raise RejectedError(
            f"{what} must be a unit quaternion (x, y, z, w), but its length is {length:.3g}."
        )
    return quaternion / length


def checked_seed(seed: int) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise RejectedError(f"The seed must be a whole number from 0, not {seed!r:.40}.")
    return seed


def check_length(arm: Arm, what: str, posture: Floats) -> None:
    if posture.shape != arm.lower.shape:
        raise RejectedError(
            f"{what} has {posture.size} numbers, but the arm has {len(arm.joints)} joints: "
            f"{', '.join(arm.joint_names)}."
        )


def is_within_limits(arm: Arm, posture: Floats) -> bool:
    """For so few numbers, Python is quicker than NumPy."""
    for joint, position in zip(arm.joints, posture.tolist(), strict=True):
        if not joint.lower <= position <= joint.upper:
            return False
    return True


def beyond_limit(arm: Arm, posture: Floats, slack: Floats | float) -> str | None:
    """A clause on the first joint that is more than `slack` past a limit."""
    beyond = np.maximum(arm.lower - posture, posture - arm.upper) > slack
    if not beyond.any():
        return None
    index = beyond.argmax()
    joint, unit = arm.joints[index], "m" if arm.prismatic[index] else "rad"
    return (
        f"{joint.name} at {posture[index]:g} {unit}, "
        f"outside its limits of {joint.lower:g} to {joint.upper:g}"
    )


def pose_matrix(position: ArrayLike, orientation: ArrayLike) -> Floats:
    """Written out, since SciPy takes several times as long, and planning asks often."""
    (x, y, z, w), (a, b, c) = np.asarray(orientation).tolist(), np.asarray(position).tolist()
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), a],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), b],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), c],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def quaternion_of(pose: Floats) -> Floats:
    """Of a rigid transform, by Shepperd's method. SciPy takes ten times as long over one."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = pose[:3, :3].tolist()
    # Each row is a multiple of it. The one with the largest diagonal is the most exact.
    rows = (
        (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
        (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
        (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
        (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
    )
    row = rows[max(range(4), key=lambda at: rows[at][at])]
    return np.array(row) / math.hypot(*row)


def placed(thing: Placed, frame: Floats) -> Placed:
    """A copy of what has a `position` and an `orientation` in the frame with that 4 x 4 pose."""
    other: Any = copy(thing)
    other.position = moved(other.position[None], frame)[0]
    if other.orientation is not None:
        (x, y, z, w), (a, b, c, d) = quaternion_of(frame).tolist(), other.orientation.tolist()
        other.orientation = np.array(
            [
                w * a + x * d + y * c - z * b,
                w * b + y * d + z * a - x * c,
                w * c + z * d + x * b - y * a,
                w * d - x * a - y * b - z * c,
            ]
        )
    return other
