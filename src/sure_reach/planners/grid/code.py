"""Population codes: a grid of neurons, each tuned to the points within one spacing of its own."""

from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.kernels import kernel


class Code(NamedTuple):
    """One entry per dimension. Neurons are numbered with the last dimension running fastest."""

    first: Floats  # the first neuron's preferred value
    spacing: Floats
    counts: Ints
    periodic: Bools  # whether the first neuron follows the last

    @classmethod
    def covering(
        cls, lower: Floats, upper: Floats, spacing: Floats | float, periodic: Bools | bool = False
    ) -> "Code":
        """Neurons from `lower` to `upper`, as near to `spacing` apart as divides that evenly."""
        wraps = np.full(len(lower), periodic, dtype=bool)
        gaps = np.round((upper - lower) / spacing).astype(np.int64)
        even = np.where(gaps > 0, (upper - lower) / np.maximum(gaps, 1), spacing)
        return cls(np.where(gaps > 0, lower, (lower + upper) / 2), even, gaps + ~wraps, wraps)

    @property
    def size(self) -> int:
        return int(self.counts.prod())

    @property
    def axes(self) -> tuple[Floats, ...]:
        """The preferred values along each dimension."""
        return tuple(
            first + spacing * np.arange(count)
            for first, spacing, count in zip(self.first, self.spacing, self.counts, strict=True)
        )

    def centres(self) -> Floats:
        """(neurons, dimensions) preferred points."""
        return grid_points(self.axes)

    def steps(self, earlier: Ints, later: Ints) -> Ints:
        """(count, dimensions) cells from neurons to others, the short way round."""
        counts = tuple(self.counts)
        steps = np.subtract(np.unravel_index(later, counts), np.unravel_index(earlier, counts)).T
        return steps - self.periodic * self.counts * np.rint(steps / self.counts).astype(np.int64)


def grid_points(axes: tuple[Floats, ...]) -> Floats:
    """(count, dimensions) all combinations of the axes' values, the last running fastest."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


@kernel()
def encode(code: Code, points: Floats) -> tuple[Ints, Floats]:
    """The neurons at the corners of each point's cell, and their responses: (count, corners)."""
    first, spacing, counts, periodic = code
    neurons = np.zeros((len(points), 2 ** len(first)), np.int64)
    responses = np.ones(neurons.shape)
    for point in range(len(points)):
        for axis in range(len(first)):
            place = (points[point, axis] - first[axis]) / spacing[axis]
            below = np.floor(place)
            filled = 1 << axis
            # The upper side comes first, since the lower one overwrites what both start from.
            for side in range(1, -1, -1):
                index = int(below) + side
                response = place - below if side else 1.0 - (place - below)
                if periodic[axis]:
                    index %= counts[axis]
                elif not 0 <= index < counts[axis]:
                    index, response = 0, 0.0
                for corner in range(filled):
                    into = side * filled + corner
                    neurons[point, into] = neurons[point, corner] * counts[axis] + index
                    responses[point, into] = responses[point, corner] * response
    return neurons, responses
