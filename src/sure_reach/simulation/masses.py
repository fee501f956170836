"""Masses, inertias and motor forces that can be simulated, whatever the URDF states."""

import numpy as np

from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import GRAVITY

_KILOGRAMS_PER_METRE = 3.0  # of a link with no stated mass
_GREATEST_MASS_RATIO = 50  # beyond it, PyBullet's solver converges slowly
_LEAST_ACCELERATION = 20.0  # of a stretched arm against gravity, in rad/s² or m/s²
_LIGHTEST_SIDE_LINK = 0.01  # kilograms


def segment_sizes(body: Body) -> Floats:
    """Each moving segment's length from its joint to the next one or the hand, or 5 cm."""
    ends = np.vstack([body.chain.origins[1:, :3, 3], body.chain.hand[:3, 3]])
    return np.maximum(np.linalg.norm(ends, axis=1), 0.05)


def plausible_masses(body: Body) -> tuple[Floats, Floats]:
    """The moving segments' masses and their centres."""
    chain, sizes = body.chain, segment_sizes(body)
    stated = (chain.masses > 1e-3) & (chain.masses < 1e4)
    masses = np.where(stated, chain.masses, _KILOGRAMS_PER_METRE * sizes)
    near = stated & (np.linalg.norm(chain.mass_centres, axis=1) < sizes.sum())
    middles = np.vstack([chain.origins[1:, :3, 3], chain.hand[:3, 3]]) / 2
    return (
        np.maximum(masses, masses.max() / _GREATEST_MASS_RATIO),
        np.where(near[:, None], chain.mass_centres, middles),
    )


def plausible_inertias(body: Body) -> tuple[Floats, Floats]:
    """Each moving segment's principal moments, (joints, 3), and their axes as rotations."""
    masses, centres = plausible_masses(body)
    described = robot_of(body.arm).links
    tensors = np.zeros((len(masses), 3, 3))
    for link in body.arm.links:
        if link.segment:
            pose = link.pose_in_segment @ described[link.name].inertial_pose
            turn, lever = pose[:3, :3], pose[:3, 3] - centres[link.segment - 1]
            own = np.nan_to_num(described[link.name].inertia, posinf=0.0, neginf=0.0)
            shifted = link.mass * (lever @ lever * np.eye(3) - np.outer(lever, lever))
            tensors[link.segment - 1] += turn @ own @ turn.T + shifted
    moments, axes = np.linalg.eigh(tensors)
    axes[:, :, 0] *= np.linalg.det(axes)[:, None]
    # A geared motor's rotor adds inertia, which is why no segment turns as lightly as a point.
    most = (masses * segment_sizes(body) ** 2)[:, None]
    return np.clip(moments, np.maximum(most / 50, most.max() / 500), most.max()), axes


def motor_forces(body: Body) -> Floats:
    """The URDF's efforts, or if that is more, what it takes to move the arm briskly."""
    masses, centres = plausible_masses(body)
    moments = plausible_inertias(body)[0].max(axis=1)
    along = np.concatenate([[0.0], segment_sizes(body).cumsum()])
    travel = np.where(body.arm.prismatic, np.maximum(-body.arm.lower, body.arm.upper), 0.0)
    needed = []
    for joint, prismatic in enumerate(body.arm.prismatic):
        carried = masses[joint:]
        levers = along[joint:-1] - along[joint] + np.linalg.norm(centres[joint:], axis=1)
        levers += travel[joint:].cumsum()
        inertia = carried.sum() if prismatic else carried @ levers**2 + moments[joint:].sum()
        weight = GRAVITY * (carried.sum() if prismatic else carried @ levers)
        needed.append(weight + _LEAST_ACCELERATION * inertia)
    return np.maximum([joint.max_effort for joint in body.arm.joints], needed)


def side_link_mass(body: Body) -> float:
    """Of each link that a side joint moves. The segments' masses already hold the stated ones."""
    return max(float(plausible_masses(body)[0].max()) / _GREATEST_MASS_RATIO, _LIGHTEST_SIDE_LINK)
