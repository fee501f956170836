"""Tracker samples of the hand, and how far a guess is from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sure_reach.arm.poses import moved
from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.body.kinematics import Chain, droop_terms, drooped, gravity_loads, segment_frames
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import IDLE
from sure_reach.kernels import kernel

BLOCKS = 20
_SPEED_WINDOW = 0.02  # seconds, long enough to smooth an encoder's steps
_CURVE_WINDOW = 0.1
_DOWN = np.array([0.0, 0.0, -1.0])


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
    """How far each reading leads the middle of its backlash, at rising moments with these postures.

    Also returns the side, -1 or 1, at which the backlash was last taken up; 0 before that.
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


@dataclass(frozen=True, eq=False)
class Samples:
    """All joint readings, with continuous joints unwrapped, and the usable tracker samples."""

    reading_times: Floats
    readings: Floats
    times: Floats
    seen: Floats
    blocks: Ints  # each tracker sample's stretch of time, from 0 to BLOCKS - 1
    accelerations: Floats  # the hand's, in the root frame; zero until a body is known

    def __len__(self) -> int:
        return len(self.times)

    def where(self, chosen: Ints | Bools | slice) -> "Samples":
        return replace(
            self,
            times=self.times[chosen],
            seen=self.seen[chosen],
            blocks=self.blocks[chosen],
            accelerations=self.accelerations[chosen],
        )

    def at_most(self, count: int) -> "Samples":
        """Evenly spread over the recording."""
        return self.where(np.linspace(0, len(self) - 1, min(count, len(self))).astype(np.int64))

    def postures(self, lag: float = 0.0) -> Floats:
        return interpolated(self.reading_times, self.readings, self.times - lag)

    def accelerated_as(self, guess: Guess) -> "Samples":
        before, now, after = (
            segment_frames(guess.chain, self.postures(guess.lag + way * _CURVE_WINDOW))[:, -1, :3]
            for way in (1, 0, -1)
        )
        bends = np.einsum("nij,j->ni", before - 2 * now + after, guess.chain.hand[:, 3])
        return replace(self, accelerations=bends / _CURVE_WINDOW**2)

    @cached_property
    def spread(self) -> float:
        return spread_of(self.seen)

    @cached_property
    def moves_smoothly(self) -> bool:
        """Whether the readings trace a movement, as a list of unrelated postures does not."""
        rows = np.arange(1, len(self.readings), len(self.readings) // 5000 + 1)
        steps = np.abs(self.readings[rows] - self.readings[rows - 1])
        return bool(steps.mean() < 0.4 * self.readings[rows].std(axis=0).clip(0, 1.8).mean())


def spread_of(positions: Floats) -> float:
    """The median distance from the median position."""
    return float(np.median(np.linalg.norm(positions - np.median(positions, axis=0), axis=1)))


class Comparison:
    """A guess set against samples. `residuals` are seen minus modelled, in the root frame."""

    def __init__(self, guess: Guess, samples: Samples) -> None:
        self.guess, self.samples = guess, samples
        self.postures = samples.postures(guess.lag)
        if guess.backlash.any():
            self.postures = self.postures - np.sign(guess.backlash) / guess.take_up * self._play[0]
        self._frames = segment_frames(guess.chain, self.postures)
        last, hand = self._frames[:, -1, :3], guess.chain.hand[:, 3]
        self._hands = np.einsum("nij,j->ni", last, hand)
        self.residuals = moved(samples.seen, guess.tracker_pose) - drooped(guess.chain, self._hands)
        self.residuals -= guess.values[guess.layout.smoothing] * samples.accelerations

    @cached_property
    def distances(self) -> Floats:
        return np.linalg.norm(self.residuals, axis=1)

    def jacobian(self, free: Ints) -> Floats:
        """(samples, 3, free): how each free value moves the modelled hand."""
        guess, layout = self.guess, self.guess.layout
        twists, carriers = guess.twists()
        first_effect, count = layout.gain[0], len(layout.gain)
        geometry, effects = free[free < first_effect], free[free >= first_effect]
        wanted = np.append(geometry, first_effect + np.arange(count))
        columns = point_motions(self._frames, self._hands, twists[wanted], carriers[wanted])
        parts, by_joint = [columns[..., :-count]], columns[..., -count:]
        for name in ("gain", "sag", "backlash"):
            joints = np.flatnonzero(_among(layout.effect(name), effects))
            if len(joints):
                parts.append(by_joint[..., joints] * self._joint_motions(name)[:, None, joints])
        if layout.lag[0] in effects:
            parts.append(np.einsum("nij,nj->ni", by_joint, self._joint_motions("lag"))[..., None])
        if layout.smoothing[0] in effects:
            parts.append(self.samples.accelerations[..., None])
        if (terms := _among(layout.droop, effects)).any():
            drops = droop_terms(guess.chain, self._hands) / layout.droop_units
            parts.append(_DOWN[:, None] * drops[:, None, terms])
        return np.concatenate(parts, axis=2)

    def levers(self) -> Floats:
        """How many metres each joint moves the hand per unit, as a root mean square."""
        count = len(self.guess.axes)
        twists, carriers = self.guess.twists()
        motions = point_motions(self._frames, self._hands, twists[-count:], carriers[-count:])
        return np.sqrt((motions**2).sum(axis=1).mean(axis=0))

    def idle_joints(self) -> Bools:
        """Those whose axes pass through the marker."""
        layout = self.guess.layout
        return self.levers() * layout.joint_units < IDLE * layout.size

    def _joint_motions(self, effect: str) -> Floats:
        """(samples, joints): how far one unit of the effect moves each joint."""
        guess, chain = self.guess, self.guess.chain
        if effect == "gain":
            return self.postures
        if effect == "sag":
            return _loads(chain, self._frames) / guess.loading.greatest
        if effect == "backlash":
            return -0.5 * chain.gains * self._play[1]
        earlier, later = (self.samples.postures(guess.lag + way * _SPEED_WINDOW) for way in (1, -1))
        return chain.gains * (earlier - later) / (2 * _SPEED_WINDOW)

    @cached_property
    def _play(self) -> tuple[Floats, Floats]:
        """First used while `postures` are still the readings."""
        samples, guess = self.samples, self.guess
        moments, widths = samples.times - guess.lag, guess.take_up * guess.backlash
        return backlash(samples.reading_times, samples.readings, widths, moments, self.postures)


def _among(wanted: Ints, available: Ints) -> Bools:
    return (wanted[:, None] == available).any(axis=1)


@kernel()
def point_motions(frames: Floats, points: Floats, twists: Floats, carriers: Ints) -> Floats:
    """(count, 3, twists): each point's motion under twists that are given in segments' frames."""
    motions = np.empty((len(points), 3, len(twists)))
    for index in range(len(points)):
        for column in range(len(twists)):
            frame, twist = frames[index, carriers[column]], twists[column]
            x = y = z = 0.0
            for row in range(3):
                offset = points[index, row] - frame[row, 3]
                x += frame[row, 0] * offset
                y += frame[row, 1] * offset
                z += frame[row, 2] * offset
            u = twist[1] * z - twist[2] * y + twist[3]
            v = twist[2] * x - twist[0] * z + twist[4]
            w = twist[0] * y - twist[1] * x + twist[5]
            for row in range(3):
                motions[index, row, column] = (
                    frame[row, 0] * u + frame[row, 1] * v + frame[row, 2] * w
                )
    return motions


@kernel()
def _loads(chain: Chain, frames: Floats) -> Floats:
    loads = np.empty((len(frames), len(chain.gains)))
    for index in range(len(frames)):
        for joint, load in enumerate(gravity_loads(chain, frames[index])):
            loads[index, joint] = load
    return loads
