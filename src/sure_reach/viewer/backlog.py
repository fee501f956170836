"""A display that has stood still must not pass on, as new, what came meanwhile."""

import math

from sure_reach.control.loop import HOLD_OFF

TOO_LATE = "The display was held up, so that target may be old. Send it again."
_CATCHING_UP = 1.0  # seconds for all that was waiting to arrive


class Backlog:
    """After a stop, targets are rejected for `HOLD_OFF`. One that waited longer would slip by."""

    def __init__(self) -> None:
        self._ticked_at, self._behind_until = math.inf, -math.inf

    def tick(self, now: float) -> None:
        """Call it in every cycle."""
        if self._has_stood_still(now):
            self._behind_until = now + _CATCHING_UP
        self._ticked_at = now

    def may_be_old(self, now: float) -> bool:
        return self._has_stood_still(now) or now < self._behind_until

    def _has_stood_still(self, now: float) -> bool:
        return now - self._ticked_at > 0.75 * HOLD_OFF
