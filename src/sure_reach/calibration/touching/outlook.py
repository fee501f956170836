"""What further touches would add: in this dent, with which joint, and in which other dent.

A touch adds as much as its miss is uncertain beforehand. What no touch can show, such as the first
joint's zero or the scale, moves no touch out of its dent, so it is never asked for.
"""

from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.touch_screening import touch_samples
from sure_reach.calibration.touching.dents import other_dents, postures_in_dent
from sure_reach.calibration.touching.meeting import Meeting

_POSTURES, _DENTS = 60, 16  # that are tried
_FEWEST = 4  # postures that stand for a dent, or for one side of a joint
BEYOND = 0.25  # radians past a joint's range so far
_WORTHWHILE = 1.3  # times the uncertainty in the rest of the dent
_AWKWARD = 0.25  # the share of dents that need not be served, as they may be out of the question


@dataclass(frozen=True)
class Wider:
    joint: int
    least: float  # so far, in this dent
    most: float
    goal: float


@dataclass(frozen=True, eq=False)
class Outlook:
    """An uncertainty is how far off the touches may predict another, in units of their scatter."""

    here: float  # the uncertainty in this dent
    elsewhere: float  # in most other dents
    place: Floats  # of one that has that much
    wider: list[Wider]  # what would help in this dent, the best first

    @classmethod
    def of(cls, meeting: Meeting, dent: int, is_level: bool) -> "Outlook":
        """That dent has a touch that meets. If `is_level`, all are at the first one's height."""
        described = Body.as_described(meeting.guess.layout.arm)
        body = Body(described.arm, meeting.guess.chain, described.backlash, described.margins)
        held = meeting.postures[meeting.meets & (meeting.dents == dent)]
        first = meeting.postures[meeting.meets & (meeting.dents == meeting.dents[meeting.meets][0])]
        rng = np.random.default_rng(0)
        anchors = other_dents(body, first, _DENTS, is_level, rng)
        pools = [postures_in_dent(body, anchor[None], _POSTURES, rng) for anchor in anchors]
        pool = postures_in_dent(body, held, 2 * _POSTURES, rng)
        squares = _variances(meeting, pool, held) if len(pool) else np.full(1, np.inf)
        here = float(np.sqrt(squares.mean()))
        dents = [
            (float(np.sqrt(_variances(meeting, own, own).mean())), own[0])
            for own in pools
            if len(own) >= _FEWEST
        ] or [(here, held[0])]
        uncertainty, posture = sorted(dents, key=lambda one: -one[0])[int(_AWKWARD * len(dents))]
        return cls(
            here, uncertainty, body.hand_position(posture), _wider(body, held, pool, squares)
        )


def _variances(meeting: Meeting, postures: Floats, held: Floats) -> Floats:
    """For each posture, in a dent whose place the `held` ones give."""
    both, guess = np.vstack([postures, held]), meeting.guess
    samples = touch_samples(guess.layout, both, np.zeros(len(both), np.int64))
    rows = Comparison(guess, samples).jacobian(meeting.free) / meeting.scatter
    rows = rows[: len(postures)] - rows[len(postures) :].mean(axis=0)
    return np.asarray((rows @ meeting.covariance * rows).sum(axis=(1, 2)) / 3)


def _wider(body: Body, held: Floats, pool: Floats, squares: Floats) -> list[Wider]:
    """The ends of joints' ranges so far, beyond which the uncertainty is clearly greater."""
    options = []
    for joint, scale in enumerate(body.arm.joint_scales):
        least, most, own = held[:, joint].min(), held[:, joint].max(), pool[:, joint]
        for is_beyond in (own < least - BEYOND * scale, own > most + BEYOND * scale):
            if min(is_beyond.sum(), (~is_beyond).sum()) >= _FEWEST:
                there, within = squares[is_beyond], squares[~is_beyond]
                if there.mean() > _WORTHWHILE**2 * within.mean():
                    gain = (there - within.mean()).sum()
                    options.append((gain, Wider(joint, least, most, own[is_beyond].mean())))
    return [wider for _, wider in sorted(options, key=lambda option: -option[0])]
