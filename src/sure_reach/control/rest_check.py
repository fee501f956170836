"""Comparing the tracker with the body model wherever the arm happens to rest."""

from contextlib import suppress

import numpy as np

from sure_reach.body.body import Body
from sure_reach.control.agreement import Agreement
from sure_reach.control.arrival import spread
from sure_reach.control.readings import REST_WINDOW, Readings
from sure_reach.control.tracker import Tracker
from sure_reach.task.failure import StalledError


class RestCheck:
    """The hand may be hidden at its next target, so what the tracker shows before that counts."""

    def __init__(
        self, body: Body, readings: Readings, tracker: Tracker, agreement: Agreement
    ) -> None:
        self._body, self._readings = body, readings
        self._tracker, self._agreement = tracker, agreement
        self._polled_at = -np.inf
        self._resting_since: float | None = None
        self._is_done = False  # once a rest, or chance would in the end contradict any model

    def poll(self, now: float) -> None:
        """Call it after each joint reading."""
        if now < self._polled_at + REST_WINDOW / 2:
            return
        self._polled_at = now
        if not self._readings.at_rest(-np.inf):
            self._resting_since, self._is_done = None, False
        elif self._resting_since is None:
            self._resting_since = now
        elif not self._is_done:
            with suppress(StalledError):  # it is remembered, and a reach will say so
                self._compare(now, self._resting_since)

    def _compare(self, now: float, since: float) -> None:
        if self._tracker.worth_waiting(now, since, self._agreement.tolerance / 3):
            return
        if (tracked := self._tracker.mean(since)) is None:
            return
        self._is_done, readings = True, self._readings
        posture = readings.resting_posture() + readings.link_shifts()
        hand = self._body.hand_position(posture)
        # An arm that was moved by hand rests at the other end of its backlash.
        uncertainties = readings.uncertainty() + np.abs(self._body.backlash)
        shifts = self._body.hand_position(posture + np.diag(uncertainties)) - hand
        self._agreement.with_tracker(hand, tracked, spread(shifts.T))
