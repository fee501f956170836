"""Where an arm's things are drawn."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of

_PATH_STEP = 0.03  # radians between the drawn points of a path
_MOST_PATH_POINTS = 2000


def joint_places(body: Body, posture: Floats) -> Floats:
    """(..., joints + 1, 3): each joint, and then the hand."""
    joints = body.segment_poses(posture)[..., 1:, :3, 3]
    return np.concatenate([joints, body.hand_position(posture)[..., None, :]], axis=-2)


def hand_way(body: Body, waypoints: Floats) -> Floats:
    """(points, 3). The hand curves where the joints run straight."""
    if len(waypoints) < 2:
        return np.empty((0, 3))
    along = np.append(0, np.abs(np.diff(waypoints, axis=0)).max(axis=1).cumsum())
    count = 2 + int(min(along[-1] / _PATH_STEP, _MOST_PATH_POINTS))
    marks = np.sort(np.append(along, np.linspace(0, along[-1], count)))
    return body.hand_position(np.transpose([np.interp(marks, along, at) for at in waypoints.T]))


def free_place(
    body: Body,
    posture: Floats | None,
    taken: Sequence[Floats],
    size: float,
    lowest: float = -np.inf,
) -> Floats:
    """A place within reach for something of this size, clear of the arm and of `taken`.

    It is near the first of those, if there is room, and its centre is no lower than `lowest`.
    """
    places = body.hand_position(body.arm.random_postures(500, np.random.default_rng(0)))
    places[:, 2] = places[:, 2].clip(lowest)
    joints = np.empty((0, 3)) if posture is None else joint_places(body, posture)
    links = [np.linspace(start, end, 10) for start, end in pairwise([np.zeros(3), *joints])]
    room = KDTree(np.vstack([*links, *taken])).query(places)[0]
    # Near the base, it would shut the arm out of much of its workspace.
    fit = np.abs(np.linalg.norm(places, axis=1) / workspace_of(body).size - 0.75)
    fit += np.linalg.norm(places - taken[0], axis=1) / workspace_of(body).size / 4
    return places[np.lexsort([fit, -np.minimum(room, 2 * size)])[0]]
