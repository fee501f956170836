"""Putting the links in their places.

A link can slide along its own axis, and the last one turn under the marker, without moving the
hand. Small errors are shared out by the descent. A blunder belongs in one place, found here.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import IDLE
from sure_reach.calibration.prior import Prior

_CREDIBLE = 0.9
_PARALLEL = 0.99
_SLIDES = np.linspace(-0.15, 0.15, 401)  # of the arm's size
_SWINGS = np.linspace(-0.6, 0.6, 401)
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
    """Those that could put a blunder in another place."""
    layout, values = guess.layout, guess.values
    is_blunder = (prior.blunders(values) > 0.2) | (prior.offsets(values) != values)
    is_blunder[layout.mounts[0]] = False
    if is_blunder[[layout.turns[-1], *layout.hand]].any() and not layout.arm.prismatic[-1]:
        yield _Move(slice(-1, None), True, _TURNS, _last_turns(guess))
    yield from _wrist_swings(guess)
    amounts = _SLIDES * layout.size
    for first in range(int(layout.has_tracker_frame), len(guess.axes)):
        for direction in guess.bases[first + 1].T[0 if layout.arm.prismatic[first] else 2 :]:
            for last, change in _slides(guess, first, direction):
                if is_blunder[np.abs(change) > 0.1].any():
                    rows = values + np.outer(amounts, change)
                    yield _Move(slice(first, last + 1), False, amounts, rows)


def _turned_back(point: Floats, axis: Floats, turns: Floats) -> Floats:
    """(turns, 3): how far a point must move in a link, to stay put while the link turns."""
    across = point - axis * (axis @ point)
    return np.outer(np.cos(turns) - 1, across) - np.outer(np.sin(turns), np.cross(axis, point))


def _last_turns(guess: Guess) -> Floats:
    values, marker = np.tile(guess.values, (len(_TURNS), 1)), guess.chain.hand[:3, 3]
    values[:, guess.layout.turns[-1]] += _TURNS
    values[:, guess.layout.hand] += _turned_back(marker, guess.axes[-1], _TURNS) @ guess.hand_basis
    return values


def _wrist_swings(guess: Guess) -> Iterator[_Move]:
    """With the marker on the last axis, that axis may lie anywhere that passes through it."""
    layout, origin, marker = guess.layout, guess.chain.origins[-1], guess.chain.hand[:, 3]
    is_on_axis = np.linalg.norm(np.cross(marker[:3], guess.axes[-1])) < IDLE * layout.size
    if len(guess.axes) < 3 or layout.arm.prismatic[-2:].any() or not is_on_axis:
        return
    in_wrist, axis = (origin @ marker)[:3], origin[:3, :3] @ guess.axes[-1]
    radius = np.linalg.norm(np.cross(in_wrist, guess.axes[-2]))
    moves = _turned_back(in_wrist, guess.axes[-2], _SWINGS)
    values = np.tile(guess.values, (len(_SWINGS), 1))
    values[:, layout.turns[-2]] += _SWINGS
    values[:, layout.shifts[-1]] += moves - np.outer(moves @ axis, axis)
    values[:, layout.hand] += np.outer(moves @ axis, guess.axes[-1] @ guess.hand_basis)
    yield _Move(slice(-2, None), False, _SWINGS * radius, values)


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
