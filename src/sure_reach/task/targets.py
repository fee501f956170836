"""Where a reach ends. Positions and orientations are in the URDF's root frame."""

from numpy.typing import ArrayLike

from sure_reach.task.values import finite_vector, unit_quaternion


class HandTarget:
    """A position for the hand in metres, and optionally an orientation (x, y, z, w)."""

    def __init__(self, position: ArrayLike, orientation: ArrayLike | None = None) -> None:
        self.position = finite_vector("The target's position", position, 3)
        self.orientation = (
            None
            if orientation is None
            else unit_quaternion("The target's orientation", orientation)
        )

    def __repr__(self) -> str:
        turn = "" if self.orientation is None else f", {self.orientation.tolist()}"
        return f"HandTarget({self.position.tolist()}{turn})"


class PostureTarget:
    """A position for each joint, from base to tip."""

    def __init__(self, posture: ArrayLike) -> None:
        self.posture = finite_vector("The target's posture", posture)

    def __repr__(self) -> str:
        return f"PostureTarget({self.posture.tolist()})"


Target = HandTarget | PostureTarget


def as_target(target: Target | ArrayLike) -> Target:
    """Three bare numbers are a position for the hand."""
    return target if isinstance(target, Target) else HandTarget(target)
