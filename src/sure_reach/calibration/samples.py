"""The rows that are fitted, and the postures at their times."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.body.kinematics import segment_frames
from sure_reach.calibration.guess import Guess
from sure_reach.kernels import kernel

BLOCKS = 20
COLUMNS = "kinds", "times", "seen", "spots", "blocks", "accelerations"  # a value for each row
_CURVE_WINDOW = 0.1  # seconds


class Kind(IntEnum):
    """What a row has measured. Rows are in this order."""

    POSITION = 0
    EYE_IN_HAND = 1
    TOUCH = 2
    ORIENTATION = 3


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
def backlash(
    times: Floats, readings: Floats, widths: Floats, moments: Floats, postures: Floats
) -> tuple[Floats, Floats]:
    """How far each reading leads the middle of its backlash, at moments with these postures.

    Also returns the side, -1 or 1, at which the backlash was last taken up; 0 before that.
    """
    leads, sides = np.empty_like(postures), np.empty_like(postures)
    lead, side, passed = np.zeros(len(widths)), np.zeros(len(widths)), 0
    for row in range(len(moments)):
        if row and moments[row] < moments[row - 1]:
            lead[:], side[:], passed = 0.0, 0.0, 0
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


@dataclass(frozen=True, eq=False)
class Samples:
    """All joint readings, with wraps undone, and the usable rows: by kind, and then by time."""

    reading_times: Floats
    readings: Floats
    moves_smoothly: bool  # whether they trace a movement, as a list of unrelated postures does not
    spread: float  # metres, of the hand
    kinds: Ints
    times: Floats
    seen: Floats  # a position or a rotation vector; zeros for a touch
    spots: Ints
    blocks: Ints  # from 0 to BLOCKS - 1; rows of one block may err together
    accelerations: Floats  # the hand's, in the root frame; zero until a body is known

    def __len__(self) -> int:
        return len(self.times)

    def where(self, chosen: Ints | Bools | slice) -> "Samples":
        return replace(self, **{name: getattr(self, name)[chosen] for name in COLUMNS})

    def at_most(self, count: int) -> "Samples":
        """Of each kind, evenly spread over the recording."""
        rows = [
            np.linspace(own.start, own.stop - 1, min(count, own.stop - own.start))
            for own in self.groups
        ]
        return self.where(np.concatenate(rows).astype(np.int64))

    @cached_property
    def groups(self) -> tuple[slice, ...]:
        """The rows of each kind that there is."""
        ends = np.searchsorted(self.kinds, range(len(Kind) + 1)).tolist()
        return tuple(slice(*pair) for pair in pairwise(ends) if pair[0] < pair[1])

    @cached_property
    def by_kind(self) -> list[tuple[Kind, slice, "Samples"]]:
        return [(Kind(self.kinds[rows.start]), rows, self.where(rows)) for rows in self.groups]

    def moments(self, lag: float) -> Floats:
        return self.times - lag * (self.kinds != Kind.TOUCH) if lag else self.times

    def postures(self, lag: float = 0.0) -> Floats:
        return interpolated(self.reading_times, self.readings, self.moments(lag))

    def accelerated_as(self, guess: Guess) -> "Samples":
        before, now, after = (
            segment_frames(guess.chain, self.postures(guess.lag + way * _CURVE_WINDOW))[:, -1, :3]
            for way in (1, 0, -1)
        )
        bends = np.einsum("nij,j->ni", before - 2 * now + after, guess.chain.hand[:, 3])
        return replace(self, accelerations=bends / _CURVE_WINDOW**2)


def spread_of(positions: Floats) -> float:
    """The median distance from the median position."""
    return float(np.median(np.linalg.norm(positions - np.median(positions, axis=0), axis=1)))
