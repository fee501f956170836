"""Layers: each a move's posture set, carried through the steps up to the next move.

A move can end anywhere in its set. Lines, grips and the rest then leave no choice, so each posture
of the set begins one *branch* through them. The first layer has no move, and begins at the start.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.free_postures import LEAST_CLEARANCE
from sure_reach.planners.sequence.outline import Outline
from sure_reach.task.steps import Line, Move


class Passage(NamedTuple):
    """One step, for each branch."""

    outline: Outline
    samples: Floats  # (branches, samples, joints); the last is where the step ends
    candidates: Ints  # (branches,)
    holds: Ints  # (branches,) how a line holds the orientation

    def taken(self, rows: Ints | Bools) -> "Passage":
        return Passage(self.outline, self.samples[rows], self.candidates[rows], self.holds[rows])

    def slack(self, checker: CollisionChecker, rows: Ints | slice = slice(None)) -> Floats:
        """Above 0 for the branches whose samples are clear. A line may begin inside a margin."""
        samples, enough = self.samples[rows], 2 * LEAST_CLEARANCE
        found = checker.clearance(samples.reshape(-1, samples.shape[2]), enough)
        found = found.reshape(samples.shape[:2]) - LEAST_CLEARANCE
        if not isinstance(self.outline.step, Line):
            return found[:, -1]
        deepest = found[:, 0].clip(-checker.body.margins.max() - enough, enough) - enough
        return np.minimum(found[:, -1], found.min(axis=1) - deepest)


@dataclass(frozen=True, eq=False)
class Layer:
    entries: Floats  # (branches, joints)
    surcharges: Floats  # (branches,) all that a branch costs besides the way to its entry
    passages: tuple[Passage, ...] = field(default=())

    @property
    def exits(self) -> Floats:
        return self.passages[-1].samples[:, -1] if self.passages else self.entries

    @property
    def move(self) -> Outline | None:
        first = self.passages[0].outline if self.passages else None
        return first if first is not None and isinstance(first.step, Move) else None

    def taken(self, rows: Ints | Bools) -> "Layer":
        passages = tuple(passage.taken(rows) for passage in self.passages)
        return Layer(self.entries[rows], self.surcharges[rows], passages)

    def followed_by(self, passage: Passage, costs: Floats) -> "Layer":
        lengths = np.linalg.norm(np.diff(passage.samples, axis=1) * costs, axis=2).sum(axis=1)
        return replace(
            self, surcharges=self.surcharges + lengths, passages=(*self.passages, passage)
        )

    def naming(self, branch: int) -> str:
        """The candidates that a branch has chosen, as the end of a failure's text."""
        chosen = [
            f"candidate {passage.candidates[branch] + 1} of step {passage.outline.index + 1}"
            for passage in self.passages
            if has_choice(passage.outline)
        ]
        return " and ".join(chosen)


def has_choice(outline: Outline) -> bool:
    target = getattr(outline.step, "target", None)
    return target is not None and target.candidates[0] is not target


def staying(outline: Outline, postures: Floats, candidates: Ints | None = None) -> Passage:
    """A step that has no samples but its end."""
    none = np.zeros(len(postures), np.int64)
    return Passage(outline, postures[:, None], none if candidates is None else candidates, none)
