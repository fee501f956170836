"""A request of `sure-reach plan`."""

import reprlib
from dataclasses import dataclass
from typing import Any

from sure_reach.task.failure import RejectedError
from sure_reach.task.fields import fields_of, mapping, number, numbers, sequence
from sure_reach.task.joint_terms import JointCost, JointRange, LockedJoint
from sure_reach.task.next_target import NextTarget
from sure_reach.task.scene import obstacles_of
from sure_reach.task.targets import HandTarget, PostureTarget, Target
from sure_reach.task.task import Term

_OPTIONAL = (
    "name",
    "obstacles",
    "joint_costs",
    "locked_joints",
    "joint_ranges",
    "next_target",
    "next_target_weight",
    "seed",
)


@dataclass(frozen=True, eq=False)
class Request:
    start: list[float]
    target: Target
    terms: list[Term]
    seed: Any  # None if the request has none


def request_of(given: Any) -> Request:
    fields = fields_of("A request", given, ["start", "target"], _OPTIONAL)
    terms = [*obstacles_of(fields.get("obstacles", [])), *_joint_terms(fields)]
    if "next_target" in fields:
        weight = number("next_target_weight", fields.get("next_target_weight", NextTarget.weight))
        terms.append(NextTarget(_target("The next target", fields["next_target"]), weight))
    start, target = numbers("The start", fields["start"]), _target("The target", fields["target"])
    return Request(start, target, terms, fields.get("seed"))


def _target(what: str, given: Any) -> Target:
    fields = fields_of(what, given, [], ["position", "orientation", "posture"])
    values = {key: numbers(f"{what}'s {key}", value) for key, value in fields.items()}
    if values.keys() == {"posture"}:
        return PostureTarget(values["posture"])
    if "position" in values and "posture" not in values:
        return HandTarget(values["position"], values.get("orientation"))
    raise RejectedError(f"{what} needs either a posture, or a position and perhaps an orientation.")


def _joint_terms(fields: dict[str, Any]) -> list[Term]:
    terms: list[Term] = []
    for joint, cost in mapping("joint_costs", fields.get("joint_costs", {})).items():
        terms.append(JointCost(joint, number(f"The cost of {joint}", cost)))
    for joint in sequence("locked_joints", fields.get("locked_joints", [])):
        if not isinstance(joint, str):
            raise RejectedError(f"locked_joints must hold names, not {reprlib.repr(joint)}.")
        terms.append(LockedJoint(joint))
    for joint, bounds in mapping("joint_ranges", fields.get("joint_ranges", {})).items():
        if len(numbers(f"The range of {joint}", bounds)) != 2:
            raise RejectedError(f"The range of {joint} must be [lower, upper].")
        terms.append(JointRange(joint, *bounds))
    return terms
