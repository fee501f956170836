"""Random motor commands, from which an arm learns what its muscles do."""

import numpy as np

from sure_reach.arrays import Floats


def babbling_commands(
    muscles: int, steps: int, probability: float, longest_hold: int, rng: np.random.Generator
) -> Floats:
    """(steps, muscles) activations of 0 or 1.

    Each muscle is on with `probability`, and a command with none on is drawn again. A command is
    held for 1 to `longest_hold` steps.
    """
    patterns = (np.arange(1, 2**muscles)[:, None] >> np.arange(muscles)) & 1
    chances = np.where(patterns, probability, 1 - probability).prod(axis=1)
    holds = rng.integers(1, longest_hold, steps, endpoint=True)
    holds = holds[: np.searchsorted(holds.cumsum(), steps) + 1]
    drawn = rng.choice(patterns, len(holds), p=chances / chances.sum())
    return np.repeat(drawn.astype(np.float64), holds, axis=0)[:steps]
