"""`simulate`: a client whose arm is in PyBullet, in this process."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from sure_reach.api.client.client import Client
from sure_reach.api.client.link import Entries, Hearers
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
        self._lock = threading.RLock()
        self._is_wanted = threading.Event()  # wakes the clock
        self._turns = threading.Lock()  # so that a thread that cycles flat out lets others in
        self._stamp = self._waiters = 0
        while not self._is_idle():
            self._cycle()
        threading.Thread(target=self._keep_time, daemon=True).start()

    @contextmanager
    def turn(self) -> Iterator[SimulatedLoop]:
        if not self._lock.acquire(blocking=False):
            with self._turns:
                self._lock.acquire()
        try:
            self._hearers.check()
            yield self._loop
        finally:
            self._lock.release()
            self._is_wanted.set()

    def joints(self) -> dict[str, float]:
        with self.turn() as loop:
            posture = zip(self.model.arm.joint_names, loop.arm.posture().tolist(), strict=True)
            return dict(posture) | loop.arm.side_positions()

    def send(self, id_: str, request: Request | KeptPlan, hear: Callable[[Report], None]) -> None:
        with self.turn() as loop:
            self._stamp += 1
            answer = partial(Answer, self._stamp, id=id_)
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
        end = None if timeout is None else self._loop.arm.time + timeout
        self._waiters += 1
        try:
            while not is_over() and (end is None or self._loop.arm.time < end):
                with self._turns:
                    pass
                with self.turn():
                    if not is_over():
                        self._cycle()
        except ReachError:  # it has been closed, and so each request has its last state
            pass
        finally:
            self._waiters -= 1
            self._is_wanted.set()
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
                Edit("add", key, partial(frozen, part), is_held=is_held)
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
            self._cycle()

    def enable(self) -> None:
        self._hearers.check()

    def close(self) -> None:
        with self._lock:
            if self._hearers.lose("The client has been closed."):
                self._loop.arm.close()
        self._is_wanted.set()

    def _is_idle(self) -> bool:
        return not self._hearers and self._loop.executor.is_idle(self._loop.arm.time)

    def _keep_time(self) -> None:
        due = 0.0
        while self._hearers.loss is None:
            self._is_wanted.clear()
            with self._lock:
                is_needed = self._hearers.loss is None and not (self._waiters or self._is_idle())
                if is_needed and due:
                    self._cycle()
            if is_needed:
                due = max((due or time.monotonic()) + self._loop.period, time.monotonic() - 0.25)
                time.sleep(max(due - time.monotonic(), 1e-4))
            else:
                due = 0.0
                self._is_wanted.wait()

    def _cycle(self) -> None:
        try:
            reports = self._loop.cycle().reports
        except Exception as error:  # or a thread that waits would never hear of it
            self._hearers.lose(f"The simulation failed: {error!r}.")
            raise
        self._show()
        for report in reports:
            self._hearers.tell(report)

    def _show(self) -> None:
        old, self._shown = self._shown, (scene := self._loop.executor.scene)
        if old is None or scene.base is not old.base or scene.objects is not old.objects:
            self._loop.arm.set_obstacles(scene.obstacles, scene.held)
