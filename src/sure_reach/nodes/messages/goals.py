"""The posture memory's answers, as point clouds with a point for each posture.

A cloud has no place for text but its fields' names. So what an answer holds beside numbers, such
as a request's terms or why there are no postures, is JSON in the name of a last field.
"""

import array
import json
from dataclasses import replace
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.control.signals import Answer
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.messages.basics import nanoseconds_of, stamp_message
from sure_reach.nodes.messages.clouds import FLOAT_TYPES
from sure_reach.nodes.messages.statuses import WARN, diagnostic
from sure_reach.planners.sequence.posture_sets import Ends, StepSets
from sure_reach.task.codec import mapping, parse_json
from sure_reach.task.failure import ReachError, RejectedError, State, failure_of
from sure_reach.task.regions import PostureSet, Target
from sure_reach.task.request import KeptPlan, Request, id_of, request_of

MAX_POSTURES = 100_000
_TEXT = "request="
_STEP_COLUMNS = ["target/step", "target/candidate"]
_REFUSALS = (State.REJECTED, State.UNREACHABLE, State.BLOCKED)
_WITHDRAWAL = f'{_TEXT}{{"withdrawn": true}}'


def answer_message(arm: Arm, answer: Answer, sequence: int = 0) -> PointCloud2:
    goals, text = answer.outcome, dict[str, Any]({"id": answer.id} if answer.id else {})
    shared, table = {"target/sequence": float(sequence)}, np.empty((0, len(arm.joints) + 1))
    names = [*arm.joint_names, "weight"]
    if answer.halts is not None:
        shared["target/halts"] = answer.halts
    if isinstance(goals, PostureSet):
        table = np.column_stack([goals.postures, goals.weights])
        text |= Request(goals.target, answer.terms, answer.seed).fields()
        for name, columns in _target_columns(arm).items():
            if len(text["target"].get(name, ())) == len(columns):
                shared.update(zip(columns, text["target"].pop(name), strict=True))
        text = {key: value for key, value in text.items() if value != {}}
    elif isinstance(goals, StepSets):
        names += _STEP_COLUMNS
        table = _step_table(goals, len(names))
        text |= Request(goals.steps, answer.terms, answer.seed).fields()
        text |= {} if answer.halts is None else {"halts": answer.halts}  # there may be no points
    elif isinstance(goals, KeptPlan):
        text |= {"plan": goals.id, "halts": answer.halts}
    elif goals is not None:
        text |= {"state": goals.state.value, "reason": str(goals), **goals.details()}
    text |= {"client": answer.client} if answer.client else {}
    if text or goals is None:
        shared[_WITHDRAWAL if goals is None else _TEXT + json.dumps(text)] = 0.0
    table = np.column_stack([table, np.tile(list(shared.values()), (len(table), 1))]).astype("<f8")
    fields = [
        PointField(name=name, offset=8 * column, datatype=PointField.FLOAT64, count=1)
        for column, name in enumerate([*names, *shared])
    ]
    return PointCloud2(
        header=Header(stamp=stamp_message(answer.stamp), frame_id=arm.root),
        height=1,
        width=len(table),
        fields=fields,
        point_step=8 * len(fields),
        row_step=table.nbytes,
        data=array.array("B", table.tobytes()),  # any other type is checked byte by byte
        is_dense=True,
    )


def answer_of(message: PointCloud2, arm: Arm) -> Answer:
    """A cloud that makes no sense becomes a rejection."""
    answer, name = Answer(nanoseconds_of(message.header.stamp), None), _text_of(message)
    if name == _WITHDRAWAL:
        return answer
    try:
        text = mapping("A posture set's request", parse_json(name.removeprefix(_TEXT) or "{}"))
        answer = replace(answer, id=id_of(text) if "id" in text else "")
        answer = replace(answer, client=str(text.pop("client", "")))
        if text.get("state") in _REFUSALS:
            return replace(answer, outcome=_refusal_of(text))
        if "plan" in text:
            return replace(answer, outcome=KeptPlan(id_of(text, "plan")), halts=_halts_of(text))
        if "steps" in text:
            return _with_steps(answer, text, message, arm)
        columns = _columns(message)
        target = mapping("The target", text.setdefault("target", {}))
        for field, names in _target_columns(arm).items():
            if names[0] in columns:
                target[field] = [columns[name][0] for name in names]
        postures = np.column_stack([columns[joint] for joint in arm.joint_names])
        request, weights = request_of(text, "id"), columns["weight"]
        if weights.min() < 0 or not 0 < weights.sum() < np.inf:
            raise RejectedError("A posture set's weights must be 0 or more, and not all 0.")
    except KeyError as error:
        reason = f"A posture set lacks the field {error}: give all nodes the same model."
        return replace(answer, outcome=RejectedError(reason))
    except RejectedError as error:
        return replace(answer, outcome=error)
    halts = int(columns["target/halts"][0]) if "target/halts" in columns else None
    if not isinstance(request.target, Target):
        return replace(answer, outcome=RejectedError("A choice of targets must come as a step."))
    goals = PostureSet(request.target, postures, weights / weights.sum())
    return replace(answer, outcome=goals, halts=halts, terms=request.terms, seed=request.seed)


def _refusal_of(text: dict[str, Any]) -> ReachError:
    try:
        return failure_of(text["state"], str(text.get("reason")), text)
    except (KeyError, TypeError, ValueError) as error:
        return RejectedError(f"A refusal is malformed: {error}.")


def _halts_of(text: dict[str, Any]) -> int | None:
    return halts if type(halts := text.get("halts")) is int else None


def _step_table(sets: StepSets, width: int) -> Floats:
    tables = [
        np.column_stack(
            [postures, np.ones(len(postures)), np.full(len(postures), step), candidates]
        )
        for step, (postures, candidates, _) in sets.recalled.items()
    ]
    return np.concatenate([np.empty((0, width)), *tables])


def _with_steps(answer: Answer, text: dict[str, Any], message: PointCloud2, arm: Arm) -> Answer:
    request, recalled = request_of(text, "id", "halts"), {}
    if message.width:
        columns = _columns(message)
        postures = np.column_stack([columns[joint] for joint in arm.joint_names])
        steps, candidates = (columns[name] for name in _STEP_COLUMNS)
        for step in np.unique(steps):
            own = steps == step
            recalled[int(step)] = Ends(
                postures[own], candidates[own].astype(int), np.zeros(own.sum())
            )
    assert isinstance(request.target, tuple)
    sets, halts = StepSets(request.target, recalled), _halts_of(text)
    return replace(answer, outcome=sets, halts=halts, terms=request.terms, seed=request.seed)


def refusal_message(error: ReachError, stamp: int, sequence: int) -> DiagnosticStatus:
    values = {"reason": error, "target_stamp": stamp, "sequence": sequence}
    return diagnostic("posture_memory", error.state.value, values, WARN)


class GoalsInbox(Inbox):
    """For a display, which shows posture sets, and no refusals."""

    def __init__(self, node: Node, topic: str, arm: Arm) -> None:
        super().__init__(node, PointCloud2, topic, qos.RELIABLE)
        self._arm = arm

    def take(self) -> list[Answer]:
        """The newest that has postures, or that withdraws them."""
        shown = [item for item in super().take() if item.width or _text_of(item) == _WITHDRAWAL]
        answers = (answer_of(message, self._arm) for message in shown[-1:])
        return [answer for answer in answers if isinstance(answer.outcome, PostureSet | None)]


def _text_of(message: PointCloud2) -> str:
    return next((str(item.name) for item in message.fields if item.name.startswith(_TEXT)), "")


def _target_columns(arm: Arm) -> dict[str, list[str]]:
    """The fields of a target that travel as numbers."""
    return {
        "position": [f"target/{axis}" for axis in "xyz"],
        "orientation": [f"target/q{axis}" for axis in "xyzw"],
        "posture": [f"target/posture/{joint}" for joint in arm.joint_names],
    }


def _columns(message: PointCloud2) -> dict[str, Floats]:
    count, order = message.width * message.height, ">" if message.is_bigendian else "<"
    if not 0 < count <= MAX_POSTURES:
        raise RejectedError(f"A posture set needs 1 to {MAX_POSTURES} postures, not {count}.")
    fields = [field for field in message.fields if field.datatype in FLOAT_TYPES]
    layout = {
        "names": [field.name for field in fields],
        "formats": [order + FLOAT_TYPES[field.datatype] for field in fields],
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
