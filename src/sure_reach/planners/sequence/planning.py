"""Planning steps: sketch all, choose, prove the choice, and choose again where that fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import CollisionChecker, checker_of
from sure_reach.geometry.postures import distance_to
from sure_reach.planners.departure import check_limits, departure, slides
from sure_reach.planners.keeping import keeping
from sure_reach.planners.plan import Plan, Stage, path_through
from sure_reach.planners.sequence.choosing import Choice, Chooser
from sure_reach.planners.sequence.layers import has_choice
from sure_reach.planners.sequence.outline import Outline, outlines_of
from sure_reach.planners.sequence.posture_sets import StepSets
from sure_reach.planners.sequence.proofs import Prover
from sure_reach.planners.sequence.sketching import Sketcher, blamed
from sure_reach.planners.situation import Situation
from sure_reach.task.failure import BlockedError, ReachError
from sure_reach.task.regions import JointRegion, PostureSet
from sure_reach.task.steps import Line, Move
from sure_reach.task.targets import PostureTarget
from sure_reach.task.task import Task

# Rounds: how dense the posture sets are, and how many choices may fail.
_ROUNDS = ((1, 12), (8, 60))
_FIRST_BUDGET = 1_500  # collision checks for one move; it doubles after every few failures
_LAST_BUDGET = 200_000
_FAILURES_PER_DOUBLING = 3
_SHOWN = 200  # postures of a set
_SOFTNESS = 0.5  # the extra cost at which a posture's weight falls to 1 / e

# From a checker, a start, a goal and a budget to a path and its search's name. It raises if none.
Connect = Callable[[CollisionChecker, Floats, Floats, int], tuple[Floats, str]]


def plan_steps(
    body: Body,
    sets: StepSets,
    task: Task,
    room: float,
    seed: int,
    connect: Connect,
) -> Plan:
    """Raises a `ReachError` for the furthest step that any choice has got to."""
    outlines = outlines_of(body, sets.steps, task, sets.first)
    check_limits(body.arm, task.start)
    if task.conflict is not None:
        raise BlockedError(task.conflict)
    prover = Prover(checker_of(body, task.obstacles), task)
    attempt = _Attempt(prover, connect)
    for density, most_failures in _ROUNDS:
        try:
            layers = Sketcher(prover, room, seed, density).layers(outlines, sets.recalled)
        except ReachError as error:
            attempt.failures.append(error)
        else:
            if plan := attempt.planned(Chooser(prover, layers), most_failures):
                return plan
        if attempt.is_hopeless(outlines):
            break
    raise attempt.furthest_failure()


@dataclass(eq=False)
class _Attempt:
    prover: Prover
    connect: Connect
    failures: list[ReachError] = field(default_factory=list)
    _unconnected: int = 0
    _ways: dict[object, tuple[Floats, str]] = field(default_factory=dict)
    _is_stuck: bool = False  # at the very start

    def is_hopeless(self, outlines: Sequence[Outline]) -> bool:
        """Whether denser posture sets cannot help."""
        if self._is_stuck or not self.failures:
            return self._is_stuck
        failed = self.furthest_failure().step or 0
        return not any(isinstance(at.step, Move) for at in outlines if at.index <= failed)

    def furthest_failure(self) -> ReachError:
        if not self.failures:
            return BlockedError("No choice of postures was found that gets through all steps.")
        return max(reversed(self.failures), key=lambda error: error.step or 0)

    def planned(self, chooser: Chooser, most_failures: int) -> Plan | None:
        for _ in range(most_failures):
            if (chain := chooser.best()) is None and chooser.open_ways():
                if self._budget >= _LAST_BUDGET:
                    break
                self._unconnected += _FAILURES_PER_DOUBLING
                continue
            if chain is None:
                self.failures += filter(None, [chooser.failure()])
                break
            if (stages := self._stages(chooser, chain)) and (
                plan := self._joined(chooser, chain, stages)
            ):
                return plan
            if self._is_stuck:
                break
        return None

    @property
    def _budget(self) -> int:
        return _FIRST_BUDGET << (self._unconnected // _FAILURES_PER_DOUBLING)

    def _stages(self, chooser: Chooser, chain: list[Choice]) -> list[Stage] | None:
        """All steps exactly, but that a move is as yet only its two ends."""
        prover, stages = self.prover, []
        situation, posture = Situation.of(prover.task), prover.task.start
        for choice in chain:
            for outline, *columns in chooser.layers[choice.layer].passages:
                samples, candidate, hold = (column[choice.branch] for column in columns)
                try:
                    if isinstance(outline.step, Move):
                        path, during = np.array([posture, samples[0]]), outline.during(situation)
                        stage = Stage(outline.step, path, during, outline.may_touch)
                    else:
                        stage = prover.stage(
                            outline, situation, posture, candidate, (samples, hold)
                        )
                except ReachError as error:
                    self.failures.append(blamed(error, outline, chooser.naming(choice)))
                    chooser.give_up(choice)
                    return None
                stages.append(stage)
                posture = stage.path[-1]
                situation = prover.after(outline, situation, posture)
        return stages

    def _joined(self, chooser: Chooser, chain: list[Choice], stages: list[Stage]) -> Plan | None:
        """With a path for each move."""
        body, searches = self.prover.base.body, []
        place = len(chooser.layers[0].passages)
        for choice in chain[1:]:
            layer = chooser.layers[choice.layer]
            outline, _, candidates, _ = layer.passages[0]
            stage = stages[place]
            try:
                path, search = self._way(outline, stage, choice)
            except ReachError as error:
                self.failures.append(blamed(error, outline, chooser.naming(choice)))
                self._unconnected += 1
                chooser.close_way_to(choice)
                return None
            assert isinstance(stage.step, Move)
            target = stage.step.target.candidates[candidates[choice.branch]]
            if isinstance(region := target.region(body), JointRegion):
                target = PostureTarget(region.posture)
            costs = layer.surcharges + np.linalg.norm(layer.entries - path[0], axis=1)
            costs[choice.branch] = costs.min() - _SOFTNESS
            best = costs.argsort(kind="stable")[:_SHOWN]
            weights = np.exp((costs.min() - costs[best]) / _SOFTNESS)
            goals = PostureSet(target, layer.entries[best], weights / weights.sum())
            stages[place], place = (
                replace(stage, path=path, goals=goals),
                place + len(layer.passages),
            )
            searches.append(search)
        chosen = tuple(
            int(passage.candidates[choice.branch]) if has_choice(passage.outline) else None
            for choice in chain
            for passage in chooser.layers[choice.layer].passages
        )
        return _plan_of(body, stages, chosen, searches)

    def _way(self, outline: Outline, stage: Stage, choice: Choice) -> tuple[Floats, str]:
        """To touch is not to pass through, so a move is excused only as it leaves and arrives."""
        base, task, (start, end) = self.prover.base, self.prover.task, stage.path
        if (key := (outline.index, stage.path.tobytes(), stage.situation.key)) in self._ways:
            return self._ways[key]
        assert isinstance(stage.step, Move)
        strict, leaving, arriving = (
            keeping(stage.situation.checker(base, names), stage.step.keep, stage.path)
            for names in ((), outline.may_touch | outline.leaving, outline.may_touch)
        )
        if outline.may_touch and slides(strict, arriving, stage.path):
            return stage.path, "rrt"
        try:
            lead_in = departure(strict, leaving, start, task, bool(outline.may_touch))
        except ReachError:
            self._is_stuck = choice.layer == 1 and np.array_equal(start, task.start)
            raise
        lead_out = departure(strict, arriving, end, task, True) if outline.may_touch else end[None]
        budget = min(self._budget, _LAST_BUDGET)
        path, search = self.connect(strict, lead_in[-1], lead_out[-1], budget)
        self._ways[key] = np.concatenate([lead_in[:-1], path, lead_out[:-1]]), search
        return self._ways[key]


def _plan_of(
    body: Body, stages: list[Stage], chosen: tuple[int | None, ...], searches: list[str]
) -> Plan:
    path = path_through(stages)
    still = PostureSet(PostureTarget(path[-1]), path[-1:], np.ones(1))
    goals = next((stage.goals for stage in reversed(stages) if stage.goals), still)
    has_line = any(isinstance(stage.step, Line) for stage in stages)
    search = "rrt" if "rrt" in searches else next(iter(searches), "line" if has_line else "")
    error = distance_to(body, goals.target, path[-1])
    return Plan(path, goals, error, search, None, chosen, tuple(stages))
