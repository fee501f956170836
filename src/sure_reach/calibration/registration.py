"""Putting the links in their places.

A link can slide along its own axis, and the last one turn under the marker, without moving the
hand. Small errors are shared out by the descent. A blunder belongs in one place, found here.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.calibration.guess import Guess, turned_back
from sure_reach.calibration.layout import IDLE
from sure_reach.calibration.prior import Prior

_CREDIBLE, _CREDIBLE_TURN = 0.9, 0.99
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
    layout = guess.layout
    if "last-zero" in layout.known and not layout.arm.prismatic[-1]:
        guess = guess.last_turned(-guess.values[layout.turns[-1]])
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
        credible = _CREDIBLE_TURN if is_turn else _CREDIBLE
        reach = abs(amounts[order][np.searchsorted(mass, credible * mass[-1])])
        spread = prior.narrow[guess.layout.turns[-1] if is_turn else guess.layout.shifts[-1, 0]]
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
    is_blunder[np.concatenate([layout.mounts[0], layout.marker_turn, *layout.spots])] = False
    if is_blunder[[layout.turns[-1], *layout.points.flat]].any() and not layout.is_last_settled:
        yield _Move(slice(-1, None), True, _TURNS, guess.last_turns(_TURNS))
    yield from _wrist_swings(guess)
    amounts = _SLIDES * layout.size
    for first in range(int(layout.has_tracker_frame), len(guess.axes)):
        for direction in guess.bases[first + 1].T[0 if layout.arm.prismatic[first] else 2 :]:
            for last, change in _slides(guess, first, direction):
                if is_blunder[np.abs(change) > 0.1].any():
                    rows = values + np.outer(amounts, change)
                    yield _Move(slice(first, last + 1), False, amounts, rows)


def _wrist_swings(guess: Guess) -> Iterator[_Move]:
    """With the marker on the last axis, that axis may lie anywhere that passes through it."""
    layout, origin, marker = guess.layout, guess.chain.origins[-1], guess.chain.hand[:, 3]
    is_on_axis = np.linalg.norm(np.cross(marker[:3], guess.axes[-1])) < IDLE * layout.size
    is_alone = len(layout.points) == 1 and not layout.has_orientations
    if len(guess.axes) < 3 or layout.arm.prismatic[-2:].any() or not (is_on_axis and is_alone):
        return
    in_wrist, axis = (origin @ marker)[:3], origin[:3, :3] @ guess.axes[-1]
    radius = np.linalg.norm(np.cross(in_wrist, guess.axes[-2]))
    moves = turned_back(in_wrist, guess.axes[-2], _SWINGS)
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
            change[layout.points] = -direction @ guess.hand_basis
            yield link, change
            return
        change[layout.shifts[link + 1]] = -direction
        yield link, change.copy()
        direction, axis = direction @ turns[link + 1], guess.axes[link + 1]
        if not layout.arm.prismatic[link + 1]:
            if abs(direction @ axis) < _PARALLEL:
                return
            direction = axis * (direction @ axis)
