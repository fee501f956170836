"""Proving a plan again, for an arm and a scene that may have changed since it was made."""

from dataclasses import replace

from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import checker_of
from sure_reach.planners.plan import Plan, Stage
from sure_reach.planners.sequence.outline import outlines_of
from sure_reach.planners.sequence.proofs import Prover
from sure_reach.planners.situation import Situation
from sure_reach.task.failure import BlockedError, ReachError
from sure_reach.task.follow import check_at_start
from sure_reach.task.regions import JointRegion, PostureSet
from sure_reach.task.steps import Line, Motion, Move, blaming
from sure_reach.task.targets import PostureTarget
from sure_reach.task.task import Task


def with_stages(body: Body, plan: Plan) -> Plan:
    """A bare target's plan becomes one of a single move."""
    if plan.stages:
        return plan
    goals, region = plan.goals, plan.goals.target.region(body)
    if isinstance(region, JointRegion):
        goals = PostureSet(PostureTarget(region.posture), goals.postures, goals.weights)
    stage = Stage(Move(goals.target), plan.path, Situation(), frozenset(), goals)
    return replace(plan, stages=(stage,), activation=None)


def rechecked(body: Body, plan: Plan, task: Task) -> Plan:
    """The same paths, with the objects as the task has them. Nothing is planned anew."""
    check_at_start(body.arm, task.start - plan.path[0], "plan")
    prover = Prover(checker_of(body, task.obstacles), task)
    situation, stages = Situation.of(task), []
    try:
        outlines = outlines_of(body, [stage.step for stage in plan.stages], task)
        for outline, stage in zip(outlines, plan.stages, strict=True):
            with blaming(outline.index, stage.step.key):
                if isinstance(stage.step, Motion):
                    prover.check_path(outline, situation, stage.path)
                    slides_off = outline.leaving if isinstance(stage.step, Line) else frozenset()
                    touched, during = outline.may_touch | slides_off, outline.during(situation)
                    stages.append(replace(stage, situation=during, may_touch=touched))
                else:
                    stages.append(prover.stage(outline, situation, stage.path[0]))
            situation = prover.after(outline, situation, stage.path[-1])
    except ReachError as error:
        raise error.reworded(f"The plan no longer holds. {error}", BlockedError) from None
    return replace(plan, stages=tuple(stages))
