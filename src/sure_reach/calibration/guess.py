"""One candidate body, and the chain that it stands for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats, Ints
from sure_reach.body.body import Body
from sure_reach.body.kinematics import GRAVITY, Chain
from sure_reach.calibration.layout import Layout

_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(0, 2, 1).reshape(3, 9)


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
    hand_basis: Floats
    loading: Loading
    take_up: float = 1.0  # how far a joint must reverse to cross its backlash, in widths of that

    @classmethod
    def as_described(cls, layout: Layout) -> "Guess":
        chain = Body.as_described(layout.arm).chain
        tip = chain.hand[:3, 3]
        return cls(
            layout,
            np.zeros(layout.count),
            np.array([np.eye(4), *chain.origins]),
            np.array([np.eye(3), *map(_basis_along, chain.axes)]),
            _basis_along(tip if np.linalg.norm(tip) > 1e-3 else chain.axes[-1]),
            loadings(layout.arm)[0],
        )

    def with_values(self, indices: Ints, values: Floats | float) -> "Guess":
        changed = self.values.copy()
        changed[indices] = values
        return replace(self, values=changed)

    def with_axis(self, joint: int, axis: Floats) -> "Guess":
        bases = self.bases.copy()
        bases[joint + 1] = _basis_along(axis)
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

    @property
    def axes(self) -> Floats:
        return self.bases[1:, :, 2]

    @property
    def agreement(self) -> Floats:
        """For each joint: 1 if its axis is the URDF's, -1 if it is flipped, else in between."""
        return (self.axes * [joint.axis for joint in self.layout.arm.joints]).sum(axis=1)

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
        layout, hand = self.layout, self.layout.arm.tip_pose.copy()
        hand[:3, 3] += self.hand_basis @ self.values[layout.hand]
        return Chain(
            origins=self._mounted[0][1:],
            axes=self.axes.copy(),
            prismatic=layout.arm.prismatic,
            hand=hand,
            gains=1.0 + self.values[layout.gain],
            compliances=self.values[layout.sag] / self.loading.greatest,
            masses=self.loading.masses,
            mass_centres=self.loading.centres,
            droop=self.values[layout.droop] / layout.droop_units,
        )

    def twists(self) -> tuple[Floats, Ints]:
        """What one unit of each mount's and hand's value does, then one unit of each joint.

        Returns (values + joints, 6) turns and shifts, and the segment whose frame each is in.
        """
        poses, turn_axes = self._mounted
        prismatic = self.layout.arm.prismatic[:, None]
        count = len(prismatic)
        mounts = np.zeros((count + 1, 6, 6))
        mounts[:, :3, 3:] = np.eye(3)
        mounts[:, 3:, :3] = turn_axes.swapaxes(1, 2)
        mounts[:, 3:, 3:] = (_cross_matrices(poses[:, :3, 3]) @ turn_axes).swapaxes(1, 2)
        hand = np.hstack([np.zeros((3, 3)), self.hand_basis.T])
        slides = np.hstack([np.zeros((count, 3)), turn_axes[1:, :, 2]])
        joints = np.where(prismatic, slides, mounts[1:, 5])
        mounts[0] *= -1  # to move the tracker is to move the arm the other way
        parents = np.arange(count)
        carriers = np.concatenate([[0] * 6, parents.repeat(6), [count] * 3, parents])
        return np.vstack([mounts.reshape(-1, 6), hand, joints]), carriers

    @cached_property
    def _mounted(self) -> tuple[Floats, Floats]:
        """Each mount's pose, and as columns the axes that its three angles turn it about."""
        values = self.values[self.layout.mounts]
        tilt, tilt_rate = _rotations((self.bases[:, :, :2] @ values[:, 3:5, None])[..., 0])
        turn, _ = _rotations(self.bases[:, :, 2] * values[:, 5:])
        poses, rest_turns = self.rests.copy(), self.rests[:, :3, :3]
        poses[:, :3, 3] += values[:, :3]
        poses[:, :3, :3] = rest_turns @ tilt @ turn
        own_axes = [tilt_rate @ self.bases[:, :, :2], tilt @ self.bases[:, :, 2:]]
        return poses, rest_turns @ np.concatenate(own_axes, axis=2)


def _basis_along(axis: Floats) -> Floats:
    along = axis / np.linalg.norm(axis)
    across = np.cross(np.eye(3)[np.argmin(np.abs(along))], along)
    across /= np.linalg.norm(across)
    return np.column_stack([across, np.cross(along, across), along])


def _cross_matrices(vectors: Floats) -> Floats:
    return (vectors @ _CROSS).reshape(-1, 3, 3)


def _rotations(vectors: Floats) -> tuple[Floats, Floats]:
    """The matrices of (count, 3) rotation vectors, and their left Jacobians."""
    angles = np.sqrt((vectors**2).sum(axis=1))[:, None, None].clip(1e-12)
    cross = _cross_matrices(vectors) / angles
    square, sin, versine = cross @ cross, np.sin(angles), 2 * np.sin(angles / 2) ** 2
    return (
        np.eye(3) + sin * cross + versine * square,
        np.eye(3) + versine / angles * cross + (1 - sin / angles) * square,
    )
