"""Where a tracker, if there is one, sees the hand."""

from collections import deque
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import ndtr, stdtrit

from sure_reach.arrays import Floats
from sure_reach.control.tracker_timing import LONGEST_DELAY, OLDEST_SAMPLE, Stamps, possible_delays
from sure_reach.learning.body import Body
from sure_reach.task.failure import StalledError

PLAIN_TO_SEE = 0.02  # metres of movement, which is more than play hides
# Seconds within which a working tracker has a new sample. Even the slowest must get the fewest
# samples into the history, or a look would never end.
_SILENT_AFTER, _SLOW_SILENT_AFTER = 0.5, 1.4
_LONGEST_LOOK, _LONGEST_SLOW_LOOK = 1.0, 2.5  # seconds
_FEWEST, _ENOUGH = 5, 12
_OUTLIER = 3.0  # times the median distance from the median
_SIGMAS = 3.0
_NOISELESS = 1e-5  # metres
_HISTORY = 10.0  # seconds
_SPACING = 0.008  # seconds between the postures that are kept
_TIMING_PERIOD = 0.1  # seconds between two estimates of the delay


@dataclass(frozen=True, eq=False)
class Sighting:
    """The mean of several looks at a resting hand."""

    position: Floats
    doubt: float  # metres, three standard errors
    is_brief: bool = False  # it rests on few samples


class Sightings:
    """A sample counts once, however often it is sent, and at the time when it was taken."""

    def __init__(self, body: Body) -> None:
        self._body, self._stamps = body, Stamps()
        self._postures: deque[tuple[float, Floats]] = deque(maxlen=round(_HISTORY / _SPACING))
        self._seen: deque[tuple[float, Floats]] = deque(maxlen=4000)
        self._heard_at = self._timed_at = -np.inf
        self._repeated_until = -np.inf  # the time of the last message with the newest position
        self._posture_at_newest: Floats | None = None
        self._delay = LONGEST_DELAY  # the most that the samples' times are too late
        self._noise = 0.0  # metres, the root mean square at the last rest

    def add_posture(self, now: float, posture: Floats) -> None:
        if not self._postures or now - self._postures[-1][0] >= _SPACING:
            self._postures.append((now, posture))

    def add(self, now: float, position: Floats, stamp: float, joints_stamp: float) -> None:
        if not (np.isfinite(position).all() and self._postures):
            return
        age = self._stamps.age(now, stamp, joints_stamp)
        if age is None or age > OLDEST_SAMPLE:
            return
        self._heard_at, self._repeated_until = now, now - age
        if not self._seen or (position != self._seen[-1][1]).any():
            self._seen.append((now - age, position))
            self._posture_at_newest = self._postures[-1][1]
        while len(self._seen) > 1 and self._seen[0][0] < now - _HISTORY + LONGEST_DELAY:
            self._seen.popleft()

    def worth_waiting(self, now: float, since: float, wanted_doubt: float) -> bool:
        """Whether a live tracker needs more time, for enough looks or to average out its noise."""
        self._estimate_delay(now)
        if now - self._heard_at >= self._patience():
            return False
        if (sighting := self.mean(since)) is None:
            return True
        longest = _LONGEST_SLOW_LOOK if sighting.is_brief else _LONGEST_LOOK
        return sighting.doubt > wanted_doubt and self._looked_for(since) <= longest

    def mean(self, since: float) -> Sighting | None:
        """Of the hand that has rested since then. Raises if the tracker is frozen."""
        settled = self._settled(since)
        positions = np.array([seen for time, seen in self._seen if time >= settled])
        if len(positions) < _FEWEST:
            return self._steady(since, positions)
        distances = np.linalg.norm(positions - np.median(positions, axis=0), axis=1)
        kept = positions[distances <= _OUTLIER * np.median(distances)]
        self._noise = float(np.sqrt(kept.var(axis=0, ddof=1).sum()))
        # Student's t, since few samples tell their own noise badly, and most of it lies in a plane.
        errors = stdtrit(2 * (len(kept) - 1), ndtr(_SIGMAS))
        doubt = errors * self._noise / np.sqrt(len(kept))
        return Sighting(kept.mean(axis=0), doubt, len(kept) < _ENOUGH)

    def _steady(self, since: float, fresh: Floats) -> Sighting | None:
        """A position that stays the same: the tracker is noiseless or coarse, or it is frozen."""
        if self._posture_at_newest is None or self._looked_for(since) <= 0:
            return None
        time, position = self._seen[-1]
        step = np.linalg.norm(position - self._seen[-2][1]) if len(self._seen) > 1 else np.inf
        stayed = self._repeated_until - max(time, self._settled(since))
        if stayed <= (0.0 if step < _NOISELESS else self._patience()):
            return None
        then, now = self._body.hand_position([self._posture_at_newest, self._postures[-1][1]])
        if (unseen := float(np.linalg.norm(now - then))) > PLAIN_TO_SEE:
            raise frozen_tracker(unseen)
        noise = np.linalg.norm(fresh - position, axis=1).max() if len(fresh) else 0.0
        noise = max(float(noise), self._noise)
        doubt = _SIGMAS * noise + unseen if noise > _NOISELESS else 0.0
        return Sighting(position, doubt)

    def _patience(self) -> float:
        """Two of the tracker's usual gaps, so that a slow one is not taken for lost or steady.

        One that has shown no gap yet may be the slowest.
        """
        gaps = -np.diff([time for time, _ in islice(reversed(self._seen), _ENOUGH)])
        usual = float(np.median(gaps)) if len(gaps) else np.inf
        return min(max(2 * usual, _SILENT_AFTER), _SLOW_SILENT_AFTER)

    def _settled(self, since: float) -> float:
        """The time of the first sample that surely shows the resting hand."""
        return since + max(self._delay, self._body.tracker_lag)

    def _looked_for(self, since: float) -> float:
        return self._repeated_until - self._settled(since)

    def _estimate_delay(self, now: float) -> None:
        """A delay that is known stands until a movement rules it out."""
        if self._heard_at <= self._timed_at or now < self._timed_at + _TIMING_PERIOD:
            return
        self._timed_at = now
        times, seen = map(np.array, zip(*self._seen, strict=True))
        model_times, postures = map(np.array, zip(*self._postures, strict=True))
        delays = possible_delays(times, seen, model_times, self._body.hand_position(postures))
        if not delays[0] <= self._delay <= delays[-1]:
            self._delay = float(delays[-1])


def frozen_tracker(movement: float) -> StalledError:
    return StalledError(f"The tracker did not see the hand move by {movement:.3f} m.")
