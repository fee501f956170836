"""An arm as its URDF describes it.

The moving joints from base to tip cut the robot into *segments*. Segment 0 is all that is fixed to
the root, and has the root's frame. Segment k is all that moves with `joints[k - 1]`
and no later one, and has the frame of that joint's child link. Poses are 4 x 4 matrices.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.errors import SureReachError

MAX_JOINTS = 12
METRES_PER_RADIAN = 0.25  # what stands for a radian at a prismatic joint


@dataclass(frozen=True, eq=False)
class Joint:
    """A moving joint between base and tip. Units are radians, or metres if it is prismatic."""

    name: str
    kind: Literal["revolute", "continuous", "prismatic"]
    origin: Floats  # its segment's frame at position zero, in the segment before
    axis: Floats  # a unit vector, in its own segment
    lower: float  # -inf and inf for a continuous joint
    upper: float
    max_speed: float
    max_effort: float
    max_acceleration: float  # also for braking; inf if the URDF states none


@dataclass(frozen=True, eq=False)
class Shape:
    """One visual or collision element of a link, as triangles in that link's frame."""

    vertices: Floats  # (v, 3)
    faces: Ints  # (f, 3)
    colour: tuple[float, float, float, float] | None = None


class Hull(NamedTuple):
    """All within `padding` of the corners' hull. With one corner, it is a sphere."""

    corners: Floats
    padding: float = 0.0


@dataclass(frozen=True, eq=False)
class HullTree:
    """Convex hulls in depth-first order. Each holds all of the solid that its children hold.

    A hull is all within its padding of its corners' hull. Its first child follows it, and `after`
    skips all below it. The roots together hold the whole solid, and so do the leaves.
    """

    corners: Floats  # (c, 3), hull after hull
    starts: Ints  # (hulls + 1,), into `corners`
    paddings: Floats  # (hulls,)
    after: Ints  # (hulls,)


@dataclass(frozen=True, eq=False)
class Link:
    """Any link of the URDF. Joints off the chain, such as fingers, are taken at rest."""

    name: str
    segment: int
    pose_in_segment: Floats
    rigid: bool  # False if a joint off the chain can move it within its segment
    mass: float
    mass_centre: Floats  # in the link's frame
    visuals: tuple[Shape, ...]
    collisions: tuple[Shape, ...]
    hulls: HullTree | None = None  # of `collisions`, in the link's frame


@dataclass(frozen=True, eq=False)
class Spheres:
    """Spheres that enclose the links' collision shapes at rest, sorted by segment and by link."""

    centres: Floats  # (s, 3), each in its segment's frame
    radii: Floats  # (s,)
    links: Ints  # (s,), indices into Arm.links
    checked_pairs: Ints  # (p, 2), the links that must not touch each other


@dataclass(frozen=True, eq=False)
class Arm:
    """One chain of joints, and everything that it carries."""

    name: str
    urdf: str  # with xacro expanded
    root: str
    tip: str
    joints: tuple[Joint, ...]
    links: tuple[Link, ...]
    tip_pose: Floats  # in the last segment
    spheres: Spheres | None  # None if it was read without collision shapes
    misread: str = ""  # what an earlier release got wrong in a stored arm, if that cannot be mended
    named_postures: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # the SRDF's

    @cached_property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def lower(self) -> Floats:
        return np.array([joint.lower for joint in self.joints])

    @cached_property
    def upper(self) -> Floats:
        return np.array([joint.upper for joint in self.joints])

    @cached_property
    def max_speeds(self) -> Floats:
        return np.array([joint.max_speed for joint in self.joints])

    @cached_property
    def max_accelerations(self) -> Floats:
        return np.array([joint.max_acceleration for joint in self.joints])

    @cached_property
    def prismatic(self) -> Bools:
        return np.array([joint.kind == "prismatic" for joint in self.joints])

    @cached_property
    def continuous(self) -> Bools:
        return np.array([joint.kind == "continuous" for joint in self.joints])

    @cached_property
    def has_continuous(self) -> bool:
        return bool(self.continuous.any())

    @cached_property
    def joint_scales(self) -> Floats:
        """What a figure in radians is multiplied by, to hold for each joint."""
        return np.where(self.prismatic, METRES_PER_RADIAN, 1.0)

    @cached_property
    def length(self) -> float:
        """From the first joint to the tip, link by link, in metres."""
        steps = [joint.origin[:3, 3] for joint in self.joints[1:]] + [self.tip_pose[:3, 3]]
        return float(np.linalg.norm(steps, axis=1).sum())

    def require_well_read(self) -> None:
        if self.misread:
            raise SureReachError(
                "This model is not safe to use, since the release that learned it misread its "
                f"URDF: {self.misread}. Run `sure-reach learn` again, with the same options."
            )

    def joint_index(self, name: str) -> int:
        if name not in self.joint_names:
            raise SureReachError(
                f"The arm has no joint {name!r}; its joints are {', '.join(self.joint_names)}."
            )
        return self.joint_names.index(name)

    def whole_turns(self, changes: Floats) -> Floats:
        """The nearest ones of continuous joints, in radians, and 0 for other joints."""
        return self.continuous * 2 * np.pi * np.round(changes / (2 * np.pi))

    def random_postures(self, count: int, rng: np.random.Generator) -> Floats:
        """(count, joints) postures, uniform within the limits, or within one turn if none."""
        lower = np.where(self.continuous, -np.pi, self.lower)
        upper = np.where(self.continuous, np.pi, self.upper)
        return rng.uniform(lower, upper, (count, len(self.joints)))
