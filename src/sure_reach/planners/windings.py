"""Postures that differ by whole turns of a joint."""

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.forward_kinematics import TURN
from sure_reach.task.targets import PostureTarget, Target
from sure_reach.task.task import Task


def periods_of(body: Body, target: Target) -> Floats:
    """Per joint, the change of reading that leads to the same target; NaN if there is none."""
    if isinstance(target, PostureTarget):
        return np.where(body.arm.continuous, TURN, np.nan)
    return np.where(body.arm.prismatic, np.nan, TURN / np.abs(body.chain.gains))


def wound_near(postures: Floats, near: Floats, periods: Floats, task: Task) -> Floats:
    """Each joint turned as near to `near` as the task's bounds allow."""
    fewest = np.ceil((task.lower - postures) / periods)
    most = np.floor((task.upper - postures) / periods)
    turns = np.rint((near - postures) / periods)
    turns = np.where(fewest <= most, np.minimum(np.maximum(turns, fewest), most), turns)
    return np.where(np.isnan(periods), postures, postures + turns * periods)


def long_ways(postures: Floats, start: Floats, periods: Floats, task: Task) -> Floats:
    """The same postures, with one joint at a time going round the other way."""
    flips = np.diag(np.nan_to_num(periods))[~np.isnan(periods)]
    others = postures[:, None] + np.where(postures > start, -1.0, 1.0)[:, None] * flips
    others = others.reshape(-1, len(start))
    return others[((task.lower <= others) & (others <= task.upper)).all(axis=1)]
