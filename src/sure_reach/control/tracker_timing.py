"""When a tracker saw what it reports: by its stamps, and by how it trails the arm's movement."""

from collections import deque

import numpy as np

from sure_reach.arrays import Floats

OLDEST_SAMPLE = 3.0  # seconds; stamps further from those of the joints are on another clock
LONGEST_DELAY = 1.2  # seconds that a sample may be older than its stamp admits
_DELAYS = np.linspace(0.0, LONGEST_DELAY, 61)
_OFFSET_MEMORY = 10.0  # seconds
_MOST_COMPARED = 200
_SIGNIFICANT = 2.0  # standard errors
_ROUNDING = 1e-7  # metres


class Stamps:
    """Reads a tracker's stamps, in seconds on any clock. Zero stands for no stamp."""

    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=100)
        # Receipts, and what each is ahead of its stamp. Both rise, so the first is the least.
        self._offsets: deque[tuple[float, float]] = deque()

    def age(self, now: float, stamp: float, joints_stamp: float) -> float | None:
        """How old a sample is at least, or None if it has come before."""
        if not stamp:
            return 0.0
        if stamp in self._recent:
            return None
        self._recent.append(stamp)
        offsets, offset = self._offsets, now - stamp
        while offsets and offsets[-1][1] >= offset:
            offsets.pop()
        offsets.append((now, offset))
        while offsets[0][0] < now - _OFFSET_MEMORY:
            offsets.popleft()
        if joints_stamp and abs(joints_stamp - stamp) <= OLDEST_SAMPLE:
            return max(joints_stamp - stamp, 0.0)
        # Another clock shows only how much later this sample is than the promptest one.
        return offset - offsets[0][1]


def possible_delays(times: Floats, seen: Floats, model_times: Floats, modelled: Floats) -> Floats:
    """The delays, rising, by which the seen hand may trail the modelled one.

    Each is tested against the one that fits best, sample by sample, which outliers and a model
    that is off hardly disturb. An arm that has not moved rules out none.
    """
    every = -(-len(times) // _MOST_COMPARED)
    times, seen = times[::every], seen[::every]
    moments = times - _DELAYS[:, None]
    gaps = seen - np.stack([np.interp(moments, model_times, axis) for axis in modelled.T], axis=2)
    misfits = np.linalg.norm(gaps - np.median(gaps, axis=1, keepdims=True), axis=2)
    worse = misfits - misfits[misfits.mean(axis=1).argmin()]
    chance = _SIGNIFICANT * worse.std(axis=1) / np.sqrt(len(times))
    return _DELAYS[worse.mean(axis=1) <= chance + _ROUNDING]
