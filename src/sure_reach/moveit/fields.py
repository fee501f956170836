"""The fields that many messages have."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from sure_reach.arrays import Floats
from sure_reach.task.failure import RejectedError
from sure_reach.task.values import (
    UPRIGHT,
    finite_vector,
    pose_matrix,
    quaternion_of,
    unit_quaternion,
)

Fields = dict[str, Any]  # of an answer; a value may also be a message that came in
Log = Callable[[str], object]

xyz = attrgetter("x", "y", "z")


def turn_of(what: str, quaternion: Any) -> Floats:
    """4 x 4."""
    numbers = (*xyz(quaternion), quaternion.w)
    return pose_matrix((0, 0, 0), unit_quaternion(f"The orientation of {what}", numbers))


def shift_of(what: str, vector: Any) -> Floats:
    """4 x 4."""
    return pose_matrix(finite_vector(f"The position of {what}", xyz(vector)), UPRIGHT)


def pose_of(what: str, pose: Any) -> Floats:
    return shift_of(what, pose.position) @ turn_of(what, pose.orientation)


def transform_of(what: str, transform: Any) -> Floats:
    return shift_of(what, transform.translation) @ turn_of(what, transform.rotation)


def pose_fields(pose: Floats, names: tuple[str, str] = ("position", "orientation")) -> Fields:
    parts = zip(names, (pose[:3, 3], quaternion_of(pose)), strict=True)
    return {name: dict(zip("xyzw", part.tolist(), strict=False)) for name, part in parts}


def seconds_of(time: Any) -> float:
    return float(time.sec + 1e-9 * time.nanosec)


def check_known(message: Any, known: str) -> None:
    """A later distribution may add fields. One that is set is refused rather than ignored."""
    for name in message.get_fields_and_field_types().keys() - known.split():
        if getattr(message, name) != getattr(type(message)(), name):
            raise RejectedError(f"The field {name} is not supported: leave it at its default.")
