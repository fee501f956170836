"""One condition of an experiment: many learners practise a task, and are tested on the way."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.experiments.runs import parallel_map
from sure_reach.ideomotor import planning
from sure_reach.ideomotor.coding import Coding
from sure_reach.ideomotor.exploration import Exploration
from sure_reach.ideomotor.learner import Learner
from sure_reach.ideomotor.scoring import Score, score
from sure_reach.ideomotor.task import Task

DAY = 1_000  # episodes between two consolidations, and in each
_BATCHES = 4  # per condition
_DRAWN_WEIGHTS = 1_000  # more would not fit a chart


class Exam(NamedTuple):
    """How learners are tested. Without a `task`, on the one that they practised."""

    readout: planning.Readout = planning.direct
    task: Task | None = None


@dataclass(frozen=True)
class Condition:
    """`episodes` lists the amounts of practice after which each exam is taken."""

    task: Task
    runs: int
    episodes: tuple[int, ...]
    coding: Coding | None = None
    trace: Floats | None = None
    exploration: Exploration | None = None
    clumsiness: float = 0.0
    consolidates: bool = False
    exams: Mapping[str, Exam] = field(default_factory=lambda: {"direct": Exam()})


@dataclass(frozen=True)
class Outcome:
    """What a condition's runs scored. A pair is a start and a goal.

    Attributes:
        pairs: (lengths,) how many pairs need 1, 2, … actions.
        percent: By exam, (runs, episodes, 2, lengths) the pairs reached, and reached optimally.
        weights: The first run's at the end, if they are few.
    """

    episodes: tuple[int, ...]
    pairs: Ints
    percent: Mapping[str, Floats]
    weights: Floats

    @property
    def runs(self) -> int:
        return len(next(iter(self.percent.values())))

    def curves(self, measure: str = "reached", exam: str = "direct", shortest: int = 1) -> Floats:
        """(runs, episodes) percent of the pairs that need `shortest` actions or more."""
        percent = self.percent[exam][:, :, Score._fields.index(measure), shortest - 1 :]
        return np.average(percent, axis=-1, weights=self.pairs[shortest - 1 :])

    def final(self, measure: str = "reached", exam: str = "direct", shortest: int = 1) -> float:
        return float(self.curves(measure, exam, shortest)[:, -1].mean())

    def after(self, episodes: int, exam: str = "direct") -> float:
        return float(self.curves(exam=exam)[:, self.episodes.index(episodes)].mean())

    def by_length(self, measure: str = "reached", exam: str = "direct") -> Floats:
        """(lengths,) percent at the end."""
        return self.percent[exam][:, -1, Score._fields.index(measure)].mean(axis=0)


Outcomes = Mapping[str, Outcome]


class _Batch(NamedTuple):
    name: str
    condition: Condition
    seed: int
    runs: Ints


def run_conditions(conditions: Mapping[str, Condition], seed: int, jobs: int) -> Outcomes:
    """A run's result depends on the seed, its condition's name and its number, and nothing else."""
    batches = [
        _Batch(name, condition, seed, runs)
        for name, condition in conditions.items()
        for runs in np.array_split(np.arange(condition.runs), min(_BATCHES, condition.runs))
    ]
    batches.sort(key=lambda batch: -batch.condition.task.outcomes.size)  # no long one comes last
    parts: dict[str, list[Outcome]] = {name: [] for name in conditions}
    for batch, part in zip(batches, parallel_map(_run, batches, jobs, "Ideomotor"), strict=True):
        parts[batch.name].append(part)
    return {name: _joined(of_condition) for name, of_condition in parts.items()}


def _run(batch: _Batch) -> Outcome:
    condition, name_key = batch.condition, zlib.crc32(batch.name.encode())
    return _joined([_run_once(condition, [batch.seed, name_key, run]) for run in batch.runs])


def _run_once(condition: Condition, entropy: list[int]) -> Outcome:
    task = condition.task
    learner = Learner(
        task.actions,
        task.effects,
        task.states,
        coding=condition.coding,
        trace=condition.trace,
        exploration=condition.exploration,
        seed=np.random.SeedSequence(entropy),
    )
    lengths = task.fewest_actions.astype(np.int64).ravel() - 1
    pairs = np.bincount(lengths)
    percent = {name: np.empty((1, 0, 2, len(pairs))) for name in condition.exams}
    nights = range(DAY, condition.episodes[-1] + 1, DAY) if condition.consolidates else ()
    done = 0
    for episodes in sorted({*condition.episodes, *nights}):
        learner.practise(task, episodes - done, condition.clumsiness)
        done = episodes
        if episodes in nights:
            learner.consolidate(DAY)
        if episodes in condition.episodes:
            for name, exam in condition.exams.items():
                chances = score(exam.task or task, learner.activations(exam.readout))
                means = [100 * np.bincount(lengths, each.ravel()) / pairs for each in chances]
                percent[name] = np.concatenate([percent[name], [[means]]], axis=1)
    weights = learner.weights if learner.weights.size <= _DRAWN_WEIGHTS else np.empty(0)
    return Outcome(condition.episodes, pairs, percent, weights)


def _joined(parts: list[Outcome]) -> Outcome:
    first = parts[0]
    percent = {
        exam: np.concatenate([part.percent[exam] for part in parts]) for exam in first.percent
    }
    return Outcome(first.episodes, first.pairs, percent, first.weights)
