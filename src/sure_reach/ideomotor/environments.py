"""A Gymnasium environment as a task. Its observations are the effects, and rewards go unread."""

from typing import Any, NamedTuple

from sure_reach.errors import SureReachError, require_extra
from sure_reach.ideomotor import exploration, planning
from sure_reach.ideomotor.checks import check_whole
from sure_reach.ideomotor.learner import MAX_EPISODE_ACTIONS, MAX_EPISODES, Learner


class Attempt(NamedTuple):
    """`state` is `reached`, `missed` or `unknown`. `observations` begin with the start."""

    state: str
    observations: list[int]


class GymAgent:
    """Learns an environment with `Discrete` spaces, and then goes to any observation asked for.

    `parts` are those of `Learner`. By default it tries what is untried, and plans exactly.
    """

    def __init__(self, environment: Any, seed: int | None = None, **parts: Any) -> None:
        require_extra("gymnasium", "gym")
        from gymnasium.spaces import Discrete

        observations, actions = environment.observation_space, environment.action_space
        for name, space in (("observation", observations), ("action", actions)):
            if not isinstance(space, Discrete):
                raise SureReachError(
                    f"The {name} space must be Discrete, not {space!s:.60}. A Gymnasium wrapper "
                    f"can number the {name}s."
                )
        self._environment = environment
        self._first_observation, self._first_action = int(observations.start), int(actions.start)
        parts = {"exploration": exploration.untried_first(), "readout": planning.exact, **parts}
        states = int(observations.n)
        self.learner = Learner(int(actions.n), states, states, seed=seed, **parts)
        environment.reset(seed=seed)

    def practise(self, steps: int) -> None:
        """Explore for this many actions, over as many episodes as they last."""
        check_whole("The number of steps", steps, 0, MAX_EPISODES)
        while steps:
            state = self._reset()
            self.learner.begin_episode()
            for _ in range(min(steps, MAX_EPISODE_ACTIONS)):
                action = self.learner.explore(state)
                effect, terminated, truncated = self._step(action)
                self.learner.observe(state, action, [effect], terminated)
                state, steps = effect, steps - 1
                if terminated or truncated:
                    break

    def pursue(self, observation: int) -> Attempt:
        """Reset the environment and act until it shows `observation`. Nothing is learned."""
        goal, states, over = self._node("A goal", observation), [self._reset()], False
        while states[-1] != goal and not over and len(states) <= MAX_EPISODE_ACTIONS:
            action = self.learner.action_for(goal, states[-1])
            if action is None or action >= self.learner.actions:
                break
            effect, terminated, truncated = self._step(action)
            states.append(effect)
            over = terminated or truncated
        failure = "missed" if self.learner.has_experienced(goal) else "unknown"
        seen = [state + self._first_observation for state in states]
        return Attempt("reached" if states[-1] == goal else failure, seen)

    def _reset(self) -> int:
        return self._node("An observation", self._environment.reset()[0])

    def _step(self, action: int) -> tuple[int, bool, bool]:
        observation, _, terminated, truncated, _ = self._environment.step(
            action + self._first_action
        )
        return self._node("An observation", observation), bool(terminated), bool(truncated)

    def _node(self, what: str, observation: int) -> int:
        first = self._first_observation
        check_whole(what, observation, first, first + self.learner.states - 1)
        return int(observation) - first
