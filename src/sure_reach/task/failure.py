"""The states of a reach, and the error that carries one."""

from enum import StrEnum

from sure_reach.errors import SureReachError


class State(StrEnum):
    IDLE = "idle"
    PLANNING = "planning"
    MOVING = "moving"
    REACHED = "reached"
    SUPERSEDED = "superseded"
    UNREACHABLE = "unreachable"
    BLOCKED = "blocked"
    STALLED = "stalled"
    STOPPED = "stopped"
    REJECTED = "rejected"


LIVE_STATES = (State.PLANNING, State.MOVING)


class ReachError(SureReachError):
    """A target that will not be reached."""

    state: State
    step: int | None = None  # the index of the step at fault, if there are steps

    @property
    def reason(self) -> str:
        return str(self)


class RejectedError(ReachError):
    """The request makes no sense."""

    state = State.REJECTED


class UnreachableError(ReachError):
    """No posture within the arm's limits reaches the target."""

    state = State.UNREACHABLE


class BlockedError(ReachError):
    """Postures reach the target, but an obstacle, the arm itself or a task term is in the way."""

    state = State.BLOCKED


class StalledError(ReachError):
    """The arm does not get where it is sent."""

    state = State.STALLED
