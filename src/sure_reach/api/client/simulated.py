"""`simulate`: a client whose arm is in PyBullet, in this process."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from sure_reach.api.client.client import Client
from sure_reach.api.client.link import CANNOT_WAIT, CLOSED, Entries, Hearers
from sure_reach.api.simulated_loop import SimulatedLoop
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.control.marker_scene import Edit, Key, MarkerScene, SceneKeys
from sure_reach.control.scene import Scene
from sure_reach.control.signals import Answer, Report, Settings
from sure_reach.control.timing import reply_of
from sure_reach.errors import SureReachError, require_extra
from sure_reach.task.failure import ReachError
from sure_reach.task.request import KeptPlan, Request
from sure_reach.task.shapes.scene import frozen
from sure_reach.task.values import checked_seed

_LONGEST_CATCH_UP = 0.25  # seconds


def simulate(
    model: Model,
    start: ArrayLike | None = None,
    *,
    true_body: Body | None = None,
    tolerance: float = Settings.tolerance,
    seed: int = 0,
) -> "SimulatedClient":
    """The arm begins at `start` or else in a free posture, and is built as `true_body`, if given.

    It moves in real time, but as fast as it can be simulated while a call waits for it.
    """
    require_extra("pybullet", "sim")
    if not isinstance(model, Model):
        raise SureReachError(f"Give a model, as from learn or load_model, not {model!r:.80}.")
    settings = Settings(tolerance=tolerance, seed=checked_seed(seed))
    return SimulatedClient(_Simulation(model, settings, start, true_body))


class SimulatedClient(Client):
    """It can also tell the simulator's truth."""

    _link: "_Simulation"

    @property
    def contacts(self) -> tuple[tuple[str, str], ...]:
        """Each link or held object that has touched something, with what it touched."""
        with self._link.turn() as loop:
            return tuple(sorted(loop.contacts))

    @property
    def objects(self) -> dict[str, Floats]:
        """By name, where each obstacle really is."""
        with self._link.turn() as loop:
            return {part.name: part.position for part in reversed(loop.arm.objects())}


class _Simulation:
    """Time stands still while nothing happens, so a script that always waits is repeatable."""

    def __init__(
        self, model: Model, settings: Settings, start: ArrayLike | None, true_body: Body | None
    ) -> None:
        self.model, self._seed = model, settings.seed
        self._loop = SimulatedLoop(model, settings, start, true_body)
        self._markers, self._keys, self._hearers = MarkerScene(), SceneKeys(), Hearers()
        self._shown: Scene | None = None
        self._lock = self._hearers.changed
        self._queue = threading.Lock()  # so that the clock, running flat out, lets others in
        self._awaited: list[Callable[[], bool]] = []
        self._stamps = itertools.count(1)
        while not self._is_idle():
            self._cycle()
        # Cycles run only on this thread, where no Ctrl-C can cut one short.
        self._clock = threading.Thread(target=self._keep_time, daemon=True)
        self._clock.start()

    @contextmanager
    def turn(self) -> Iterator[SimulatedLoop]:
        with self._locked():
            self._hearers.check()
            yield self._loop

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if not self._lock.acquire(blocking=False):
            with self._queue:
                self._lock.acquire()
        try:
            yield
        finally:
            self._lock.notify_all()
            self._lock.release()

    def joints(self) -> dict[str, float]:
        with self.turn() as loop:
            posture = zip(self.model.arm.joint_names, loop.arm.posture().tolist(), strict=True)
            return dict(posture) | loop.arm.side_positions()

    def send(self, id_: str, request: Request | KeptPlan, hear: Callable[[Report], None]) -> None:
        with self.turn() as loop:
            answer = partial(Answer, next(self._stamps), id=id_)
            try:
                if isinstance(request, KeptPlan):
                    asked = answer(request)
                else:
                    seed = self._seed if request.seed is None else request.seed
                    goals = loop.planner.recall_goal(request.target, seed)
                    asked = answer(goals, terms=request.terms, seed=seed)
            except ReachError as error:
                asked = answer(error)
            self._hearers.add(id_, hear)
            loop.executor.submit(loop.arm.time, asked)

    def cancel(self, id_: str) -> None:
        with self.turn() as loop:
            loop.executor.cancel(id_)

    def wait(self, is_over: Callable[[], bool], timeout: float | None) -> bool:
        """The timeout is in simulated time."""
        arm = self._loop.arm
        end = math.inf if timeout is None else arm.time + timeout

        def has_ended() -> bool:
            return is_over() or arm.time >= end or self._hearers.loss is not None

        if threading.current_thread() is self._clock and not is_over():
            raise SureReachError(CANNOT_WAIT)
        with self._locked():
            self._awaited.append(has_ended)
            self._lock.notify_all()
            try:
                self._lock.wait_for(has_ended)
            finally:
                self._awaited.remove(has_ended)
            return is_over()

    def plan(self, id_: str, request: Request, start: Floats | None) -> dict[str, Any]:
        with self.turn() as loop:
            planned = loop.executor.preview(loop.arm.time, id_, request, start)
        self.wait(planned.done, None)
        self._hearers.check()
        error = planned.exception()
        return reply_of(error if isinstance(error, ReachError) else planned.result())

    def edit_scene(self, deleted: Sequence[Key], added: Entries) -> Entries:
        with self.turn() as loop:
            markers, executor = self._markers, loop.executor
            edits = [
                Edit("delete", key, partial(markers.obstacles.__getitem__, key)) for key in deleted
            ]
            edits += [
                Edit("add", key, partial(frozen, part), is_held=partial(bool, is_held))
                for key, (part, is_held) in added.items()
            ]
            markers.apply(0.0, edits)
            standing = list(markers.obstacles.items())
            if edits:
                executor.set_terms(markers.terms_of(standing), markers.take_deleted())
                self._show()
            return self._keys.of(standing, executor.scene.held, executor.scene.obstacles)

    def stop(self) -> None:
        with self.turn() as loop:
            loop.executor.stop(loop.arm.time, "The service stop was called.")

    def enable(self) -> None:
        self._hearers.check()

    def close(self) -> None:
        with self._locked():
            self._hearers.lose(CLOSED)

    def _is_idle(self) -> bool:
        return not self._hearers and self._loop.executor.is_idle(self._loop.arm.time)

    def _keep_time(self) -> None:
        lock, due = self._lock, None
        try:
            while True:
                with self._queue:
                    lock.acquire()
                try:
                    if self._hearers.loss is not None:
                        return
                    due = self._tick(due)
                finally:
                    lock.release()
        finally:
            self._hearers.lose("The simulation has failed.")
            self._loop.arm.close()

    def _tick(self, due: float | None) -> float | None:
        """Cycle or wait. `due` is the next cycle's time, if that goes by the clock."""
        now, period = time.monotonic(), self._loop.period
        if waiting := [has_ended for has_ended in self._awaited if not has_ended()]:
            self._cycle()
            if any(has_ended() for has_ended in waiting):
                self._lock.notify_all()
            return None
        if self._is_idle():
            self._lock.wait()
            return None
        if due is None or now < due:
            self._lock.wait((due := due or now + period) - now)
            return due
        self._cycle()
        return max(due + period, now - _LONGEST_CATCH_UP)

    def _cycle(self) -> None:
        reports = self._loop.cycle().reports
        self._show()
        for report in reports:
            self._hearers.tell(report)

    def _show(self) -> None:
        old, self._shown = self._shown, (scene := self._loop.executor.scene)
        if old is None or scene.base is not old.base or scene.objects is not old.objects:
            self._loop.arm.set_obstacles(scene.obstacles, scene.held)
