"""Traces: how strongly an action is tied to the first, second, … effect that follows it.

A trace is a plain array with one factor for each of those effects. Later ones count for nothing.
"""

import numpy as np

from sure_reach.arrays import Floats

LENGTH = 256  # effects; the paper's longest sequence has 95


def direct() -> Floats:
    """No trace: only the first effect counts."""
    return np.ones(1)


def flat(length: int = LENGTH) -> Floats:
    """A time window of `length` effects."""
    return np.ones(length)


def exponential(rate: float = 0.2, length: int = LENGTH) -> Floats:
    return np.exp(-rate * np.arange(length))


def linear(length: int) -> Floats:
    """1 - k / length for the k-th effect, counted from 1."""
    return 1 - np.arange(1, length + 1) / length


def inverse(length: int = LENGTH) -> Floats:
    """1 / (1 + k) for the k-th effect, counted from 1."""
    return 1 / (1 + np.arange(1, length + 1))
