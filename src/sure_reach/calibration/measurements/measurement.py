"""The general form of a measurement, which is all that the fit knows."""

from collections.abc import Iterator

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematics import segment_frames
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.samples import Samples


class Measurement:
    """Rows of one kind, set against a guess in these postures.

    Each row tells of a point that the hand carries or, with no `points`, of how the hand is turned.
    """

    residuals: Floats  # (rows, 3), measured minus modelled
    points: Floats | None = None  # (rows, 3), in the root frame and before droop
    blind: Ints  # the values that move the hand or the tracker, but not these rows

    def __init__(self, guess: Guess, samples: Samples, postures: Floats) -> None:
        self.guess, self.samples = guess, samples
        self.frames = segment_frames(guess.chain, postures)  # where the Jacobian is taken

    @property
    def last(self) -> Floats:
        """(rows, 3, 4): the last segment's poses."""
        return self.frames[:, -1, :3]

    def unweighted(self, residuals: Floats) -> Floats:
        """In plain metres or radians, if the rows' residuals are weighed."""
        return residuals

    def log_weight(self) -> float:
        """What the weights add to the rows' log likelihood."""
        return 0.0

    def viewed(self, motions: Floats) -> Floats:
        """What (rows, 3, values) motions in the root frame add to the modelled rows."""
        raise NotImplementedError

    def own_columns(self) -> Iterator[tuple[Ints, Floats]]:
        """Values that act in another way than by a motion, and (rows, 3, values) to add."""
        return iter(())

    def started(self) -> Guess:
        """With what only these rows tell, in closed form."""
        return self.guess


def carried(last: Floats, pose: Floats) -> Floats:
    """(rows, 3): the origin of a pose in the last segment."""
    return np.einsum("nij,j->ni", last, pose[:, 3])
