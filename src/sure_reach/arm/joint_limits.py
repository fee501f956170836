"""A joint of the chain, with all the limits that its URDF states."""

from functools import lru_cache

import numpy as np

from sure_reach.arm.description import Arm, Joint
from sure_reach.arm.robot import TreeJoint
from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError

_UNSTATED_SPEED = 1.0


def arm_joint(joint: TreeJoint, origin_in_segment: Floats) -> Joint:
    limit = joint.attributes.child("limit")
    speed, effort = limit.number("velocity", 0.0), limit.number("effort", 0.0)
    lower, upper = _soft_travel(joint)
    _max_jerk(joint)  # so that a bad one is refused on reading
    return Joint(
        name=joint.name,
        kind="revolute" if joint.kind == "continuous" and upper < np.inf else joint.kind,  # type: ignore[arg-type]
        origin=origin_in_segment,
        axis=joint.axis,
        lower=lower,
        upper=upper,
        max_speed=speed if 0 < speed < np.inf else _UNSTATED_SPEED,
        max_effort=effort if 0 < effort < np.inf else 0.0,
        max_acceleration=_max_acceleration(joint),
    )


def _soft_travel(joint: TreeJoint) -> tuple[float, float]:
    """The travel within `<safety_controller>`'s limits, beyond which a driver pushes back."""
    safety = joint.attributes.child("safety_controller")
    soft = safety.number("soft_lower_limit", -np.inf), safety.number("soft_upper_limit", np.inf)
    if joint.kind == "continuous" and soft == (0.0, 0.0):  # URDF 1.0's way to state none
        return joint.lower, joint.upper
    lower, upper = max(soft[0], joint.lower), min(soft[1], joint.upper)
    if not lower < upper:
        raise SureReachError(
            f"the soft limits in the <safety_controller> of joint {joint.name!r}, {soft[0]:g} and "
            f"{soft[1]:g}, leave it no travel. Correct or remove them"
        )
    if np.isfinite(lower) != np.isfinite(upper):
        raise SureReachError(
            f"the continuous joint {joint.name!r} has one soft limit. Give it both, or none"
        )
    return lower, upper


def _max_acceleration(joint: TreeJoint) -> float:
    """One figure for speeding up and for braking: the stricter."""
    limit = joint.attributes.child("limit")
    stated = {name: limit.number(name, np.inf) for name in ("acceleration", "deceleration")}
    for name, value in stated.items():
        if not value > 0:
            raise SureReachError(
                f"the {name} limit of joint {joint.name!r} is {value:g}. Make it positive, or "
                "leave it out"
            )
    return min(stated.values())


@lru_cache(maxsize=16)
def max_jerks(arm: Arm) -> Floats:
    """Inf where the URDF states none."""
    return np.array([_max_jerk(robot_of(arm).joints[name]) for name in arm.joint_names])


def _max_jerk(joint: TreeJoint) -> float:
    jerk = joint.attributes.child("limit").number("jerk", 0.0)
    return jerk if jerk > 0 else np.inf
