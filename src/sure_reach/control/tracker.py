"""Where a tracker, if there is one, sees its marker, and when it took each sample."""

from collections import deque
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.special import ndtr, stdtrit

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.tracker_samples import modelled_points
from sure_reach.task.failure import StalledError

OLDEST_SAMPLE = 3.0  # seconds; stamps further from those of the joints are on another clock
LONGEST_DELAY = 1.2  # seconds that a sample may be older than its stamp admits
_DELAYS = np.linspace(0.0, LONGEST_DELAY, 61)
_OFFSET_MEMORY = 10.0  # seconds
_MOST_COMPARED = 200
_SIGNIFICANT = 2.0  # standard errors
_ROUNDING = 1e-7  # metres
PLAIN_TO_SEE = 0.02  # metres of movement, which is more than backlash hides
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


@dataclass(frozen=True, eq=False)
class TrackedHand:
    """The mean of several looks at a resting hand, as `measured_point` gives them."""

    position: Floats
    uncertainty: float  # metres, three standard errors
    is_brief: bool = False  # it rests on few samples


class Tracker:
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

    def worth_waiting(self, now: float, since: float, wanted_uncertainty: float) -> bool:
        """Whether a live tracker needs more time, for enough looks or to average out its noise."""
        self._estimate_delay(now)
        if now - self._heard_at >= self._patience():
            return False
        if (tracked := self.mean(since)) is None:
            return True
        longest = _LONGEST_SLOW_LOOK if tracked.is_brief else _LONGEST_LOOK
        return tracked.uncertainty > wanted_uncertainty and self._looked_for(since) <= longest

    def mean(self, since: float) -> TrackedHand | None:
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
        uncertainty = errors * self._noise / np.sqrt(len(kept))
        return TrackedHand(kept.mean(axis=0), uncertainty, len(kept) < _ENOUGH)

    def _steady(self, since: float, fresh: Floats) -> TrackedHand | None:
        """A position that stays the same: the tracker is noiseless or coarse, or it is frozen."""
        if self._posture_at_newest is None or self._looked_for(since) <= 0:
            return None
        time, position = self._seen[-1]
        step = np.linalg.norm(position - self._seen[-2][1]) if len(self._seen) > 1 else np.inf
        stayed = self._repeated_until - max(time, self._settled(since))
        if stayed <= (0.0 if step < _NOISELESS else self._patience()):
            return None
        then, now = modelled_points(self._body, [self._posture_at_newest, self._postures[-1][1]])
        if (unseen := float(np.linalg.norm(now - then))) > PLAIN_TO_SEE:
            raise frozen_tracker(unseen)
        noise = np.linalg.norm(fresh - position, axis=1).max() if len(fresh) else 0.0
        noise = max(float(noise), self._noise)
        uncertainty = _SIGMAS * noise + unseen if noise > _NOISELESS else 0.0
        return TrackedHand(position, uncertainty)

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
        delays = possible_delays(times, seen, model_times, modelled_points(self._body, postures))
        if not delays[0] <= self._delay <= delays[-1]:
            self._delay = float(delays[-1])


def frozen_tracker(movement: float) -> StalledError:
    return StalledError(f"The tracker did not see the hand move by {movement:.3f} m.")
