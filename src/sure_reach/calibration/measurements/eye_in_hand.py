"""A camera on the hand gives a fixed tag's position."""

from collections.abc import Iterator

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematics import drooped
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.measurements.measurement import Measurement, carried
from sure_reach.calibration.samples import Samples


class EyeInHand(Measurement):
    """The camera takes the marker's place, and the tag the tracker's.

    Residuals are in the camera's frame. In the tag's, each degree of noise would be millimetres.
    """

    def __init__(self, guess: Guess, samples: Samples, postures: Floats) -> None:
        super().__init__(guess, samples, postures)
        tag = guess.tracker_pose[:3, 3]
        self.points, self.blind = np.tile(tag, (len(self.last), 1)), guess.layout.tip
        self._into_camera = (self.last[..., :3] @ guess.marker[:3, :3]).swapaxes(1, 2)
        cameras = drooped(guess.chain, carried(self.last, guess.marker))
        self._modelled = self._into_camera @ (tag - cameras)[..., None]
        self.residuals = samples.seen - guess.scale * self._modelled[..., 0]

    def viewed(self, motions: Floats) -> Floats:
        return -self.guess.scale * np.einsum("nij,njk->nik", self._into_camera, motions)

    def own_columns(self) -> Iterator[tuple[Ints, Floats]]:
        yield self.guess.layout.scale, self._modelled
