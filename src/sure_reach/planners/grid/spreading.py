"""The motor controller's dynamics: activation spreads from the goal, and muscles read it out."""

import numpy as np
from numpy.typing import NDArray

from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematic_arm import joint_after
from sure_reach.kernels import kernel
from sure_reach.planners.grid.code import Code, encode

Singles = NDArray[np.float32]

_FAINTEST = 1e-30  # well above float32's subnormals, on which some processors are very slow


# Inlined, since a called copy rounds differently when it comes from the cache.
@kernel(inline="always")
def _injected(
    activation: NDArray[np.floating], goal: NDArray[np.floating], damping: float, crosstalk: float
) -> NDArray[np.floating]:
    """A*_i = max(β (γ mean of the other A_j + (1 - γ) A_i), P_goal), for (muscles, neurons)."""
    muscles, neurons = activation.shape
    total, injected = np.zeros_like(goal), np.empty_like(activation)
    for muscle in range(muscles):
        for neuron in range(neurons):
            total[neuron] += activation[muscle, neuron]
    for muscle in range(muscles):
        for neuron in range(neurons):
            own = activation[muscle, neuron]
            mixed = crosstalk * (total[neuron] - own) / (muscles - 1) + (1.0 - crosstalk) * own
            injected[muscle, neuron] = max(damping * mixed, goal[neuron])
    return injected


@kernel(fastmath=True)
def sweep(
    activation: Floats,
    goal: Floats,
    row_starts: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    weights: Singles,
    damping: float,
    crosstalk: float,
) -> Floats:
    """A_i = A*_i + W_i A*_i for all layers, with the W_i stacked as compressed rows."""
    injected, updated = _injected(activation, goal, damping, crosstalk), np.empty_like(activation)
    for muscle in range(len(activation)):
        layer = injected[muscle]
        for neuron in range(len(goal)):
            row, received = muscle * len(goal) + neuron, layer[neuron]
            for entry in range(row_starts[row], row_starts[row + 1]):
                received += weights[entry] * layer[columns[entry]]
            updated[muscle, neuron] = received
    return updated


@kernel(fastmath=True)
def sweep_bands(
    activation: Singles,
    goal: Singles,
    gates: Singles,
    bands: Ints,
    weights: Singles,
    damping: float,
    crosstalk: float,
) -> Singles:
    """The same with the W_i as diagonals, which vectorise, and with A* multiplied by `gates`.

    A band is a muscle, the later neuron's number less the earlier one's, and the first and last
    earlier neuron. `weights` is (bands, earlier neurons).
    """
    injected, updated = _injected(activation, goal, damping, crosstalk), np.empty_like(activation)
    for muscle in range(len(activation)):
        for neuron in range(len(goal)):
            passed = injected[muscle, neuron] * gates[neuron]
            passed = passed if passed > np.float32(_FAINTEST) else np.float32(0.0)
            injected[muscle, neuron] = updated[muscle, neuron] = passed
    for band in range(len(bands)):
        muscle, shift, first, last = bands[band]
        earlier, later = updated[muscle, first : last + 1], injected[muscle, first + shift :]
        links = weights[band, first:]
        for neuron in range(len(earlier)):
            earlier[neuron] += links[neuron] * later[neuron]
    return updated


@kernel()
def follow(
    code: Code,
    activation: Floats,
    start: Floats,
    steps: int,
    gains: Floats,
    lower: Floats,
    upper: Floats,
) -> Floats:
    """(steps + 1, joints) postures of a kinematic arm under the antagonistic read-out.

    mc*_i = Pᵀ A_i. The stronger muscle of each pair gets the difference, and the commands are
    scaled to sum to 1. Where no activation has arrived, the arm stands still.
    """
    joints = len(start)
    postures, pulls = np.zeros((steps + 1, joints)), np.zeros(joints)
    for joint in range(joints):
        postures[0, joint] = start[joint]
    for step in range(steps):
        neurons, responses = encode(code, postures[step : step + 1])
        total = 0.0
        for joint in range(joints):
            pulls[joint] = 0.0
            for corner in range(neurons.shape[1]):
                neuron = neurons[0, corner]
                lead = activation[2 * joint, neuron] - activation[2 * joint + 1, neuron]
                pulls[joint] += responses[0, corner] * lead
            total += abs(pulls[joint])
        for joint in range(joints):
            pull = pulls[joint] / total if total > 0.0 else 0.0
            postures[step + 1, joint] = joint_after(
                postures[step, joint], pull, gains[joint], lower[joint], upper[joint]
            )
    return postures
