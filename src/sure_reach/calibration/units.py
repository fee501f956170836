"""Converting a recording to seconds, radians and metres, and noticing when it is in others."""

from dataclasses import replace
from typing import Any

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body
from sure_reach.calibration.file_options import UNIT_NAMES, UNITS, FileOptions
from sure_reach.calibration.joint_readings import is_number, moves_smoothly
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.recording import Recording, Touches
from sure_reach.calibration.samples import spread_of
from sure_reach.errors import Advice, SureReachError

_JUDGED = 100_000  # rows
_SLOWEST_STEP = 3.0  # seconds between the readings of a smooth movement
_FASTEST = 1.5  # times the speed limit
_SI = FileOptions()


def slides_of(arm: Arm | None) -> list[str]:
    """Without an arm, every joint is taken to turn."""
    return [joint.name for joint in arm.joints if joint.kind == "prismatic"] if arm else []


def in_si_units(
    recording: Recording | Touches, options: FileOptions, arm: Arm | None
) -> Recording | Touches:
    if all(options.factor(option) == 1 for option in UNITS):
        return recording
    is_slide = np.isin(recording.joint_names, slides_of(arm))
    postures = recording.postures * _factors(is_slide, options)
    if isinstance(recording, Touches):
        return replace(recording, postures=postures)
    return replace(
        recording,
        postures=postures,
        hand_positions=np.multiply(recording.hand_positions, options.factor("length_unit")),
        posture_times=np.multiply(recording.posture_times, options.factor("time_unit")),
        hand_times=np.multiply(recording.hand_times, options.factor("time_unit")),
    )


def check_units(arm: Arm, recording: Recording | Touches) -> None:
    advice = Advice()
    judge_units(arm, recording, _SI, advice)
    advice.refuse()


def judge_units(
    arm: Arm, recording: Recording | Touches, given: FileOptions, advice: Advice
) -> None:
    """Add the units that the values seem to be in, where those given or advised cannot be."""

    def options() -> FileOptions:
        return replace(given, **advice.options)

    readings = np.asarray(recording.joints(arm.joint_names), dtype=np.float64)
    if not len(few := _few(readings, _JUDGED)):
        return
    _judge_angles(arm, few, options(), advice)
    slide_unit = _slide_unit(arm, few)
    if isinstance(recording, Recording):
        factors = _factors(arm.prismatic, replace(options(), prismatic_unit=slide_unit))
        seen = _few(np.asarray(recording.hand_positions, dtype=np.float64), 2000)
        _judge_positions(arm, _few(few, 2000) * factors, seen[seen.any(axis=1)], options(), advice)
        _judge_times(arm, recording.posture_times, readings, factors, options(), advice)
    is_wrong = (slide_unit == "m") != (options().unit("prismatic_unit") == "m")
    if arm.prismatic.any() and is_wrong and not options().prismatic_unit:
        option = "prismatic_unit" if isinstance(recording, Recording) else "length_unit"
        cause = f"The prismatic joints' readings seem to be in {UNIT_NAMES[slide_unit]}."
        advice.add(cause, **{option: slide_unit})


def _factors(is_prismatic: Bools, options: FileOptions) -> Floats:
    return np.where(is_prismatic, options.factor("prismatic_unit"), options.factor("angle_unit"))


def _few(rows: Floats, most: int) -> Floats:
    whole = np.flatnonzero(is_number(rows))
    return rows[whole[:: len(whole) // most + 1]]


def _sizes(arm: Arm, readings: Floats) -> tuple[Floats, Floats]:
    """How far from zero each joint went, and how far its limits are."""
    ends = np.quantile(readings, [0.01, 0.99], axis=0)
    return np.abs(ends).max(axis=0), np.maximum(np.abs(arm.lower), np.abs(arm.upper))


def _judge_angles(arm: Arm, readings: Floats, options: FileOptions, advice: Advice) -> None:
    sizes, furthest = _sizes(arm, readings)
    excess = np.where(arm.prismatic, 0, sizes / (furthest + 2 * np.pi))
    joint, values = arm.joints[excess.argmax()], readings[:, excess.argmax()]
    evidence = (
        f"{joint.name} runs from {values.min():.4g} to {values.max():.4g}, and its limits are "
        f"{joint.lower:.3g} and {joint.upper:.3g}"
    )
    if excess.max() > 60:
        raise SureReachError(
            f"The joint readings seem to be in encoder counts: {evidence}. Convert them to radians."
        )
    # A continuous joint has no limits, so it is judged by its steps.
    steps = np.abs(np.diff(readings[:, arm.continuous], axis=0))
    leaps = steps.size and 4 * np.pi < np.quantile(steps, 0.9) and np.abs(readings).max() <= 720
    if options.unit("angle_unit") == "rad" and (excess.max() > 1 or leaps):
        shown = f": {evidence}" if excess.max() > 1 else ""
        advice.add(f"The joint readings seem to be in degrees{shown}.", angle_unit="deg")
    elif options.unit("angle_unit") == "deg" and 0 < (sizes * ~arm.prismatic).max() < 2 * np.pi:
        advice.add(f"The joint readings seem to be in radians: {evidence}.", angle_unit="rad")


def _slide_unit(arm: Arm, readings: Floats) -> str:
    sizes, furthest = (row[arm.prismatic] for row in _sizes(arm, readings))
    return "mm" if (sizes > 10 * furthest + 0.1).any() else "m"


def _judge_positions(
    arm: Arm, postures: Floats, seen: Floats, options: FileOptions, advice: Advice
) -> None:
    expected = spread_of(Body.as_described(arm).hand_position(postures))
    if not (len(seen) and expected and (spread := spread_of(seen))):
        return
    metres, size = spread * options.factor("length_unit"), Layout(arm).size
    if metres > max(2 * size, 10 * expected) or (options.length_unit and metres < expected / 25):
        units = UNITS["length_unit"]
        unit = min(units, key=lambda unit: abs(np.log(spread * units[unit] / expected)))
        cause = (
            f"The hand positions seem to be in {UNIT_NAMES[unit]}: they spread over "
            f"{2 * spread:.4g}, and the arm is {size:.2f} m long."
        )
        if unit != options.unit("length_unit"):
            advice.add(cause, length_unit=unit)


def _judge_times(
    arm: Arm, times: Any, readings: Floats, factors: Floats, options: FileOptions, advice: Advice
) -> None:
    """A sweep or a grid with a rest at each point is smooth too, but too fast for milliseconds."""
    whole = np.flatnonzero(is_number(readings) & np.isfinite(times))
    times, first = np.unique(np.asarray(times)[whole], return_index=True)
    if len(times) < 10:
        return
    step = float(np.median(np.diff(times)))
    postures = readings[whole[first[:_JUDGED]]] * factors
    postures[:, arm.continuous] = np.unwrap(postures[:, arm.continuous], axis=0)
    if step * options.factor("time_unit") <= _SLOWEST_STEP or not moves_smoothly(postures):
        return
    least_step = np.median((np.abs(np.diff(postures, axis=0)) / arm.max_speeds).max(axis=1))
    possible = [
        unit
        for unit, factor in UNITS["time_unit"].items()
        if factor < options.factor("time_unit")
        and step * factor > max(least_step / _FASTEST, 1e-4 * (unit != "ms"))
    ]
    if possible:
        advice.add(
            f"The times seem to be in {UNIT_NAMES[possible[-1]]}: readings of one smooth movement "
            f"are {step:.4g} apart. If the arm rested at each, leave the times out instead.",
            time_unit=possible[-1],
        )
