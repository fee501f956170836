"""A step's `keep`, as the cone that the kernels hold the hand's axis in."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.ik import chord_of
from sure_reach.geometry.path_constraint import CONE
from sure_reach.task.failure import BlockedError
from sure_reach.task.pointing import Pointing

AT_THE_EDGE = 0.97  # of the tolerance, the most that a planned end uses
_SEARCHED = 0.75  # of it, which leaves the rest to rounded corners and to the arm's lag


def keeping(
    checker: CollisionChecker, keep: Pointing | None, ends: Floats | None = None
) -> CollisionChecker:
    """One whose paths also hold `keep`. For a search between `ends`, they hold it more tightly."""
    if keep is None:
        return checker
    angle = keep.tolerance
    if ends is not None:
        tilt = keep.tilts(checker.body.hand_pose(ends)).max()
        angle = min(max(_SEARCHED * angle, (tilt + angle) / 2), angle)
    cone = keep.axis, keep.direction, min(chord_of(angle), 3.0), bend_of(checker)
    return checker.changed(cones=np.array([cone], CONE))


def bend_of(checker: CollisionChecker) -> float:
    """How much more an axis may bend along a straight movement than it would without sag."""
    return 1 + 4 * float(checker.world.sag_rates.sum(axis=0).max())


def tilted(keep: Pointing, tilt: float, where: str) -> BlockedError:
    return BlockedError(
        f"{where}, the hand points {tilt:.3f} rad from the direction to keep, "
        f"whose tolerance is {keep.tolerance:g}."
    )
