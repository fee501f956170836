"""Each step for one posture: its exact path, proven clear, or the sentence that says why not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.workspace import workspace_of
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.geometry.postures import any_posture
from sure_reach.planners.departure import check_start, is_clear_once_left
from sure_reach.planners.keeping import keeping, tilted
from sure_reach.planners.lines import HandLines
from sure_reach.planners.plan import Stage
from sure_reach.planners.sequence.outline import Outline
from sure_reach.planners.situation import (
    IN_THE_HAND,
    Parts,
    Situation,
    by_name,
    fingers_slack,
    gaps_to_hand,
    too_far,
)
from sure_reach.task.failure import BlockedError, UnreachableError
from sure_reach.task.follow import Follow, marks_of
from sure_reach.task.pointing import Pointing
from sure_reach.task.regions import PostureSet
from sure_reach.task.steps import Attach, Grip, Line, Release
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.task import AT_THE_LOCK, Task

_NEAR_A_LIMIT = 0.02  # radians
_CUTS, _LEAST_CUTS = 8, 256  # of each leg and of a path, to find what is in its way


@dataclass(frozen=True, eq=False)
class Prover:
    base: CollisionChecker  # of the task's obstacles alone
    task: Task

    @cached_property
    def standing(self) -> dict[str, Parts]:
        return by_name(self.task.obstacles)

    def after(self, outline: Outline, situation: Situation, posture: Floats) -> Situation:
        """The objects, once a step has been taken at this posture."""
        match outline.step:
            case Attach(name=name):
                return situation.attached(name, self.standing, self.base.body.hand_pose(posture))
            case Release(name=name):
                return situation.let_go(name, self.base.body.hand_pose(posture))
        return situation

    def stage(
        self,
        outline: Outline,
        situation: Situation,
        start: Floats,
        candidate: int = 0,
        sketched: tuple[Floats, int] | None = None,
    ) -> Stage:
        """Any step but a move. A line follows a sketch's samples and hold, if it has one."""
        step, during, goals, path = outline.step, outline.during(situation), None, start[None]
        if isinstance(step, Line):
            path, goals = self._line(outline, situation, start, candidate, sketched)
            return Stage(step, path, during, outline.may_touch | outline.leaving, goals)
        if isinstance(step, Follow):
            path = (step := step.begun_at(self.task.arm, start)).path
            self.check_path(outline, situation, path)
            goals = PostureSet(PostureTarget(path[-1]), path[-1:], np.ones(1))
            return Stage(step, path, during, outline.may_touch, goals)
        if isinstance(step, Grip):
            self._check_grip(outline, situation, start)
        elif isinstance(step, Attach):
            gap = self.gaps_to_hand(outline, situation.released.get(step.name), path)[0]
            if gap > IN_THE_HAND:
                raise too_far(step.name, gap)
        return Stage(step, path, during, outline.may_touch, grip=outline.grip)

    def check_path(self, outline: Outline, situation: Situation, path: Floats) -> None:
        """For one that was not planned under these terms."""
        task, checker = self.task, outline.checker(self.base, situation)
        if task.restrictions:
            allowed = path.clip(np.minimum(task.lower, path[0]), np.maximum(task.upper, path[0]))
            allowed[-1] = path[-1].clip(task.lower, task.upper)
            beyond = np.abs(allowed - path).max(axis=0) / task.arm.joint_scales
            if beyond.max() > AT_THE_LOCK:
                joint = task.arm.joint_names[beyond.argmax()]
                raise BlockedError(f"The path takes {joint} where it may not go{task.under}.")
        if not is_clear_once_left(checker, outline.checker(self.base, situation, True), path):
            marks = marks_of(path)
            share, cause = _first_fault(checker, None, path, marks / max(marks[-1], 1e-9))
            raise BlockedError(f"At {int(100 * share)}% of the path, {cause}.", cause)

    def gaps_to_hand(self, outline: Outline, parts: Parts | None, postures: Floats) -> Floats:
        """For the object of an `Attach`, which has these parts if it has been moved."""
        assert isinstance(outline.step, Attach)
        parts = parts or self.standing[outline.step.name]
        return gaps_to_hand(self.base.body, parts, outline.side_joints, postures)

    def grip_slack(self, outline: Outline, situation: Situation | None, postures: Floats) -> Floats:
        return fingers_slack(outline.checker(self.base, situation), outline.before, postures)

    def _check_grip(self, outline: Outline, situation: Situation, posture: Floats) -> None:
        if self.grip_slack(outline, situation, posture[None])[0] <= 0:
            contact = outline.checker(self.base, situation).given(held=()).contact(posture)
            raise BlockedError(
                f"On the fingers' way, {contact}. If they may close on it, attach it in the next "
                "step, or name it in may_touch.",
                contact,
            )

    def _line(
        self,
        outline: Outline,
        situation: Situation,
        start: Floats,
        candidate: int,
        sketched: tuple[Floats, int] | None,
    ) -> tuple[Floats, PostureSet]:
        body, line = self.base.body, outline.step
        assert isinstance(line, Line)
        checker = lenient = outline.checker(self.base, situation)
        if outline.leaving:
            lenient = outline.checker(self.base, situation, lenient=True)
        if line.keep and (tilt := line.keep.tilts(body.hand_pose(start))) > line.keep.tolerance:
            raise tilted(line.keep, float(tilt), "At its start")
        target = None if line.target is None else line.target.candidates[candidate]
        lines, reached = HandLines(body, self.task, line, target, start[None]), 1.0
        if sketched is None:
            check_start(lenient, start)
            sketch = lines.sketch(dense=True)
            sketched, reached = (sketch.samples[0], int(sketch.holds[0])), float(sketch.reached[0])
        path, shares = lines.trace(*sketched, reached)
        kept = keeping(checker, line.keep)
        if not is_clear_once_left(kept, keeping(lenient, line.keep), path):
            share, cause = _first_fault(checker, line.keep, path, shares)
            raise BlockedError(f"{_gets(share, lines.length)}, and there {cause}.", cause)
        if shares[-1] < 1:
            kind = BlockedError if self.task.restrictions else UnreachableError
            cause = self._why_it_ends(path[-1], lines.end)
            raise kind(f"{_gets(shares[-1], lines.length)}{self.task.under}: {cause}.")
        task = self.task
        if (
            task.restrictions
            and (np.abs(path[-1].clip(task.lower, task.upper) - path[-1]) > 1e-6).any()
        ):
            raise BlockedError(f"The line does not end where it must{task.under}.")
        end = lines.end_target(path[-1], sketched[1])
        return path, PostureSet(end, path[-1:], np.ones(1))

    def _why_it_ends(self, posture: Floats, end: Floats) -> str:
        task, body = self.task, self.base.body
        if workspace_of(body).is_off_plane(end):
            return "it leaves the plane in which this arm's hand moves"
        if any_posture(body, HandTarget(end)) is None:
            return "its end is out of the arm's reach"
        spare = np.minimum(posture - task.lower, task.upper - posture) / task.arm.joint_scales
        if (spare := np.where(task.locked, np.inf, spare)).min() < _NEAR_A_LIMIT:
            return f"{task.arm.joint_names[spare.argmin()]} comes to its limit"
        return "the hand cannot go on from there with its orientation, on this branch of postures"


def _gets(share: float, length: float) -> str:
    return f"The line gets {share * length:.3f} m of {length:.3f} m ({int(100 * share)}%)"


def _first_fault(
    checker: CollisionChecker, keep: Pointing | None, path: Floats, shares: Floats
) -> tuple[float, str]:
    """The share of a path that is clear, and what ends that."""
    cuts = np.linspace(0, len(path) - 1, max(_CUTS * (len(path) - 1), _LEAST_CUTS) + 1)
    table = [np.interp(cuts, range(len(path)), column) for column in (*path.T, shares)]
    samples, places = np.column_stack(table[:-1]), table[-1]
    clearances = checker.clearance(samples, 1e-3)
    is_out = np.logical_or.accumulate(clearances > 0)
    slack = clearances - np.where(is_out, 0.0, clearances[0] - ROUNDING)
    if keep is not None:
        tilts = keep.tilts(checker.body.hand_pose(samples)) / keep.tolerance
        if tilts.max() > 0.99 and slack.min() > 0:
            return places[np.argmax(tilts > 0.99)], "the hand leaves the direction to keep"
    at = int(np.argmax(slack <= 0) if slack.min() <= 0 else clearances.argmin())
    wider = checker.changed(margins=checker.world.margins + max(clearances[at], 0.0) + ROUNDING)
    contact = checker.contact(samples[at]) or wider.contact(samples[at])
    return places[at], contact or "it comes too close"
