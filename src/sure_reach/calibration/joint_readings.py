"""Joint readings that cannot be right, and encoders that wrap."""

from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Bools, Floats
from sure_reach.calibration.layout import Layout
from sure_reach.errors import SureReachError

_LEAST_TRAVEL = 0.02  # radians
_LARGEST_VALUE = 1e12
_SLACK = 0.3  # radians by which a joint's travel may exceed the URDF's


class Wrap(NamedTuple):
    """Where a joint's readings jump by a turn, the range of those on the side that has more."""

    lower: float
    upper: float


def is_number(rows: Floats) -> Bools:
    return np.asarray(((rows < _LARGEST_VALUE) & (rows > -_LARGEST_VALUE)).all(axis=1))


def check_readings(layout: Layout, readings: Floats) -> None:
    arm, readings = layout.arm, readings[:: len(readings) // 100_000 + 1]
    low, high = np.quantile(readings, [0.01, 0.99], axis=0)
    furthest = np.maximum(np.abs(arm.lower), np.abs(arm.upper))
    plausible = np.where(arm.prismatic, 10 * furthest + 0.1, furthest + 2 * np.pi)
    for index in np.flatnonzero(np.maximum(-low, high) > plausible):
        joint, size = arm.joints[index], max(-low[index], high[index])
        unit, wanted = ("degrees" if size < 60 * plausible[index] else "encoder counts"), "radians"
        if joint.kind == "prismatic":
            unit, wanted = "millimetres", "metres"
        raise SureReachError(
            f"The joint readings seem to be in {unit}: {joint.name} runs from {low[index]:.4g} to "
            f"{high[index]:.4g}, and its limits are {joint.lower:.3g} and {joint.upper:.3g}. "
            f"Convert them to {wanted}."
        )
    # Unwrapping would hide degrees, so continuous joints are judged by their steps.
    steps = np.abs(np.diff(readings[:, arm.continuous], axis=0))
    if steps.size and 4 * np.pi < np.quantile(steps, 0.9) and np.abs(readings).max() <= 720:
        raise SureReachError("The joint readings seem to be in degrees. Convert them to radians.")


def check_travel(layout: Layout, postures: Floats) -> None:
    arm = layout.arm
    low, high = np.quantile(postures, [0.01, 0.99], axis=0)
    least = np.minimum(_LEAST_TRAVEL * layout.joint_units, (arm.upper - arm.lower) / 2)
    if still := [arm.joint_names[index] for index in np.flatnonzero(high - low < least)]:
        raise SureReachError(
            f"{', '.join(still)} never moved while the hand was measured. "
            "Record again, and move every joint through as much of its range as you can."
        )


def without_wraps(arm: Arm, readings: Floats) -> tuple[Floats, dict[int, Wrap]]:
    """Of joints with limits: readings that span more than the travel, but fit it on a circle."""
    readings, wraps = readings.copy(), {}
    spans, travels = np.ptp(readings, axis=0), arm.upper - arm.lower + _SLACK
    for joint in np.flatnonzero(~arm.prismatic & (travels < spans) & (spans < 2 * np.pi + _SLACK)):
        column = readings[:, joint]
        ordered = np.sort(column)
        split = int(np.diff(ordered).argmax()) + 1
        low, high = ordered[:split], ordered[split:]
        if low[-1] + 2 * np.pi - high[0] < travels[joint]:
            kept, way = (low, -1) if len(low) > len(high) else (high, 1)
            column[(column < kept[0]) | (column > kept[-1])] += way * 2 * np.pi
            wraps[int(joint)] = Wrap(float(kept[0]), float(kept[-1]))
    return readings, wraps
