"""Scripted grasps in the simulator, with postures from the judge's own kinematics."""

from itertools import count

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from sure_reach.control.signals import GripCommand
from sure_reach.task.shapes import Mesh

_numbers = count(1)


def pointing_down(truth, arm, position, near):
    """The posture next to `near` with the tip there and its z axis down."""

    def errors(posture):
        pose = truth.hand_pose(posture)
        return [
            *(pose[:3, 3] - position),
            *0.1 * (pose[:3, 2] + [0, 0, 1]),
            *1e-4 * (posture - near),
        ]

    found = least_squares(errors, near, bounds=(arm.lower, arm.upper), diff_step=1e-4, xtol=1e-6)
    assert np.abs(found.fun[:6]).max() < 2e-4, f"{position} is out of reach"
    return found.x


def glide(arm, goal, seconds=0.6):
    start = arm.setpoint
    for share in np.linspace(0, np.pi, int(50 * seconds)):
        arm.move_to(start + (goal - start) * (1 - np.cos(share)) / 2)
        arm.advance(0.02)
    arm.advance(0.06)


def grip(arm, position, seconds=5.0):
    """Command it as the executor does, until it is done or the time is up."""
    command, end = GripCommand(next(_numbers), position), arm.time + seconds
    while arm.time < end and (arm.status().grip != command.number or arm.status().gripping):
        arm.grip(command)
        arm.advance(0.02)
    return arm.status()


def yaw_of(pose):
    """The orientation of an upright thing whose x axis lies along the hand's."""
    return Rotation.from_euler("z", np.arctan2(pose[1, 0], pose[0, 0])).as_quat()


def cup(position, radius=0.04, height=0.05, name="cup"):
    """Its bottom is at `position`, and its wall has no thickness."""
    angles = np.linspace(0, 2 * np.pi, 17)
    ring = radius * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    low, high = ring, ring + np.array([0, 0, height])
    sides = [(low[:-1], low[1:], high[1:]), (low[:-1], high[1:], high[:-1])]
    triangles = [
        np.stack(corners, axis=1) for corners in [*sides, (0 * low[1:], low[1:], low[:-1])]
    ]
    return Mesh(np.concatenate(triangles), position, name=name)
