"""One reach of a simulated arm, through the same executor that the nodes run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.api.simulated_loop import SimulatedLoop
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.control import signals
from sure_reach.control.signals import Answer, Report, Settings
from sure_reach.errors import require_extra
from sure_reach.planners.pipeline import OwnSearch
from sure_reach.task.failure import RejectedError, State, UnreachableError
from sure_reach.task.regions import PostureSet, Target
from sure_reach.task.steps import Step, as_goal
from sure_reach.task.targets import PostureTarget
from sure_reach.task.task import Term
from sure_reach.task.values import checked_seed

_SETTLING = 0.2  # seconds before the target is sent, and after the answer
_UNDER_WAY = (State.IDLE, State.PLANNING, State.MOVING)


@dataclass(frozen=True, eq=False, repr=False)
class Movement:
    """`state`, `reason`, `error`, `tolerance` and `search` are as on `reach_status`."""

    state: State
    reason: str
    error: float  # metres, as the controller judged it
    tolerance: float
    target: Target  # of steps, the last that the arm set out for
    terms: tuple[Term, ...]
    goals: PostureSet | None  # None if no posture reaches the target
    times: Floats  # (samples,), seconds
    postures: Floats  # (samples, joints), as the encoders read
    hand_positions: Floats  # (samples, 3), where the simulated hand really was
    contacts: tuple[tuple[str, str], ...]  # each link that touched something, with what it touched
    search: str  # which found the last plan, if there was one
    step: int | None  # of steps, the index of the one at which it ended
    objects: Mapping[str, Floats]  # by name, where each obstacle really was at the end

    def __repr__(self) -> str:
        detail = self.reason or f"{1000 * self.error:.2f} mm from the target"
        return f"<Movement {self.state} after {self.times[-1]:.2f} s: {detail}>"


def reach(
    model: Model,
    target: Target | ArrayLike | Sequence[Step],
    terms: Iterable[Term] = (),
    *,
    start: ArrayLike | None = None,
    true_body: Body | None = None,
    tolerance: float = Settings.tolerance,
    seed: int = 0,
    search: OwnSearch | None = None,
) -> Movement:
    """Move an arm in PyBullet to a target or through steps, as fast as it can be simulated.

    The arm begins at `start` or else in a free posture, and is built as `true_body` or else as
    the model has it. A reach that fails comes back with its state and reason; bad input raises.
    """
    require_extra("pybullet", "sim")
    goal, terms, seed = as_goal(target), tuple(terms), checked_seed(seed)
    run = _Run(model, Settings(tolerance=tolerance, seed=seed), start, true_body, terms, search)
    with run.arm as arm:
        planner, executor = run.planner, run.executor
        arm.set_obstacles(terms)
        run.wait(_SETTLING)
        try:
            recalled = planner.recall_goal(goal, seed)
            run.goals = recalled if isinstance(recalled, PostureSet) else None
            executor.submit(arm.time, Answer(1, recalled, terms=terms))
        except UnreachableError as error:
            executor.submit(arm.time, Answer(1, error))
        last = next(report for report in run.reports() if report.state not in _UNDER_WAY)
        if last.state == State.REJECTED:
            refusal = RejectedError(last.reason)
            refusal.step = last.step
            raise refusal
        run.wait(_SETTLING)
        objects = {part.name: part.position for part in reversed(arm.objects())}
    times, postures, hands = (np.array(column) for column in zip(*run.samples, strict=True))
    if not isinstance(goal, Target):
        goal = PostureTarget(postures[-1]) if run.goals is None else run.goals.target
    return Movement(
        last.state,
        last.reason,
        last.error,
        last.tolerance,
        goal,
        terms,
        run.goals,
        times,
        postures,
        hands,
        tuple(sorted(run.contacts)),
        last.search,
        last.step,
        objects,
    )


class _Run(SimulatedLoop):
    """It keeps a sample of each cycle."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.samples: list[tuple[float, Floats, Floats]] = []
        self.goals: PostureSet | None = None  # as the latest plan refined them

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds / self.period)):
            self.cycle()

    def reports(self) -> Iterator[Report]:
        while True:
            yield from self.cycle().reports

    def cycle(self) -> signals.Step:
        self.samples.append((self.arm.time, self.arm.posture(), self.arm.hand_pose()[:3, 3]))
        if (step := super().cycle()).plan is not None:
            self.goals = step.plan.goals
        return step
