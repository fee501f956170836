"""Targets, and the two general forms that every target becomes. All are in the root frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.task.codec import Kind, fields_of
from sure_reach.task.failure import RejectedError, UnreachableError
from sure_reach.task.values import UPRIGHT, beyond_limit, check_length, is_within_limits

_TYPED_LIMIT = 1e-3  # radians or metres: 3.142 for a limit of pi
_ALONG = 0.02  # radians between two axes that count as one
_WOBBLE_PULL = 2000.0  # radians of path per metre


@dataclass(eq=False)
class PoseRegion:
    """A frame, and how far the hand's six errors from it may go either way; inf leaves one free.

    The errors are its shifts in metres along x, y and z, and its turns in radians about them. If
    the turn about z is free, the other two are those of the hand's z axis, whatever its yaw.
    The tolerances reach that much further in every direction, and are used only where needed.
    """

    position: Floats
    orientation: Any = UPRIGHT
    bounds: Floats = field(default_factory=lambda: np.zeros(6))
    shift_axes: Any = None  # a quaternion, if they are not the frame's
    pull: float = 0.0  # radians of path that it is worth to end a metre nearer to `position`
    tolerance: float = 0.0  # metres
    turn_tolerance: float = 0.0  # radians
    hand_axes: Any = None  # a quaternion: the frame on the hand that is meant, if not its own

    def __post_init__(self) -> None:
        """The kernels check nothing."""
        self.position, self.bounds = (
            np.asarray(self.position, float),
            np.asarray(self.bounds, float),
        )
        if self.position.shape != (3,) or not math.isfinite(sum(self.position.tolist())):
            raise RejectedError(f"A region's position must be 3 numbers, not {self.position}.")
        if self.bounds.shape != (6,) or not all(end >= 0 for end in self.bounds.tolist()):
            raise RejectedError(f"A region's bounds must be 6 numbers from 0, not {self.bounds}.")
        for turn in (self.orientation, self.shift_axes, self.hand_axes):
            if turn is not None and (len(turn) != 4 or not abs(math.hypot(*turn) - 1) < 1e-6):
                raise RejectedError(
                    f"A region's orientation must be a unit quaternion, not {turn}."
                )

    def hand_position(self, body: Body) -> Floats:
        return self.position

    def periods(self, body: Body) -> Floats:
        """Per joint, the change of reading that leads to the same target; NaN if there is none."""
        return np.where(body.arm.prismatic, np.nan, 2 * np.pi / np.abs(body.chain.gains))

    def fitted_to(self, body: Body) -> "PoseRegion":
        """A learned planar arm wobbles about its plane, so the height of a point in it is free."""
        space = workspace_of(body)
        if not space.is_planar or self.bounds[:3].any():
            return self
        if space.is_off_plane(self.position, self.tolerance):
            raise UnreachableError(
                f"The target is {abs(space.height(self.position)):.4f} m off the plane in which "
                "this arm's hand moves. The nearest point of that plane is "
                f"{(space.in_plane(self.position).round(4) + 0.0).tolist()}."
            )
        bounds, pull = np.array([0, 0, np.inf, *self.bounds[3:]]), _WOBBLE_PULL * space.wobbles
        used = min(abs(space.height(self.position)), self.tolerance)
        left = math.sqrt(self.tolerance**2 - used**2)
        return replace(self, bounds=bounds, shift_axes=space.plane_axes, pull=pull, tolerance=left)

    def minds_last_turn(self, body: Body) -> bool:
        """Whether the hand can leave the region if it is turned by the body's `open_turn`."""
        if self.bounds[3:].min() + self.turn_tolerance >= body.open_turn:
            return False
        axis = body.chain.axes[-1] @ body.chain.hand[:3, :3]
        if self.hand_axes is not None:
            axis = Rotation.from_quat(self.hand_axes).inv().apply(axis)
        return bool(self.bounds[5] < math.pi or math.hypot(*axis[:2]) > _ALONG)

    def free_part(self, shift: Floats) -> float:
        """The metres of a shift that lie along free axes."""
        axes = Rotation.from_quat(self.orientation if self.shift_axes is None else self.shift_axes)
        return float(np.linalg.norm((shift @ axes.as_matrix())[np.isinf(self.bounds[:3])]))


@dataclass(frozen=True, eq=False)
class JointRegion:
    """A posture, with any number of whole turns of its continuous joints."""

    posture: Floats

    def hand_position(self, body: Body) -> Floats:
        check_length(body.arm, "The target's posture", self.posture)
        return body.hand_position(self.posture)

    def periods(self, body: Body) -> Floats:
        return np.where(body.arm.continuous, 2 * np.pi, np.nan)

    def fitted_to(self, body: Body) -> "JointRegion":
        """Within the limits."""
        check_length(arm := body.arm, "The target's posture", self.posture)
        if is_within_limits(arm, self.posture):
            return self
        if fault := beyond_limit(arm, self.posture, _TYPED_LIMIT):
            raise UnreachableError(f"The target has {fault}.")
        return JointRegion(self.posture.clip(arm.lower, arm.upper))


Region = PoseRegion | JointRegion


class Target(Kind):
    """Where a reach ends. Its `key` is the field that tells it from the other kinds."""

    kinds: ClassVar[dict[str, type["Target"]]] = {}

    @property
    def candidates(self) -> Sequence["Target"]:
        """The targets with one region each, of which any will do."""
        return (self,)

    def region(self, body: Body) -> Region:
        raise NotImplementedError

    def hand_position(self, body: Body) -> Floats:
        return self.region(body).hand_position(body)


@dataclass(frozen=True, eq=False)
class PostureSet:
    """The paper's P_goal. It keeps its target, so that task terms can refine the set."""

    target: Target
    postures: Floats  # (count, joints)
    weights: Floats  # (count,), summing to 1


def fitted_region(body: Body, target: Target) -> Region:
    """The region to reach. Raises if it plainly lies beyond this arm."""
    if not isinstance(target, Target):
        raise RejectedError(f"This is no target, such as a HandTarget: {target!r:.80}.")
    region = target.region(body).fitted_to(body)
    if body.open_turn and isinstance(region, PoseRegion) and region.minds_last_turn(body):
        raise RejectedError(f"The hand's orientation cannot be promised, since {body.open_zero}.")
    return region


def target_of(what: str, given: Any) -> Target:
    """Of the first kind whose key is given, and that has all the given fields."""
    names = {kind: [*chain(*kind.field_names())] for kind in Target.kinds.values()}
    fields = fields_of(what, given, [], [*dict.fromkeys(chain(*names.values()))])
    for kind, own in names.items():
        if kind.key in fields and fields.keys() <= set(own):
            return kind.from_fields(what, fields)
    forms = (
        " and ".join(required) + (f" (with perhaps {', '.join(optional)})" if optional else "")
        for required, optional in (kind.field_names() for kind in names)
    )
    raise RejectedError(f"{what} needs exactly one of {'; '.join(forms)}.")
