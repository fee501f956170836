"""Recordings of a simulated arm's random movements, computed without dynamics or contacts."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.calibration.recording import Recording
from sure_reach.errors import SureReachError
from sure_reach.simulation.imperfections import (
    PERFECT,
    Imperfections,
    encoder_readings,
    tracker_samples,
)

_TOP_SPEED = 2.0  # rad/s
_SHORTEST_SWING = 0.8  # seconds
_CHUNK = 50_000  # postures whose links' poses are in memory at once


def babble(
    body: Body,
    imperfections: Imperfections = PERFECT,
    *,
    samples: int = 1000,
    seconds: float = 120.0,
    joint_rate: float | None = None,
    seed: int = 0,
) -> Recording:
    """Tracker samples of the marker while each joint swings smoothly between random positions.

    `body` is the truth, as from `true_body`; `imperfections` adds the sensors' faults. The joints
    are read with each tracker sample, or else `joint_rate` times a second.
    """
    if samples < 1 or not 0 < seconds < np.inf or not (joint_rate is None or joint_rate > 0):
        raise SureReachError("Babbling needs samples, seconds and a joint rate above 0.")
    arm, rng = body.arm, np.random.default_rng([seed, 1])
    hand_times = np.arange(samples) * seconds / samples
    posture_times = np.arange(0, seconds, 1 / joint_rate) if joint_rate else hand_times
    stops = arm.random_postures(int(seconds / _SHORTEST_SWING) + 2, rng)
    speeds = np.minimum(arm.max_speeds, _TOP_SPEED * arm.joint_scales)
    swings = np.pi / 2 * np.abs(np.diff(stops, axis=0)) / speeds
    swings = np.maximum(swings, _SHORTEST_SWING) * rng.uniform(1.0, 1.5, swings.shape)
    stop_times = np.vstack([np.zeros(len(speeds)), swings.cumsum(axis=0)])
    postures = np.empty((len(posture_times), len(speeds)))
    links = np.empty((samples, len(speeds)))
    seen_times = np.maximum(hand_times - body.tracker_lag, 0.0)
    for joint, backlash in enumerate(body.backlash):
        spline = stop_times[:, joint], stops[:, joint]
        postures[:, joint] = _swinging(posture_times, *spline, 0.0)
        links[:, joint] = _swinging(seen_times, *spline, backlash)
    parts = np.array_split(links, samples // _CHUNK + 1)
    markers = np.concatenate([body.marker_pose(part) for part in parts])
    positions, orientations = tracker_samples(markers, body, imperfections, rng)
    has_orientations = imperfections.turn_noise is not None or body.camera_frame
    return Recording(
        arm.joint_names,
        posture_times,
        encoder_readings(postures, body, imperfections),
        hand_times,
        positions,
        body.camera_frame,
        orientations if has_orientations else None,
    )


def _swinging(times: Floats, stop_times: Floats, stops: Floats, backlash: float) -> Floats:
    """Where a link stands whose motor eases from stop to stop, and drags it through backlash."""
    swing, share = np.divmod(np.interp(times, stop_times, np.arange(len(stops))), 1)
    index, half = swing.astype(int), abs(backlash) / 2
    motor = np.interp(swing + (1 - np.cos(np.pi * share)) / 2, np.arange(len(stops)), stops)
    dragged = stops.tolist()
    for stop in range(1, len(dragged) if half else 0):
        dragged[stop] = min(max(dragged[stop - 1], dragged[stop] - half), dragged[stop] + half)
    return motor + np.sign(backlash) * np.clip(np.take(dragged, index) - motor, -half, half)
