"""A whole plan in time, as the executor would run it if the arm kept up and never waited."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.control.path import Styles
from sure_reach.control.program import Stretch
from sure_reach.control.signals import Drive, DriveState, PathAhead, Settings
from sure_reach.control.speed_profile import MotionLimits
from sure_reach.control.trajectory import Trajectory
from sure_reach.geometry.collision.checker import CollisionChecker, checker_of
from sure_reach.planners.plan import Plan
from sure_reach.planners.situation import Situation
from sure_reach.task.failure import ReachError, RejectedError
from sure_reach.task.task import Task

_NOTABLE_ERROR = 1e-4  # metres
_DIGITS = 9  # all 17 take twice as long to write and to read


@dataclass(frozen=True, eq=False)
class TimedPlan(Plan):
    trajectory: PathAhead = field(kw_only=True, repr=False)  # a grip takes no time in it


def timed_plan(
    body: Body,
    plan: Plan,
    task: Task,
    limits: MotionLimits | None = None,
    period: float = Settings.period,
) -> TimedPlan:
    """Within these limits, or the default ones."""
    base, stages = checker_of(body, task.obstacles), plan.stages
    within = limits or MotionLimits.of(body.arm, Settings(), Drive(DriveState.ENABLED))

    def timed(path: Floats, checker: CollisionChecker, styles: Styles | None) -> PathAhead:
        trajectory = Trajectory(body, within, period, path[0])
        trajectory.extend(path, checker, styles)
        if (points := trajectory.in_full()).velocities[-1].any():
            raise RejectedError(f"A stretch takes over {points.times[-1]:.0f} s, the limit.")
        return points

    pieces = [] if stages else [timed(plan.path, Situation.of(task).checker(base), None)]
    while stages:
        stretch = Stretch.first_of(stages)
        if len(stretch.path) > 1:
            checker = stages[0].situation.checker(base, stages[0].may_touch)
            pieces.append(timed(stretch.path, checker, stretch.styles(checker)))
        stages = stages[len(stretch.stages) :]
    postures = np.vstack([plan.path[0], *(piece.postures[1:] for piece in pieces)])
    velocities = np.vstack([0 * plan.path[0], *(piece.velocities[1:] for piece in pieces)])
    whole = PathAhead(period * np.arange(len(postures), dtype=float), postures, velocities)
    return TimedPlan(**vars(plan), trajectory=whole)


def reply_of(outcome: Plan | ReachError) -> dict[str, Any]:
    """As `sure-reach plan` and the topic `plan_reply` have it."""
    if isinstance(outcome, ReachError):
        refusal = {"status": outcome.state.value, "reason": str(outcome)}
        return {**refusal, "path": [], "search": "", **outcome.details()}
    is_off = outcome.error > _NOTABLE_ERROR
    reply = {
        "status": "planned",
        "reason": f"The path ends {outcome.error:.4f} m from the target." * is_off,
        "path": outcome.path.tolist(),
        "search": outcome.search,
    }
    if isinstance(outcome, TimedPlan):
        points = outcome.trajectory
        tables = {
            "times": points.times,
            "positions": points.postures,
            "velocities": points.velocities,
        }
        reply["trajectory"] = {name: at.round(_DIGITS).tolist() for name, at in tables.items()}
    if outcome.stages:
        reply.update(step_ends=list(outcome.step_ends), chosen=list(outcome.chosen))
    return reply
