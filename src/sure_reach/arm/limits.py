"""Joint limits that keep two links apart, where those are too close for spheres to do it."""

from dataclasses import replace
from itertools import compress
from xml.etree import ElementTree

import numpy as np

from sure_reach.arm.description import Arm, Joint
from sure_reach.arm.hulls import Hull
from sure_reach.arm.joint_limits import arm_joint
from sure_reach.arm.pairs import MANY, MOST_JOINTS_FOR_NEVER, Pair, SampledPostures, SegmentPoses
from sure_reach.arm.robot import Robot
from sure_reach.arrays import Bools, Floats

_STEP = 0.01  # of a joint's range
_LEAST_SAMPLES = 50
_ROUNDS = 5


def with_limits(arm: Arm, lower: Floats, upper: Floats) -> Arm:
    ends = zip(arm.joints, lower.tolist(), upper.tolist(), strict=True)
    return replace(arm, joints=tuple(replace(one, lower=low, upper=up) for one, low, up in ends))


def stated_joints(arm: Arm) -> list[Joint]:
    """The arm's joints with the limits that its URDF gives them."""
    stated = Robot(ElementTree.fromstring(arm.urdf)).joints
    return [arm_joint(stated[joint.name], joint.origin) for joint in arm.joints]


def hard_stops(arm: Arm) -> Floats:
    """(joints, 2): the ends of each `<limit>`, or the soft limits of a joint that has no others."""
    stated = Robot(ElementTree.fromstring(arm.urdf)).joints
    ends = [
        joint if stated[joint.name].kind == "continuous" else stated[joint.name]
        for joint in stated_joints(arm)
    ]
    return np.array([(joint.lower, joint.upper) for joint in ends])


def narrowed_joints(arm: Arm) -> Bools:
    stated = np.array([joint.upper - joint.lower for joint in stated_joints(arm)])
    return np.asarray(arm.upper - arm.lower < stated - 1e-9)


def narrowing_notes(arm: Arm) -> list[str]:
    return [
        f"{joint.name} is kept between {joint.lower:.3f} and {joint.upper:.3f}, since beyond that "
        "links can touch that are too close for collision checks. If they may, say so with --srdf."
        for joint in compress(arm.joints, narrowed_joints(arm))
    ]


def jerk_notes(arm: Arm) -> list[str]:
    limited = ElementTree.fromstring(arm.urdf).findall("joint/limit[@jerk]/..")
    names = [name for joint in limited if (name := joint.attrib["name"]) in arm.joint_names]
    return [f"Motion does not keep to the jerk limit of {', '.join(names)}."] if names else []


def share_of_postures(narrow: Arm, wide: Arm) -> float:
    widths = [(arm.upper - arm.lower)[~arm.continuous] for arm in (narrow, wide)]
    return float(np.prod(widths[0] / widths[1]))


def keeping_apart(
    arm: Arm, hulls: dict[int, list[Hull]], pair: Pair, segment_poses: SegmentPoses | None = None
) -> Arm | None:
    """The arm with limits within which the pair never touches; None if none are found."""
    between = range(*(arm.links[link].segment for link in pair))
    joints = [joint for joint in between if not arm.continuous[joint]]
    if not joints or len(between) > MOST_JOINTS_FOR_NEVER:
        return None
    steps = _STEP * np.where(arm.continuous, 0.0, arm.upper - arm.lower)
    for _ in range(_ROUNDS):  # each new sample has postures at the new limits
        sampled = SampledPostures(arm, hulls, segment_poses)
        touching = sampled.touching(pair, count=MANY)
        if not touching.any():
            return arm
        outwards = np.stack([-sampled.postures, sampled.postures], axis=1)
        ends = _ends_without(touching, outwards, joints, steps)
        if ends is None:
            return None
        ends -= steps  # room for what the samples missed
        lower, upper = np.maximum(arm.lower, -ends[0]), np.minimum(arm.upper, ends[1])
        if (lower >= upper).any():
            return None
        arm = with_limits(arm, lower, upper)
    return None


def _ends_without(
    touching: Bools, outwards: Floats, joints: list[int], steps: Floats
) -> Floats | None:
    """(2, joints): how far down and up each may go, if `outwards` holds that for each posture."""
    ends, left = np.full(outwards.shape[1:], np.inf), np.ones(len(touching), bool)
    cuts = [(side, joint) for side in (0, 1) for joint in joints]
    while (contacts := touching & left).any():
        # Cut off the outermost contacts, at the end where that loses the fewest others for each.
        places = [outwards[contacts, side, joint].max() - steps[joint] for side, joint in cuts]
        lost = [left & (outwards[:, *cut] > at) for cut, at in zip(cuts, places, strict=True)]
        best = int(np.argmax([touching[gone].mean() for gone in lost]))
        ends[cuts[best]] = places[best]
        left &= ~lost[best]
        if left.sum() < _LEAST_SAMPLES:
            return None
    for cut in cuts:  # later cuts may have made it needless
        end, ends[cut] = ends[cut], np.inf
        if (outwards[touching] <= ends).all(axis=(1, 2)).any():
            ends[cut] = end
    return ends
