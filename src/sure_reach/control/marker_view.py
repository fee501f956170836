"""Where a tracker sees its marker, as far as babbling has shown."""

import numpy as np
from scipy.interpolate import RBFInterpolator

from sure_reach.arrays import Bools, Floats
from sure_reach.body.body import Body

_SHARES = np.array([1.0, 0.75, 0.5, 0.3, 0.15, 0.0])  # of the way from a seen posture to a goal
_LIKELY = 0.6
_SMOOTHING = 0.1


def drawn_into_view(
    body: Body, goals: Floats, postures: Floats, seen: Bools, rng: np.random.Generator
) -> Floats:
    """Each goal, brought as near to a posture with the marker `seen` as it takes to see it too.

    A tag shows one side, and a camera has a narrow view. Both depend on the hand's pose, so the
    postures are compared by that. Where the tag and the camera are need not be known.
    """
    if seen.all() or not seen.any():
        return goals
    chance = RBFInterpolator(_features(body, postures), seen, smoothing=_SMOOTHING, kernel="linear")
    anchors = rng.choice(postures[seen], len(goals))
    ways = anchors + _SHARES[:, None, None] * (goals - anchors)
    chances = chance(_features(body, np.concatenate(ways))).reshape(len(_SHARES), -1)
    chances[-1] = 1.0
    return np.asarray(ways[(chances > _LIKELY).argmax(axis=0), np.arange(len(goals))])


def _features(body: Body, postures: Floats) -> Floats:
    poses = body.hand_pose(postures)[:, :3]
    poses[:, :, 3] *= 2 / max(body.arm.length, 0.01)
    return poses.reshape(len(poses), -1)
