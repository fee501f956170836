"""Turning a recording into samples, or saying why it cannot support a model."""

from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.recording import Recording
from sure_reach.calibration.samples import BLOCKS, Samples, spread_of
from sure_reach.errors import SureReachError

_SAMPLES_PER_JOINT = 10
_LEAST_TRAVEL = 0.02  # radians
_LONGEST_GAP = 3.0  # times the usual time between readings
_SLOWEST_STEP = 3.0  # seconds between the readings of a smooth movement
_FASTEST = 1.5  # times the speed limit
_LARGEST_VALUE = 1e12


@dataclass(frozen=True)
class Tally:
    """What became of the recording's hand positions."""

    tracker_samples: int
    lost: int
    unpaired: int


def screened(layout: Layout, recording: Recording) -> tuple[Samples, Tally]:
    arm = layout.arm
    reading_times, readings = _in_order(recording.posture_times, recording.joints(arm.joint_names))
    is_whole = _is_number(readings)
    reading_times, readings = _without_repeats(reading_times[is_whole], readings[is_whole])
    times, seen = _in_order(recording.hand_times, recording.hand_positions)
    fewest = _SAMPLES_PER_JOINT * (len(arm.joints) + 1)
    _require_enough(len(readings), "complete joint readings", fewest)
    _check_readings(layout, readings[:: len(readings) // 100_000 + 1])
    readings[:, arm.continuous] = np.unwrap(readings[:, arm.continuous], axis=0)

    is_found = _is_number(seen) & seen.any(axis=1)
    _require_enough(int(is_found.sum()), "hand positions", fewest, lost=int((~is_found).sum()))
    _check_positions(layout, readings, seen[is_found])
    # Many trackers repeat their last position while they have no new one.
    is_found[1:] &= (seen[1:] != seen[:-1]).any(axis=1)
    is_usable = is_found & _is_paired(reading_times, times)
    tally = Tally(
        len(recording.hand_times),
        len(recording.hand_times) - int(is_found.sum()),
        int((is_found & ~is_usable).sum()),
    )
    if is_usable.sum() < fewest <= is_found.sum():
        raise SureReachError(
            f"Only {is_usable.sum()} hand positions have joint readings around their time: the "
            f"joints run from {reading_times[0]:.1f} to {reading_times[-1]:.1f} s and the hand "
            f"from {times[0]:.1f} to {times[-1]:.1f} s. Stamp both by one clock."
        )
    count, start = int(is_usable.sum()), reading_times[0]
    _require_enough(count, "hand positions", fewest, tally.lost)
    blocks = np.arange(count) * BLOCKS // count
    samples = Samples(
        reading_times - start,
        readings,
        times[is_usable] - start,
        seen[is_usable],
        blocks,
        np.zeros((count, 3)),
    )
    _check_travel(layout, samples.at_most(20_000).postures())
    _check_times(layout, samples)
    return samples, tally


def _in_order(times: Floats, rows: Floats) -> tuple[Floats, Floats]:
    times = np.asarray(times, dtype=np.float64)
    order = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
    return times[order], np.asarray(rows, dtype=np.float64)[order]


def _without_repeats(times: Floats, rows: Floats) -> tuple[Floats, Floats]:
    is_new = np.diff(times, prepend=-np.inf) > 0
    if (
        is_new.sum() < 0.5 * len(times)
        and (rows[1:] != rows[:-1])[~is_new[1:]].any(axis=1).mean() > 0.5
    ):
        raise SureReachError(
            f"The recording's {len(times):,} joint readings have only {is_new.sum():,} different "
            "times. Give each its own time in seconds, with enough digits."
        )
    return times[is_new], rows[is_new]


def _is_number(rows: Floats) -> Bools:
    return np.asarray(((rows < _LARGEST_VALUE) & (rows > -_LARGEST_VALUE)).all(axis=1))


def _is_paired(reading_times: Floats, times: Floats) -> Bools:
    """Whether a time has a reading of its own, or lies between two that are not far apart."""
    after = np.searchsorted(reading_times, times).clip(1, len(reading_times) - 1)
    earlier, later = reading_times[after - 1], reading_times[after]
    longest = max(_LONGEST_GAP * np.median(np.diff(reading_times)), 0.1)
    is_between = (earlier <= times) & (times <= later) & (later - earlier <= longest)
    return is_between | (times == earlier) | (times == later)


def _require_enough(count: int, what: str, fewest: int, lost: int = 0) -> None:
    if count < fewest:
        besides = f", besides {lost:,} where the tracker had lost the marker" if lost else ""
        raise SureReachError(
            f"The recording has too few rows: {count} {what}{besides}. This arm needs at least "
            f"{fewest}, and about 1,000 for a good model."
        )


def _check_readings(layout: Layout, readings: Floats) -> None:
    arm = layout.arm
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


def _check_times(layout: Layout, samples: Samples) -> None:
    """A sweep or a grid with a rest at each point is smooth too, but too fast for milliseconds."""
    step = np.median(np.diff(samples.reading_times))
    if step <= _SLOWEST_STEP or not samples.moves_smoothly:
        return
    speeds = np.abs(np.diff(samples.readings[:100_000], axis=0)) / (step / 1000)
    if np.median((speeds / layout.arm.max_speeds).max(axis=1)) < _FASTEST:
        raise SureReachError(
            f"The times seem to be in milliseconds or nanoseconds: readings of one smooth movement "
            f"are {step:.4g} apart. Convert them to seconds or, if the arm rested at each, number "
            "the rows 1, 2, 3 and so on in their place."
        )


def _check_travel(layout: Layout, postures: Floats) -> None:
    arm = layout.arm
    low, high = np.quantile(postures, [0.01, 0.99], axis=0)
    least = np.minimum(_LEAST_TRAVEL * layout.joint_units, (arm.upper - arm.lower) / 2)
    if still := [arm.joint_names[index] for index in np.flatnonzero(high - low < least)]:
        raise SureReachError(
            f"{', '.join(still)} never moved while the tracker saw the hand. "
            "Record again, and move every joint through as much of its range as you can."
        )


def _check_positions(layout: Layout, readings: Floats, seen: Floats) -> None:
    hands = Body.as_described(layout.arm).hand_position(readings[:: len(readings) // 2000 + 1])
    spread, expected = spread_of(seen[:: len(seen) // 2000 + 1]), spread_of(hands)
    if spread > 2 * layout.size and spread > 10 * expected:
        unit = "millimetres" if spread > 250 * expected else "centimetres or inches"
        raise SureReachError(
            f"The hand positions seem to be in {unit}: they spread over {2 * spread:.4g}, and the "
            f"arm is {layout.size:.2f} m long. Convert them to metres."
        )
    if spread == 0 < expected:
        raise SureReachError(
            "The hand positions stay the same while the arm moves: the tracker saw something else."
        )
