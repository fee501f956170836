import numpy as np
import pytest

from sure_reach.errors import SureReachError
from sure_reach.ideomotor import ball_tasks, exploration
from sure_reach.ideomotor.coding import Coding
from sure_reach.ideomotor.learner import Learner
from sure_reach.ideomotor.task import Task


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda learner: learner.observe(0, 4, [0], False), "An action .* 0 to 3, not 4"),
        (lambda learner: learner.observe(-1, 0, [0], False), "A state .* not -1"),
        (lambda learner: learner.observe(0, 0, [0, 6], True), "An effect .* 0 to 5, not 6"),
        (lambda learner: learner.observe(0, 0, [5], False), "goes on .* 0 to 3, not 5"),
        (lambda learner: learner.observe(0, 1.5, [0], False), "whole number"),
        (lambda learner: learner.action_for(6), "A goal .* 0 to 5, not 6"),
        (lambda learner: learner.practise(ball_tasks.sequences(5), 1), "The task has 5 states"),
        (lambda learner: learner.practise(ball_tasks.sequences(4), -1), "episodes"),
    ],
)
def test_what_is_out_of_range_changes_nothing(call, cause):
    learner = Learner(4, 6, 4)
    with pytest.raises(SureReachError, match=cause):
        call(learner)
    assert not any(array.any() for array in learner.memory)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Learner(0, 4), "number of actions"),
        (lambda: Learner(1_000, 1_000, 1_000), "the limit is"),
        (lambda: Learner(4, 4, trace=[np.nan]), "A trace"),
        (lambda: Coding(tuning_sd=-1), "tuning_sd"),
        (lambda: Learner(4, 6, 4, exploration=exploration.best_effect([[9]])), "teacher"),
        (lambda: Task(2, np.array([[[2]]]), np.array([[True]])), "effects from 0 to 1"),
    ],
)
def test_bad_parts_are_named(make, cause):
    with pytest.raises(SureReachError, match=cause):
        make()


def test_noise_does_not_make_a_goal_known():
    assert Learner(4, 4, coding=Coding(weight_noise_sd=1)).action_for(2) is None
