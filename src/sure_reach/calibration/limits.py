"""The limits of a joint's readings, where its sign or zero is not the URDF's.

A URDF's limits may speak of the readings, or of the link's angle as drawn. The two differ only for
such a joint, and then the recording tells: the arm cannot have moved past its stops.
"""

from dataclasses import replace

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.joint_limits import arm_joint
from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats
from sure_reach.calibration.guess import Guess

_SLACK = 0.1  # radians by which a recording may pass a limit


def limited(guess: Guess, postures: Floats) -> tuple[Arm, list[str]]:
    """The arm with the limits that hold for its readings, and what to report of them."""
    layout, arm = guess.layout, guess.layout.arm
    joints, notes = list(arm.joints), []
    recorded = np.quantile(postures, [0.01, 0.99], axis=0).T
    for index, name in enumerate(arm.joint_names):
        hard = robot_of(arm).joints[name]
        joint = arm_joint(hard, joints[index].origin)
        if joint.kind == "continuous":
            continue
        stated, seen = np.array([joint.lower, joint.upper]), recorded[index]
        slack = _SLACK * layout.joint_units[index]
        # A recording may go beyond soft limits, where there are others.
        stops = stated if hard.kind == "continuous" else np.array([hard.lower, hard.upper])
        sign, zero = _sign_and_zero(guess, index, stated.mean(), seen.mean())
        drawn = np.sort(sign * stated - zero)
        passed = _excess(seen, stops)
        runs = f"{joint.name} was recorded from {seen[0]:.3f} to {seen[1]:.3f}, beyond its limits"
        if passed > slack > _excess(seen, np.sort(sign * stops - zero)):
            stated = drawn
            notes.append(
                f"{runs}. With its learned sign and zero they are {drawn[0]:.3f} and "
                f"{drawn[1]:.3f}, which the model uses."
            )
        elif _excess(seen, stated) > slack:
            notes.append(
                f"{runs}, {joint.lower:.3f} and {joint.upper:.3f}. The model keeps to those, so "
                "correct the URDF if they are wrong."
            )
        joints[index] = replace(joints[index], lower=float(stated[0]), upper=float(stated[1]))
    return replace(arm, joints=tuple(joints)), notes


def _sign_and_zero(guess: Guess, joint: int, angle: float, reading: float) -> tuple[float, float]:
    """A reading is `sign * angle - zero`. Of zeros a turn apart, the best for these two."""
    layout, sign = guess.layout, float(np.sign(guess.agreement[joint]) or 1.0)
    if layout.arm.prismatic[joint]:
        way = guess.chain.origins[joint, :3, :3] @ guess.axes[joint]
        return sign, float(guess.values[layout.shifts[joint]] @ way)
    zero = guess.values[layout.turns[joint]]
    return sign, float(zero + 2 * np.pi * np.round((sign * angle - zero - reading) / (2 * np.pi)))


def _excess(inner: Floats, outer: Floats) -> float:
    return float(max(outer[0] - inner[0], inner[1] - outer[1]))
