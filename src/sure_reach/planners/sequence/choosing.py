"""Choosing a branch of every layer together.

Costs spread back from the last layer, as activation spreads from the goals, and give each branch
the least that the rest of the task can cost from it. They count straight ways, and know no held
object, since that lies as an earlier branch has grasped it. So the choice then goes forwards, best
first, and looks at the objects only along the branches that it tries.
"""

import heapq
from dataclasses import dataclass, field
from itertools import count, pairwise

import numpy as np
from scipy.spatial.distance import cdist

from sure_reach.arrays import Floats, Ints
from sure_reach.planners.sequence.layers import Layer, Passage
from sure_reach.planners.sequence.proofs import Prover
from sure_reach.planners.sequence.sketching import blamed, explained
from sure_reach.planners.situation import IN_THE_HAND, Situation
from sure_reach.task.failure import ReachError
from sure_reach.task.steps import Attach, Grip, Motion, Release

_MOST_TRIES = 4_000  # branches looked at, and as many more for each further hundred layers
_SETBACK = 2.0  # radians that a failure adds to the branches like its own
_ALIKE = 0.6  # radians


@dataclass(frozen=True, eq=False)
class Choice:
    """A branch, with those that lead to it."""

    layer: int
    branch: int
    cost: float
    situation: Situation  # after it
    before: "Choice | None"

    def chain(self) -> list["Choice"]:
        chain = [self]
        while (before := chain[-1].before) is not None:
            chain.append(before)
        return chain[::-1]


@dataclass(eq=False)
class Chooser:
    prover: Prover
    layers: list[Layer]
    _setbacks: list[Floats] = field(init=False)
    _closed: set[tuple[int, int, int]] = field(default_factory=set)  # a layer, from, to
    _slacks: dict[object, Floats] = field(default_factory=dict)
    _outcomes: dict[object, Situation | None] = field(default_factory=dict)
    _furthest: tuple[Passage, Situation, int, Choice | None] | None = None
    _tries: int = 0

    def __post_init__(self) -> None:
        self._setbacks = [np.zeros(len(layer.entries)) for layer in self.layers]

    def best(self) -> list[Choice] | None:
        """The cheapest choice whose samples are clear, with the objects as it leaves them."""
        to_go, order, seen = self.costs_to_go(), count(), set()
        heap: list[tuple[float, int, Choice | None, Ints, Floats]] = []

        def offer(before: Choice | None, branches: Ints, totals: Floats) -> None:
            if len(branches):
                heapq.heappush(heap, (totals[0], -next(order), before, branches, totals))

        offer(None, *self._onwards(None, to_go))
        while heap and self._tries < _MOST_TRIES * (1 + len(self.layers) // 100):
            total, _, before, branches, totals = heapq.heappop(heap)
            offer(before, branches[1:], totals[1:])
            index, branch = _layer_after(before), int(branches[0])
            if (key := self._key(before, branch)) in seen:
                continue
            seen.add(key)
            if key not in self._outcomes:
                self._tries, self._outcomes[key] = self._tries + 1, self._passed(before, branch)
            if (situation := self._outcomes[key]) is None:
                continue
            cost = total - to_go[index][branch] + self._own_costs(index)[branch]
            choice = Choice(index, branch, cost, situation, before)
            if index == len(self.layers) - 1:
                return choice.chain()
            offer(choice, *self._onwards(choice, to_go))
        return None

    def costs_to_go(self) -> list[Floats]:
        """For each branch, from its entry on."""
        costs, weights = [self._own_costs(len(self.layers) - 1)], self.prover.task.costs
        for index, (later, layer) in enumerate(pairwise(self.layers[::-1]), start=2):
            onwards = (cdist(layer.exits * weights, later.entries * weights) + costs[-1]).min(
                axis=1
            )
            costs.append(self._own_costs(len(self.layers) - index) + onwards)
        return costs[::-1]

    def give_up(self, choice: Choice) -> None:
        """Its exact steps have failed where its samples passed."""
        self._outcomes[self._key(choice.before, choice.branch)] = None
        self._set_back(choice, self.layers[choice.layer].entries, 0.1)

    def close_way_to(self, choice: Choice) -> None:
        """No path was found. Either end may lie in a pocket, and those near it too."""
        assert choice.before is not None
        self._closed.add((choice.layer, choice.before.branch, choice.branch))
        self._set_back(choice, self.layers[choice.layer].entries, 1.0)
        self._set_back(choice.before, self.layers[choice.before.layer].exits, 1.0)

    def open_ways(self) -> bool:
        """Let longer searches try them again. Returns whether there were any."""
        were_closed, self._closed = bool(self._closed), set()
        return were_closed

    def naming(self, before: Choice | None) -> list[str]:
        chain = [] if before is None else before.chain()
        return [self.layers[choice.layer].naming(choice.branch) for choice in chain]

    def failure(self) -> ReachError | None:
        """Of the branch that got furthest among those that an object has stopped."""
        if self._furthest is None:
            return None
        passage, situation, branch, before = self._furthest
        layer = self.layers[_layer_after(before)]
        error = explained(self.prover, passage, situation, branch)
        return blamed(error, passage.outline, [*self.naming(before), layer.naming(branch)])

    def _own_costs(self, index: int) -> Floats:
        return self.layers[index].surcharges + self._setbacks[index]

    def _set_back(self, choice: Choice, postures: Floats, share: float) -> None:
        gaps = np.linalg.norm(postures - postures[choice.branch], axis=1)
        self._setbacks[choice.layer] += share * _SETBACK * np.exp(-((gaps / _ALIKE) ** 2))

    def _situation(self, before: Choice | None) -> Situation:
        return Situation.of(self.prover.task) if before is None else before.situation

    def _key(self, before: Choice | None, branch: int) -> object:
        return (0, branch) if before is None else (before.layer + 1, branch, before.situation.key)

    def _onwards(self, before: Choice | None, to_go: list[Floats]) -> tuple[Ints, Floats]:
        """The next layer's branches, best first, that are clear until an object changes hands."""
        index, situation = _layer_after(before), self._situation(before)
        layer, totals = self.layers[index], to_go[index].copy()
        if before is not None:
            offsets = layer.entries - self.layers[before.layer].exits[before.branch]
            totals += before.cost + np.linalg.norm(offsets * self.prover.task.costs, axis=1)
            totals[[to for *way, to in self._closed if way == [index, before.branch]]] = np.inf
        rows = np.arange(len(totals))
        for passage in layer.passages if situation.held or situation.released else ():
            if isinstance(passage.outline.step, Attach | Release) or not len(rows):
                break
            if (key := (passage.outline.index, situation.key)) not in self._slacks:
                self._slacks[key] = self._slack(passage, situation, rows)
            if (slack := self._slacks[key]).max() <= 0:
                self._note_failure(passage, situation, int(rows[slack.argmax()]), before)
            rows = rows[slack > 0]
        rows = rows[np.isfinite(totals[rows])]
        rows = rows[totals[rows].argsort(kind="stable")]
        return rows, totals[rows]

    def _passed(self, before: Choice | None, branch: int) -> Situation | None:
        """The situation after a branch, unless an object that it takes or leaves is in its way."""
        situation = first = self._situation(before)
        for passage in self.layers[_layer_after(before)].passages:
            is_new = situation is not first or isinstance(passage.outline.step, Attach)
            if is_new and self._slack(passage, situation, np.array([branch]))[0] <= 0:
                self._note_failure(passage, situation, branch, before)
                return None
            situation = self.prover.after(passage.outline, situation, passage.samples[branch, -1])
        return situation

    def _slack(self, passage: Passage, situation: Situation, rows: Ints) -> Floats:
        outline, prover = passage.outline, self.prover
        match outline.step:
            case Motion():
                lenient = passage.samples.shape[1] > 1  # a line may slide off what it has released
                return passage.slack(outline.checker(prover.base, situation, lenient), rows)
            case Grip() if situation.released:
                return prover.grip_slack(outline, situation, passage.samples[rows, 0])
            case Attach(name=name) if name in situation.released:
                parts, postures = situation.released[name], passage.samples[rows, 0]
                return IN_THE_HAND - prover.gaps_to_hand(outline, parts, postures)
        return np.ones(len(rows))

    def _note_failure(
        self, passage: Passage, situation: Situation, branch: int, before: Choice | None
    ) -> None:
        if self._furthest is None or passage.outline.index > self._furthest[0].outline.index:
            self._furthest = passage, situation, branch, before


def _layer_after(before: Choice | None) -> int:
    return 0 if before is None else before.layer + 1
