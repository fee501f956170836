"""The way to one target: plan, follow, settle, home."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.agreement import Agreement
from sure_reach.control.arrival import Arrival, Verdict
from sure_reach.control.motion import Motion
from sure_reach.control.planning_job import Planning, PlanningJob
from sure_reach.control.readings import REST_WINDOW, Readings
from sure_reach.control.signals import Settings
from sure_reach.control.surroundings import Surroundings
from sure_reach.control.tracker import Tracker
from sure_reach.control.tracking import Progress, Tracking
from sure_reach.task.failure import BlockedError, StalledError, State
from sure_reach.task.regions import PostureSet, Target
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.task import Task
from sure_reach.task.terms import NextTarget

_MOST_STRAYS = 5
_MOST_CORRECTIONS = 25
_LEAST_CORRECTION = 0.05  # of the wanted one
_MOST_TWITCHES = 10
_MOST_SETBACKS = 50
_ANSWER_TIME = 0.35  # seconds that a driver gets to act on a small correction
_DRAG_STEP = 0.1  # metres between two targets of one drag
_DRAG_TURN = 0.3  # the same in radians, for postures
_HEADWAY = 0.1  # radians
_NEARLY_THERE = 0.02  # metres
_RESTLESS = "The arm does not come to rest at the end of its path."


@dataclass
class Workings:
    """What outlives a reach."""

    body: Body
    settings: Settings
    readings: Readings
    tracker: Tracker
    agreement: Agreement
    motion: Motion
    planning: Planning
    surroundings: Surroundings


class Reach:
    """`advance` does one cycle's work, and raises a `ReachError` if the reach fails."""

    def __init__(self, now: float, target_id: int, goals: PostureSet, workings: Workings) -> None:
        self.target_id, self.state = target_id, State.PLANNING
        self.goals = self._recalled = goals
        self.next_target: NextTarget | None = None
        self.verdict: Verdict | None = None
        self.new_path: Floats | None = None
        self._with = workings
        self._arrival: Arrival | None = None  # None while a plan is wanted
        self._progress = Progress(now, workings.settings.stall_timeout)
        self._resting_since: float | None = None
        self._restarted_at, self._restarts = workings.readings.posture, Counter[str]()
        self._strays = self._corrections = self._twitches = self._setbacks = 0

    @property
    def error(self) -> float:
        """Metres from the hand to the target, as last judged or else on the body model."""
        if self.verdict is not None:
            return self.verdict.error
        body, target = self._with.body, self.goals.target
        hand = body.hand_position(self._with.readings.posture)
        return float(np.linalg.norm(hand - target.hand_position(body)))

    def anticipate(self, now: float, next_target: NextTarget | None) -> None:
        """Near its end a reach keeps the next target that it has, or a stream would prolong it."""
        if self.next_target is None or self.error > _NEARLY_THERE:
            self.next_target = next_target
            self.plan_again(now)

    def plan_again(self, now: float) -> None:
        self._arrival = self.verdict = None
        self.state = State.PLANNING
        self._restart_clocks(now)

    def count_restart(self, cause: str) -> int:
        """How often hardware has now stopped short for that cause, since the arm made headway."""
        posture = self._with.readings.posture
        headway = _HEADWAY * self._with.body.arm.joint_scales
        if (np.abs(posture - self._restarted_at) > headway).any():
            self._restarted_at, self._restarts = posture, Counter()
        self._restarts[cause] += 1
        return self._restarts[cause]

    def ask_for_plan(self, now: float) -> None:
        """Start planning, if the planner is free and there is a place to start from."""
        motion, surroundings = self._with.motion, self._with.surroundings
        if self._with.planning.busy:
            return self._restart_clocks(now)
        trajectory = motion.on_path
        if trajectory is not None:
            trajectory.cut_short(surroundings.checker)
        elif motion.busy or not motion.settled:
            return None
        elif motion.is_held or motion.is_wound_up:
            return motion.give_way()
        else:
            trajectory = motion.set_out(surroundings.checker)
        terms = surroundings.terms + ((self.next_target,) if self.next_target else ())
        task = Task.of(self._with.body.arm, trajectory.end, terms)
        if isinstance(self._recalled.target, HandTarget):
            task = motion.attainable(task)
        return self._with.planning.start(trajectory, self._recalled, task, surroundings.checker)

    def advance(self, now: float) -> None:
        motion = self._with.motion
        tracking = motion.track(self._with.surroundings.checker)
        if tracking is not None and tracking.strayed:
            self._recover(now, tracking)
        elif tracking is not None and tracking.waited > self._with.settings.stall_timeout:
            raise StalledError(_why_behind(tracking))
        elif self._arrival is None:
            self._plan(now)
        elif tracking is None or motion.trajectory is None:
            self._count_setback()
            self.plan_again(now)
        elif self._progress.is_stuck(
            now, motion.trajectory.remaining + tracking.lag, motion.drive.scaling
        ):
            is_behind = motion.trajectory.remaining or motion.drive.moving
            raise StalledError(_why_behind(tracking) if is_behind else _RESTLESS)
        elif motion.trajectory.remaining == 0 and motion.settled:
            self._settle(now, self._arrival)
        elif self._resting_since is not None:
            self._resting_since, self._twitches = None, self._twitches + 1
            if self._twitches > _MOST_TWITCHES:
                raise StalledError(_RESTLESS)

    def _recover(self, now: float, tracking: Tracking) -> None:
        self._strays += 1
        if self._strays > _MOST_STRAYS:
            raise StalledError(f"The arm keeps leaving its path, most of all {tracking.joint}.")
        self._with.motion.brake()
        self.plan_again(now)

    def _count_setback(self) -> None:
        self._setbacks += 1
        if self._setbacks > _MOST_SETBACKS:
            raise BlockedError("The obstacles keep moving into each new path.")

    def _plan(self, now: float) -> None:
        self._collect_plan(now)
        if self._arrival is None:
            self.ask_for_plan(now)
            self._collect_plan(now)
        trajectory = self._with.motion.trajectory
        braking = trajectory is not None and not trajectory.still
        if self._arrival is None and not braking and self._progress.is_stuck(now):
            raise StalledError(
                "The arm does not come to rest at its setpoint, so no plan can start."
            )

    def _collect_plan(self, now: float) -> None:
        job = self._with.planning.take_finished()
        if job is None or job.trajectory is not self._with.motion.on_path:
            return
        self._restart_clocks(now)
        if job.goals is self._recalled and job.task.next_target is getattr(
            self._wanted_next(), "target", None
        ):
            plan = job.future.result()
            if self._follow(job, plan.path):
                self.goals, self.state = plan.goals, State.MOVING
                self._arrival = Arrival(
                    self._with.body, self._with.settings, plan.goals.target, plan.path[-1], job.task
                )
            else:
                self._count_setback()
        elif job.future.exception() is None and self._is_near(job.goals.target):
            # Under a drag each plan is a little out of date, and waiting would never end.
            self._follow(job, job.future.result().path)

    def _follow(self, job: PlanningJob, planned: Floats) -> bool:
        checker = self._with.surroundings.checker
        path = self._with.motion.within_limits(planned)
        is_same = np.array_equal(path, planned)
        if not (is_same and checker is job.checker) and not checker.is_clear(path):
            if checker is job.checker:
                raise BlockedError("The only way found needs a setpoint beyond a joint's limit.")
            return False
        job.trajectory.extend(path, checker)
        self.new_path = path
        return True

    def _settle(self, now: float, arrival: Arrival) -> None:
        tracker, motion = self._with.tracker, self._with.motion
        if self._resting_since is None:
            self._restart_clocks(now)
            self._resting_since = now - REST_WINDOW
        since, wanted_uncertainty = self._resting_since, self._with.settings.tolerance / 3
        if arrival.uses_tracker and tracker.worth_waiting(now, since, wanted_uncertainty):
            self._progress = Progress(now, self._with.settings.stall_timeout)
            return
        tracked = tracker.mean(since) if arrival.uses_tracker else None
        self.verdict = arrival.judge(self._with.readings, tracked, self._with.agreement)
        if self.verdict.arrived:
            self.state = State.REACHED
        elif now - motion.moved_at > _ANSWER_TIME:
            self._correct(now, self.verdict)

    def _correct(self, now: float, verdict: Verdict) -> None:
        motion, checker = self._with.motion, self._with.surroundings.checker
        self._corrections += 1
        if self._corrections > _MOST_CORRECTIONS or motion.is_held:
            raise self._left_short(verdict)
        hands = self._with.body.hand_position([self._with.readings.posture, verdict.aim])
        gain, excess = np.linalg.norm(hands[1] - hands[0]), verdict.error - verdict.tolerance
        if self._corrections > 1 and gain < _LEAST_CORRECTION * excess:
            raise StalledError(
                f"The hand stays {1000 * verdict.error:.1f} mm from the target, "
                "which the tracker shows to be out of reach from this posture."
            )
        trajectory = motion.set_out(checker, correcting=True)
        end = motion.short_of_windup(checker, verdict.aim)
        wanted = verdict.aim - trajectory.end
        if (end - trajectory.end) @ wanted < _LEAST_CORRECTION * wanted @ wanted:
            raise self._left_short(verdict)
        path = motion.within_limits(np.array([trajectory.end, end]))
        if checker.is_clear(path):
            trajectory.extend(path, checker)
            self._restart_clocks(now)
        elif (contact := checker.contact(path[-1])) is not None:
            raise BlockedError(f"On the last {1000 * verdict.error:.1f} mm, {contact}.")
        else:
            self.plan_again(now)

    def _left_short(self, verdict: Verdict) -> StalledError:
        arm = self._with.body.arm
        left = np.abs(verdict.aim - self._with.readings.posture) / arm.joint_scales
        return StalledError(
            f"The hand stays {1000 * verdict.error:.1f} mm from the target, "
            f"and {arm.joint_names[left.argmax()]} does not follow the corrections."
        )

    def _restart_clocks(self, now: float) -> None:
        self._progress, self._resting_since = Progress(now, self._with.settings.stall_timeout), None

    def _wanted_next(self) -> NextTarget | None:
        standing = [term for term in self._with.surroundings.terms if isinstance(term, NextTarget)]
        return self.next_target or (standing[-1] if standing else None)

    def _is_near(self, target: Target) -> bool:
        own = self._recalled.target
        if isinstance(own, PostureTarget) and isinstance(target, PostureTarget):
            turns = self._with.readings.shortest(own.posture - target.posture)
            return bool((np.abs(turns) < _DRAG_TURN * self._with.body.arm.joint_scales).all())
        if not (isinstance(own, HandTarget) and isinstance(target, HandTarget)):
            return False
        return bool(np.linalg.norm(own.position - target.position) < _DRAG_STEP)


def _why_behind(tracking: Tracking) -> str:
    return (
        f"The arm does not follow: {tracking.joint} stays {tracking.lag:.3f} behind its setpoint."
    )
