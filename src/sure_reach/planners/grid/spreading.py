"""The motor controller's dynamics: activation spreads from the goal, and muscles read it out."""

import numpy as np
from numpy.typing import NDArray

from sure_reach.arrays import Floats
from sure_reach.body.kinematic_arm import joint_after
from sure_reach.kernels import kernel
from sure_reach.planners.grid.code import Code, encode


@kernel(fastmath=True)
def sweep(
    activation: Floats,
    goal: Floats,
    gates: Floats,
    row_starts: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    weights: NDArray[np.float32],
    damping: float,
    crosstalk: float,
) -> Floats:
    """One update of all layers, (muscles, neurons), with the W_i stacked as compressed rows.

    A*_i = max(β (γ mean of the other A_j + (1 - γ) A_i), P_goal), then A_i = A*_i + W_i A*_i.
    The result is multiplied by `gates`, which is how task terms act.
    """
    muscles, neurons = activation.shape
    total, injected = np.zeros(neurons), np.zeros(neurons)
    updated = np.zeros((muscles, neurons))
    for muscle in range(muscles):
        for neuron in range(neurons):
            total[neuron] += activation[muscle, neuron]
    for muscle in range(muscles):
        for neuron in range(neurons):
            own = activation[muscle, neuron]
            mixed = crosstalk * (total[neuron] - own) / (muscles - 1) + (1.0 - crosstalk) * own
            injected[neuron] = max(damping * mixed, goal[neuron])
        for neuron in range(neurons):
            if gates[muscle, neuron] > 0.0:
                row, received = muscle * neurons + neuron, injected[neuron]
                for entry in range(row_starts[row], row_starts[row + 1]):
                    received += weights[entry] * injected[columns[entry]]
                updated[muscle, neuron] = gates[muscle, neuron] * received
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
