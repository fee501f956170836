"""The bundled arm in closed form, for judging plans."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

UPPER_ARM, FOREARM, PALM = LENGTHS = (0.32, 0.25, 0.18)
LOWER, UPPER = np.radians([[-60, -160, -80], [120, 0, 60]])
# Seen from above, each link is a rod of a length and a radius, with a knob at its end.
_OUTLINES = ((0.32, 0.016, 0.02), (0.25, 0.014, 0.018), (0.168, 0.011, 0.012))


def goal_curve(position, wrists=None):
    """The postures that put the hand at (x, y), for each wrist angle."""
    wrists = np.linspace(LOWER[2], UPPER[2], 1401) if wrists is None else np.asarray(wrists)
    beyond_elbow = FOREARM + PALM * np.exp(1j * wrists)
    target, outer = (position[0] + 1j * position[1]) / 1j, np.abs(beyond_elbow)
    cosine = (abs(target) ** 2 - UPPER_ARM**2 - outer**2) / (2 * UPPER_ARM * outer)
    solutions = []
    for side in (-1, 1):
        bend = side * np.arccos(cosine.clip(-1, 1))
        shoulder = np.angle(target / (UPPER_ARM + outer * np.exp(1j * bend)))
        elbow = np.angle(np.exp(1j * bend) / beyond_elbow)
        solutions.append(np.column_stack([shoulder, elbow, wrists])[np.abs(cosine) <= 1])
    postures = np.vstack(solutions)
    return postures[((postures >= LOWER) & (postures <= UPPER)).all(axis=1)]


def disc_clearance(angles, centre, radius):
    """From a disc to the links' outline. `angles` holds three arrays that broadcast."""
    joint, heading, least = 0j, 1j, np.inf
    for angle, (length, rod, knob) in zip(angles, _OUTLINES, strict=True):
        heading = heading * np.exp(1j * angle)
        local = (centre[0] + 1j * centre[1] - joint) / heading
        gap = np.minimum(abs(local - local.real.clip(0, length)) - rod, abs(local - length) - knob)
        least = np.minimum(least, gap - radius)
        joint = joint + length * heading
    return least


def way_exists(start, position, discs, room=0.005):
    """Whether a flood on a lattice, keeping `room` from the (centre, radius) discs, finds a way."""
    step = np.radians(2)
    axes = [np.arange(low, high + 1e-9, step) for low, high in zip(LOWER, UPPER, strict=True)]
    free = np.all([disc_clearance(np.ix_(*axes), *disc) > room for disc in discs], axis=0)
    regions, _ = ndimage.label(free)
    goals = goal_curve(position)
    goals = goals[np.all([disc_clearance(goals.T, *disc) > room for disc in discs], axis=0)]
    own, *others = regions[tuple(np.rint((np.vstack([start, goals]) - LOWER) / step).astype(int).T)]
    return bool(own > 0 and own in others)


def densely(path, step=0.01):
    """Postures along a path, no more than `step` apart in any joint."""
    legs = [np.linspace(a, b, int(np.abs(b - a).max() / step) + 2) for a, b in pairwise(path)]
    return np.vstack([path[:1], *legs])


def length_of(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
