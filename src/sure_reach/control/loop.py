"""The reach loop: it alone decides whether the arm may move, and answers every target."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.agreement import Agreement, RestCheck
from sure_reach.control.motion import Motion
from sure_reach.control.planning_job import Planning
from sure_reach.control.reach import Reach, Workings
from sure_reach.control.readings import Readings
from sure_reach.control.signals import OLDEST_READING, Drive, DriveState, Report, Settings, Step
from sure_reach.control.surroundings import Surroundings
from sure_reach.control.tracker import Tracker
from sure_reach.planners.pipeline import Planner
from sure_reach.task.failure import ReachError, RejectedError, StalledError, State
from sure_reach.task.regions import PostureSet
from sure_reach.task.task import Term
from sure_reach.task.terms import NextTarget

HOLD_OFF = 2.0  # seconds without a target after `stop`, before one is taken again
_DRIVE_TIMEOUT = 1.0
_MOST_RESTARTS = 5
_DEFAULTS = Settings()


class ReachLoop:
    """Call `step` once a period. Times are seconds on any steady clock. Not thread-safe.

    Plans are made on `executor`, or without one inside the call that needs them.
    """

    def __init__(
        self,
        body: Body,
        planner: Planner,
        settings: Settings = _DEFAULTS,
        executor: Executor | None = None,
    ) -> None:
        self._body, self._settings = body, settings
        self._readings = Readings(body)
        self._motion = Motion(body, settings, self._readings)
        self._workings = Workings(
            body,
            settings,
            self._readings,
            Tracker(body),
            Agreement(body, settings.tolerance),
            self._motion,
            Planning(planner, executor, settings.seed),
            Surroundings.of(body, ()),
        )
        self._rest_check = RestCheck(
            body, self._readings, self._workings.tracker, self._workings.agreement
        )
        self._heeded = self._workings.surroundings
        self._reach: Reach | None = None
        self._next_target: NextTarget | None = None
        self._is_next_withdrawn = False
        self._reports: list[Report] = []
        self._live: Report | None = None
        self._held_off_until = -np.inf
        self._inhibition: str | None = None
        self._bad_reading: str | None = None
        self._named_trouble: str | None = None
        self.goals: PostureSet | None = None  # as the latest plan refined them

    def observe(self, now: float, posture: Floats) -> None:
        # Even a pushed arm is not believed to move at much more than twice its limit.
        limit = min(self._settings.max_joint_speed, self._motion.drive.max_joint_speed)
        reading = np.asarray(posture, dtype=float)
        self._bad_reading = self._readings.add(now, reading, max(2 * limit, 1.5))
        if self._bad_reading is not None:
            self.halt(self._bad_reading)
        else:
            self._workings.tracker.add_posture(now, self._readings.posture)
            self._rest_check.poll(now)

    def observe_hand(
        self, now: float, position: Floats, stamp: float = 0.0, joints_stamp: float = 0.0
    ) -> None:
        """The stamps are the sample's and the newest joint reading's, in seconds, or 0 for none."""
        self._workings.tracker.add(now, np.array(position, dtype=float), stamp, joints_stamp)

    def observe_drive(self, now: float, drive: Drive) -> None:
        if drive.state == DriveState.ENABLED and drive.halts != self._motion.drive.halts:
            # The statuses that said so were lost.
            reason = "It has since been enabled again."
            self.observe_drive(now, replace(drive, state=DriveState.DISABLED, reason=reason))
        has_missed = drive.missed != self._motion.drive.missed
        self._motion.observe_drive(now, drive)
        if (refusal := self._drive_refusal()) is not None:
            self.halt(refusal)
        elif has_missed:
            self._start_again(now, drive.unfollowed)

    def set_terms(self, terms: Iterable[Term]) -> None:
        """Replace the standing task terms. If that raises, the old ones stay."""
        old, new = self._workings.surroundings, Surroundings.of(self._body, terms)
        self._workings.surroundings = new
        if new.differs_beyond_obstacles(old):
            self._motion.brake()

    def set_next_target(self, next_target: NextTarget | None) -> None:
        """Shape the end of the current reach or, if there is none, of the coming one.

        None withdraws it.
        """
        self._next_target, self._is_next_withdrawn = next_target, next_target is None

    def reach(self, now: float, goals: PostureSet, target_id: int) -> None:
        """Go to a new target, in place of the current one."""
        if not self._admits(now, target_id):
            return
        self._end(State.SUPERSEDED, "A new target replaced this one.", brake=False)
        self._reach, self.goals = Reach(now, target_id, goals, self._workings), goals
        self._reach.next_target, self._next_target = self._next_target, None
        self._report_on(self._reach, State.PLANNING)
        if self._heeded is self._workings.surroundings:
            self._reach.ask_for_plan(now)

    def refuse(self, now: float, target_id: int, error: ReachError) -> None:
        """Answer a target that has no postures. Only after a rejected one does the reach go on."""
        if not self._admits(now, target_id):
            return
        if isinstance(error, RejectedError):
            self._reject(target_id, str(error))
        else:
            self._end(State.SUPERSEDED, "A new target replaced this one.")
            self._report(Report(error.state, target_id, str(error)))

    def stop(self, now: float, reason: str) -> None:
        """Halt, and reject targets until none has come for `HOLD_OFF` seconds."""
        self._held_off_until, self._next_target = now + HOLD_OFF, None
        if self._reach is None:
            self._report(Report(State.STOPPED, reason=reason))
        self.halt(reason)
        self._motion.stand()

    def halt(self, reason: str) -> None:
        """Brake along the path, and end the current reach as stopped."""
        self._end(State.STOPPED, reason)

    def inhibit(self, reason: str | None) -> None:
        """Halt, and reject targets for this reason until it is None again."""
        self._inhibition = reason
        if reason is not None:
            self.halt(reason)

    def step(self, now: float) -> Step:
        self._motion.catch_up(now)
        if (silence := self._silence(now)) is not None:
            self.halt(silence)
        is_cut_off = self._motion.drive.hardware and now - self._readings.time > OLDEST_READING
        if is_cut_off:
            self._start_again(now)
        self._report_readiness(now)
        self._heed_surroundings()
        new_path = None if self._reach is None or is_cut_off else self._advance(now, self._reach)
        activations, path_ahead = self._motion.command(now, self._heeded.checker)
        reports, self._reports = self._reports, []
        return Step(activations, path_ahead, reports, new_path)

    def _start_again(self, now: float, unfollowed: str = "") -> None:
        """Hardware stops short when paths ahead are lost or old, or when the arm stands still."""
        had_path = self._motion.let_go(now)
        if self._reach is not None:
            self._reach.plan_again(now)
            if unfollowed and self._reach.count_restart("standstill") > 1:
                reason = (
                    f"The arm does not follow: {unfollowed} stands as its setpoint moves. "
                    "It is jammed, or the driver's controller is inactive."
                )
                self._end(State.STALLED, reason)
            elif had_path and self._reach.count_restart("any") > _MOST_RESTARTS:
                self.halt("Paths ahead or joint_states keep being lost or late on their way.")

    def _report_readiness(self, now: float) -> None:
        """Between reaches, the status names what is wrong, and says `idle` once that is over."""
        live, refusal = self._live, self._drive_refusal()
        trouble = self._inhibition or self._silence(now)
        if trouble is None and self._motion.drive.state == DriveState.FAULT:
            trouble = refusal
        if trouble is not None:
            is_starting = live is None and self._inhibition is None and refusal != trouble
            if not is_starting and trouble not in (self._named_trouble, live and live.reason):
                self._report(Report(State.STOPPED, reason=trouble))
        elif self._reach is None and (
            live is None
            or self._named_trouble is not None
            or (live.state == State.IDLE and live.reason != (refusal or ""))
        ):
            self._report(Report(State.IDLE, reason=refusal or ""))
        self._named_trouble = trouble

    def _advance(self, now: float, reach: Reach) -> Floats | None:
        if self._next_target is not None or (self._is_next_withdrawn and reach.next_target):
            reach.anticipate(now, self._next_target)
        self._next_target, self._is_next_withdrawn = None, False
        try:
            reach.advance(now)
        except ReachError as error:
            self._end(error.state, str(error))
            if isinstance(error, StalledError):
                self._motion.give_way()
            return None
        except Exception as error:
            self.halt(f"The controller failed: {error!r}.")
            raise
        self.goals = reach.goals
        if reach.state == State.REACHED:
            self._end(State.REACHED)
        elif self._live is None or reach.state != self._live.state:
            self._report_on(reach, reach.state)
        new_path, reach.new_path = reach.new_path, None
        return new_path

    def _heed_surroundings(self) -> None:
        surroundings, trajectory = self._workings.surroundings, self._motion.on_path
        if surroundings is not self._heeded and trajectory is not None:
            # An arm that waits for its plan may stand inside a margin, which that plan will leave.
            is_planning = self._reach is not None and self._reach.state == State.PLANNING
            if (is_planning and trajectory.remaining == 0) or trajectory.is_clear(
                surroundings.checker
            ):
                trajectory.adapt_speed(surroundings.checker)
            else:
                self._motion.brake()
        self._heeded = surroundings

    def _admits(self, now: float, target_id: int) -> bool:
        reason = self._inhibition or self._silence(now) or self._drive_refusal()
        if now < self._held_off_until:
            self._held_off_until = now + HOLD_OFF
            reason = reason or f"The arm was stopped; send no target for {HOLD_OFF:g} s first."
        if reason is not None:
            self._reject(target_id, reason)
        return reason is None

    def _silence(self, now: float) -> str | None:
        age = now - self._readings.time
        if age == np.inf:
            return self._bad_reading or "No usable joint_states have come yet."
        timeout = self._settings.reading_timeout
        if age > timeout:
            return self._bad_reading or f"The last usable joint_states are over {timeout:g} s old."
        if now - self._motion.drive_time > _DRIVE_TIMEOUT:
            return "No drive_status is coming from arm_simulation or hardware_bridge."
        return None

    def _drive_refusal(self) -> str | None:
        drive = self._motion.drive
        if drive.state == DriveState.ENABLED:
            return None
        what = "is disabled" if drive.state == DriveState.DISABLED else "has a fault"
        return f"The drive {what}. {drive.reason}".strip()

    def _reject(self, target_id: int, reason: str) -> None:
        self._reports.append(Report(State.REJECTED, target_id, reason))
        if self._reach is not None and self._live is not None:
            self._reports.append(replace(self._live, error=self._reach.error))

    def _end(self, state: State, reason: str = "", brake: bool = True) -> None:
        if self._reach is not None:
            self._report_on(self._reach, state, reason)
            self._reach = None
            if brake:
                self._motion.brake()

    def _report_on(self, reach: Reach, state: State, reason: str = "") -> None:
        tolerance = self._settings.tolerance if reach.verdict is None else reach.verdict.tolerance
        self._report(Report(state, reach.target_id, reason, reach.error, tolerance))

    def _report(self, report: Report) -> None:
        self._reports.append(report)
        self._live = report
