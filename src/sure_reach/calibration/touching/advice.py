"""What to tell the user after a touch: widen a joint, go to another dent, or stop."""

from collections import Counter

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.calibration.fit import fit_body
from sure_reach.calibration.recording import Touches
from sure_reach.calibration.touching.meeting import Meeting
from sure_reach.calibration.touching.outlook import BEYOND, Outlook, Wider
from sure_reach.errors import SureReachError

_ENOUGH = 0.5  # an uncertainty, in units of the touches' scatter
_FEWEST_DENTS = 3  # so that each can be checked against others
# Touches in a dent: the least for each of two directions, and those by which its walls limit them.
_LEAST, _MOST = 6, 20
_BETTER = 1.3  # times the uncertainty in this dent
_STALLED = 0.9  # the share of the uncertainty that a whole dent has left
_MOST_ASKED = 3  # times, after which the table or the dent's wall is taken to be in the way
_REFIT = 1.1  # times the touches of the last full fit, which takes too long to follow each


class Adviser:
    def __init__(self, arm: Arm, directions: int) -> None:
        self._arm, self._least = arm, _LEAST * min(directions, 2)
        # With few directions the first joint stands still in a dent, which leaves the second's zero
        # open. Dents that are known to be level fix that, and a raised one tells less.
        self.wants_level = directions < 3
        self.has_enough = False
        self.wanted: Wider | None = None
        self._asked: Counter[tuple[int, ...]] = Counter()
        self._left: dict[int, float] = {}  # the uncertainty when the user was told to leave a dent
        self._fitted, self._accepted, self._verdict = 0, False, ""

    def advice(self, meeting: Meeting, dent: int, touches: Touches) -> str:
        counts = np.bincount(meeting.dents[meeting.meets])
        outlook = Outlook.of(meeting, dent, self.wants_level)
        is_sure, self.wanted = outlook.elsewhere <= _ENOUGH, None
        is_checked = (counts >= self._least).sum() >= _FEWEST_DENTS
        if is_checked and meeting.is_poor:
            self.has_enough = False
            return (
                f"These meet badly: half of the rests miss their dents by over "
                f"{np.median(meeting.misses) * 1e3:.0f} mm. The tip slips, something is loose, or "
                "two dents have one name."
            )
        if is_checked and (is_sure or self.has_enough):
            self.has_enough = self._is_accepted(touches)
            return f"Enough; q ends. {self._verdict}" if self.has_enough else self._verdict
        self.has_enough = False
        # Information adds up with the touches, and goes with the inverse square of this.
        share = (_ENOUGH / outlook.elsewhere) ** 2
        share = min(share, counts.sum() / (_FEWEST_DENTS * self._least), 0.99)
        wider = next((one for one in outlook.wider if self._may_ask(dent, one)), None)
        is_spent = is_sure or outlook.elsewhere > _BETTER * outlook.here or counts[dent] >= _MOST
        if counts[dent] >= self._least and (is_spent or dent in self._left):
            step = self._leaving(meeting.places[dent], dent, outlook, is_checked, touches)
        else:
            step = self._widening(dent, wider) if wider else ""
        return f"About {share:.0%} done. {step}"

    def forget(self) -> None:
        """After touches were taken back."""
        self.has_enough, self.wanted, self._fitted = False, None, 0

    def _is_accepted(self, touches: Touches) -> bool:
        """By `learn`; nobody is told to end with what that would refuse."""
        if len(touches.spots) > _REFIT * self._fitted:
            self._fitted, self._accepted = len(touches.spots), False
            try:
                report = fit_body(self._arm, touches).report
            except SureReachError as error:
                self._verdict = f"Learning would still refuse these. {error}"
            else:
                assert report is not None
                self._accepted = True
                self._verdict = (
                    f"A model of these expects {report.hand_error * 1e3:.1f} mm over the whole "
                    "range, with what no touch can fix."
                )
        return self._accepted

    def _leaving(
        self, place: Floats, dent: int, outlook: Outlook, is_checked: bool, touches: Touches
    ) -> str:
        self._left.setdefault(dent, outlook.elsewhere)
        before = min((left for other, left in self._left.items() if other != dent), default=np.inf)
        step = f"on to another dent and press Enter. Best is {self._way(place, outlook.place)}."
        is_stalled = is_checked and outlook.elsewhere > max(_STALLED * before, _ENOUGH)
        if is_stalled and self._is_accepted(touches):
            return f"Dents like this add little now, so q may end. Or go {step}"
        return f"Go {step}"

    def _may_ask(self, dent: int, wider: Wider) -> bool:
        return self._asked[self._request(dent, wider)] < _MOST_ASKED

    def _request(self, dent: int, wider: Wider) -> tuple[int, ...]:
        """It is a new one once the joint has got further that way."""
        is_up = wider.goal > wider.most
        end = (wider.most if is_up else wider.least) / self._arm.joint_scales[wider.joint]
        return dent, wider.joint, is_up, round(end / BEYOND)

    def _widening(self, dent: int, wider: Wider) -> str:
        self._asked[self._request(dent, wider)] += 1
        self.wanted, name = wider, self._arm.joint_names[wider.joint]
        least, most, goal = (
            position_text(self._arm, wider.joint, at)
            for at in (wider.least, wider.most, wider.goal)
        )
        had = least if least == most else f"{least} to {most}"
        return f"{name} needs more range: it has had {had}; try {goal}."

    def _way(self, here: Floats, there: Floats) -> str:
        """In words that need no axes, since nobody sees those."""
        x, y, z = (np.array([here, there]) - self._arm.joints[0].origin[:3, 3]).T
        out, up = np.round(100 * np.diff([np.hypot(x, y), z])[:, 0]).astype(int).tolist()
        parts = ["to one side"]
        parts += [f"{abs(out)} cm {'further from' if out > 0 else 'nearer to'} the base"] * bool(
            out
        )
        parts += [f"{abs(up)} cm {'higher' if up > 0 else 'lower'}"] * bool(
            up and not self.wants_level
        )
        return ", ".join(parts)


def position_text(arm: Arm, joint: int, position: float) -> str:
    if arm.prismatic[joint]:
        return f"{round(1e3 * position)} mm"
    return f"{round(np.degrees(position))}°"
