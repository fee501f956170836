"""The numbers that a fit adjusts. Each says how far one quantity is from the URDF's value."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats, Ints
from sure_reach.body.body import Body

EFFECTS = ("lag", "smoothing", "backlash", "gain", "sag", "droop")
IDLE = 0.002  # of the arm's size: a marker this near an axis is not moved by it
_SLIDE_PER_TURN = 0.1  # of the arm's size


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each quantity lies in the vector of values.

    A *mount* places one frame in another: mount 0 the tracker in the root, and mount k joint
    k - 1 in the segment before it. It has three shifts along its parent's axes, two tilts across
    its own axis and one turn about it, which for a revolute joint is the zero.
    """

    arm: Arm
    has_tracker_frame: bool = False
    is_tracked: bool = True  # or there are only touches
    has_orientations: bool = False
    has_own_tip: bool = False  # beside the marker
    spot_names: tuple[str, ...] = ()
    known: Collection[str] = ()
    tracker_rest: Floats = field(default_factory=lambda: np.eye(4))  # if the URDF has its frame

    @cached_property
    def mounts(self) -> Ints:
        """(joints + 1, 6)."""
        return np.arange(6 * len(self.arm.joints) + 6).reshape(-1, 6)

    @cached_property
    def hand(self) -> Ints:
        """From the URDF's tip to the marker or, without a tracker, to the tip that touches.

        It is twice across the last link, and then along it.
        """
        return self.mounts.size + np.arange(3)

    @cached_property
    def tip(self) -> Ints:
        """The same, for a tip beside the marker."""
        return self.hand + 3

    @cached_property
    def marker_turn(self) -> Ints:
        return self.tip + 3

    @cached_property
    def tracked(self) -> Ints:
        """Those that only a tracker sees."""
        marker = self.hand if self.is_tracked else self.tip
        return np.concatenate([self.mounts[0], marker, self.marker_turn])

    @cached_property
    def points(self) -> Ints:
        """(points, 3): those on the last link whose movement was measured."""
        is_taught = self.is_tracked and self.spot_names
        return np.array([self.hand, self.tip] if is_taught else [self.hand])

    @cached_property
    def gain(self) -> Ints:
        return self.marker_turn[-1] + 1 + np.arange(len(self.arm.joints))

    @cached_property
    def sag(self) -> Ints:
        """How far each joint would give under the most load that it could get."""
        return self.gain + len(self.gain)

    @cached_property
    def backlash(self) -> Ints:
        return self.sag + len(self.sag)

    @cached_property
    def lag(self) -> Ints:
        return self.backlash[-1:] + 1

    @cached_property
    def smoothing(self) -> Ints:
        """How far a tracker's filter, or a link's give, moves the hand for each m/s²."""
        return self.lag + 1

    @cached_property
    def droop(self) -> Ints:
        """How many metres each of its terms lowers a point that is the arm's size away."""
        return self.smoothing + 1 + np.arange(3)

    @cached_property
    def droop_units(self) -> Floats:
        """The terms' values there."""
        return self.size ** np.array([2.0, 1.0, 2.0])

    @cached_property
    def scale(self) -> Ints:
        """By what share the tracker's lengths are too long."""
        return self.droop[-1:] + 1

    @cached_property
    def spots(self) -> Ints:
        """(spots, 3): their places in the root frame."""
        return self.scale[0] + 1 + np.arange(3 * len(self.spot_names)).reshape(-1, 3)

    @cached_property
    def count(self) -> int:
        return int(self.scale[0]) + 1 + self.spots.size

    @cached_property
    def shifts(self) -> Ints:
        """(joints, 3)."""
        return self.mounts[1:, :3]

    @cached_property
    def tilts(self) -> Ints:
        """(joints, 2)."""
        return self.mounts[1:, 3:5]

    @cached_property
    def turns(self) -> Ints:
        return self.mounts[1:, 5]

    @property
    def is_last_settled(self) -> bool:
        """Whether the last link cannot be turned about its joint, unseen."""
        is_known = not {"last-zero", "marker-turn"}.isdisjoint(self.known)
        return is_known or bool(self.arm.prismatic[-1])

    def effect(self, name: str) -> Ints:
        indices: Ints = getattr(self, name)
        return indices

    def adjustable(self, *parts: Ints) -> Ints:
        """The indices in `parts` and the tracker's, less those that must keep the URDF's value."""
        chosen = np.zeros(self.count, dtype=bool)
        for part in parts:
            chosen[part] = True
        chosen[self.gain[self.arm.continuous]] = False  # a whole turn must change nothing
        chosen[self.scale] &= self.is_tracked and "scale" not in self.known
        chosen[self.mounts[0]] = self.has_tracker_frame
        if self.has_tracker_frame:
            chosen[self.mounts[1]] = False
        return np.flatnonzero(chosen)

    def geometry_and(self, *effects: str) -> Ints:
        parts = [self.mounts, self.hand, self.spots, *map(self.effect, effects)]
        parts += [self.tip] * self.has_own_tip + [self.marker_turn] * self.has_orientations
        return self.adjustable(*parts)

    @cached_property
    def growth(self) -> Floats:
        """By what share each value widens the space that the tip reaches."""
        body = Body.as_described(self.arm)
        frames = body.segment_poses(self.arm.random_postures(500, np.random.default_rng(0)))
        tips = body.hand_on(frames[:, -1])[:, :3, 3]
        tips -= tips.mean(axis=0)
        rates = np.einsum("ni,nsij->sj", tips, frames[..., :3, :3]) / max((tips**2).sum(), 1e-12)
        growth = np.zeros(self.count)
        growth[self.shifts], growth[self.points[-1]] = rates[:-1], rates[-1] @ self.hand_basis
        return growth

    @cached_property
    def hand_basis(self) -> Floats:
        tip = self.arm.tip_pose[:3, 3]
        return basis_along(tip if np.linalg.norm(tip) > 1e-3 else self.arm.joints[-1].axis)

    @cached_property
    def size(self) -> float:
        """The arm's length in metres, with its slides run out."""
        arm = self.arm
        links = [joint.origin[:3, 3] for joint in arm.joints[1:]] + [arm.tip_pose[:3, 3]]
        travel = (arm.upper - arm.lower)[arm.prismatic].sum()
        return max(float(np.linalg.norm(links, axis=1).sum() + travel), 0.05)

    @cached_property
    def joint_units(self) -> Floats:
        """What counts as one radian at each joint."""
        return np.where(self.arm.prismatic, _SLIDE_PER_TURN * self.size, 1.0)


def basis_along(axis: Floats) -> Floats:
    along = axis / np.linalg.norm(axis)
    across = np.cross(np.eye(3)[np.argmin(np.abs(along))], along)
    across /= np.linalg.norm(across)
    return np.column_stack([across, np.cross(along, across), along])
