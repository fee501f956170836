"""Bringing a model of format 1 up to date.

The release that wrote it passed over parts of the URDF, whose text the model holds. Limits can
still be taken from that text. Where the geometry came out wrong, `Arm.misread` says so.
"""

from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from sure_reach.arm.description import Arm, Joint
from sure_reach.arm.joint_limits import arm_joint
from sure_reach.arm.robot import Robot, TreeJoint
from sure_reach.errors import SureReachError
from sure_reach.learning.model import Model


def add_new_fields(stored: Any) -> None:
    """Give the stored JSON the fields that format 2 added, with values that change nothing."""
    try:
        arm = stored["body"]["arm"]
        arm["misread"] = []
        for joint in arm["joints"]:
            joint["max_acceleration"] = "inf"
    except (KeyError, TypeError) as error:
        raise ValueError("its arm is missing or of the wrong type") from error


def corrected(model: Model) -> Model:
    try:
        arm = _with_stated_limits(model.arm)
    except SureReachError as error:
        arm = replace(model.arm, misread=(str(error),))
    except (ElementTree.ParseError, KeyError) as error:
        raise ValueError("its URDF cannot be right") from error
    return replace(model, body=replace(model.body, arm=arm))


def _with_stated_limits(arm: Arm) -> Arm:
    stated = Robot(ElementTree.fromstring(arm.urdf)).joints
    return replace(arm, joints=tuple(_limited(joint, stated[joint.name]) for joint in arm.joints))


def _limited(stored: Joint, hard: TreeJoint) -> Joint:
    soft, lower, upper = arm_joint(hard, stored.origin), stored.lower, stored.upper
    if soft.kind != stored.kind:
        raise SureReachError(f"the continuous joint {stored.name!r} has soft limits")
    if hard.lower <= lower and upper <= hard.upper:
        lower, upper = max(lower, soft.lower), min(upper, soft.upper)
    else:  # learning moved the limits with the joint's sign or zero, so either end may be either
        margin = max(soft.lower - hard.lower, hard.upper - soft.upper)
        lower, upper = lower + margin, upper - margin
    if lower >= upper:
        raise SureReachError(f"the soft limits of joint {stored.name!r} leave it no travel")
    return replace(stored, lower=lower, upper=upper, max_acceleration=soft.max_acceleration)
