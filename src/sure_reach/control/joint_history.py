"""Where each joint was a moment ago, for a camera's picture of that moment."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Mapping

_SPAN = 5.0  # seconds that are kept
_SPACING = 0.004  # seconds between the readings that are kept


class JointHistory:
    """Times are the readings' own stamps, in seconds."""

    def __init__(self, joints: Iterable[str]) -> None:
        length = round(_SPAN / _SPACING)
        self._readings = {name: deque[tuple[float, float]](maxlen=length) for name in joints}

    def add(self, stamp: float, positions: Mapping[str, float]) -> None:
        for name, position in positions.items():
            if (readings := self._readings.get(name)) is None or not math.isfinite(position):
                continue
            if readings and stamp <= readings[-1][0]:  # no stamps, or a clock that was set back
                readings.clear()
            elif len(readings) > 1 and readings[-1][0] - readings[-2][0] < _SPACING:
                readings.pop()
            readings.append((stamp, position))

    def has(self, joints: Iterable[str]) -> bool:
        return all(self._readings[name] for name in joints)

    def at(self, stamp: float) -> dict[str, float]:
        """Of the joints that were reported. A stamp from another clock, or none, means now."""
        return {name: _at(own, stamp) for name, own in self._readings.items() if own}


def _at(readings: deque[tuple[float, float]], stamp: float) -> float:
    if not readings[-1][0] - _SPAN < stamp < readings[-1][0]:
        return readings[-1][1]
    if (index := bisect_left(readings, (stamp, -math.inf))) == 0:
        return readings[0][1]
    (start, before), (end, after) = readings[index - 1], readings[index]
    change = math.remainder(after - before, math.tau)  # a continuous joint's reading may wrap
    return before + change * (stamp - start) / (end - start)
