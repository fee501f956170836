"""Posture sets as point clouds, and `target_refusals`: the posture memory's two answers."""

import array
from dataclasses import dataclass

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.nodes.messages.basics import nanoseconds_of, stamp_message
from sure_reach.nodes.messages.statuses import WARN, diagnostic, reading
from sure_reach.task.failure import BlockedError, ReachError, RejectedError, State, UnreachableError
from sure_reach.task.regions import PostureSet, Target
from sure_reach.task.targets import HandTarget, PostureTarget

MAX_POSTURES = 100_000
_POSITION = ("target/x", "target/y", "target/z")
_ORIENTATION = ("target/qx", "target/qy", "target/qz", "target/qw")
_SEQUENCE = "target/sequence"
_HALTS = "target/halts"
_FLOATS = {PointField.FLOAT32: "f4", PointField.FLOAT64: "f8"}


class SupersededError(ReachError):
    """A newer target came before this one was answered."""

    state = State.SUPERSEDED

    def __init__(self, reason: str = "A new target replaced this one.") -> None:
        super().__init__(reason)


class WithdrawnError(RejectedError):
    """In place of a next target's postures, since there is to be none."""


_REFUSALS: dict[str, type[ReachError]] = {
    "withdrawn": WithdrawnError,
    **{
        kind.state.value: kind
        for kind in (RejectedError, UnreachableError, BlockedError, SupersededError)
    },
}


@dataclass(frozen=True, eq=False)
class Answer:
    """A posture set, or why there is none."""

    outcome: PostureSet | ReachError
    target_stamp: int  # nanoseconds
    sequence: int = 0  # orders the answers across topics; 0 if the sender gave none
    halts: int | None = None  # how many of the controller's halts the target is known to follow


def goals_message(
    arm: Arm, goals: PostureSet, target_stamp: int, sequence: int = 0, halts: int | None = None
) -> PointCloud2:
    shared = {**_target_fields(arm, goals.target), _SEQUENCE: float(sequence)}
    if halts is not None:
        shared[_HALTS] = float(halts)
    repeated = np.tile(list(shared.values()), (len(goals.weights), 1))
    table = np.column_stack([goals.postures, goals.weights, repeated]).astype("<f8")
    fields = [
        PointField(name=name, offset=8 * column, datatype=PointField.FLOAT64, count=1)
        for column, name in enumerate([*arm.joint_names, "weight", *shared])
    ]
    return PointCloud2(
        header=Header(stamp=stamp_message(target_stamp), frame_id=arm.root),
        height=1,
        width=len(table),
        fields=fields,
        point_step=8 * len(fields),
        row_step=table.nbytes,
        data=array.array("B", table.tobytes()),  # any other type is checked byte by byte
        is_dense=True,
    )


def goals_of(message: PointCloud2, arm: Arm) -> PostureSet:
    return _posture_set(_columns(message), arm)


def answer_of_goals(message: PointCloud2, arm: Arm) -> Answer:
    """A cloud that makes no sense becomes a refusal."""
    stamp = nanoseconds_of(message.header.stamp)
    try:
        columns = _columns(message)
        sequence = int(columns[_SEQUENCE][0]) if _SEQUENCE in columns else 0
        halts = int(columns[_HALTS][0]) if _HALTS in columns else None
        return Answer(_posture_set(columns, arm), stamp, sequence, halts)
    except RejectedError as error:
        return Answer(error, stamp)


def refusal_message(error: ReachError, target_stamp: int, sequence: int = 0) -> DiagnosticStatus:
    values = {"reason": error, "target_stamp": target_stamp, "sequence": sequence}
    state = "withdrawn" if isinstance(error, WithdrawnError) else error.state.value
    return diagnostic("posture_memory", state, values, WARN)


def answer_of_refusal(message: DiagnosticStatus) -> Answer:
    with reading("target_refusals", message) as values:
        if message.message not in _REFUSALS:
            raise ValueError(f"{message.message!r:.80} is none of {', '.join(_REFUSALS)}")
        stamp, sequence = int(values["target_stamp"]), int(values.get("sequence", 0))
        return Answer(_REFUSALS[message.message](values["reason"]), stamp, sequence)


def _posture_fields(arm: Arm) -> list[str]:
    return [f"target/posture/{joint}" for joint in arm.joint_names]


def _target_fields(arm: Arm, target: Target) -> dict[str, float]:
    if isinstance(target, PostureTarget):
        return dict(zip(_posture_fields(arm), target.posture, strict=True))
    fields = dict(zip(_POSITION, target.position, strict=True))
    if target.orientation is not None:
        fields.update(zip(_ORIENTATION, target.orientation, strict=True))
    return fields


def _columns(message: PointCloud2) -> dict[str, Floats]:
    count, order = message.width * message.height, ">" if message.is_bigendian else "<"
    if not 0 < count <= MAX_POSTURES:
        raise RejectedError(f"A posture set needs 1 to {MAX_POSTURES} postures, not {count}.")
    fields = [field for field in message.fields if field.datatype in _FLOATS]
    layout = {
        "names": [field.name for field in fields],
        "formats": [order + _FLOATS[field.datatype] for field in fields],
        "offsets": [field.offset for field in fields],
        "itemsize": message.point_step,
    }
    try:
        points = np.frombuffer(message.data, np.dtype(layout), count)  # type: ignore[call-overload]
    except (ValueError, OverflowError) as error:
        raise RejectedError(f"A posture set's data don't fit its fields: {error}.") from error
    columns = {field.name: points[field.name].astype(np.float64) for field in fields}
    if not all(np.isfinite(column).all() for column in columns.values()):
        raise RejectedError("A posture set holds a number that is not finite.")
    return columns


def _posture_set(columns: dict[str, Floats], arm: Arm) -> PostureSet:
    try:
        postures = np.column_stack([columns[joint] for joint in arm.joint_names])
        weights, target = columns["weight"], _target(columns, arm)
    except KeyError as error:
        raise RejectedError(
            f"A posture set lacks the field {error}: give all nodes the same model."
        ) from error
    if weights.min() < 0 or not 0 < weights.sum() < np.inf:
        raise RejectedError("A posture set's weights must be 0 or more, and not all 0.")
    return PostureSet(target, postures, weights / weights.sum())


def _target(columns: dict[str, Floats], arm: Arm) -> Target:
    if _posture_fields(arm)[0] in columns:
        return PostureTarget([columns[field][0] for field in _posture_fields(arm)])
    turned = _ORIENTATION[0] in columns
    return HandTarget(
        [columns[field][0] for field in _POSITION],
        [columns[field][0] for field in _ORIENTATION] if turned else None,
    )
