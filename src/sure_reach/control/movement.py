"""What happened during one reach."""

from dataclasses import dataclass

from sure_reach.arrays import Floats
from sure_reach.task.failure import State
from sure_reach.task.regions import PostureSet, Target
from sure_reach.task.task import Term


@dataclass(frozen=True, eq=False, repr=False)
class Movement:
    """`state`, `reason`, `error` and `tolerance` are what `reach_status` would have said."""

    state: State
    reason: str
    error: float  # metres, as the controller judged it
    tolerance: float
    target: Target
    terms: tuple[Term, ...]
    goals: PostureSet | None  # None if no posture reaches the target
    times: Floats  # (samples,), seconds
    postures: Floats  # (samples, joints), as the encoders read
    hand_positions: Floats  # (samples, 3), where the simulated hand really was
    contacts: tuple[tuple[str, str], ...]  # each link that touched something, with what it touched

    def __repr__(self) -> str:
        detail = self.reason or f"{1000 * self.error:.2f} mm from the target"
        return f"<Movement {self.state} after {self.times[-1]:.2f} s: {detail}>"
