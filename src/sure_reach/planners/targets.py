"""Checks of a target, before any search."""

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.task.failure import RejectedError, UnreachableError
from sure_reach.task.targets import HandTarget, PostureTarget, Target

_NEAR_THE_PLANE = 0.1  # of the arm's size
_TYPED_LIMIT = 1e-3  # radians or metres: 3.142 for a limit of pi


def checked_target(body: Body, target: Target) -> Target:
    """The target to reach: within the limits and, for a planar arm, within its wobble."""
    if isinstance(target, PostureTarget):
        return _within_limits(body.arm, target)
    if not isinstance(target, HandTarget):
        raise RejectedError(f"A target is a HandTarget or a PostureTarget, not {target!r:.80}.")
    space = workspace_of(body)
    if space.is_off_plane(target.position):
        raise UnreachableError(
            f"The target is {abs(space.height(target.position)):.4f} m off the plane in which this "
            "arm's hand moves. The nearest point of that plane is "
            f"{(space.in_plane(target.position).round(4) + 0.0).tolist()}."
        )
    return target


def clicked_target(body: Body, position: Floats) -> HandTarget:
    """A click lands on whatever is drawn, so one near a planar arm's plane is meant for that."""
    space = workspace_of(body)
    is_near = abs(space.height(position)) <= _NEAR_THE_PLANE * space.size
    return HandTarget(space.in_plane(position) if is_near else position)


def check_length(arm: Arm, what: str, posture: Floats) -> None:
    if posture.shape != arm.lower.shape:
        raise RejectedError(
            f"{what} has {posture.size} numbers, but the arm has {len(arm.joints)} joints: "
            f"{', '.join(arm.joint_names)}."
        )


def beyond_limit(arm: Arm, posture: Floats, slack: Floats | float) -> str | None:
    """A clause on the first joint that is more than `slack` past a limit."""
    beyond = np.maximum(arm.lower - posture, posture - arm.upper) > slack
    if not beyond.any():
        return None
    index = beyond.argmax()
    joint, unit = arm.joints[index], "m" if arm.prismatic[index] else "rad"
    return (
        f"{joint.name} at {posture[index]:g} {unit}, "
        f"outside its limits of {joint.lower:g} to {joint.upper:g}"
    )


def _within_limits(arm: Arm, target: PostureTarget) -> PostureTarget:
    check_length(arm, "The target's posture", target.posture)
    if beyond_limit(arm, target.posture, 0.0) is None:
        return target
    if fault := beyond_limit(arm, target.posture, _TYPED_LIMIT):
        raise UnreachableError(f"The target has {fault}.")
    return PostureTarget(target.posture.clip(arm.lower, arm.upper))
