"""Turning touches into samples, or saying why they cannot support a model."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.calibration.joint_readings import check_travel, is_number
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.recording import MAX_SPOTS, Touches
from sure_reach.calibration.samples import BLOCKS, COLUMNS, Kind, Samples
from sure_reach.calibration.units import check_units
from sure_reach.errors import SureReachError

MOST_TOUCHES = 10_000
_TOUCHES_PER_JOINT = 3
_LEAST_BESIDE_TRACKER = 6
_LEAST_TURN = 0.1  # radians, of two joints while the tip stays in a spot
_SPREAD = 0.4  # of the arm's size: what a recording over its whole range has
_PAUSE = 1000.0  # seconds between a tracker's rows and the touches


def screened_touches(layout: Layout, touches: Touches) -> tuple[Samples, tuple[str, ...]]:
    """And the names of their spots. A row that is repeated, or alone in its spot, tells nothing."""
    arm = layout.arm
    if len(touches.spots) > MOST_TOUCHES:
        raise SureReachError(f"There are more than the limit of {MOST_TOUCHES:,} touches.")
    postures = np.asarray(touches.joints(arm.joint_names), dtype=np.float64)
    rows = zip(map(str, touches.spots), map(tuple, postures), is_number(postures), strict=True)
    whole = dict.fromkeys((spot, posture) for spot, posture, is_whole in rows if is_whole)
    counts = Counter(spot for spot, _ in whole)
    names = tuple(name for name, count in counts.items() if count > 1)
    if len(names) > MAX_SPOTS:
        raise SureReachError(f"There are {len(names):,} spots, and the limit is {MAX_SPOTS}.")
    kept = [(names.index(spot), posture) for spot, posture in whole if counts[spot] > 1]
    fewest = _LEAST_BESIDE_TRACKER if layout.is_tracked else fewest_touches(len(arm.joints))
    if len(kept) < fewest + len(names):
        raise SureReachError(
            f"The recording has too few touches: {len(kept)} different postures in {len(names)} "
            f"spots that have several. This needs at least {fewest + max(len(names), 1)}, and "
            "about 60 in 4 spots for a good model."
        )
    spots, postures = map(np.array, zip(*kept, strict=True))
    check_units(arm, touches)
    postures[:, arm.continuous] = np.unwrap(postures[:, arm.continuous], axis=0)
    turns = np.max([np.ptp(postures[spots == spot], axis=0) for spot in range(len(names))], axis=0)
    if (turns > _LEAST_TURN * layout.joint_units).sum() < 2:
        raise SureReachError(
            "The arm hardly moved while its tip was in a spot. Keep the tip there, and move the "
            "elbow and the wrist as far as they go."
        )
    if not layout.is_tracked:
        check_travel(layout, postures)
    return touch_samples(layout, postures, spots), names


def touch_samples(layout: Layout, postures: Floats, spots: Ints) -> Samples:
    """Of two postures or more."""
    times, nothing = np.arange(float(len(spots))), np.zeros((len(spots), 3))
    blocks = np.empty_like(spots)  # each is held out with others of its spot left to place that
    blocks[np.argsort(spots, kind="stable")] = np.arange(len(spots)) % BLOCKS
    kinds, spread = np.full(len(spots), Kind.TOUCH), _SPREAD * layout.size
    return Samples(times, postures, False, spread, kinds, times, nothing, spots, blocks, nothing)


def fewest_touches(joints: int) -> int:
    """Besides one for each spot."""
    return _TOUCHES_PER_JOINT * (joints + 1)


def joined(tracked: Samples, touched: Samples) -> Samples:
    start = tracked.reading_times[-1] + _PAUSE
    touched = replace(touched, times=touched.times + start, reading_times=touched.times + start)
    both: dict[str, Any] = {
        name: np.concatenate([getattr(tracked, name), getattr(touched, name)])
        for name in ("reading_times", "readings", *COLUMNS)
    }
    samples = replace(tracked, **both)
    return samples.where(np.argsort(samples.kinds, kind="stable"))
