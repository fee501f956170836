"""The limits of a joint's readings, where its sign or zero is not the URDF's.

A URDF's limits may speak of the readings, or of the link's angle as drawn. The two differ only for
such a joint. The recording may tell which, since the arm cannot have moved past its stops. If it
does not, the joint keeps to what is safe either way.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.joint_limits import arm_joint
from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.joint_readings import Wrap

_SLACK = 0.1  # radians by which a recording may pass a limit
_SAME = 0.05  # radians by which the two may differ, as any zero does
_OPEN = "has a zero that is not settled, and its stops may go with it. The model keeps to {}."
_WRAPS = (
    "has an encoder that wraps in mid-travel, where no command can cross. The model keeps to {}, "
    "as recorded on one side. Set its zero anew for the whole travel."
)


def limited(
    guess: Guess, postures: Floats, wraps: Mapping[int, Wrap], last_turn: float
) -> tuple[Arm, list[str]]:
    """The arm with the limits that hold for its readings, and what to report of them.

    `last_turn` is how far the last joint's zero may be off, unseen.
    """
    arm, joints, notes = guess.layout.arm, [], []
    recorded = _recorded(postures)
    for index, joint in enumerate(arm.joints):
        doubt = last_turn * (index == len(arm.joints) - 1)
        if index in wraps:
            limits, note = np.array(wraps[index]), _WRAPS
        else:
            limits, note = _limits(guess, index, recorded[index], doubt)
        joints.append(replace(joint, lower=float(limits[0]), upper=float(limits[1])))
        notes += [f"{joint.name} {note.format(_words(limits))}"] if note else []
    return replace(arm, joints=tuple(joints)), notes


def overruns(guess: Guess, postures: Floats) -> Floats:
    """How far each joint was recorded past its stops, at one end more than at the other.

    Its zero is then at least that far from the guess's, unless the URDF's limits are wrong.
    """
    found = np.zeros(len(guess.axes))
    for index, seen in enumerate(_recorded(postures)):
        stated, stops = _stated_and_stops(guess.layout.arm, index)
        if np.isfinite(stated).all():
            sign, zero = _sign_and_zero(guess, index, stated.mean(), seen.mean())
            excesses = ((ends - seen) * [1, -1] for ends in (stops, np.sort(sign * stops - zero)))
            found[index] = min(np.ptp(excess.clip(0)) for excess in excesses)
    return found * (found > _SLACK) * ~guess.layout.arm.prismatic


def _recorded(postures: Floats) -> Floats:
    return np.quantile(postures, [0.01, 0.99], axis=0).T


def _stated_and_stops(arm: Arm, index: int) -> tuple[Floats, Floats]:
    """A recording may go beyond soft limits, where there are others."""
    hard = robot_of(arm).joints[arm.joint_names[index]]
    joint = arm_joint(hard, arm.joints[index].origin)
    stated = np.array([joint.lower, joint.upper])
    return stated, stated if hard.kind == "continuous" else np.array([hard.lower, hard.upper])


def _limits(guess: Guess, index: int, seen: Floats, doubt: float) -> tuple[Floats, str]:
    """And the end of a sentence, with a place for them."""
    stated, stops = _stated_and_stops(guess.layout.arm, index)
    unit = guess.layout.joint_units[index]
    if not np.isfinite(stated).all():
        return stated, ""
    sign, zero = _sign_and_zero(guess, index, stated.mean(), seen.mean())
    drawn, runs = np.sort(sign * stated - zero), f"was recorded from {_words(seen)}"
    fits_stated, fits_drawn = (
        _excess(seen, ends) < _SLACK * unit for ends in (stops, np.sort(sign * stops - zero))
    )
    if np.abs(drawn - stated).max() < _SAME * unit or fits_stated > fits_drawn:
        if _excess(seen, stated) <= _SLACK * unit:
            return _inset(stated, doubt, seen), _OPEN if doubt else ""
        beyond = f"{runs}, beyond its limits. The model keeps to {{}}, so correct a wrong URDF."
        # If the stops are shifted, then what one end has gained the other has lost.
        return _inset(stated, doubt if fits_stated else np.inf, seen), beyond
    # A URDF that is wrong about the zero may be wrong about the travel too.
    drawn = _inset(drawn, max(doubt, _SLACK * unit), seen)
    if fits_drawn > fits_stated:
        return drawn, f"{runs}, beyond its limits. With its learned sign and zero they are {{}}."
    both = np.array([max(stated[0], drawn[0]), min(stated[1], drawn[1])])
    if fits_stated:
        seen = seen.clip(min(stated[0], drawn[0]), max(stated[1], drawn[1]))
    if both[0] < min(both[1], seen[1]) and seen[0] < both[1]:
        seen = np.array([min(both[0], seen[0]), max(both[1], seen[1])])
    return seen, (
        f"has another sign or zero than in the URDF, so its stops may be at {_words(stated)} or at "
        f"{_words(drawn)}. The model keeps to {{}}, which is within both or was recorded. Correct "
        "the URDF, or record more of the travel."
    )


def _inset(limits: Floats, by: float, seen: Floats) -> Floats:
    """Each is moved inwards, but not past what was recorded."""
    seen = seen.clip(*limits)
    return np.array([min(limits[0] + by, seen[0]), max(limits[1] - by, seen[1])])


def _words(ends: Floats) -> str:
    return f"{ends[0]:.3f} to {ends[1]:.3f}"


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
