"""The goals of the two actions, from their acceptance until the arm rests."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from sure_reach.api.client.client import Client
from sure_reach.api.client.handle import Handle, StillRunningError
from sure_reach.arrays import Floats
from sure_reach.control.signals import CANCELLED
from sure_reach.errors import SureReachError
from sure_reach.moveit.codes import Code, MoveItError
from sure_reach.moveit.trajectories import Trajectory
from sure_reach.task.failure import ReachError, State
from sure_reach.task.steps import Step
from sure_reach.task.task import Term

_POLL = 0.02  # seconds
_SAMPLING = 0.1  # seconds between two points of `executed_trajectory`
_MOST_SAMPLES = 10_000
_STILL, _LONGEST_BRAKING = 2e-4, 3.0  # radians between two samples, and seconds


class Goal:
    """`tell` gets its feedback, in MoveIt's words."""

    def __init__(self, tell: Callable[[str], object] = str) -> None:
        self.tell, self.why_ended = tell, ""
        self.ended, self.over = threading.Event(), threading.Event()
        self.is_sent = False
        self._samples: list[tuple[float, Floats]] = []

    def cancel(self, reason: str = "The goal was cancelled.") -> None:
        self.why_ended = self.why_ended or reason
        self.ended.set()

    def check(self) -> None:
        if self.ended.is_set():
            raise MoveItError(Code.PREEMPTED, self.why_ended)

    def sample(self, client: Client, is_last: bool = False) -> None:
        now, samples = time.monotonic(), self._samples
        is_due = not samples or now > samples[-1][0] + _SAMPLING
        if is_last or (is_due and len(samples) < _MOST_SAMPLES):
            with suppress(SureReachError):  # the request's own end will tell of it
                samples.append((now, client.posture))

    def executed(self, names: Sequence[str]) -> Trajectory | None:
        if not self._samples:
            return None
        times, postures = zip(*self._samples, strict=True)
        return Trajectory.through(names, np.subtract(times, times[0]), postures)


class Execution:
    """The newest goal that gets as far as moving replaces those before it."""

    def __init__(self, fault: Callable[[], str | None]) -> None:
        self._fault, self._lock = fault, threading.Lock()
        self._goals: list[Goal] = []  # oldest first

    def __len__(self) -> int:
        return len(self._goals)

    def accept(self, goal: Goal) -> None:
        with self._lock:
            self._goals.append(goal)

    @contextmanager
    def pursuing(self, goal: Goal) -> Iterator[None]:
        try:
            yield
        finally:
            with self._lock:
                self._goals = [other for other in self._goals if other is not goal]
            goal.over.set()

    def stop(self, reason: str) -> None:
        for goal in list(self._goals):
            goal.cancel(reason)

    def make_way(self, goal: Goal) -> bool:
        """End the goals before it. Returns whether one had set the arm moving, which now rests."""
        with self._lock:
            moving = [other for other in self._end_those_before(goal) if other.is_sent]
        for other in moving:
            other.over.wait(2 * _LONGEST_BRAKING)
        return bool(moving)

    def run(self, goal: Goal, client: Client, step: Step, terms: Sequence[Term] = ()) -> None:
        """Raises unless it is reached. A request that is rejected ends no other."""
        goal.sample(client)
        with self._lock:
            goal.check()
            self._end_those_before(goal, spare_sent=True)
            handle, goal.is_sent = client.run(step, terms, wait=False), True
        goal.tell("MONITOR")
        has_moved, fault = False, None
        try:
            while not self._is_reached(handle):
                has_moved |= handle.state == State.MOVING
                goal.sample(client)
                if goal.ended.is_set() or (fault := self._fault()):
                    handle.cancel()
        except ReachError as error:
            if error.state not in (State.REJECTED, State.SUPERSEDED):
                _wait_for_rest(client, goal)
            if fault:
                raise MoveItError(Code.COLLISION_CHECKING_UNAVAILABLE, fault) from error
            goal.check()
            raise MoveItError(_code_of(error, has_moved), str(error)) from error
        finally:
            goal.sample(client, is_last=True)
            if not handle.done:
                handle.cancel()

    def _is_reached(self, handle: Handle) -> bool:
        with suppress(StillRunningError):
            handle.wait(_POLL)
            return True
        return False

    def _end_those_before(self, goal: Goal, spare_sent: bool = False) -> list[Goal]:
        before = self._goals[: self._goals.index(goal)] if goal in self._goals else []
        for other in before:
            if not (spare_sent and other.is_sent):
                other.cancel("A newer goal replaced this one.")
        return before


def _code_of(error: ReachError, has_moved: bool) -> Code:
    if error.state == State.SUPERSEDED or error.reason == CANCELLED:
        return Code.PREEMPTED
    if error.state == State.BLOCKED and has_moved:
        return Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE
    is_refused = error.state in (State.BLOCKED, State.REJECTED) and error.step is not None
    return Code.INVALID_MOTION_PLAN if is_refused else Code.CONTROL_FAILED


def _wait_for_rest(client: Client, goal: Goal) -> None:
    """A client plans its next movement from the joint_states that it sees at the result."""
    deadline, scales = time.monotonic() + _LONGEST_BRAKING, client.model.arm.joint_scales
    with suppress(SureReachError):
        posture, still = client.posture, 0
        while still < 2 and time.monotonic() < deadline:
            time.sleep(_SAMPLING)
            goal.sample(client)
            before, posture = posture, client.posture
            still = still + 1 if (np.abs(posture - before) < _STILL * scales).all() else 0
