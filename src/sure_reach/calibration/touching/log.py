"""The rests of a session, and which of them are touches of which dent."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.calibration.recording import MAX_SPOTS, Touches
from sure_reach.calibration.touching.meeting import Meeting
from sure_reach.calibration.touching.rests import separation
from sure_reach.errors import SureReachError

MOST_RESTS = 500
PREFIX = "dent"
FOUNDING = 3  # touches that place a dent
_DISTINCT = 0.12  # radians, of some joint
_ASTRAY = 0.05  # of the arm's size


class Rest(NamedTuple):
    posture: Floats
    dent: int


class Log:
    """Every rest is judged anew after each other one, and `touches` has those that meet.

    A *stray* is a rest far from its dent, as while the arm is carried. Strays stay out of the fit,
    which could otherwise fold a small arm until its tip is on an axis and everything meets.
    """

    def __init__(self, arm: Arm, earlier: Touches | None = None) -> None:
        self._arm = arm
        self.names: list[str] = []
        self.rests: list[Rest] = []
        self.strays: list[Rest] = []  # since the last touch
        self.meeting: Meeting | None = None
        if earlier is not None:
            self._resume(earlier)

    @property
    def kept(self) -> list[Rest]:
        return [*(compress(self.rests, self.meeting.meets) if self.meeting else self.rests)]

    @property
    def touches(self) -> Touches:
        kept = self.kept
        postures = np.reshape([rest.posture for rest in kept], (len(kept), len(self._arm.joints)))
        spots = tuple(self.names[rest.dent] for rest in kept)
        return Touches(self._arm.joint_names, postures, spots)

    def held_in(self, dent: int) -> list[Rest]:
        return [rest for rest in self.kept if rest.dent == dent]

    def is_among(self, posture: Floats, rests: list[Rest]) -> bool:
        postures = np.reshape([rest.posture for rest in rests], (len(rests), len(posture)))
        return bool((separation(self._arm, postures, posture) < _DISTINCT).any())

    def new_dent(self) -> int:
        name = f"{PREFIX}{len(self.names) + 1}"
        while name in self.names:
            name += "b"
        self.names.append(name)
        return len(self.names) - 1

    def add(self, rest: Rest, may_stray: bool = True) -> float | None:
        """None if it is a touch, or else by how many metres it misses its dent."""
        rests, is_placed = [*self.rests, rest], len(self.held_in(rest.dent)) >= FOUNDING
        meeting = self._meeting_of(rests)
        if meeting is None or meeting.meets[-1]:
            self.rests, self.meeting, self.strays = rests, meeting, []
            return None
        if may_stray and is_placed and meeting.misses[-1] > _ASTRAY * meeting.guess.layout.size:
            self.strays.append(rest)
        else:
            self.rests, self.meeting = rests, meeting
        return float(meeting.misses[-1])

    def found_dent(self) -> int | None:
        """A new one, if strays meet: a hand that carries the arm never holds the tip so still."""
        strays: list[Rest] = []
        for stray in reversed(self.strays):
            if len(strays) <= FOUNDING and not self.is_among(stray.posture, strays):
                strays.insert(0, Rest(stray.posture, len(self.names)))
        if len(strays) < FOUNDING or len(self.names) == MAX_SPOTS:
            return None
        meeting = self._meeting_of(self.rests + strays)
        assert meeting is not None
        meets = meeting.meets[len(self.rests) :]
        if not meets[-1] or meets.sum() < FOUNDING:
            return None
        self._replace([*self.rests, *compress(strays, meets)])
        return self.new_dent()

    def admit_strays(self) -> None:
        self._replace(self.rests + self.strays)

    def undo(self) -> Rest:
        """Takes back the last touch, of which there is one, and the rests after it."""
        last = self.kept[-1]
        self._replace(self.rests[: [rest is last for rest in self.rests].index(True)])
        return last

    def _resume(self, earlier: Touches) -> None:
        postures = earlier.joints(self._arm.joint_names)
        self.names = list(dict.fromkeys(earlier.spots))
        if len(postures) >= MOST_RESTS or len(self.names) > MAX_SPOTS:
            raise SureReachError(
                f"--resume takes fewer than {MOST_RESTS} touches, in at most {MAX_SPOTS} dents."
            )
        rows = zip(postures, map(self.names.index, earlier.spots), strict=True)
        self._replace([Rest(*row) for row in rows if np.isfinite(row[0]).all()])

    def _replace(self, rests: list[Rest]) -> None:
        self.rests, self.meeting, self.strays = rests, self._meeting_of(rests), []

    def _meeting_of(self, rests: list[Rest]) -> Meeting | None:
        if len(rests) < 2:
            return None
        postures, dents = map(np.array, zip(*rests, strict=True))
        return Meeting.of(self._arm, postures, dents, self.meeting)
