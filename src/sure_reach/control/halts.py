"""Which of the controller's halts a target surely came after.

A target can wait anywhere on its way, and must not move the arm after a stop that overtook it. So
the controller counts its halts, each target carries the count that it is known to follow, and one
with an old count is rejected. That needs no common clock.
"""

import math

HOLD_OFF = 2.0  # seconds without a target after `stop`, before one is taken again
STOP_CALLED = "The service stop was called."
HELD_OFF = f"The arm was stopped; send no target for {HOLD_OFF:g} s first."
TOO_LATE = "The display was held up, so that target may be old. Send it again."
_HELD_UP = 0.3  # seconds between two ticks
_BACKLOG = 1.0  # seconds in which messages from before a hold-up still come
# Fast DDS can lose what was sent to a frozen process, and repeats it at a heartbeat, each 3 s.
REPEATS = 4.5  # seconds in which such a message can come
_NEAR = 60.0  # seconds by which a sender's clock is believed to be before the controller's


class HaltCount:
    """For a node that passes targets on. Times are seconds on its steady clock."""

    def __init__(self) -> None:
        self._heard: int | None = None
        self._known: int | None = None
        self._ticked_at = math.inf
        # Seconds of running that are left of the last hold-up's backlog, and of the one in which
        # the count changed. What has piled up is read in no particular order.
        self._backlog = self._uncertainty = 0.0
        self._halted_at = -math.inf  # on the controller's system clock

    def tick(self, now: float) -> None:
        """Call it ten times a second or more."""
        elapsed, self._ticked_at = max(now - self._ticked_at, 0.0), now
        if elapsed > _HELD_UP:
            self._backlog = _BACKLOG
        else:
            self._backlog, self._uncertainty = self._backlog - elapsed, self._uncertainty - elapsed
        if self._uncertainty <= 0:
            self._known = self._heard

    def hear(self, now: float, halts: int, sent_at: float) -> None:
        """Take the count in a heartbeat, with the system time at which that was sent."""
        self.tick(now)
        if self._heard is not None and halts != self._heard:
            self._halted_at = sent_at if halts > self._heard else -math.inf
            self._uncertainty = self._backlog
        self._heard = halts

    def before(self, now: float, sent_at: float) -> int | None:
        """The count for a target that is taken now, given the system time of its sender."""
        self.tick(now)
        if self._heard is not None and self._halted_at - _NEAR < sent_at < self._halted_at:
            return self._heard - 1
        return self._known


class Backlog:
    """For a display, which stamps targets anew. One that waited out `HOLD_OFF` would slip by.

    It cannot go by a sender's time, as `HaltCount` does, since RViz's handles give none. So it
    `lasts` for as many seconds as its input can be late.
    """

    def __init__(self, lasts: float = _BACKLOG) -> None:
        self._lasts = lasts
        self._ticked_at, self._behind_until = math.inf, -math.inf

    def tick(self, now: float) -> None:
        """Call it in every cycle."""
        if self._has_stood_still(now):
            self._behind_until = now + self._lasts
        self._ticked_at = now

    def may_be_old(self, now: float) -> bool:
        return self._has_stood_still(now) or now < self._behind_until

    def _has_stood_still(self, now: float) -> bool:
        return now - self._ticked_at > 0.75 * HOLD_OFF
