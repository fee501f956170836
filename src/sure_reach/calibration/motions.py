"""How points on the hand move, as joints turn and values change."""

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.calibration.guess import Guess
from sure_reach.kernels import kernel


def joint_motions(guess: Guess, frames: Floats, points: Floats) -> Floats:
    """(count, 3, joints): for one unit of each joint."""
    (twists, carriers), count = guess.twists, len(guess.axes)
    return point_motions(frames, points, twists[-count:], carriers[-count:])


@kernel()
def point_motions(frames: Floats, points: Floats, twists: Floats, carriers: Ints) -> Floats:
    """(count, 3, twists): each point's motion under twists that are given in segments' frames."""
    motions = np.empty((len(points), 3, len(twists)))
    for index in range(len(points)):
        for column in range(len(twists)):
            frame, twist = frames[index, carriers[column]], twists[column]
            x = y = z = 0.0
            for row in range(3):
                offset = points[index, row] - frame[row, 3]
                x += frame[row, 0] * offset
                y += frame[row, 1] * offset
                z += frame[row, 2] * offset
            u = twist[1] * z - twist[2] * y + twist[3]
            v = twist[2] * x - twist[0] * z + twist[4]
            w = twist[0] * y - twist[1] * x + twist[5]
            for row in range(3):
                motions[index, row, column] = (
                    frame[row, 0] * u + frame[row, 1] * v + frame[row, 2] * w
                )
    return motions
