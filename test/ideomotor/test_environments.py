import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete

from sure_reach.errors import SureReachError
from sure_reach.ideomotor.environments import GymAgent
from sure_reach.ideomotor.exploration import untried_first


class Corridor(gymnasium.Env):
    """It counts from below zero, never ends, and its rewards are no numbers."""

    observation_space, action_space = Discrete(7, start=-3), Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = int(np.clip(self.place + action, -3, 2))
        return self.place, None, False, False, {}


def test_each_square_of_the_lake_is_reached_by_a_shortest_way():
    agent = GymAgent(gymnasium.make("FrozenLake-v1", is_slippery=False), seed=0)
    assert agent.pursue(15) == ("unknown", [0])
    agent.practise(500)
    attempts = [agent.pursue(square) for square in range(16)]
    assert [attempt.observations[-1] for attempt in attempts] == list(range(16))
    steps = [len(attempt.observations) - 1 for attempt in attempts]
    assert steps == [row + column for row in range(4) for column in range(4)]


def test_slippery_ice_is_crossed_about_as_often_as_it_can_be():
    lake = gymnasium.make("FrozenLake-v1")
    agent = GymAgent(lake, seed=0, exploration=untried_first(tries=200))
    agent.practise(20_000)
    outcomes = [agent.pursue(15).state for _ in range(100)]
    assert set(outcomes) == {"reached", "missed"}
    assert outcomes.count("reached") / 100 > 0.6  # the best policy gets 0.74, and chance 0.01


def test_spaces_may_start_anywhere():
    agent = GymAgent(Corridor(), seed=0)
    agent.practise(1_500)
    assert agent.pursue(-3) == ("reached", [0, -1, -2, -3])
    assert agent.pursue(3).state == "unknown"
    with pytest.raises(SureReachError, match="from -3 to 3, not 4"):
        agent.pursue(4)


def test_a_continuous_space_is_refused():
    with pytest.raises(SureReachError, match="observation space must be Discrete, not Box"):
        GymAgent(gymnasium.make("CartPole-v1"))
