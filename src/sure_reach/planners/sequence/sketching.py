"""Building the layers, forwards. Branches that fail whatever the hand holds are dropped."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from sure_reach.arrays import Floats
from sure_reach.planners.free_postures import none_free
from sure_reach.planners.goals import cramped_surcharges
from sure_reach.planners.keeping import AT_THE_EDGE, tilted
from sure_reach.planners.lines import HandLines
from sure_reach.planners.sequence.layers import Layer, Passage, staying
from sure_reach.planners.sequence.outline import Outline
from sure_reach.planners.sequence.posture_sets import Ends, ends_of, why_none
from sure_reach.planners.sequence.proofs import Prover
from sure_reach.planners.situation import IN_THE_HAND, Situation
from sure_reach.task.failure import BlockedError, ReachError
from sure_reach.task.follow import AT_THE_START, Follow
from sure_reach.task.pointing import Pointing
from sure_reach.task.steps import Attach, Grip, Line, Motion, Move, at_step

_MOST_BRANCHES = 1024  # at the usual density, and twice that above it
_SOURCES = 32
_FEW_LINES = 16


@dataclass(frozen=True, eq=False)
class Sketcher:
    prover: Prover
    room: float
    seed: int
    density: int

    def layers(self, outlines: Sequence[Outline], recalled: Mapping[int, Ends]) -> list[Layer]:
        """Raises the failure of the first step that no branch gets through."""
        task, rng = self.prover.task, np.random.default_rng([self.seed, self.density])
        body, layers = self.prover.base.body, [Layer(task.start[None], np.zeros(1))]
        before: tuple[Floats, Floats] | None = None  # the last layer's exits, and their costs
        for place, outline in enumerate(outlines):
            layer = self._able_to_keep(layers[-1], outline)
            if not isinstance(outline.step, Move):
                layers[-1] = self._continued(layer, outline)
                continue
            costs = layer.surcharges
            if before is not None:
                gaps = cdist(before[0] * task.costs, layer.entries * task.costs)
                costs = costs + (gaps + before[1][:, None]).min(axis=0)
            before, layers[-1] = (layer.exits, costs), layer
            sources = layer.exits[costs.argsort(kind="stable")[:_SOURCES]]
            known, target = recalled.get(outline.index), outline.step.target
            keep = _keep_at_end(outlines[place:])
            ends = ends_of(body, target, task, rng, sources, known, self.density, keep)
            if not len(ends.postures):
                error = why_none(body, target, task, self.seed, keep)
                raise at_step(error, outline.index, outline.step.key)
            layers.append(self._begun(outline, ends))
        return layers

    def _able_to_keep(self, layer: Layer, outline: Outline) -> Layer:
        if not isinstance(step := outline.step, Motion) or (keep := step.keep) is None:
            return layer
        tilts = keep.tilts(self.prover.base.body.hand_pose(layer.exits))
        most = keep.tolerance * (1.0 if layer.move is None else AT_THE_EDGE)
        return self._passing(
            layer, outline, most - tilts, lambda at: tilted(keep, tilts[at], "At its start")
        )

    def _begun(self, outline: Outline, ends: Ends) -> Layer:
        move, body, task = outline.step, self.prover.base.body, self.prover.task
        assert isinstance(move, Move)
        passage = staying(outline, ends.postures, ends.candidates)
        layer = Layer(ends.postures, ends.surcharges, (passage,))
        if (keep := move.keep) is not None:
            tilts = keep.tilts(body.hand_pose(layer.entries))
            slack = AT_THE_EDGE * keep.tolerance - tilts
            layer = self._passing(
                layer, outline, slack, lambda at: tilted(keep, tilts[at], "At its target")
            )
        checker, free = outline.checker(self.prover.base, None), layer
        slack = layer.passages[0].slack(checker)
        layer = self._passing(
            layer, outline, slack, lambda at: none_free(checker, free.entries[at], task)
        )
        surcharges = layer.surcharges + cramped_surcharges(checker, layer.entries, self.room)
        return self._thinned(replace(layer, surcharges=surcharges))

    def _continued(self, layer: Layer, outline: Outline) -> Layer:
        prover, step, arm = self.prover, outline.step, self.prover.task.arm
        if isinstance(step, Line):
            layer, slack = self._with_line(layer, outline, step)
        elif isinstance(step, Follow):
            ends = np.stack(np.broadcast_arrays(layer.exits, step.end_from(arm, layer.exits)), 1)
            slack = AT_THE_START - np.abs(step.offsets_of(arm, layer.exits) / arm.joint_scales).max(
                1
            )
            passage = staying(outline, layer.exits)._replace(samples=ends)
            layer = layer.followed_by(passage, prover.task.costs)
        else:
            layer = layer.followed_by(staying(outline, layer.exits), prover.task.costs)
            if isinstance(step, Grip):
                slack = prover.grip_slack(outline, None, layer.exits)
            elif isinstance(step, Attach) and step.name not in outline.taken:
                slack = IN_THE_HAND - prover.gaps_to_hand(outline, None, layer.exits)
            else:
                return layer
        passage = layer.passages[-1]
        return self._thinned(
            self._passing(layer, outline, slack, lambda at: explained(prover, passage, None, at))
        )

    def _with_line(self, layer: Layer, outline: Outline, line: Line) -> tuple[Layer, Floats]:
        """Each branch forks into the line's candidates. Those that end early rank by how far."""
        base, task, count = self.prover.base, self.prover.task, len(layer.entries)
        targets = [None] if line.target is None else line.target.candidates
        if count * len(targets) > (most := 8 * _MOST_BRANCHES):
            layer = self._thinned(layer, count := max(most // len(targets), 1))
        lines = [HandLines(base.body, task, line, target, layer.exits) for target in targets]
        sketches = [each.sketch() for each in lines]
        if count * len(targets) <= _FEW_LINES and max(at.reached.max() for at in sketches) < 1:
            sketches = [each.sketch(dense=True) for each in lines]  # as near a singularity
        longest = max(sketch.samples.shape[1] for sketch in sketches)
        samples = np.concatenate([_resampled(sketch.samples, longest) for sketch in sketches])
        holds = np.concatenate([sketch.holds for sketch in sketches])
        passage = Passage(outline, samples, np.arange(len(targets)).repeat(count), holds)
        slack = np.concatenate([sketch.reached for sketch in sketches]) - 1e3
        whole = np.flatnonzero(slack == 1 - 1e3)
        slack[whole] = passage.slack(outline.checker(base, None, lenient=True), whole)
        layer = layer.taken(np.tile(np.arange(count), len(targets))) if len(targets) > 1 else layer
        return layer.followed_by(passage, task.costs), slack

    def _passing(
        self, layer: Layer, outline: Outline, slack: Floats, why: Callable[[int], ReachError]
    ) -> Layer:
        if slack.max() <= 0:
            best = int(slack.argmax())
            raise blamed(why(best), outline, [layer.naming(best)])
        return layer if slack.min() > 0 else layer.taken(slack > 0)

    def _thinned(self, layer: Layer, most: int | None = None) -> Layer:
        """Evenly, so that every candidate keeps its share."""
        most, count = most or _MOST_BRANCHES * min(self.density, 2), len(layer.entries)
        return layer if count <= most else layer.taken(np.linspace(0, count - 1, most).astype(int))


def _keep_at_end(outlines: Sequence[Outline]) -> Pointing | None:
    """What must hold where the first of these steps ends: its own keep, or the next to come."""
    for place, outline in enumerate(outlines):
        if isinstance(step := outline.step, Motion) and step.keep is not None:
            return step.keep
        if place and isinstance(step, Motion) and step.target is not None:
            break  # it may turn the hand
    return None


def blamed(error: ReachError, outline: Outline, namings: Sequence[str]) -> ReachError:
    choice = " and ".join(filter(None, namings))
    text = f"{error} That is with {choice}, and no other got further." if choice else str(error)
    return at_step(error.reworded(text), outline.index, outline.step.key)


def explained(
    prover: Prover, passage: Passage, situation: Situation | None, branch: int
) -> ReachError:
    """Why a branch fails at this step."""
    outline, samples = passage.outline, passage.samples[branch]
    if isinstance(outline.step, Move):
        return none_free(outline.checker(prover.base, situation), samples[0], prover.task)
    if situation is None:
        situation = Situation(released=dict.fromkeys(outline.taken, ()))
    try:
        prover.stage(outline, situation, samples[0], int(passage.candidates[branch]))
    except ReachError as error:
        return error
    return BlockedError("It comes too close to an obstacle, or to a singularity.")


def _resampled(samples: Floats, count: int) -> Floats:
    places = np.linspace(0, samples.shape[1] - 1, count)
    legs = np.minimum(places.astype(int), samples.shape[1] - 2)
    return samples[:, legs] + (places - legs)[:, None] * (samples[:, legs + 1] - samples[:, legs])
