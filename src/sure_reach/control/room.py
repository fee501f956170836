"""How fast the arm may go, so that its tracking error does not use up the room."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collisions import CollisionChecker

_CREEP = 0.03  # m/s, with no room at all
_STRAY_TIME = 0.05  # the arm is taken to stray by as much as it moves in this many seconds
_JOINT_STRAY_TIME = 0.01  # the same for one joint against the others, which share most of it


def speeds_for_room(
    checker: CollisionChecker, postures: Floats, tangents: Floats, rates: Floats, speeds: Floats
) -> Floats:
    """`speeds` along the tangents, lowered where room is short.

    `rates` are the metres that the arm's fastest point moves per unit along each tangent.
    """
    room = checker.obstacle_clearance(postures, _STRAY_TIME * (speeds * rates).max()).clip(0.0)
    speeds = np.minimum(speeds, (_CREEP + room / _STRAY_TIME) / rates)
    strays = _JOINT_STRAY_TIME * speeds * rates
    room = checker.own_clearance(postures, strays.max()).clip(0.0)
    tight = np.flatnonzero(room < strays)
    if len(tight):
        steps = _JOINT_STRAY_TIME * speeds[tight, None] * tangents[tight]
        used = _own_room_used(checker, postures[tight], steps, room[tight])
        slowed = _CREEP / rates[tight] + speeds[tight] * room[tight] / used.clip(1e-9)
        speeds[tight] = np.minimum(speeds[tight], slowed)
    return speeds


def _own_room_used(
    checker: CollisionChecker, postures: Floats, steps: Floats, room: Floats
) -> Floats:
    """By each joint's step either way. Links that only turn past each other use none."""
    count = postures.shape[1]
    strayed = postures[:, None] + steps[:, None] * np.vstack([np.eye(count), -np.eye(count)])
    left = checker.own_clearance(strayed.reshape(-1, count), room.max()).reshape(-1, 2, count)
    return (room[:, None] - left.min(axis=1)).clip(0.0).sum(axis=1)
