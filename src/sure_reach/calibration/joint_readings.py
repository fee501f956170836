"""Joint readings that cannot be right, and encoders that wrap."""

from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Bools, Floats
from sure_reach.calibration.layout import Layout
from sure_reach.errors import SureReachError

_LEAST_TRAVEL = 0.02  # radians
_LARGEST_VALUE = 1e12
_LONGEST_GAP = 3.0  # times the usual time between readings
_SLACK = 0.3  # radians by which a joint's travel may exceed the URDF's


class Wrap(NamedTuple):
    """Where a joint's readings jump by a turn, the range of those on the side that has more."""

    lower: float
    upper: float


def is_number(rows: Floats) -> Bools:
    return np.asarray(((rows < _LARGEST_VALUE) & (rows > -_LARGEST_VALUE)).all(axis=1))


def moves_smoothly(readings: Floats) -> bool:
    rows = np.arange(1, len(readings), len(readings) // 5000 + 1)
    steps = np.abs(readings[rows] - readings[rows - 1])
    return bool(steps.mean() < 0.4 * readings[rows].std(axis=0).clip(0, 1.8).mean())


def is_paired(reading_times: Floats, times: Floats) -> Bools:
    """Whether a time has a reading of its own, or lies between two that are not far apart."""
    after = np.searchsorted(reading_times, times).clip(1, len(reading_times) - 1)
    earlier, later = reading_times[after - 1], reading_times[after]
    longest = max(_LONGEST_GAP * np.median(np.diff(reading_times)), 0.1)
    is_between = (earlier <= times) & (times <= later) & (later - earlier <= longest)
    return is_between | (times == earlier) | (times == later)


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
