"""The states of a reach, and the error that carries one."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Self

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


class Collision(str):
    """The clause that says what is in the way, and its parts for a display."""

    link: str  # or a held object
    obstacle: str  # or another link
    posture: list[float]  # empty if it is in the way of many

    @classmethod
    def of(cls, clause: str, link: str, obstacle: str, posture: Any = ()) -> Self:
        made = cls(clause)
        made.link, made.obstacle, made.posture = link, obstacle, [*map(float, posture)]
        return made


class ReachError(SureReachError):
    """A target that will not be reached."""

    state: State
    step: int | None = None  # the index of the step at fault, if there are steps
    place: list[float] | None = None  # where the hand was to go

    def __init__(self, reason: str, collision: str | None = None) -> None:
        super().__init__(reason)
        self.collision = collision if isinstance(collision, Collision) else None

    @property
    def reason(self) -> str:
        return str(self)

    def reworded(self, reason: str, kind: "type[ReachError] | None" = None) -> "ReachError":
        other = (kind or type(self))(reason)
        vars(other).update(vars(self))
        return other

    def details(self) -> dict[str, Any]:
        """Those that are known, as JSON has them."""
        found = {"step": self.step, "place": self.place} | (
            {} if self.collision is None else vars(self.collision)
        )
        return {key: value for key, value in found.items() if value not in (None, [])}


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


class StoppedError(ReachError):
    """It was cancelled, or the arm was stopped."""

    state = State.STOPPED


class SupersededError(ReachError):
    """A newer request replaced it."""

    state = State.SUPERSEDED


FAILURES = {kind.state: kind for kind in ReachError.__subclasses__()}


def failure_of(state: str, reason: str, details: Mapping[str, Any]) -> ReachError:
    """The inverse of `details`. Raises `ValueError`, `TypeError` or `KeyError` if malformed."""
    error = FAILURES[State(state)](reason)
    if "link" in details:
        link, obstacle = str(details["link"]), str(details["obstacle"])
        clause = f"{obstacle} is in the way of {link}"
        error.collision = Collision.of(clause, link, obstacle, details.get("posture", ()))
    if details.get("step") is not None:
        error.step = int(details["step"])
    if "place" in details:
        x, y, z = map(float, details["place"])
        error.place = [x, y, z]
    return error
