"""What a client needs of the way to its controller."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from sure_reach.arrays import Floats
from sure_reach.body.model import Model
from sure_reach.control.marker_scene import Key
from sure_reach.control.signals import Report
from sure_reach.errors import SureReachError
from sure_reach.task.failure import LIVE_STATES, State, StoppedError
from sure_reach.task.request import KeptPlan, Request
from sure_reach.task.shapes.obstacle import Primitive

Entries = Mapping[Key, tuple[Primitive, bool]]  # each with whether it is held
Names = Mapping[Key, tuple[str, bool]]
CLOSED = "The client has been closed."


class CannotWaitError(SureReachError):
    def __init__(self) -> None:
        super().__init__("An on_change cannot wait for the controller.")


class Link(Protocol):
    """Any thread may call it. Once it is closed or lost, calls raise a `ReachError`."""

    model: Model

    def joints(self) -> dict[str, float]:
        """The latest readings, those of the side joints too."""

    def send(self, id_: str, request: Request | KeptPlan, hear: Callable[[Report], None]) -> None:
        """`hear` gets the request's reports, up to exactly one last state whatever happens."""

    def cancel(self, id_: str) -> None: ...

    def wait(self, is_over: Callable[[], bool], timeout: float | None) -> bool:
        """Until `is_over`, which only a report changes. Returns whether that was in time."""

    def plan(self, id_: str, request: Request, start: Floats | None) -> dict[str, Any]:
        """Its reply."""

    def edit_scene(self, deleted: Sequence[Key], added: Entries) -> None:
        """Both at once. It returns once the controller heeds them."""

    def scene(self) -> Entries:
        """As the controller has it now."""

    def scene_names(self) -> Names:
        """The same with only their names, which is quicker."""

    def stop(self) -> None: ...

    def enable(self) -> None: ...

    def close(self) -> None: ...


class Hearers:
    """Those who wait for a link's reports. Each gets exactly one last state."""

    def __init__(self) -> None:
        self._by_id: dict[str, Callable[[Report], None]] = {}
        self.lock = threading.RLock()  # Ctrl-C can leave it taken in a `with` on `changed`
        self.changed = threading.Condition(self.lock)
        self.loss: str | None = None  # why the link can no longer be used

    def __bool__(self) -> bool:
        return bool(self._by_id)

    def __contains__(self, id_: str) -> bool:
        return id_ in self._by_id

    def check(self) -> None:
        if self.loss is not None:
            raise StoppedError(self.loss)

    def add(self, id_: str, hear: Callable[[Report], None]) -> None:
        with self.lock:
            self.check()
            self._by_id[id_] = hear

    def tell(self, report: Report) -> None:
        with self.lock:
            take = self._by_id.get if report.state in LIVE_STATES else self._by_id.pop
            if (hear := take(report.id, None)) is not None:
                try:
                    hear(report)
                except BaseException:  # the user's own, even sys.exit, which must not end the link
                    logging.getLogger("sure_reach").exception("An on_change failed.")
                self.changed.notify_all()

    def lose(self, reason: str) -> None:
        with self.lock:
            self.loss = self.loss or reason
            for id_ in list(self._by_id):
                self.tell(Report(State.STOPPED, reason=reason, id=id_))
            self.changed.notify_all()
