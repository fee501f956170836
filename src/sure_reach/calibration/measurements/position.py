"""A fixed tracker gives the marker's position."""

from collections.abc import Iterator

from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematics import drooped
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.measurements.measurement import Measurement, carried
from sure_reach.calibration.samples import Samples


class Position(Measurement):
    """Residuals are in the tracker's metres: in the arm's, to shrink it would lessen the noise."""

    def __init__(self, guess: Guess, samples: Samples, postures: Floats) -> None:
        super().__init__(guess, samples, postures)
        tracker, layout = guess.tracker_pose, guess.layout
        self.points, self.blind = carried(self.last, guess.chain.hand), layout.tip
        self._from_tracker = drooped(guess.chain, self.points) - tracker[:3, 3]
        self.residuals = samples.seen @ tracker[:3, :3].T - guess.scale * self._from_tracker
        self.residuals -= guess.values[layout.smoothing] * samples.accelerations

    def viewed(self, motions: Floats) -> Floats:
        return self.guess.scale * motions

    def own_columns(self) -> Iterator[tuple[Ints, Floats]]:
        yield self.guess.layout.scale, self._from_tracker[..., None]
        yield self.guess.layout.smoothing, self.samples.accelerations[..., None]
