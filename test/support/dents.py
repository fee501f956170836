"""A person who holds the tip of a `TrueArm` in dents on a table, and moves the elbow about."""

import numpy as np

from sure_reach.calibration.recording import Touches

_DENT_HEIGHT = 0.02  # above the table, which is at z = 0
_TABLE = {"shape": "box", "size": [4, 4, 0.1], "position": [0, 0, -0.05]}
_NUDGE = 1e-6


def touch_dents(arm, count=60, dents=4, *, play=1e-4, tilt=1.0, dragged=0.5, solid=False):
    """`Touches`, and the dents' true places by name.

    The dents lie in a fan of 100° before the arm, and the tool comes from within `tilt` radians of
    straight above. The tip misses a dent's centre by `play` along each axis. In the share `dragged`
    of cases an encoder trails its link's way from the touch before by half the backlash; otherwise
    it is anywhere in the play. All joints stay above the table. With `solid`, which needs the
    URDF's meshes, the links touch neither it nor each other.
    """
    rng = np.random.default_rng([arm.seed, 2])
    reach = np.linalg.norm(arm.tips(arm.anywhere(500, rng))[:, :2], axis=1).max()
    places, postures, spots = {}, [], []
    for index, own in enumerate(np.array_split(np.arange(count), dents)):
        bearing, name = np.radians(100) * ((index + 0.5) / dents - 0.5), f"dent_{index + 1}"
        for _ in range(20):
            radius = reach * rng.uniform(0.35, 0.7)
            places[name] = np.array([*radius * np.array([np.cos(bearing), np.sin(bearing)]), 0])
            places[name][2] = _DENT_HEIGHT
            aims = places[name] + rng.normal(0, play, (20 * len(own), 3))
            if len(found := _held(arm, aims, len(own), tilt, solid, rng)) == len(own):
                break
        else:
            raise ValueError(f"This arm cannot hold its tip in {name}.")
        postures += found
        spots += [name] * len(own)
    postures = np.array(postures)
    ways = np.sign(np.diff(postures, axis=0, prepend=postures[:1]))
    sides = np.where(rng.random(ways.shape) < dragged, ways, rng.uniform(-1, 1, ways.shape))
    readings = arm.encoded(postures - sides * arm.backlash / 2)
    return Touches(tuple(arm.joint_names), readings, tuple(spots)), places


def _held(arm, aims, count, tilt, solid, rng):
    postures = _reaching(arm, aims, arm.anywhere(len(aims), rng))
    frames = arm.frames(postures)
    points = frames[..., :3, 3]
    tool = points[:, -1] - points[:, -2]
    if np.linalg.norm(tool[0]) < 0.02:
        tool = frames[:, -1, :3, 2]
    is_fit = (
        (np.linalg.norm(points[:, -1] - aims, axis=1) < 1e-7)
        & (-tool[:, 2] > np.cos(tilt) * np.linalg.norm(tool, axis=1))
        & (points[:, 1:, 2].min(axis=1) > _DENT_HEIGHT / 2)
    )
    found, pairs = [], arm.link_pairs() if solid else []
    for posture in postures[is_fit]:
        if len(found) < count and not (solid and _collides(arm, posture, pairs)):
            found.append(posture)
    return found


def _collides(arm, posture, pairs):
    table = arm.obstacle_clearance(posture, [_TABLE], within=1e-3, base=False)
    return min(table, arm.self_clearance(posture, pairs, within=1e-3)) < 0


def _reaching(arm, aims, postures):
    """Newton's steps within the stops, with a Jacobian by differences."""
    lower, upper = arm.spanning(-0.98), arm.spanning(0.98)
    for _ in range(20):
        tips = arm.tips(postures)
        nudged = [arm.tips(postures + nudge) - tips for nudge in _NUDGE * np.eye(len(lower))]
        steps = (np.linalg.pinv(np.stack(nudged, axis=2) / _NUDGE) @ (aims - tips)[..., None])[
            ..., 0
        ]
        steps /= np.maximum(1, 2 * np.abs(steps).max(axis=1, keepdims=True))
        postures = (postures + steps).clip(lower, upper)
    return postures
