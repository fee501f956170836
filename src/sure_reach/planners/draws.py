"""Random numbers for kernels, from a state that belongs to one request."""

import numpy as np

from sure_reach.arrays import Ints
from sure_reach.geometry.lanes import inline_kernel

SURVEYS, _STATE = 0, 1


def ledger_for(seed: int) -> Ints:
    """A count of collision surveys, by which kernels measure their work, and the random state."""
    return np.array([0, int(seed) * 0x2545F4914F6CDD1D % 2**63], np.int64)


@inline_kernel
def draw(ledger: Ints) -> float:
    """Uniform from 0 to below 1, by Knuth's 64-bit linear congruential generator."""
    state = np.uint64(ledger[_STATE]) * np.uint64(6364136223846793005) + np.uint64(
        1442695040888963407
    )
    ledger[_STATE] = np.int64(state)
    return float(state >> np.uint64(11)) / 2.0**53
