"""The last joint's zero. To turn the last link is to put the marker on its other side."""

import numpy as np

from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import IDLE
from sure_reach.calibration.limits import overruns
from sure_reach.calibration.prior import QUARTER_TURN, Prior
from sure_reach.calibration.registration import ambiguities

_PARALLEL = 0.15  # radians


def odd_twist(guess: Guess) -> float:
    """By how much the marker is the URDF's tip turned about the last axis, or 0 if it is not.

    People mount markers square, so any other angle than a quarter turn is likelier the joint's.
    """
    twist = _twist(guess)
    if twist is None or abs(twist - QUARTER_TURN * round(twist / QUARTER_TURN)) < _PARALLEL:
        return 0.0
    return twist


def open_turn(fit: Comparison, prior: Prior) -> float:
    """By how many radians the last link may be turned from where the guess has it."""
    guess = fit.guess
    if (twist := _twist(guess)) is not None and abs(twist) > _PARALLEL:
        return abs(twist)
    if guess.layout.is_last_settled:
        return 0.0
    turn = ambiguities(guess, prior)[1] if twist is None and _is_off_axis(guess) else 0.0
    return max(turn, float(overruns(guess, fit.postures)[-1]))


def _twist(guess: Guess) -> float | None:
    if guess.layout.is_last_settled or not guess.layout.has_orientations:
        return None
    twist, besides = guess.twist_from_tip(guess.marker[:3, :3])
    return twist if besides < _PARALLEL else None


def _is_off_axis(guess: Guess) -> bool:
    places = np.array([guess.chain.hand[:3, 3], guess.tip[:3, 3]])[: len(guess.layout.points)]
    radii = np.linalg.norm(np.cross(places, guess.axes[-1]), axis=1)
    return bool(radii.max() > IDLE * guess.layout.size)
