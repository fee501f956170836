"""Plans that are made for a look, and kept in case one is then to be run. Nothing here moves."""

from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from sure_reach.arrays import Floats
from sure_reach.control.jobs import settle
from sure_reach.control.motion import Motion
from sure_reach.control.readings import Readings
from sure_reach.control.scene import Scene
from sure_reach.control.signals import Drive, Settings
from sure_reach.control.speed_profile import MotionLimits
from sure_reach.control.stepper import check_for_drive
from sure_reach.control.timing import TimedPlan, timed_plan
from sure_reach.planners.pipeline import Planner
from sure_reach.planners.plan import Plan
from sure_reach.planners.sequence.rechecking import with_stages
from sure_reach.task.failure import RejectedError
from sure_reach.task.regions import Target
from sure_reach.task.request import KeptPlan, Request
from sure_reach.task.task import Term
from sure_reach.task.terms import NextTarget
from sure_reach.task.values import check_length

KEPT = 1_000  # plans
_MOST_WAITING = 100
_SETTLING = 0.5  # seconds that an arm gets to come to rest, after its setpoint has


class _Asked(NamedTuple):
    id: str
    request: Request
    start: Floats | None
    future: Future[TimedPlan]


class Previews:
    """One is planned at a time, so that a reach under way never waits for more than one."""

    def __init__(
        self,
        planner: Planner,
        settings: Settings,
        readings: Readings,
        motion: Motion,
        submit: Callable[..., Future[Any]],
    ) -> None:
        self._planner, self._settings, self._submit = planner, settings, submit
        self._readings, self._motion = readings, motion
        self._waiting = deque[_Asked]()
        self._job: Future[None] | None = None
        self._kept = OrderedDict[str, tuple[Plan, Request]]()

    def ask(self, id_: str, request: Request, start: Floats | None = None) -> Future[TimedPlan]:
        """From `start`, or else from where the arm is. It may be settled on the worker's thread."""
        future = Future[TimedPlan]()
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append(_Asked(id_, request, start, future))
        else:
            future.set_exception(RejectedError(f"{_MOST_WAITING} plans are waiting already."))
        return future

    @property
    def are_waiting(self) -> bool:
        return bool(self._waiting)

    def kept(self, plan: KeptPlan) -> tuple[Plan, Request]:
        if (found := self._kept.get(plan.id)) is None:
            raise RejectedError(
                f"There is no plan {plan.id!r}. The controller keeps its last {KEPT:,}."
            )
        return with_stages(self._planner.body, found[0]), found[1]

    def go_on(
        self,
        now: float,
        trouble: str | None,
        is_reaching: bool,
        scene_with: Callable[[tuple[Term, ...]], Callable[[], Scene]],
    ) -> None:
        """An arm that is braking is waited for, or the plan would be stale at once."""
        motion, readings = self._motion, self._readings
        while self._waiting and (self._job is None or self._job.done()):
            self._kept.pop(self._waiting[0].id, None)  # or a refusal would leave an older one
            if trouble is not None:
                self._waiting.popleft().future.set_exception(RejectedError(trouble))
                continue
            start = self._waiting[0].start
            if start is None and motion.settled:
                start = readings.resting_posture()
            elif start is None and not is_reaching and now < motion.moved_at + _SETTLING:
                return
            asked = self._waiting.popleft()
            asked = asked._replace(start=readings.posture if start is None else start)
            own = tuple(at for at in asked.request.terms if not isinstance(at, NextTarget))
            plan = partial(self._plan, asked, scene_with(own), motion.drive, motion.limits)
            self._job = self._submit(settle, asked.future, plan)

    def _plan(
        self, asked: _Asked, scene: Callable[[], Scene], drive: Drive, limits: MotionLimits
    ) -> TimedPlan:
        body, request = self._planner.body, asked.request
        assert asked.start is not None
        check_length(body.arm, "The start", asked.start)
        following = [term for term in request.terms if isinstance(term, NextTarget)]
        task = scene().for_new_request().task(asked.start, *following[-1:])
        task = self._motion.attainable_for(request.target, task)
        seed = self._settings.seed if request.seed is None else request.seed
        plan = self._planner.plan_goal(request.target, task, seed)
        if not isinstance(request.target, Target):
            check_for_drive(body.arm, request.target, drive, limits)
        timed = timed_plan(body, plan, task, limits, self._settings.period)
        self._kept[asked.id] = plan.lightened(), request
        if len(self._kept) > KEPT:
            self._kept.popitem(last=False)
        return replace(timed, trajectory=timed.trajectory.sampled())
