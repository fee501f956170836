"""A learner in a world that answers later: it practises, and breaks off to pursue goals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sure_reach.ideomotor.expectation import expected_success
from sure_reach.ideomotor.learner import Learner
from sure_reach.ideomotor.scoring import action_limit

MAX_LOSSES = 3  # unanswered actions after which a goal is given up
_MASTERED = 1 - 1e-9


class Step(NamedTuple):
    """An action, the state that it really started from, and all its effects in order."""

    state: int
    action: int
    effects: tuple[int, ...]


class Answer(NamedTuple):
    """`state` is `pursuing`, and then `reached`, `missed`, `unknown` or `superseded`."""

    state: str
    goal: int
    reason: str


@dataclass
class _Pursuit:
    goal: int
    actions: int = 0
    losses: int = 0


class Agent:
    """Call `next_action`, and then either `observe` or `lose`.

    Practice ends when every action was tried in every state and every goal is sure, or after
    `max_episodes`. As in the paper's tests, nothing is learned while a goal is pursued.
    """

    def __init__(
        self, learner: Learner, max_episodes: int, on_answer: Callable[[Answer], None]
    ) -> None:
        self.learner, self.episodes, self.steps_learned = learner, 0, 0
        self.mastered = False
        self._max_episodes, self._on_answer = max_episodes, on_answer
        self._pursuit: _Pursuit | None = None
        self._acting_for: _Pursuit | None = None
        self._continues_from: int | None = None  # the state in which the episode goes on
        self._episode_goal = learner.begin_episode()
        self._rounds = 0
        self._check_mastery()

    @property
    def practising(self) -> bool:
        return not self.mastered and self.episodes < self._max_episodes

    def pursue(self, goal: int) -> None:
        known = self.learner.has_experienced(goal)
        self.end_pursuit("superseded", "A newer goal came.")
        self._pursuit = _Pursuit(goal)
        if known:
            self._on_answer(Answer("pursuing", goal, ""))
        else:
            self.end_pursuit("unknown", "This effect was never experienced.")

    def end_pursuit(self, state: str, reason: str) -> None:
        if self._pursuit:
            goal, self._pursuit = self._pursuit.goal, None
            self._on_answer(Answer(state, goal, reason))

    def next_action(self, state: int) -> int | None:
        """None if there is nothing to do."""
        if self._pursuit:
            action = self.learner.action_for(self._pursuit.goal, state)
            if action is None:
                self.end_pursuit("unknown", "No way to this effect is known from here.")
            elif action >= self.learner.actions:
                self.end_pursuit("missed", "An irrelevant action won.")
            else:
                self._acting_for = self._pursuit
                return action
        self._acting_for = None
        return self.learner.explore(state) if self.practising else None

    def observe(self, step: Step) -> None:
        ended = self.learner.states == 1 or step.effects[-1] >= self.learner.states
        if self._acting_for is None:
            self._learn(step, ended)
        elif self._pursuit is self._acting_for:
            self._pursuit.actions += 1
            count = f"{self._pursuit.actions} action{'s' * (self._pursuit.actions > 1)}"
            if self._pursuit.goal in step.effects:
                self.end_pursuit("reached", f"It took {count}.")
            elif ended or self._pursuit.actions >= action_limit(self.learner.states):
                self.end_pursuit("missed", f"The effect did not come with {count}.")
        if self._acting_for:
            self._continues_from = None

    def lose(self) -> None:
        """The action's effects did not come, or not all of them."""
        self._continues_from = None
        if self._pursuit and self._pursuit is self._acting_for:
            self._pursuit.losses += 1
            if self._pursuit.losses >= MAX_LOSSES:
                self.end_pursuit("missed", "The task does not answer.")

    def _learn(self, step: Step, ended: bool) -> None:
        if step.state != self._continues_from:  # the trace must not bridge what was not seen
            self._episode_goal = self.learner.begin_episode()
        self.learner.observe(*step, ended)
        self.steps_learned += 1
        if ended or self._episode_goal in step.effects:
            self.episodes += 1
            self._continues_from = None
        else:
            self._continues_from = step.effects[-1]
        self._check_mastery()

    def _check_mastery(self) -> None:
        """Only after a whole round, so that each action's weights have had the same chance."""
        rounds = int(self.learner.memory.fewest_tries.min())
        if rounds > self._rounds:
            self._rounds = rounds
            self.mastered = expected_success(self.learner) > _MASTERED
