"""One candidate body, and the chain that it stands for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.poses import motion
from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.body.body import Body
from sure_reach.body.kinematics import GRAVITY, Chain
from sure_reach.calibration.layout import Layout, basis_along
from sure_reach.calibration.rotations import cross_matrices, rotations

_MOST_SHIFT = 0.12  # of the arm's size
_MOST_TILT = 0.3  # radians


class Loading(NamedTuple):
    """Only the proportions matter, since each joint's compliance is learned."""

    masses: Floats
    centres: Floats
    greatest: Floats  # a bound on each joint's load


def loadings(arm: Arm) -> list[Loading]:
    """As the URDF has it, if it does; as even rods; and each of those with a load in the hand."""
    chain = Body.as_described(arm).chain
    ends = np.array([*chain.origins[1:, :3, 3], chain.hand[:3, 3]])
    lengths = np.linalg.norm(ends, axis=1)
    empty = [(lengths + 0.01, ends / 2)]
    if chain.masses.any():
        empty.insert(0, (chain.masses, chain.mass_centres))
    laden = [_with_payload(*spread, ends[-1], share) for spread in empty for share in (0.25, 4.0)]
    return [Loading(*spread, _greatest_loads(arm, *spread, lengths)) for spread in empty + laden]


def _with_payload(
    masses: Floats, centres: Floats, hand: Floats, share: float
) -> tuple[Floats, Floats]:
    payload, masses, centres = share * masses.sum(), masses.copy(), centres.copy()
    centres[-1] = (masses[-1] * centres[-1] + payload * hand) / (masses[-1] + payload)
    masses[-1] += payload
    return masses, centres


def _greatest_loads(arm: Arm, masses: Floats, centres: Floats, lengths: Floats) -> Floats:
    carried = masses[::-1].cumsum()[::-1]
    own_moments = masses * np.linalg.norm(centres, axis=1) + (carried - masses) * lengths
    moments = own_moments[::-1].cumsum()[::-1]
    loads = np.where(arm.prismatic, carried, moments)
    return GRAVITY * np.maximum(loads, 1e-3 * loads.max() + 1e-9)


@dataclass(frozen=True, eq=False)
class Guess:
    """Values as `Layout` orders them, and the discrete choices that they are measured from."""

    layout: Layout
    values: Floats
    rests: Floats  # (mounts, 4, 4), where each mount is when its values are zero
    bases: Floats  # (mounts, 3, 3); columns: the two directions of tilt, then the directed axis
    marker_rest: Floats  # (3, 3), in the last segment
    loading: Loading
    take_up: float = 1.0  # how far a joint must reverse to cross its backlash, in widths of that
    joint_noise: float = 0.0  # the share of the touches' scatter that arises in the joints

    @classmethod
    def as_described(cls, layout: Layout) -> "Guess":
        chain = Body.as_described(layout.arm).chain
        return cls(
            layout,
            np.zeros(layout.count),
            np.array([layout.tracker_rest, *chain.origins]),
            np.array([np.eye(3), *map(basis_along, chain.axes)]),
            chain.hand[:3, :3],
            loadings(layout.arm)[0],
        )

    def with_values(self, indices: Ints, values: Floats | float) -> "Guess":
        changed = self.values.copy()
        changed[indices] = values
        return replace(self, values=changed)

    def with_axis(self, joint: int, axis: Floats) -> "Guess":
        bases = self.bases.copy()
        bases[joint + 1] = basis_along(axis)
        return replace(self, bases=bases)

    def flipped(self, joint: int) -> "Guess":
        """The joint moves the other way. A positive zero still adds to the reading."""
        bases, second_tilt = self.bases.copy(), self.layout.tilts[joint, 1:]
        bases[joint + 1, :, 1:] *= -1
        return replace(self.with_values(second_tilt, -self.values[second_tilt]), bases=bases)

    def flipped_about(self, joint: int, reading: float) -> "Guess":
        """Flipped, with the link left in its place at that reading."""
        layout, flipped = self.layout, self.flipped(joint)
        if layout.arm.prismatic[joint]:
            shifts, way = layout.shifts[joint], self.chain.origins[joint, :3, :3] @ self.axes[joint]
            return flipped.with_values(shifts, self.values[shifts] + 2 * reading * way)
        zero = layout.turns[joint : joint + 1]
        return flipped.with_values(zero, -self.values[zero] - 2 * reading)

    def with_tracker(self, pose: Floats) -> "Guess":
        rests = np.array([pose, *self.rests[1:]])
        return replace(self.with_values(self.layout.mounts[0], 0.0), rests=rests)

    def last_turned(self, angle: float) -> "Guess":
        """With the last link turned about its joint, and what was measured on it left in place."""
        return replace(self, values=self.last_turns(np.array([angle]))[0])

    def last_turns(self, angles: Floats) -> Floats:
        """(angles, values): the same, for each."""
        layout, values = self.layout, np.tile(self.values, (len(angles), 1))
        values[:, layout.turns[-1]] += angles
        for point in layout.points:
            place = self._moved_tip(point)[:3, 3]
            values[:, point] += turned_back(place, self.axes[-1], angles) @ self.hand_basis
        return values

    def twist_from_tip(self, turn: Floats) -> tuple[float, float]:
        """How far an orientation is from the URDF's tip's: about the last axis, and besides."""
        axis, rest = self.axes[-1], turn @ self.layout.arm.tip_pose[:3, :3].T
        across = self.bases[-1, :, 0]
        twist = float(np.arctan2(axis @ np.cross(across, rest @ across), across @ rest @ across))
        left = motion(axis, -twist)[:3, :3] @ rest
        return twist, float(np.arccos(np.clip((np.trace(left) - 1) / 2, -1, 1)))

    @property
    def hand_basis(self) -> Floats:
        return self.layout.hand_basis

    @property
    def scale(self) -> float:
        return 1.0 + float(self.values[self.layout.scale[0]])

    @cached_property
    def tip(self) -> Floats:
        """The pose in the last segment that touches, and that targets mean."""
        return self._moved_tip(self.layout.tip) if self.layout.has_own_tip else self.chain.hand

    @cached_property
    def marker(self) -> Floats:
        pose = self.chain.hand.copy()
        pose[:3, :3] = self.marker_rest @ self._marker_turn[0][0]
        return pose

    @property
    def axes(self) -> Floats:
        return self.bases[1:, :, 2]

    @property
    def agreement(self) -> Floats:
        """For each joint: 1 if its axis is the URDF's, -1 if it is flipped, else in between."""
        return (self.axes * [joint.axis for joint in self.layout.arm.joints]).sum(axis=1)

    @property
    def changed_axes(self) -> Bools:
        """For each joint, whether it is flipped or moves about another axis than the URDF's."""
        return self.agreement < 0.99

    @property
    def is_misshapen(self) -> bool:
        """Whether a joint after the first is further from the URDF's than any build would be."""
        shifts = np.linalg.norm(self.values[self.layout.shifts[1:]], axis=1) / self.layout.size
        tilts = np.linalg.norm(self.values[self.layout.tilts[1:]], axis=1)
        return bool((shifts > _MOST_SHIFT).any() or (tilts > _MOST_TILT).any())

    @property
    def tracker_pose(self) -> Floats:
        return self._mounted[0][0]

    @property
    def backlash(self) -> Floats:
        return self.values[self.layout.backlash]

    @property
    def lag(self) -> float:
        return float(self.values[self.layout.lag[0]])

    @cached_property
    def chain(self) -> Chain:
        layout = self.layout
        return Chain(
            origins=self._mounted[0][1:],
            axes=self.axes.copy(),
            prismatic=layout.arm.prismatic,
            hand=self._moved_tip(layout.hand),
            gains=1.0 + self.values[layout.gain],
            compliances=self.values[layout.sag] / self.loading.greatest,
            masses=self.loading.masses,
            mass_centres=self.loading.centres,
            droop=self.values[layout.droop] / layout.droop_units,
        )

    @cached_property
    def twists(self) -> tuple[Floats, Ints]:
        """What one unit of each value before the gains does, then one unit of each joint.

        Returns (values + joints, 6) turns and shifts, and the segment whose frame each is in.
        """
        poses, turn_axes = self._mounted
        prismatic = self.layout.arm.prismatic[:, None]
        count = len(prismatic)
        mounts = np.zeros((count + 1, 6, 6))
        mounts[:, :3, 3:] = np.eye(3)
        mounts[:, 3:, :3] = turn_axes.swapaxes(1, 2)
        mounts[:, 3:, 3:] = (cross_matrices(poses[:, :3, 3]) @ turn_axes).swapaxes(1, 2)
        hand = np.hstack([np.zeros((3, 3)), self.hand_basis.T])
        marker = np.zeros((3, 6))
        if self.layout.has_orientations:
            about = self.marker_rest @ self._marker_turn[1][0]
            marker = np.vstack([about, cross_matrices(self.marker[:3, 3])[0] @ about]).T
        slides = np.hstack([np.zeros((count, 3)), turn_axes[1:, :, 2]])
        joints = np.where(prismatic, slides, mounts[1:, 5])
        mounts[0] *= -1  # to move the tracker is to move the arm the other way
        parents = np.arange(count)
        carriers = np.concatenate([[0] * 6, parents.repeat(6), [count] * 9, parents])
        return np.vstack([mounts.reshape(-1, 6), hand, hand, marker, joints]), carriers

    def _moved_tip(self, shift: Ints) -> Floats:
        pose = self.layout.arm.tip_pose.copy()
        pose[:3, 3] += self.hand_basis @ self.values[shift]
        return pose

    @cached_property
    def _marker_turn(self) -> tuple[Floats, Floats]:
        return rotations(self.values[None, self.layout.marker_turn])

    @cached_property
    def _mounted(self) -> tuple[Floats, Floats]:
        """Each mount's pose, and as columns the axes that its three angles turn it about."""
        values = self.values[self.layout.mounts]
        tilt, tilt_rate = rotations((self.bases[:, :, :2] @ values[:, 3:5, None])[..., 0])
        turn, _ = rotations(self.bases[:, :, 2] * values[:, 5:])
        poses, rest_turns = self.rests.copy(), self.rests[:, :3, :3]
        poses[:, :3, 3] += values[:, :3]
        poses[:, :3, :3] = rest_turns @ tilt @ turn
        own_axes = [tilt_rate @ self.bases[:, :, :2], tilt @ self.bases[:, :, 2:]]
        return poses, rest_turns @ np.concatenate(own_axes, axis=2)


def turned_back(point: Floats, axis: Floats, turns: Floats) -> Floats:
    """(turns, 3): how far a point must move in a link, to stay put while the link turns."""
    across = point - axis * (axis @ point)
    return np.outer(np.cos(turns) - 1, across) - np.outer(np.sin(turns), np.cross(axis, point))
