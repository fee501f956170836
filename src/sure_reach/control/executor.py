"""The executor owns each request from its receipt to its last state. It knows no ROS."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent import futures
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.control.agreement import Agreement, RestCheck
from sure_reach.control.arrival import Arrival, Verdict
from sure_reach.control.interlocks import Interlocks
from sure_reach.control.jobs import at_once
from sure_reach.control.motion import Motion
from sure_reach.control.previews import Previews
from sure_reach.control.program import Program, Stretch
from sure_reach.control.reach import ON_A_PATH, Job, Phase, Reach
from sure_reach.control.readings import Readings
from sure_reach.control.scene import Scene
from sure_reach.control.signals import (
    CANCELLED,
    CLIENT_GONE,
    CLIENT_TIMEOUT,
    OLDEST_READING,
    Answer,
    Drive,
    DriveState,
    Report,
    Settings,
    Step,
    TakenUp,
)
from sure_reach.control.stepper import Stepper
from sure_reach.control.timing import TimedPlan, timed_plan
from sure_reach.control.tracker import Tracker
from sure_reach.control.tracking import Progress, Tracking
from sure_reach.geometry.postures import distance_to
from sure_reach.planners.pipeline import Planner
from sure_reach.planners.plan import Plan
from sure_reach.planners.sequence.posture_sets import StepSets
from sure_reach.planners.sequence.rechecking import rechecked
from sure_reach.task.failure import (
    BlockedError,
    ReachError,
    RejectedError,
    StalledError,
    State,
    UnreachableError,
)
from sure_reach.task.regions import JointRegion, PoseRegion, PostureSet, Target, fitted_region
from sure_reach.task.request import KeptPlan, Request
from sure_reach.task.shapes.obstacle import Obstacle
from sure_reach.task.steps import placed_failure
from sure_reach.task.task import Term
from sure_reach.task.terms import NextTarget

_MOST_RESTARTS = 5
_MOST_STRAYS = 5
_MOST_CORRECTIONS = 25
_MOST_TWITCHES = 10
_MOST_SETBACKS = 50
_LEAST_CORRECTION = 0.05  # of the wanted one
_ANSWER_TIME = 0.35  # seconds that a driver gets to act on a small correction
_DRAG_STEP = 0.1  # metres between two targets of one drag
_DRAG_TURN = 0.3  # the same in radians, for postures
_HEADWAY = 0.1  # radians
_NEARLY_THERE = 0.02  # metres
_RESTLESS = "The arm does not come to rest at the end of its path."
_DEFAULTS = Settings()


class Executor:
    """Call `step` once a period. Times are seconds on any steady clock. Not thread-safe.

    Plans are made on `worker`, or without one inside the call that needs them.
    """

    def __init__(
        self,
        planner: Planner,
        settings: Settings = _DEFAULTS,
        worker: futures.Executor | None = None,
    ) -> None:
        self._body = body = planner.body
        self._planner, self._settings = planner, settings
        self._submit: Callable[..., futures.Future[Any]]
        self._submit = at_once if worker is None else worker.submit
        self._readings, self._tracker = Readings(body), Tracker(body)
        self._motion = Motion(body, settings, self._readings)
        self._stepper = Stepper(body, self._readings, self._motion)
        self._agreement = Agreement(body, settings.tolerance)
        self._rest_check = RestCheck(body, self._readings, self._tracker, self._agreement)
        self.interlocks = Interlocks(settings, self._readings, self._motion)
        self._previews = Previews(planner, settings, self._readings, self._motion, self._submit)
        # A request's own terms outlast it, since the arm may yet brake or give way among them.
        self._standing: tuple[Term, ...] = ()
        self._own: tuple[Term, ...] = ()
        self._scene = self._heeded = Scene.of(body, self._readings.posture, ())
        self._reach: Reach | None = None
        self._job: Job | None = None
        self._next_target: NextTarget | None = None
        self._is_next_withdrawn = False
        self._reports: list[Report] = []
        self._taken_up: TakenUp | None = None
        self._live: Report | None = None
        self._named_trouble: str | None = None

    @property
    def scene(self) -> Scene:
        """Another object after each change."""
        return self._scene

    @property
    def client(self) -> str:
        """Of the request under way, if it has one."""
        return "" if self._reach is None else self._reach.request.client

    @property
    def awaits_plan(self) -> bool:
        return self._job is not None or self._reach is not None or self._previews.are_waiting

    def is_idle(self, now: float) -> bool:
        """Whether nothing would change if time stood still."""
        is_resting = self._motion.settled and not self._motion.busy
        return self._reach is None and is_resting and not self.interlocks.is_holding_off(now)

    def observe(self, now: float, posture: Floats) -> None:
        # Even a pushed arm is not believed to move at much more than twice its limit.
        limit = min(self._settings.max_joint_speed, self._motion.drive.max_joint_speed)
        fault = self._readings.add(now, np.asarray(posture, dtype=float), max(2 * limit, 1.5))
        self.interlocks.bad_reading = fault
        if fault is not None:
            self.halt(fault)
        else:
            self._tracker.add_posture(now, self._readings.posture)
            self._rest_check.poll(now)

    def observe_side_joints(self, now: float, positions: Mapping[str, float]) -> None:
        self._stepper.observe(now, positions)

    def observe_hand(
        self, now: float, position: Floats, stamp: float = 0.0, joints_stamp: float = 0.0
    ) -> None:
        """`position` is a `measured_point`.

        The stamps are the sample's and the newest joint reading's, in seconds, or 0 for none.
        """
        self._tracker.add(now, np.array(position, dtype=float), stamp, joints_stamp)

    def observe_drive(self, now: float, drive: Drive) -> None:
        before = self._motion.drive
        if drive.state == DriveState.ENABLED and drive.halts != before.halts:
            # The statuses that said so were lost.
            reason = "It has since been enabled again."
            self.observe_drive(now, replace(drive, state=DriveState.DISABLED, reason=reason))
            before = self._motion.drive
        self.interlocks.halts += drive.halts != before.halts and self._motion.drive_time > -np.inf
        self._motion.observe_drive(now, drive)
        if (refusal := self.interlocks.drive_refusal()) is not None:
            self.halt(refusal)
        elif drive.missed != before.missed:
            self._start_again(now, drive.unfollowed)

    def observe_client(self, now: float, client: str) -> None:
        if self._reach is not None and client == self.client:
            self._reach.heard_at = now

    def set_terms(self, terms: Iterable[Term], deleted: Collection[str] = ()) -> None:
        """Replace the standing task terms. If that raises, the old ones stay.

        Obstacles with the `deleted` names are new, even if they look as before.
        """
        standing = tuple(terms)
        try:
            self._set_scene(self._scene_with(standing + self._own, deleted), standing, self._own)
        except RejectedError as error:
            self._set_scene(self._scene_with(standing, deleted), standing, ())
            self._end(State.BLOCKED, str(error))

    def set_next_target(self, next_target: NextTarget | None) -> None:
        """Shape the end of the current reach or, if there is none, of the coming one.

        None withdraws it.
        """
        self._next_target, self._is_next_withdrawn = next_target, next_target is None

    def submit_next(self, now: float, answer: Answer, weight: float) -> None:
        """The same, from the posture memory. A failure leaves the current reach alone."""
        outcome, is_old = answer.outcome, (answer.halts or 0) < self.interlocks.halts
        if outcome is None:
            self.set_next_target(None)
        elif isinstance(outcome, ReachError):
            self._reject(answer, f"The next target is left out. {outcome}")
        elif not isinstance(outcome, PostureSet):
            self._reject(answer, "A next target has no steps.")
        elif is_old and (refusal := self.interlocks.admission(now, answer.halts)):
            self._reject(answer, refusal)
        else:
            self.set_next_target(NextTarget(outcome, weight))

    def submit(self, now: float, *requests: Answer) -> None:
        """Each is acknowledged. Unless it is rejected, it replaces the one before."""
        before = self._reach
        self._heed_side_joints(now)
        for request in requests:
            try:
                self._take(now, request)
            except RejectedError as error:
                self._reject(request, str(error), error.step)
        if self._reach in (None, before):
            return
        if self._motion.trajectory is None or self._motion.trajectory.still:
            self._heed_scene()  # else the next step does, from where the arm has got to
        if self._heeded is self._scene:
            with suppress(ReachError):  # the next step meets it again, and answers
                self._ask_for_plan(now, self._reach)

    def preview(
        self, now: float, id_: str, request: Request, start: Floats | None = None
    ) -> futures.Future[TimedPlan]:
        """Plan it and move nothing, whether or not the drive is enabled."""
        future = self._previews.ask(id_, request, start)
        self._heed_side_joints(now)
        self._preview_next(now)
        return future

    def cancel(self, id_: str) -> None:
        """Halt, if the request under way has this id. The next may follow at once."""
        if self._reach is not None and id_ == (
            self._reach.request.id or str(self._reach.request.stamp)
        ):
            self.halt(CANCELLED)

    def stop(self, now: float, reason: str) -> None:
        """Halt, and reject requests until none has come for `HOLD_OFF` seconds."""
        self.interlocks.count_stop(now)
        self._next_target = None
        if self._reach is None:
            self._report(Report(State.STOPPED, reason=reason))
        self.halt(reason)
        self._motion.stand()

    def halt(self, reason: str) -> None:
        """Brake along the path, and end the current reach as stopped."""
        self._end(State.STOPPED, reason)

    def inhibit(self, reason: str | None) -> None:
        """Halt, and reject requests for this reason until it is None again."""
        self.interlocks.inhibition = reason
        if reason is not None:
            self.halt(reason)

    def step(self, now: float) -> Step:
        self._motion.catch_up(now)
        if (silence := self.interlocks.silence(now)) is not None:
            self.halt(silence)
        if self._reach is not None and self.client and now > self._reach.heard_at + CLIENT_TIMEOUT:
            self.halt(CLIENT_GONE)
        is_cut_off = self._motion.drive.hardware and now - self._readings.time > OLDEST_READING
        if is_cut_off:
            self._start_again(now)
        self._report_readiness(now)
        self._heed_side_joints(now)
        self._heed_scene()
        if self._reach is not None and not is_cut_off:
            self._advance(now, self._reach)
        self._preview_next(now)
        grip = self._stepper.grip if self._is_gripping else None
        commands = self._motion.command(now, self._heeded.checker)
        step = Step(*commands, self._reports, self._taken_up, grip)
        self._reports, self._taken_up = [], None
        return step

    # Order, superseding and answers.

    def _take(self, now: float, request: Answer) -> None:
        outcome, own = request.outcome, request.terms
        if (refusal := self.interlocks.admission(now, request.halts)) is not None:
            raise RejectedError(refusal)
        if outcome is None or isinstance(outcome, RejectedError):
            raise outcome or RejectedError("Only a next target can be withdrawn.")
        is_refused, given = isinstance(outcome, ReachError), None
        if isinstance(outcome, KeptPlan):
            given, asked = self._previews.kept(outcome)
            steps = (given.stages[0].step,) if isinstance(asked.target, Target) else asked.target
            outcome, own, request = (
                StepSets(steps, {}),
                asked.terms,
                replace(request, seed=asked.seed),
            )
        *_, following = self._next_target, *(term for term in own if isinstance(term, NextTarget))
        others = tuple(term for term in own if not isinstance(term, NextTarget))
        changes_terms = not is_refused and bool(own or self._own)
        scene = self._scene_for(others)() if changes_terms else self._scene
        if isinstance(outcome, StepSets):
            self._stepper.check(outcome, scene, given)
        if changes_terms:
            if following is not None:
                with suppress(UnreachableError):  # then it changes nothing
                    fitted_region(self._body, following.bare_target)
            self._set_scene(scene, self._standing, others)
        # Steps begin and end at rest, since they go by rules of their own.
        has_steps = isinstance(outcome, StepSets) or bool(self._reach and self._reach.program)
        reason = "A new target replaced this one."
        self._end(State.SUPERSEDED, reason, brake=is_refused or has_steps)
        if isinstance(outcome, ReachError):
            report = Report(outcome.state, request.stamp, str(outcome), id=request.id)
            return self._report(replace(report, step=outcome.step, details=outcome.details()))
        progress = Progress(now, self._settings.stall_timeout)
        if isinstance(outcome, StepSets):
            posture, program = self._readings.posture, Program(outcome, given)
            self._reach = Reach(request, None, None, progress, posture, program)
        else:
            self._reach = Reach(request, outcome, following, progress, self._readings.posture)
        self._scene, self._reach.heard_at = self._scene.for_new_request(), now
        self._next_target, self._is_next_withdrawn = None, False
        return self._report(self._report_on(self._reach, State.PLANNING))

    def _reject(self, request: Answer, reason: str, step: int | None = None) -> None:
        self._reports.append(
            Report(State.REJECTED, request.stamp, reason, id=request.id, step=step)
        )
        if self._reach is not None and self._live is not None:
            self._reports.append(self._report_on(self._reach, self._live.state))

    def _end(
        self, state: State, reason: str = "", brake: bool = True, error: ReachError | None = None
    ) -> None:
        if self._reach is not None:
            report = self._report_on(self._reach, state, reason)
            if error is not None:
                report = replace(report, step=error.step, details=error.details())
            self._report(report)
            self._reach = None
            if brake:
                self._motion.brake()

    def _report_on(self, reach: Reach, state: State, reason: str = "") -> Report:
        request, search = reach.request, reach.planned[1].search if reach.planned else ""
        tolerance = (reach.verdict or self._settings).tolerance
        step = None if reach.program is None else reach.program.step
        return Report(
            state, request.stamp, reason, self._error(reach), tolerance, request.id, search, step
        )

    def _report(self, report: Report) -> None:
        self._reports.append(report)
        self._live = report

    def _error(self, reach: Reach) -> float:
        """Metres from the hand to the target, as last judged or else on the body model."""
        if reach.verdict is not None:
            return reach.verdict.error
        if reach.goals is None:
            return math.nan
        return distance_to(self._body, reach.goals.target, self._readings.posture)

    def _report_readiness(self, now: float) -> None:
        """Between reaches, the status names what is wrong, and says `idle` once that is over."""
        live, locks = self._live, self.interlocks
        trouble, refusal = locks.trouble(now), locks.drive_refusal()
        if trouble is None and self._motion.drive.state == DriveState.FAULT:
            trouble = refusal
        if trouble is not None:
            is_starting = live is None and locks.inhibition is None and refusal != trouble
            if not is_starting and trouble not in (self._named_trouble, live and live.reason):
                self._report(Report(State.STOPPED, reason=trouble))
        elif self._reach is None and (
            live is None
            or self._named_trouble is not None
            or (live.state == State.IDLE and live.reason != (refusal or ""))
        ):
            self._report(Report(State.IDLE, reason=refusal or ""))
        self._named_trouble = trouble

    # What may end a plan.

    def _scene_with(self, terms: tuple[Term, ...], deleted: Collection[str] = ()) -> Scene:
        return self._scene.with_terms(self._readings.posture, terms, deleted)

    def _scene_for(self, own: tuple[Term, ...]) -> Callable[[], Scene]:
        """What makes it, on any thread. A caller may move its own obstacles between requests."""
        scene, posture = self._scene, self._readings.posture
        if not (own or self._own):
            return lambda: scene
        are_unchanged = not any(isinstance(term, Obstacle) for term in own)
        return partial(scene.with_terms, posture, self._standing + own, are_unchanged=are_unchanged)

    def _preview_next(self, now: float) -> None:
        trouble = self.interlocks.trouble(now)
        self._previews.go_on(now, trouble, self._reach is not None, self._scene_for)

    def _set_scene(self, scene: Scene, standing: tuple[Term, ...], own: tuple[Term, ...]) -> None:
        old, self._scene = self._scene, scene
        self._standing, self._own = standing, own
        if self._scene.other_terms != old.other_terms:
            self._motion.brake()

    def _heed_side_joints(self, now: float) -> None:
        self._scene = self._stepper.with_side_joints(now, self._scene, self._is_gripping)

    @property
    def _is_gripping(self) -> bool:
        return self._reach is not None and self._reach.phase is Phase.GRIPPING

    def _heed_scene(self) -> None:
        checker, trajectory = self._scene.checker, self._motion.on_path
        if self._scene is not self._heeded and trajectory is not None:
            # An arm that waits for its plan may stand inside a margin, which that plan will leave.
            is_planning = self._reach is not None and self._reach.phase not in ON_A_PATH
            if (is_planning and trajectory.remaining == 0) or trajectory.is_clear(checker):
                trajectory.adapt_speed(checker)
            else:
                self._motion.brake()
        self._heeded = self._scene

    def _start_again(self, now: float, unfollowed: str = "") -> None:
        """Hardware stops short when paths ahead are lost or old, or when the arm stands still."""
        had_path, reach, posture = self._motion.let_go(now), self._reach, self._readings.posture
        if reach is None:
            return
        self._enter(now, reach, Phase.PLANNING)
        if (np.abs(posture - reach.restarted_at) > _HEADWAY * self._body.arm.joint_scales).any():
            reach.restarted_at, reach.restarts = posture, Counter()
        reach.restarts.update(standstill=int(bool(unfollowed)), any=int(had_path))
        if reach.restarts["standstill"] > 1:
            reason = (
                f"The arm does not follow: {unfollowed} stands as its setpoint moves. "
                "It is jammed, or the driver's controller is inactive."
            )
            self._end(State.STALLED, reason)
        elif reach.restarts["any"] > _MOST_RESTARTS:
            self.halt("Paths ahead or joint_states keep being lost or late on their way.")

    # The phases.

    def _enter(self, now: float, reach: Reach, phase: Phase) -> None:
        reach.phase, reach.progress = phase, Progress(now, self._settings.stall_timeout)
        if phase is Phase.PLANNING:
            reach.verdict = None

    def _advance(self, now: float, reach: Reach) -> None:
        has_news = self._next_target is not None or (self._is_next_withdrawn and reach.next_target)
        # Near its end a reach keeps the next target that it has, or a stream would prolong it.
        has_news = has_news and reach.program is None
        if has_news and (reach.next_target is None or self._error(reach) > _NEARLY_THERE):
            reach.next_target = self._next_target
            self._enter(now, reach, Phase.PLANNING)
        self._next_target, self._is_next_withdrawn = None, False
        try:
            self._do_phase(now, reach, self._motion.track(self._scene.checker))
        except ReachError as error:
            if reach.program is not None:
                error = reach.program.failure(self._body, error)
            elif reach.goals is not None:
                error = placed_failure(self._body, error, reach.goals.target)
            was_gripping = self._is_gripping
            self._end(error.state, str(error), error=error)
            if isinstance(error, StalledError) and not was_gripping:
                self._motion.give_way()
        except Exception as error:
            self.halt(f"The controller failed: {error!r}.")
            raise
        live, step = self._live, None if reach.program is None else reach.program.step
        if self._reach is reach and (
            live is None or (reach.state, step) != (live.state, live.step)
        ):
            self._report(self._report_on(reach, reach.state))

    def _do_phase(self, now: float, reach: Reach, tracking: Tracking | None) -> None:
        motion, trajectory = self._motion, self._motion.trajectory
        if reach.program and trajectory and tracking and reach.phase in ON_A_PATH:
            reach.program.observe(trajectory.remaining)
            self._stepper.watch_keep(reach.program, tracking)
        if tracking is not None and tracking.strayed:
            reason = f"The arm keeps leaving its path, most of all {tracking.joint}."
            reach.count("strays", _MOST_STRAYS, StalledError(reason))
            motion.brake()
            self._enter(now, reach, Phase.PLANNING)
        elif tracking is not None and tracking.waited > self._settings.stall_timeout:
            raise StalledError(tracking.why_behind)
        elif reach.phase is Phase.PLANNING:
            self._plan(now, reach)
        elif reach.program is not None and reach.phase not in ON_A_PATH:
            self._do_steps(now, reach, reach.program)
        elif tracking is None or trajectory is None:
            _count_setback(reach)
            self._enter(now, reach, Phase.PLANNING)
        elif reach.progress.is_stuck(
            now, trajectory.remaining + tracking.lag, motion.drive.scaling, trajectory.timed_speed
        ):
            is_behind = trajectory.remaining or motion.drive.moving
            raise StalledError(tracking.why_behind if is_behind else _RESTLESS)
        elif trajectory.remaining == 0 and motion.settled:
            self._settle(now, reach)
        elif reach.phase is Phase.SETTLING:
            reach.phase = Phase.FOLLOWING
            reach.count("twitches", _MOST_TWITCHES, StalledError(_RESTLESS))

    def _plan(self, now: float, reach: Reach) -> None:
        self._collect_plan(now, reach)
        if reach.phase is Phase.PLANNING:
            self._ask_for_plan(now, reach)
            self._collect_plan(now, reach)
        if reach.program is not None and reach.phase is Phase.STEPPING:
            self._do_steps(now, reach, reach.program)
        is_braking = self._motion.trajectory is not None and not self._motion.trajectory.still
        if reach.phase is Phase.PLANNING and not is_braking and reach.progress.is_stuck(now):
            raise StalledError(
                "The arm does not come to rest at its setpoint, so no plan can start."
            )

    def _ask_for_plan(self, now: float, reach: Reach) -> None:
        """Start planning, if the planner is free and there is a place to start from."""
        motion, scene, following = self._motion, self._scene, reach.next_target
        if self._job is not None:
            return self._enter(now, reach, Phase.PLANNING)
        if reach.program is not None and not motion.settled:
            return motion.brake()
        if (trajectory := motion.on_path) is not None and reach.program is None:
            trajectory.cut_short(scene.checker)
        elif motion.busy or not motion.settled:
            return None
        elif motion.is_pushing:
            return motion.give_way()
        else:
            trajectory = motion.set_out(scene.checker)
        start, activation = trajectory.end.copy(), None
        task, goals = scene.task(start, *filter(None, [following])), reach.goals
        seed = self._settings.seed if reach.request.seed is None else reach.request.seed
        if (program := reach.program) is not None:
            task, body, limits = motion.attainable_for(program, task), self._body, motion.limits
            plan_of = partial(
                self._planner.plan_steps, program.remainder(body.arm, start), task, seed
            )
            if program.given is not None and not program.has_begun:
                plan_of = partial(rechecked, body, program.given, task)
            period = self._settings.period
            future = self._submit(lambda: timed_plan(body, plan_of(), task, limits, period))
            self._job = Job(future, trajectory, program, None, scene, task)
            return None
        assert goals is not None
        task = motion.attainable_for(goals.target, task)
        if reach.planned is not None:
            job, plan = reach.planned
            activation = (
                plan.activation if (job.scene, job.next_target) == (scene, following) else None
            )
        future = self._submit(self._planner.plan, start, goals, task, seed, activation)
        self._job = Job(future, trajectory, goals, following, scene, task)
        return None

    def _collect_plan(self, now: float, reach: Reach) -> None:
        if (job := self._job) is None or not job.future.done():
            return
        self._job = None
        if job.trajectory is not self._motion.on_path:
            return
        self._enter(now, reach, Phase.PLANNING)
        if job.goals is reach.program and reach.program is not None:
            plan = job.future.result()
            assert isinstance(plan, TimedPlan)
            reach.program.take(plan.stages, job.scene)
            reach.phase, reach.planned = Phase.STEPPING, (job, plan)
            self._taken_up = TakenUp(reach.request.stamp, plan.trajectory, plan.goals)
        elif job.goals is reach.goals and job.next_target is reach.next_target:
            if not self._follow(reach, job, plan := job.future.result()):
                _count_setback(reach)
                return
            reach.phase, reach.planned = Phase.FOLLOWING, (job, plan)
            target, end = plan.goals.target, plan.path[-1]
            reach.arrival = Arrival(self._body, self._settings, target, end, job.task)
        elif job.future.exception() is None and self._is_drag(job, reach):
            # Under a drag each plan is a little out of date, and waiting would never end.
            self._follow(reach, job, job.future.result())

    def _is_drag(self, job: Job, reach: Reach) -> bool:
        if isinstance(job.goals, Program) or reach.program or reach.goals is None:
            return False
        match [goals.target.region(self._body) for goals in (job.goals, reach.goals)]:
            case PoseRegion() as old, PoseRegion() as new:
                return math.dist(old.position, new.position) < _DRAG_STEP
            case JointRegion(old_posture), JointRegion(new_posture):
                turns = np.abs(self._readings.shortest(new_posture - old_posture))
                return bool((turns < _DRAG_TURN * self._body.arm.joint_scales).all())
        return False

    def _follow(self, reach: Reach, job: Job, plan: Plan) -> bool:
        checker, path = self._scene.checker, self._motion.within_limits(plan.path)
        is_checked = job.scene is self._scene and np.array_equal(path, plan.path)
        if not is_checked and not self._scene.is_clear(path):
            if job.scene is self._scene:
                raise BlockedError("The only way found needs a setpoint beyond a joint's limit.")
            return False
        job.trajectory.extend(path, checker)
        goals = plan.goals if job.goals is reach.goals else reach.goals or plan.goals
        self._taken_up = TakenUp(reach.request.stamp, job.trajectory.in_full(), goals)
        return True

    def _settle(self, now: float, reach: Reach) -> None:
        assert reach.arrival is not None
        if reach.phase is not Phase.SETTLING:
            self._enter(now, reach, Phase.SETTLING)
            reach.resting_since = self._readings.resting_since()
        tracked, since = None, reach.resting_since
        if reach.arrival.uses_tracker:
            if self._tracker.worth_waiting(now, since, self._settings.tolerance / 3):
                return self._enter(now, reach, Phase.SETTLING)
            tracked = self._tracker.mean(since)
        reach.verdict = reach.arrival.judge(self._readings, tracked, self._agreement)
        if reach.verdict.arrived and reach.program is not None:
            reach.program.shift = reach.verdict.shift
            self._finish_step(now, reach, reach.program)
        elif reach.verdict.arrived:
            self._end(State.REACHED)
        elif now - self._motion.moved_at > _ANSWER_TIME:
            self._correct(now, reach, reach.verdict)
        return None

    def _correct(self, now: float, reach: Reach, verdict: Verdict) -> None:
        motion, checker, arm = self._motion, self._scene.checker, self._body.arm
        posture, miss = self._readings.posture, f"{1000 * verdict.error:.1f} mm"
        joint = arm.joint_names[(np.abs(verdict.aim - posture) / arm.joint_scales).argmax()]
        stays = f"The hand stays {miss} from the target,"
        left_short = StalledError(f"{stays} and {joint} does not follow the corrections.")
        reach.count("corrections", _MOST_CORRECTIONS, left_short)
        if motion.error.is_held(motion.setpoint):
            raise left_short
        gain = math.dist(*self._body.hand_position([posture, verdict.aim]))
        is_idle = gain < _LEAST_CORRECTION * (verdict.error - verdict.tolerance)
        if is_idle and reach.tries["corrections"] > 1:
            raise StalledError(
                f"{stays} which the tracker shows to be out of reach from this posture."
            )
        trajectory = motion.set_out(checker, correcting=True)
        end, wanted = motion.short_of_windup(checker, verdict.aim), verdict.aim - trajectory.end
        if (end - trajectory.end) @ wanted < _LEAST_CORRECTION * wanted @ wanted:
            raise left_short
        path = motion.within_limits(np.array([trajectory.end, end]))
        if is_clear := checker.is_clear(path):
            trajectory.extend(path, checker)
        elif (contact := checker.contact(path[-1])) is not None:
            raise BlockedError(f"On the last {miss}, {contact}.", contact)
        self._enter(now, reach, Phase.FOLLOWING if is_clear else Phase.PLANNING)

    def _do_steps(self, now: float, reach: Reach, program: Program) -> None:
        if reach.phase is Phase.GRIPPING:
            if (scene := self._stepper.gripped(now, program, self._scene)) is not None:
                self._scene = scene
                self._finish_step(now, reach, program)
        elif self._motion.settled and not self._motion.busy:
            self._begin_step(now, reach, program)
        elif reach.progress.is_stuck(now):
            raise StalledError(_RESTLESS)

    def _begin_step(self, now: float, reach: Reach, program: Program) -> None:
        phase, self._scene = self._stepper.begin(now, program, self._scene)
        self._enter(now, reach, phase)
        if phase is Phase.PLANNING:
            error = BlockedError("The arm or the scene keeps changing from what was planned for.")
            return reach.count("setbacks", _MOST_SETBACKS, error)
        program.has_begun = True
        if phase is Phase.STEPPING:
            self._finish_step(now, reach, program)
        elif phase is Phase.FOLLOWING:
            last = Stretch.first_of(program.stages).stages[-1]
            assert reach.planned is not None and last.goals is not None
            self._heeded, reach.goals, reach.verdict = self._scene, last.goals, None
            task, target = reach.planned[0].task, program.arrival_target(last)
            reach.arrival = Arrival(self._body, self._settings, target, last.path[-1], task)
            whole = self._taken_up and self._taken_up.trajectory
            self._taken_up = TakenUp(reach.request.stamp, whole, last.goals)
        return None

    def _finish_step(self, now: float, reach: Reach, program: Program) -> None:
        program.finish()
        reach.tries = Counter()
        self._enter(now, reach, Phase.STEPPING)
        if not program.stages:
            self._end(State.REACHED, program.remark)
        elif goals := Stretch.first_of(program.stages).stages[-1].goals:
            reach.goals, reach.verdict = goals, None  # the next report gives the distance to go


def _count_setback(reach: Reach) -> None:
    error = BlockedError("The obstacles keep moving into each new path.")
    reach.count("setbacks", _MOST_SETBACKS, error)
