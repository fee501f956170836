"""Motor babbling, and the two rules by which the networks learn from it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematic_arm import KinematicArm, babbling_commands
from sure_reach.kernels import kernel
from sure_reach.planners.grid.code import Code, encode
from sure_reach.planners.grid.constants import Constants
from sure_reach.planners.grid.networks import Networks

_BATCH = 20_000  # steps
# A trace never quite dies, so one that float32 could not tell from nothing beside 1 is dropped.
_FAINTEST_TRACE = 1e-7


def train(
    arm: KinematicArm, postures: Code, hands: Code, constants: Constants, rng: np.random.Generator
) -> Networks:
    """The published model, in which any neuron may link to any other."""
    memory = np.zeros((hands.size, postures.size))
    links = babble(arm, postures, hands, constants, rng, memory, np.arange(postures.size))
    transitions = csr_array(links.reshape(-1, postures.size))
    return Networks(postures, hands, csr_array(memory, dtype=np.float32), transitions, constants)


def babble(
    arm: KinematicArm,
    postures: Code,
    hands: Code,
    constants: Constants,
    rng: np.random.Generator,
    memory: NDArray[np.floating],
    slots: Ints,
    progress: Callable[[float], None] | None = None,
) -> NDArray[np.float32]:
    """Add to `memory`, and return the links, (muscles, earlier neuron, the later one's slot).

    Neurons that never follow the same neuron can share a slot. `progress` gets the share done.
    """
    muscles, steps = 2 * len(arm.gains), constants.babbling_steps
    links = np.zeros((muscles, postures.size, slots.max() + 1), np.float32)
    traces = np.zeros((muscles, postures.size))
    fall = np.log(constants.last_learning_rate / constants.first_learning_rate)
    decay, ceiling = constants.trace_decay, constants.weight_ceiling
    posture = arm.body.arm.random_postures(1, rng)[0]
    for done in range(0, steps, _BATCH):
        count = min(_BATCH, steps - done)
        commands = babbling_commands(
            muscles, count, constants.muscle_probability, constants.longest_hold, rng
        )
        visited = arm.run(posture, commands)
        posture = visited[-1].copy()
        # A learned gain is never exactly 1, so a joint's many turns would blur the memory.
        for joint in np.flatnonzero(postures.periodic):
            first = postures.first[joint]
            visited[:, joint] = first + (visited[:, joint] - first) % (2 * np.pi)
        neurons, responses = encode(postures, visited)
        seen = np.ascontiguousarray(arm.hands(visited[1:])[:, : len(hands.counts)])
        _associate_hands(
            memory, constants.hebbian_rate, neurons[1:], responses[1:], *encode(hands, seen)
        )
        rates = constants.first_learning_rate * np.exp(fall * np.arange(done, done + count) / steps)
        _associate_transitions(
            links, traces, commands, neurons, responses, slots, rates, decay, ceiling
        )
        if progress:
            progress((done + count) / steps)
    return links


@kernel()
def _associate_hands(
    weights: NDArray[np.floating],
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
def _associate_transitions(
    weights: NDArray[np.float32],
    traces: Floats,
    commands: Floats,
    neurons: Ints,
    responses: Floats,
    slots: Ints,
    rates: Floats,
    decay: float,
    ceiling: float,
) -> None:
    """Link the postures that each muscle has recently left to the one that it led to.

    A_i = ρ A_i + mc_i P(t - 1), then w_jk += δ a_j p_k (θ - w_jk). `weights` is (muscles, earlier,
    later's slot) and `traces` (muscles, neurons). Command t leads from posture t to posture t + 1.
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
            for entry in range(count):
                neuron = live[entry]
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
                later = np.uint64(slots[neurons[step + 1, corner]])
                strength = rates[step] * responses[step + 1, corner]
                for entry in range(count if strength > 0.0 else 0):
                    earlier = np.uint64(live[entry])  # unsigned, to spare the test for wrapping
                    weight = links[earlier, later]
                    links[earlier, later] = weight + strength * trace[earlier] * (ceiling - weight)
