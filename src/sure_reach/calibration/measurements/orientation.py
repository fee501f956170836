"""A tracker gives the marker's orientation."""

from dataclasses import replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.measurements.measurement import Measurement
from sure_reach.calibration.rotations import nearest_rotation, rotation_vectors, rotations
from sure_reach.calibration.samples import Samples


class Orientation(Measurement):
    """Residuals are rotation vectors in the marker's frame, where a tag's noise keeps its shape."""

    def __init__(self, guess: Guess, samples: Samples, postures: Floats) -> None:
        super().__init__(guess, samples, postures)
        self.blind = guess.layout.tip
        self._into_marker = (self.last[..., :3] @ guess.marker[:3, :3]).swapaxes(1, 2)
        self._misses = self._into_marker @ guess.tracker_pose[:3, :3] @ rotations(samples.seen)[0]
        self.residuals = rotation_vectors(self._misses)

    def viewed(self, motions: Floats) -> Floats:
        return np.einsum("nij,njk->nik", self._into_marker, motions)

    def started(self) -> Guess:
        guess = self.guess
        turn = guess.marker[:3, :3] @ nearest_rotation(self._misses.sum(axis=0))
        guess = guess.with_values(guess.layout.marker_turn, 0.0)
        if "marker-turn" in guess.layout.known:
            return guess.last_turned(guess.twist_from_tip(turn)[0])
        return replace(guess, marker_rest=turn)
