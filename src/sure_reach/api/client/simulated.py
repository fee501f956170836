"""`simulate`: a client whose arm is in PyBullet, in this process."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, TypeVar, cast

from numpy.typing import ArrayLike

from sure_reach.api.client.client import Client
from sure_reach.api.client.link import CLOSED, CannotWaitError, Entries, Hearers, Names
from sure_reach.api.simulated_loop import SimulatedLoop
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.control.halts import STOP_CALLED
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
_GIVING_WAY = 0.001  # seconds

Method = TypeVar("Method", bound=Callable[..., Any])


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
        return self._link.contacts()

    @property
    def objects(self) -> dict[str, Floats]:
        """By name, where each obstacle really is."""
        return self._link.objects()


def _in_turn(method: Method) -> Method:
    """Between two cycles. Ctrl-C could leave the lock taken in a context manager of our own."""

    @wraps(method)
    def locked(self: "_Simulation", *arguments: Any) -> Any:
        self._callers.add(caller := threading.get_ident())
        with self._hearers.lock:
            self._callers.discard(caller)
            self._changed.notify_all()
            return method(self, *arguments)

    return cast(Method, locked)


class _Simulation:
    """Time stands still while nothing happens, so a script that always waits is repeatable."""

    def __init__(
        self, model: Model, settings: Settings, start: ArrayLike | None, true_body: Body | None
    ) -> None:
        self.model, self._seed = model, settings.seed
        self._loop = SimulatedLoop(model, settings, start, true_body)
        self._markers, self._keys, self._hearers = MarkerScene(), SceneKeys(), Hearers()
        self._shown: Scene | None = None
        self._changed = self._hearers.changed
        self._callers: set[int] = set()  # so that the clock, running flat out, lets them in
        self._awaited: list[Callable[[], bool]] = []
        self._stamps = itertools.count(1)
        self._joints: dict[str, float] = {}
        while not (self._joints and self._is_idle()):
            self._cycle()
        # Cycles run only on this thread, where no Ctrl-C can cut one short.
        self._clock = threading.Thread(target=self._keep_time, daemon=True)
        self._clock.start()

    @_in_turn
    def contacts(self) -> tuple[tuple[str, str], ...]:
        self._hearers.check()
        return tuple(sorted(self._loop.contacts))

    @_in_turn
    def objects(self) -> dict[str, Floats]:
        self._hearers.check()
        return {part.name: part.position for part in reversed(self._loop.arm.objects())}

    def joints(self) -> dict[str, float]:
        """They are there even while another thread plans."""
        self._hearers.check()
        return dict(self._joints)

    @_in_turn
    def send(self, id_: str, request: Request | KeptPlan, hear: Callable[[Report], None]) -> None:
        loop, answer = self._loop, partial(Answer, next(self._stamps), id=id_)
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

    @_in_turn
    def cancel(self, id_: str) -> None:
        self._loop.executor.cancel(id_)

    @_in_turn
    def wait(self, is_over: Callable[[], bool], timeout: float | None) -> bool:
        """The timeout is in simulated time."""
        arm = self._loop.arm
        end = math.inf if timeout is None else arm.time + timeout

        def has_ended() -> bool:
            return is_over() or arm.time >= end or self._hearers.loss is not None

        if threading.current_thread() is self._clock and not is_over():
            raise CannotWaitError
        self._awaited.append(has_ended)
        try:
            self._changed.wait_for(has_ended)
        finally:
            self._awaited.remove(has_ended)
        return is_over()

    @_in_turn
    def plan(self, id_: str, request: Request, start: Floats | None) -> dict[str, Any]:
        self._hearers.check()
        planned = self._loop.executor.preview(self._loop.arm.time, id_, request, start)
        self.wait(planned.done, None)
        self._hearers.check()
        error = planned.exception()
        return reply_of(error if isinstance(error, ReachError) else planned.result())

    @_in_turn
    def edit_scene(self, deleted: Sequence[Key], added: Entries) -> None:
        self._hearers.check()
        markers, executor = self._markers, self._loop.executor
        edits = [
            Edit("delete", key, partial(markers.obstacles.__getitem__, key)) for key in deleted
        ]
        edits += [
            Edit("add", key, partial(frozen, part), is_held=partial(bool, is_held))
            for key, (part, is_held) in added.items()
        ]
        markers.apply(0.0, edits)
        if edits:
            executor.set_terms(markers.terms_of(markers.obstacles.items()), markers.take_deleted())
            self._show()

    @_in_turn
    def scene(self) -> Entries:
        self._hearers.check()
        scene = self._loop.executor.scene
        return self._keys.of(list(self._markers.obstacles.items()), scene.held, scene.obstacles)

    def scene_names(self) -> Names:
        return {key: (part.name, is_held) for key, (part, is_held) in self.scene().items()}

    @_in_turn
    def stop(self) -> None:
        self._hearers.check()
        self._loop.executor.stop(self._loop.arm.time, STOP_CALLED)

    def enable(self) -> None:
        self._hearers.check()

    @_in_turn
    def close(self) -> None:
        self._hearers.lose(CLOSED)

    def _is_idle(self) -> bool:
        return not self._hearers and self._loop.executor.is_idle(self._loop.arm.time)

    def _keep_time(self) -> None:
        due = None
        try:
            with self._changed:
                while self._hearers.loss is None:
                    due = self._tick(due)
                    if self._callers or any(has_ended() for has_ended in self._awaited):
                        self._changed.notify_all()
                        self._changed.wait(_GIVING_WAY)
        finally:
            self._hearers.lose("The simulation has failed.")
            self._loop.arm.close()

    def _tick(self, due: float | None) -> float | None:
        """Cycle or wait. `due` is the next cycle's time, if that goes by the clock."""
        now, period = time.monotonic(), self._loop.period
        if not all(has_ended() for has_ended in self._awaited):
            self._cycle()
            return None
        if self._is_idle():
            self._changed.wait()
            return None
        if due is None or now < due:
            self._changed.wait((due := due or now + period) - now)
            return due
        self._cycle()
        return max(due + period, now - _LONGEST_CATCH_UP)

    def _cycle(self) -> None:
        reports, arm = self._loop.cycle().reports, self._loop.arm
        posture = zip(self.model.arm.joint_names, arm.posture().tolist(), strict=True)
        self._joints = dict(posture) | arm.side_positions()
        self._show()
        for report in reports:
            self._hearers.tell(report)

    def _show(self) -> None:
        old, self._shown = self._shown, (scene := self._loop.executor.scene)
        if old is None or scene.base is not old.base or scene.objects is not old.objects:
            self._loop.arm.set_obstacles(scene.obstacles, scene.held)
