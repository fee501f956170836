"""Turning a tracker's recording into samples, or saying why it cannot support a model."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.description import Arm
from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.calibration.joint_readings import check_travel, is_number, is_paired, moves_smoothly
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.recording import Recording
from sure_reach.calibration.samples import BLOCKS, Kind, Samples, interpolated, spread_of
from sure_reach.calibration.tracker_rows import is_rotation, shows_marker
from sure_reach.calibration.units import check_units
from sure_reach.errors import SureReachError

_SAMPLES_PER_JOINT, _FEWEST = 4, 30
_ANOTHER_POSTURE = 0.1  # radians


@dataclass(frozen=True)
class Tally:
    """What became of the recording's hand positions."""

    tracker_samples: int = 0
    lost: int = 0
    unpaired: int = 0


def screened(
    layout: Layout, recording: Recording, camera_on_hand: bool = False
) -> tuple[Samples, Tally]:
    arm = layout.arm
    reading_times, readings = _in_order(recording.posture_times, recording.joints(arm.joint_names))
    is_whole = is_number(readings)
    reading_times, readings = _without_repeats(reading_times[is_whole], readings[is_whole])
    times, seen = _in_order(recording.hand_times, recording.hand_positions)
    turns = _orientations(recording)
    fewest = max(_SAMPLES_PER_JOINT * (len(arm.joints) + 1), _FEWEST)
    if turns is not None and is_number(turns).all():
        fewest = fewest * 2 // 3  # a pose tells more, though the search goes by positions alone
    _require_enough(len(readings), "complete joint readings", fewest)
    check_units(arm, recording)
    readings[:, arm.continuous] = np.unwrap(readings[:, arm.continuous], axis=0)
    is_smooth = moves_smoothly(readings)

    is_found = shows_marker(seen)
    if camera_on_hand:
        if turns is None:
            raise SureReachError(
                "With a camera on the hand, the rows need the tag's orientation: qx, qy, qz and qw."
            )
        is_found &= is_number(turns)
    _require_enough(int(is_found.sum()), "hand positions", fewest, lost=int((~is_found).sum()))
    _check_moved(arm, readings, seen[is_found])
    if is_smooth:
        is_found &= ~_is_stale(arm, reading_times, readings, times, seen)
    is_usable = is_found & is_paired(reading_times, times)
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
    rows, seen = np.arange(count), seen[is_usable]
    kinds = np.full(count, Kind.EYE_IN_HAND if camera_on_hand else Kind.POSITION)
    if turns is not None and (has_turn := is_number(turns := turns[is_usable])).sum() >= fewest:
        rows, kinds = np.append(rows, rows[has_turn]), np.append(kinds, kinds[has_turn])
        # The orientation that is fitted is that of what rides on the hand.
        seen = np.vstack([seen, -turns[has_turn] if camera_on_hand else turns[has_turn]])
        kinds[count:] = Kind.ORIENTATION
    samples = Samples(
        reading_times - start,
        readings,
        is_smooth,
        spread_of(seen[:count]),
        kinds,
        times[is_usable][rows] - start,
        seen,
        np.zeros_like(rows),
        rows * BLOCKS // count,
        np.zeros_like(seen),
    )
    check_travel(layout, samples.at_most(20_000).postures())
    return samples, tally


def _orientations(recording: Recording) -> Floats | None:
    """Rotation vectors in time's order, NaN where there is none. One that stays is a filler."""
    if recording.hand_orientations is None:
        return None
    given = _in_order(recording.hand_times, recording.hand_orientations)[1]
    is_unit = is_rotation(given)
    if not (is_unit.any() and np.ptp(given[is_unit], axis=0).any()):
        return None
    turns = np.full((len(given), 3), np.nan)
    turns[is_unit] = Rotation.from_quat(given[is_unit]).as_rotvec()
    return turns


def _is_stale(
    arm: Arm, reading_times: Floats, readings: Floats, times: Floats, seen: Floats
) -> Bools:
    """Many trackers repeat their last position while they have no new one.

    But where the URDF too has the hand stay while the joints move, the position was visited again.
    """
    is_stale = np.append(False, (seen[1:] == seen[:-1]).all(axis=1))
    for rows in np.array_split(np.flatnonzero(is_stale), is_stale.sum() // 50_000 + 1):
        before, after = (interpolated(reading_times, readings, times[rows - k]) for k in (1, 0))
        turns = np.abs((after - before) / arm.joint_scales).max(axis=1)
        is_other = turns > _ANOTHER_POSTURE
        hands = Body.as_described(arm).hand_position([before[is_other], after[is_other]])
        stays = (
            np.linalg.norm(hands[1] - hands[0], axis=1) < 0.05 * Layout(arm).size * turns[is_other]
        )
        is_stale[rows[is_other][stays]] = False
    return is_stale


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


def _require_enough(count: int, what: str, fewest: int, lost: int = 0) -> None:
    if count < fewest:
        besides = f", besides {lost:,} where the tracker had lost the marker" if lost else ""
        raise SureReachError(
            f"The recording has too few rows: {count} {what}{besides}. This arm needs at least "
            f"{fewest}, and about 1,000 for a good model."
        )


def _check_moved(arm: Arm, readings: Floats, seen: Floats) -> None:
    hands = Body.as_described(arm).hand_position(readings[:: len(readings) // 2000 + 1])
    if spread_of(seen[:: len(seen) // 2000 + 1]) == 0 < spread_of(hands):
        raise SureReachError(
            "The hand positions stay the same while the arm moves: the tracker saw something else."
        )
