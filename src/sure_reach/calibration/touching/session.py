"""A session of touches as a stream of joint readings and typed lines, with time as an argument."""

from collections.abc import Iterator

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.calibration.recording import Touches
from sure_reach.calibration.touching.guide import BELL, Guide
from sure_reach.calibration.touching.rests import Rests

_LONGEST_SILENCE = 3.0  # seconds
_LONGEST_MOVE = 30.0
_MOST_GAPS = 5  # in a row


class Session:
    def __init__(self, arm: Arm, rest: float, earlier: Touches | None = None) -> None:
        self.guide, self._rests = Guide(arm, earlier), Rests(arm, rest)
        self.posture: Floats | None = None
        self._hint_due: float | None = None
        self._began, self._heard_at, self._gaps, self._is_silent = np.inf, -np.inf, 0, False

    def heard(self, time: float, posture: Floats) -> Iterator[str]:
        """Of finite readings, at the time that they came."""
        gap, self._heard_at, self.posture = time - self._heard_at, time, posture
        if self._is_silent:
            self._is_silent = False
            yield "The joint readings are back."
        self._gaps = self._gaps + 1 if gap > self._rests.longest_gap else 0
        if self._gaps == _MOST_GAPS:
            needed = 1.5 * gap * self._rests.seconds / self._rests.longest_gap
            yield (
                f"{BELL}Joint readings come at {1 / gap:.2g} Hz, too seldom to tell a rest. Make "
                f"the driver faster, or begin again with --rest {needed:.1f}."
            )
        if (rest := self._rests.add(time, posture)) is not None:
            self._hint_due = None
            yield from self.guide.rested(rest)
        elif self._hint_due is None:
            self._hint_due = None if self._rests.restless_joint() is None else time + _LONGEST_MOVE
        elif time > self._hint_due and (joint := self._rests.restless_joint()) is not None:
            self._hint_due, name = np.inf, self.guide.arm.joint_names[joint]
            yield (
                f"There has been no rest for {_LONGEST_MOVE:g} s; {name} keeps moving. "
                "If the arm stands still, its readings are noisy or have two senders."
            )

    def typed(self, line: str) -> Iterator[str]:
        entries = self.guide.entries
        yield from self.guide.typed(line)
        if self.guide.entries != entries:  # but a rest that was undone must not be found again
            self._rests.begin_anew()

    def falls_silent(self, time: float) -> bool:
        """True once for each time that the readings stop. Ask after all have been `heard`."""
        self._began = min(self._began, time)
        due = max(self._heard_at, self._began) + _LONGEST_SILENCE
        was_silent, self._is_silent = self._is_silent, time > due
        return self._is_silent and not was_silent
