"""Putting the links in their places.

Many bodies move the hand alike: a link can slide along its own axis, the last one can turn under
the marker, and a flipped joint can pass for half turns of its neighbours. The prior picks one.
"""

from collections.abc import Iterator

import numpy as np

from sure_reach.arm.poses import motion
from sure_reach.arrays import Floats
from sure_reach.learning.chain import segment_frames
from sure_reach.learning.fitting.guess import Guess
from sure_reach.learning.fitting.prior import Prior

_SAME_PLACE = 0.03  # of the arm's size
_SAME_DIRECTION = 0.15
_CREDIBLE = 0.9
_SLIDES = np.linspace(-0.15, 0.15, 601)  # of the arm's size
_TURNS = np.linspace(-np.pi, np.pi, 1440, endpoint=False)


def look_alikes(guess: Guess) -> list[Guess]:
    """Other signs and half turns that leave every axis and the hand where they are, roughly."""
    layout = guess.layout
    plain = guess.with_values(np.append(layout.shifts, layout.tilts), 0.0)
    lines, _ = _axis_lines(plain)
    found = [plain]
    for joint in range(len(lines)):
        found = [
            option
            for earlier in found
            for option in _options(earlier, joint)
            if _on_line(_axis_lines(option)[0][joint], lines[joint], option, joint)
        ]
        if layout.has_tracker_frame and joint == 0:
            found = [plain, *_turned_trackers(plain)]
    hand = _axis_lines(plain)[1] @ plain.chain.hand[:, 3]
    return [_with_hand_at(option, hand) for option in found]


def registered(guess: Guess, prior: Prior) -> Guess:
    """The most probable of the bodies that differ from this one by slides and a last turn."""
    for _ in range(2):
        for index in range(len(guess.axes)):
            for _, _, values in _free_moves(guess, index):
                costs = prior.cost(values)
                if costs.min() < prior.cost(guess.values) - 0.5:
                    guess = guess.with_values(np.arange(values.shape[1]), values[costs.argmin()])
                    break
    return guess


def ambiguities(guess: Guess, prior: Prior) -> tuple[Floats, float]:
    """How far each moving link may be slid, and the last one turned, to another likely place."""
    slides, turn = np.zeros(len(guess.axes)), 0.0
    for joint in range(len(slides)):
        for is_turn, amounts, values in _free_moves(guess, joint):
            costs, order = prior.cost(values), np.argsort(np.abs(amounts))
            mass = np.exp(costs.min() - costs[order]).cumsum()
            reach = abs(amounts[order][np.searchsorted(mass, _CREDIBLE * mass[-1])])
            spreads = prior.narrow[guess.layout.turns[joint] if is_turn else guess.layout.hand[0]]
            if reach > 4 * spreads + 2 * (amounts[1] - amounts[0]):
                slides[joint], turn = (slides[joint], reach) if is_turn else (reach, turn)
    return slides, turn


def _free_moves(guess: Guess, joint: int) -> Iterator[tuple[bool, Floats, Floats]]:
    """Rows of values that move only this joint's link: whether it turns, how far, and the rows."""
    layout, chain = guess.layout, guess.chain
    is_last = joint == len(guess.axes) - 1
    if layout.has_tracker_frame and joint == 0:
        return
    if is_last and not layout.arm.prismatic[joint]:
        axis, marker = guess.axes[-1], chain.hand[:3, 3]
        centre, cos, sin = axis * (axis @ marker), np.cos(_TURNS)[:, None], np.sin(_TURNS)[:, None]
        markers = centre + cos * (marker - centre) - sin * np.cross(axis, marker)
        values = np.tile(guess.values, (len(_TURNS), 1))
        values[:, layout.turns[-1]] += _TURNS
        values[:, layout.hand] += (markers - marker) @ guess.hand_basis
        yield True, _TURNS, values
    for direction in guess.bases[joint + 1].T[0 if layout.arm.prismatic[joint] else 2 :]:
        change = np.zeros(layout.count)
        change[layout.shifts[joint]] = chain.origins[joint, :3, :3] @ direction
        if is_last:
            change[layout.hand] = -direction @ guess.hand_basis
        else:
            change[layout.shifts[joint + 1]] = -direction
        yield False, _SLIDES * layout.size, guess.values + np.outer(_SLIDES * layout.size, change)


def _options(guess: Guess, joint: int) -> Iterator[Guess]:
    zero = guess.layout.turns[joint : joint + 1]
    for option in (guess, guess.flipped(joint)):
        yield option
        if not guess.layout.arm.prismatic[joint]:
            yield option.with_values(zero, guess.values[zero] + np.pi)


def _turned_trackers(guess: Guess) -> Iterator[Guess]:
    """The tracker's frame under each half turn that lays the first two axes onto themselves."""
    if len(guess.axes) < 2:
        return
    (first, second), axis = guess.chain.origins[:2], guess.axes[0]
    across = np.cross(axis, second[:3, :3] @ guess.axes[1])
    if np.linalg.norm(across) < 0.5:
        across = np.cross(axis, second[:3, 3])
    if np.linalg.norm(across) < 1e-6:
        return
    across /= np.linalg.norm(across)
    pivot, flipped = first @ motion(axis, axis @ second[:3, 3], prismatic=True), guess.flipped(0)
    for option, about in [(guess, axis), (flipped, across), (flipped, np.cross(axis, across))]:
        half_turn = pivot @ motion(about, np.pi) @ np.linalg.inv(pivot)
        yield option.with_tracker(half_turn @ guess.tracker_pose)


def _axis_lines(guess: Guess) -> tuple[Floats, Floats]:
    """In the tracker's frame: a point and a direction for each axis, and the last link's pose."""
    frames = segment_frames(guess.chain, np.zeros((1, len(guess.axes))))[0, 1:]
    frames = np.linalg.inv(guess.tracker_pose) @ frames
    directions = np.einsum("nij,nj->ni", frames[:, :3, :3], guess.axes)
    return np.stack([frames[:, :3, 3], directions], axis=1), frames[-1]


def _on_line(line: Floats, wanted: Floats, guess: Guess, joint: int) -> bool:
    if np.linalg.norm(line[1] - wanted[1]) > _SAME_DIRECTION:
        return False
    apart = np.linalg.norm(np.cross(line[0] - wanted[0], wanted[1]))
    return bool(guess.layout.arm.prismatic[joint] or apart < _SAME_PLACE * guess.layout.size)


def _with_hand_at(guess: Guess, hand: Floats) -> Guess:
    in_link = np.linalg.solve(_axis_lines(guess)[1], hand)[:3] - guess.layout.arm.tip_pose[:3, 3]
    return guess.with_values(guess.layout.hand, in_link @ guess.hand_basis)
