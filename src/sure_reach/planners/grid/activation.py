"""The planner's spreading: the links and gates that a task leaves, and when to stop."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.planners.grid.code import Code, encode
from sure_reach.planners.grid.networks import Networks
from sure_reach.planners.grid.spreading import Singles, sweep_bands

PEAK = 1e30  # P_goal's largest entry, which leaves float32 sixty decades to fade in
_LINK_SUM = 3.0  # below 1 / β - 1, from which on the activation would grow without end
_LONGEST_LINK = 2  # cells
_GROWING = 1.7  # times in one sweep
_SWEEPS_PER_NEURON = 3  # along the code's edges, at most
_STEEPNESS = 18


@dataclass(frozen=True, eq=False)
class Links:
    """The W_i as `sweep_bands` takes them.

    Each neuron's links in a layer sum alike. Otherwise the read-out would favour whichever muscle
    happened to be tried more often there.
    """

    bands: Ints
    weights: Singles
    steps: Ints  # (bands, joints) cells that each band's links span

    @classmethod
    def of(cls, networks: Networks) -> "Links":
        code, bands, weights, steps = networks.postures, [], [], []
        joints = len(code.counts)
        for muscle in range(2 * joints):
            matrix = networks.transitions[muscle * code.size : (muscle + 1) * code.size].tocoo()
            spans, shifts = code.steps(matrix.row, matrix.col), matrix.col - matrix.row
            near = np.flatnonzero(np.abs(spans).max(axis=1) <= _LONGEST_LINK)
            # On a short or a wrapping axis, different steps can have the same shift.
            kinds = spans @ (2 * _LONGEST_LINK + 1) ** np.arange(joints) * 2 * code.size + shifts
            for kind in np.unique(kinds[near]):
                links = near[kinds[near] == kind]
                earlier = matrix.row[links]
                bands.append((muscle, shifts[links[0]], earlier.min(), earlier.max()))
                weights.append(np.bincount(earlier, matrix.data[links], code.size))
                steps.append(spans[links[0]])
        return cls(
            np.array(bands, np.int64).reshape(-1, 4),
            np.array(weights, np.float32).reshape(-1, code.size),
            np.array(steps, np.int64).reshape(-1, joints),
        ).scaled(np.ones(joints))

    def scaled(self, ease: Floats) -> "Links":
        """Each link times `ease`, from 0 to 1, of every joint that it moves."""
        factors = (ease ** np.abs(self.steps)).prod(axis=1, dtype=np.float32)
        weights = self.weights * factors[:, None]
        for muscle in range(2 * len(ease)):
            layer = weights[slice(*np.searchsorted(self.bands[:, 0], [muscle, muscle + 1]))]
            layer *= _LINK_SUM / layer.sum(axis=0).clip(1e-30)
        return replace(self, weights=weights)


def gates_of(code: Code, clearances: Floats, room: float) -> Floats:
    """From 0 in contact to 1 about a cell away from it, for each neuron.

    The measure is the most that the clearance changes from one neuron to the next. A thin
    obstacle may lie between two free neurons, and only steep inhibition keeps activation from
    leaking through it.
    """
    grid, squares = clearances.reshape(code.counts), np.zeros(code.counts)
    for axis, wraps in enumerate(code.periodic):
        ends = grid.take([-1], axis), grid.take([0], axis)
        before, after = ends if wraps else ends[::-1]
        changes = np.diff(grid, axis=axis, prepend=before, append=after).swapaxes(0, axis) ** 2
        squares += np.maximum(changes[:-1], changes[1:]).swapaxes(0, axis)
    slopes = np.sqrt(squares.ravel())
    ample = 0.8 * slopes + 0.5 * np.minimum(slopes, room)
    return (clearances / ample.clip(1e-9)).clip(0.0, 1.0) ** _STEEPNESS


@dataclass(frozen=True, eq=False)
class Activation:
    """The layers after some sweeps, with all that it takes to go on."""

    networks: Networks
    links: Links
    goal: Singles
    gates: Singles
    layers: Singles  # (muscles, neurons)
    levels: Singles  # the layers' sum, as the gates pass it on
    front: float = np.inf  # the highest level that is still rising fast
    sweeps: int = 0

    @classmethod
    def at_rest(cls, networks: Networks, links: Links, goal: Floats, gates: Floats) -> "Activation":
        layers = np.zeros((2 * len(networks.postures.counts), len(goal)), np.float32)
        goal = PEAK * goal / (goal.max() or 1.0)
        return cls(networks, links, goal.astype("f4"), gates.astype("f4"), layers, layers[0])

    def onwards(self, posture: Floats | None = None) -> Iterator["Activation"]:
        """This and the next sweeps, until the front has passed `posture`, or else all postures.

        A front that is weaker than the activation at a posture can no longer change the way.
        """
        code, constants, now = self.networks.postures, self.networks.constants, self
        postures = np.empty((0, len(code.counts))) if posture is None else np.array([posture])
        neurons, responses = encode(code, postures)
        given = (self.goal, self.gates, self.links.bands, self.links.weights)
        yield now
        for sweeps in range(self.sweeps, _SWEEPS_PER_NEURON * code.counts.sum()):
            if now.front <= np.vdot(now.levels[neurons], responses):
                return
            layers = sweep_bands(now.layers, *given, constants.damping, constants.crosstalk)
            levels = layers.sum(axis=0) * self.gates
            front = float((levels * (levels > _GROWING * now.levels)).max())
            now = replace(now, layers=layers, levels=levels, front=front, sweeps=sweeps + 1)
            yield now
