"""Touches as a user gives them to `record --touch`."""

import numpy as np

from sure_reach.calibration.recording import Touches


def spread_out(touches, each):
    """That many of each spot: every next one is the furthest from those before."""
    spots, chosen = np.array(touches.spots), []
    for spot in dict.fromkeys(touches.spots):
        rows = np.flatnonzero(spots == spot)
        own = [rows[0]]
        while len(own) < each:
            ways = np.abs(touches.postures[rows, None] - touches.postures[own]).max(axis=2)
            own.append(rows[ways.min(axis=1).argmax()])
        chosen += own
    return Touches(touches.joint_names, touches.postures[chosen], tuple(spots[chosen].tolist()))
