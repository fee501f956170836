"""The two learning rules. Each step touches only the few neurons that are active."""

import numpy as np
from numpy.typing import NDArray

from sure_reach.arrays import Floats, Ints
from sure_reach.kernels import kernel

# A trace never quite dies, so one that float32 could not tell from nothing beside 1 is dropped.
_FAINTEST_TRACE = 1e-7


@kernel()
def associate_hands(
    weights: Floats,
    rate: float,
    posture_neurons: Ints,
    posture_responses: Floats,
    hand_neurons: Ints,
    hand_responses: Floats,
) -> None:
    """W_PM += ε P Hᵀ for each step, with `weights` shaped (hand neurons, posture neurons)."""
    for step in range(len(hand_neurons)):
        for hand in range(hand_neurons.shape[1]):
            strength, row = rate * hand_responses[step, hand], hand_neurons[step, hand]
            if strength > 0.0:
                for corner in range(posture_neurons.shape[1]):
                    column = posture_neurons[step, corner]
                    weights[row, column] += strength * posture_responses[step, corner]


@kernel()
def associate_transitions(
    weights: NDArray[np.float32],
    traces: Floats,
    commands: Floats,
    neurons: Ints,
    responses: Floats,
    rates: Floats,
    decay: float,
    ceiling: float,
) -> None:
    """Link the postures that each muscle has recently left to the one that it led to.

    A_i = ρ A_i + mc_i P(t - 1), then w_jk += δ a_j p_k (θ - w_jk). `weights` is (muscles, earlier,
    later) and `traces` (muscles, neurons). Command t leads from posture t to posture t + 1.
    """
    live = np.empty(traces.shape[1], np.int64)
    for muscle in range(len(weights)):
        trace, links = traces[muscle], weights[muscle]
        count = 0
        for neuron in range(len(trace)):
            live[count] = neuron
            count += trace[neuron] > 0.0
        for step in range(len(commands)):
            kept = 0
            for slot in range(count):
                neuron = live[slot]
                trace[neuron] *= decay
                if trace[neuron] < _FAINTEST_TRACE:
                    trace[neuron] = 0.0
                else:
                    live[kept] = neuron
                    kept += 1
            count = kept
            for corner in range(neurons.shape[1]):
                neuron = neurons[step, corner]
                added = commands[step, muscle] * responses[step, corner]
                if added > 0.0:
                    if trace[neuron] == 0.0:
                        live[count] = neuron
                        count += 1
                    trace[neuron] += added
            for corner in range(neurons.shape[1]):
                later = np.uint64(neurons[step + 1, corner])
                strength = rates[step] * responses[step + 1, corner]
                for slot in range(count if strength > 0.0 else 0):
                    earlier = np.uint64(live[slot])  # unsigned, to spare the test for wrapping
                    weight = links[earlier, later]
                    links[earlier, later] = weight + strength * trace[earlier] * (ceiling - weight)
