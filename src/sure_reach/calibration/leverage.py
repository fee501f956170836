"""A point's place on the hand shows only as the hand tilts, unless the point's path is known."""

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.body.kinematics import segment_frames
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.samples import Kind
from sure_reach.errors import SureReachError

_LEAST_TILT = 0.07  # radians, a root mean square; less can be the joints' own errors
_AMPLE_TILT = 0.25


def check_leverage(fit: Comparison) -> None:
    """Without it, the joints' errors pass for a tilt, and a fit is sure of a wrong place."""
    guess, layout = fit.guess, fit.guess.layout
    for kind, rows, own in fit.samples.by_kind:
        is_free = layout.has_tracker_frame and "marker-place" not in layout.known
        if kind == Kind.ORIENTATION or not (kind == Kind.TOUCH or is_free):
            continue
        squares, directions = np.linalg.eigh(_tilts(guess, fit.postures[rows], own.spots))
        could = directions[:, 0] @ _tilts_anywhere(guess, kind == Kind.TOUCH) @ directions[:, 0]
        if squares[0] < _LEAST_TILT**2 and could > _AMPLE_TILT**2:
            what, other = ("tip", "spots'") if kind == Kind.TOUCH else ("marker", "tracker's")
            remedy = f" If the marker is at {layout.arm.tip}, add --known marker-place."
            raise SureReachError(
                f"The hand kept pointing nearly one way, so the {what}'s place on it cannot be "
                f"told from the {other}. Record again, with the hand tilted by 30° or more to each "
                f"side.{remedy * (kind != Kind.TOUCH)}"
            )


def never_tilts(guess: Guess) -> bool:
    """As on a gantry, a SCARA or a planar arm."""
    return bool(np.linalg.eigvalsh(_tilts_anywhere(guess))[0] < _LEAST_TILT**2)


def _tilts_anywhere(guess: Guess, is_held: bool = False) -> Floats:
    postures = guess.layout.arm.random_postures(200, np.random.default_rng(0))
    if is_held:  # the first joint's turn takes the tip out of its spot, unless others undo it
        postures[:, 0] = 0.0
    return _tilts(guess, postures, np.zeros(len(postures), np.int64))


def _tilts(guess: Guess, postures: Floats, spots: Ints) -> Floats:
    """(3, 3): the quadratic form of how far a direction on the hand strays, within each spot."""
    turns = segment_frames(guess.chain, postures)[:, -1, :3, :3].copy()
    for spot in np.unique(spots):
        turns[spots == spot] -= turns[spots == spot].mean(axis=0)
    return np.asarray(np.einsum("nij,nik->jk", turns, turns) / len(turns))
