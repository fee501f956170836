"""Putting the links in their places.

A link can slide along its own axis, and the last one turn under the marker, without moving the
hand. Small errors are shared out by the descent. A blunder belongs in one place, found here.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.learning.fitting.guess import Guess
from sure_reach.learning.fitting.prior import Prior

_CREDIBLE = 0.9
_PARALLEL = 0.99
_SLIDES = np.linspace(-0.15, 0.15, 401)  # of the arm's size
_TURNS = np.linspace(-np.pi, np.pi, 1440, endpoint=False)


class _Move(NamedTuple):
    """A movement of some links that leaves the hand where it is."""

    links: slice
    is_turn: bool
    amounts: Floats
    values: Floats  # a row for each amount


def registered(guess: Guess, prior: Prior) -> Guess:
    """The most probable of the bodies that differ from this one by slides and a last turn."""
    while True:
        rows = [move.values[prior.cost(move.values).argmin()] for move in _moves(guess, prior)]
        best = min(rows, key=lambda row: float(prior.cost(row)), default=guess.values)
        if prior.cost(best) > prior.cost(guess.values) - 0.5:
            return guess
        guess = guess.with_values(np.arange(len(best)), best)


def upright(guess: Guess) -> Guess:
    """The last link pivoted about the marker to the URDF's tilt, as an idle joint allows."""
    layout, marker = guess.layout, guess.chain.hand[:, 3]
    straight, shifts = guess.with_values(layout.tilts[-1], 0.0), layout.shifts[-1]
    swing = (guess.chain.origins[-1] - straight.chain.origins[-1]) @ marker
    return straight.with_values(shifts, guess.values[shifts] + swing[:3])


def ambiguities(guess: Guess, prior: Prior) -> tuple[Floats, float]:
    """How far each moving link may be slid, and the last one turned, to another likely place."""
    slides, turn = np.zeros(len(guess.axes)), 0.0
    for links, is_turn, amounts, values in _moves(guess, prior):
        costs, order = prior.cost(values), np.argsort(np.abs(amounts))
        mass = np.exp(costs.min() - costs[order]).cumsum()
        reach = abs(amounts[order][np.searchsorted(mass, _CREDIBLE * mass[-1])])
        spread = prior.narrow[guess.layout.turns[-1] if is_turn else guess.layout.hand[0]]
        if reach < 3 * spread + 2 * (amounts[1] - amounts[0]):
            continue  # the covariance covers that
        if is_turn:
            turn = reach
        else:
            slides[links] = slides[links].clip(reach)
    return slides, turn


def _moves(guess: Guess, prior: Prior) -> Iterator[_Move]:
    """Those that touch a blunder."""
    layout, values = guess.layout, guess.values
    is_blunder = (prior.blunders(values) > 0.2) | (prior.offsets(values) != values)
    is_blunder[layout.mounts[0]] = False
    if is_blunder[[layout.turns[-1], *layout.hand]].any() and not layout.arm.prismatic[-1]:
        yield _Move(slice(-1, None), True, _TURNS, _last_turns(guess))
    amounts = _SLIDES * layout.size
    for first in range(int(layout.has_tracker_frame), len(guess.axes)):
        for direction in guess.bases[first + 1].T[0 if layout.arm.prismatic[first] else 2 :]:
            for last, change in _slides(guess, first, direction):
                if is_blunder[np.abs(change) > 0.1].any():
                    rows = values + np.outer(amounts, change)
                    yield _Move(slice(first, last + 1), False, amounts, rows)


def _last_turns(guess: Guess) -> Floats:
    axis, marker = guess.axes[-1], guess.chain.hand[:3, 3]
    centre, cos, sin = axis * (axis @ marker), np.cos(_TURNS)[:, None], np.sin(_TURNS)[:, None]
    markers = centre + cos * (marker - centre) - sin * np.cross(axis, marker)
    values = np.tile(guess.values, (len(_TURNS), 1))
    values[:, guess.layout.turns[-1]] += _TURNS
    values[:, guess.layout.hand] += (markers - marker) @ guess.hand_basis
    return values


def _slides(guess: Guess, first: int, direction: Floats) -> Iterator[tuple[int, Floats]]:
    """What a metre's slide of this link does to the values, then with each next that can follow."""
    layout, turns = guess.layout, guess.chain.origins[:, :3, :3]
    change = np.zeros(layout.count)
    for link in range(first, len(turns)):
        change[layout.shifts[link]] += turns[link] @ direction
        if link == len(turns) - 1:
            change[layout.hand] = -direction @ guess.hand_basis
            yield link, change
            return
        change[layout.shifts[link + 1]] = -direction
        yield link, change.copy()
        direction, axis = direction @ turns[link + 1], guess.axes[link + 1]
        if not layout.arm.prismatic[link + 1]:
            if abs(direction @ axis) < _PARALLEL:
                return
            direction = axis * (direction @ axis)
