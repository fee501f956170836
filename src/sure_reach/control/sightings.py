"""Where a tracker, if there is one, sees the hand."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Floats

_SILENT_AFTER = 0.5  # seconds
_LONGEST_LOOK = 1.0
_FEWEST = 5
_OUTLIER = 3.0  # times the median distance from the median


@dataclass(frozen=True, eq=False)
class Sighting:
    """The mean of several looks at a resting hand."""

    position: Floats
    doubt: float  # metres, three standard errors


class Sightings:
    def __init__(self, lag: float) -> None:
        self._lag = max(lag, 0.0)
        self._seen: deque[tuple[float, Floats]] = deque(maxlen=2000)

    def add(self, now: float, position: Floats) -> None:
        if np.isfinite(position).all():
            self._seen.append((now, position))

    def worth_waiting(self, now: float, since: float, wanted_doubt: float) -> bool:
        """Whether a live tracker needs more time, for enough looks or to average out its noise."""
        is_live = bool(self._seen) and now - self._seen[-1][0] < _SILENT_AFTER
        if not is_live or (sighting := self.mean(since)) is None:
            return is_live
        return sighting.doubt > wanted_doubt and now - since - self._lag <= _LONGEST_LOOK

    def mean(self, since: float) -> Sighting | None:
        """Of the hand that has rested since then."""
        positions = np.array([seen for time, seen in self._seen if time >= since + self._lag])
        if len(positions) < _FEWEST:
            return None
        distances = np.linalg.norm(positions - np.median(positions, axis=0), axis=1)
        kept = positions[distances <= _OUTLIER * np.median(distances)]
        return Sighting(kept.mean(axis=0), 3 * np.sqrt(kept.var(axis=0, ddof=1).sum() / len(kept)))
