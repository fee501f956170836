"""A request that has been sent."""

import math
from collections.abc import Callable
from contextlib import suppress

from sure_reach.api.client.link import CannotWaitError, Link
from sure_reach.control.signals import Report
from sure_reach.errors import SureReachError
from sure_reach.task.failure import LIVE_STATES, State, failure_of
from sure_reach.task.values import finite_number

_CANCELLING = 3.0  # seconds


class Handle:
    """Its attributes are those of the request's latest status."""

    def __init__(self, link: Link, id_: str, on_change: Callable[["Handle"], object]) -> None:
        self.id, self._link, self._on_change = id_, link, on_change
        self._report = Report(State.PLANNING)

    @property
    def state(self) -> State:
        return self._report.state

    @property
    def done(self) -> bool:
        return self.state not in LIVE_STATES

    @property
    def reason(self) -> str:
        return self._report.reason

    @property
    def step(self) -> int | None:
        """Of steps, the index of the one under way or at fault."""
        return self._report.step

    @property
    def error(self) -> float:
        """Metres from the hand to its target."""
        return self._report.error

    def wait(self, timeout: float | None = None) -> "Handle":
        """Returns only if it is `reached`. Ctrl-C cancels it, and a `TimeoutError` does not."""
        seconds = None if timeout in (None, math.inf) else finite_number("The timeout", timeout)  # type: ignore[arg-type]
        try:
            is_over = self._link.wait(lambda: self.done, seconds)
        except BaseException:
            with suppress(SureReachError):
                self.cancel()
            raise
        if not is_over:
            raise StillRunningError(f"The request is still {self.state} after {timeout:g} s.")
        if (report := self._report).state != State.REACHED:
            raise failure_of(report.state, report.reason, {**report.details, "step": report.step})
        return self

    def cancel(self) -> None:
        """Brake along the path. It ends as `stopped` unless it was over. The next may follow."""
        if not self.done:
            self._link.cancel(self.id)
            with suppress(CannotWaitError):
                if not self._link.wait(lambda: self.done, _CANCELLING):
                    raise SureReachError("The controller has not confirmed the cancellation yet.")

    def hear(self, report: Report) -> None:
        self._report = report
        self._on_change(self)

    def __repr__(self) -> str:
        return f"<Handle {self.state}{f': {self.reason}' if self.reason else ''}>"


class StillRunningError(SureReachError, TimeoutError):
    """The request goes on."""
