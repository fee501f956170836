"""What the executor knows of the request under way."""

from collections import Counter
from concurrent import futures
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from sure_reach.arrays import Floats
from sure_reach.control.arrival import Arrival, Verdict
from sure_reach.control.program import Program
from sure_reach.control.scene import Scene
from sure_reach.control.signals import Answer
from sure_reach.control.tracking import Progress
from sure_reach.control.trajectory import Trajectory
from sure_reach.planners.plan import Plan
from sure_reach.task.failure import ReachError, State
from sure_reach.task.regions import PostureSet
from sure_reach.task.task import Task
from sure_reach.task.terms import NextTarget


class Phase(Enum):
    PLANNING = auto()  # a plan is wanted or being made; the arm may still be on the path before
    FOLLOWING = auto()  # a path, or a final correction
    SETTLING = auto()  # the arm rests, and its arrival is being judged
    STEPPING = auto()  # the next of a request's steps is due
    GRIPPING = auto()


ON_A_PATH = (Phase.FOLLOWING, Phase.SETTLING)


@dataclass(eq=False)
class Reach:
    request: Answer
    goals: PostureSet | None  # as they were recalled or, of steps, as the latest stretch ends
    next_target: NextTarget | None
    progress: Progress
    restarted_at: Floats
    program: Program | None = None  # if it has steps
    phase: Phase = Phase.PLANNING
    planned: "tuple[Job, Plan] | None" = None  # the latest plan
    arrival: Arrival | None = None
    verdict: Verdict | None = None
    heard_at: float = 0.0  # of its client
    resting_since: float = 0.0
    restarts: Counter[str] = field(default_factory=Counter)  # since the arm made headway
    tries: Counter[str] = field(default_factory=Counter)

    @property
    def state(self) -> State:
        return State.PLANNING if self.phase is Phase.PLANNING else State.MOVING

    def count(self, what: str, most: int, error: ReachError) -> None:
        self.tries[what] += 1
        if self.tries[what] > most:
            raise error


class Job(NamedTuple):
    """A plan that is being made. All that it was asked may change before it is done."""

    future: futures.Future[Plan]
    trajectory: Trajectory
    goals: PostureSet | Program
    next_target: NextTarget | None
    scene: Scene
    task: Task
