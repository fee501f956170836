"""Where the joints were at the moments when the tracker saw the hand."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.kernels import kernel


@kernel()
def interpolated(times: Floats, readings: Floats, moments: Floats) -> Floats:
    """(moments, joints) on a cubic through the readings, which holds still beyond their ends."""
    postures = np.empty((len(moments), readings.shape[1]))
    last = len(times) - 1
    for row in range(len(moments)):
        moment, low, high = min(max(moments[row], times[0]), times[last]), 0, last
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if times[middle] <= moment else (low, middle)
        start, end, before, after = low, high, max(low - 1, 0), min(high + 1, last)
        step = times[end] - times[start]
        share = (moment - times[start]) / step
        blend = share * share * (3 - 2 * share)
        entry = share * (1 - share) ** 2 * step / (times[end] - times[before])
        leave = share * share * (share - 1) * step / (times[after] - times[start])
        for joint in range(readings.shape[1]):
            first, second = readings[start, joint], readings[end, joint]
            postures[row, joint] = (
                first
                + blend * (second - first)
                + entry * (second - readings[before, joint])
                + leave * (readings[after, joint] - first)
            )
    return postures


@kernel()
def play(
    times: Floats, readings: Floats, widths: Floats, moments: Floats, postures: Floats
) -> tuple[Floats, Floats]:
    """How far each reading leads the middle of its play, at rising moments with these postures.

    Also returns the side, -1 or 1, at which the play was last taken up; 0 before the first time.
    """
    leads, sides = np.empty_like(postures), np.empty_like(postures)
    lead, side, passed = np.zeros(len(widths)), np.zeros(len(widths)), 0
    for row in range(len(moments)):
        while passed + 1 < len(times) and times[passed + 1] <= moments[row]:
            passed += 1
            for joint in range(len(widths)):
                change = readings[passed, joint] - readings[passed - 1, joint]
                lead[joint], side[joint] = _dragged(
                    lead[joint] + change, side[joint], widths[joint]
                )
        for joint in range(len(widths)):
            change = postures[row, joint] - readings[passed, joint]
            leads[row, joint], sides[row, joint] = _dragged(
                lead[joint] + change, side[joint], widths[joint]
            )
    return leads, sides


@kernel()
def _dragged(lead: float, side: float, width: float) -> tuple[float, float]:
    half = abs(width) / 2
    if lead > half:
        return half, 1.0
    if lead < -half:
        return -half, -1.0
    return lead, side
