"""Motor babbling, from which both networks learn at once."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from sure_reach.arrays import Floats
from sure_reach.body.kinematic_arm import KinematicArm, babbling_commands
from sure_reach.planners.grid.association import associate_hands, associate_transitions
from sure_reach.planners.grid.code import Code, encode
from sure_reach.planners.grid.constants import Constants
from sure_reach.planners.grid.networks import Networks

_BATCH = 20_000  # steps


def train(
    arm: KinematicArm,
    postures: Code,
    hands: Code,
    constants: Constants,
    rng: np.random.Generator,
    progress: Callable[[float], None] | None = None,
) -> Networks:
    """Babble, and associate what happens. `progress` gets the share done, from 0 to 1."""
    muscles, steps = 2 * len(arm.gains), constants.babbling_steps
    memory = np.zeros((hands.size, postures.size))
    links = np.zeros((muscles, postures.size, postures.size), np.float32)
    traces = np.zeros((muscles, postures.size))
    posture = arm.body.arm.random_postures(1, rng)[0]
    for done in range(0, steps, _BATCH):
        count = min(_BATCH, steps - done)
        commands = babbling_commands(
            muscles, count, constants.muscle_probability, constants.longest_hold, rng
        )
        visited = arm.run(posture, commands)
        posture = visited[-1].copy()
        _wrap(postures, visited)
        neurons, responses = encode(postures, visited)
        seen = np.ascontiguousarray(arm.hands(visited[1:])[:, : len(hands.counts)])
        associate_hands(
            memory, constants.hebbian_rate, neurons[1:], responses[1:], *encode(hands, seen)
        )
        rates = _learning_rates(constants, np.arange(done, done + count))
        associate_transitions(
            links,
            traces,
            commands,
            neurons,
            responses,
            rates,
            constants.trace_decay,
            constants.weight_ceiling,
        )
        if progress:
            progress((done + count) / steps)
    transitions = csr_array(links.reshape(-1, postures.size))
    return Networks(postures, hands, csr_array(memory, dtype=np.float32), transitions, constants)


def _wrap(code: Code, postures: Floats) -> None:
    """A learned gain is never exactly 1, so a joint's many turns would blur the memory."""
    for joint in np.flatnonzero(code.periodic):
        first = code.first[joint]
        postures[:, joint] = first + (postures[:, joint] - first) % (2 * np.pi)


def _learning_rates(constants: Constants, steps: np.ndarray) -> Floats:
    """δ, which falls exponentially."""
    fall = np.log(constants.last_learning_rate / constants.first_learning_rate)
    return constants.first_learning_rate * np.exp(fall * steps / constants.babbling_steps)
