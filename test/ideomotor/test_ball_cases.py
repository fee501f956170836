import re

import numpy as np
import pytest

from sure_reach.errors import SureReachError
from sure_reach.ideomotor import ball_tasks
from sure_reach.nodes.ball.cases import ball_case
from sure_reach.nodes.ball.markers import BallPicture
from sure_reach.simulation.ball import Ball


def test_the_ball_flies_a_parabola_and_lands_in_the_hand():
    heights = Ball(9.81).throw(3.0, 1.0)
    times = np.linspace(0, 1, len(heights))
    assert heights == pytest.approx(np.maximum(3 * times - 9.81 / 2 * times**2, 0), abs=0.003)


@pytest.mark.parametrize("rate", [2, 4, 10])
def test_the_simulated_flight_gives_the_effects_of_the_ideal_one(rate):
    case = ball_case(4, 0, rate)
    flown = [case.move(0, action).effects for action in range(4)]
    assert np.array_equal(flown, ball_tasks.ball_flight(rate).outcomes[0])


@pytest.mark.parametrize(("number", "size"), [(1, 10), (2, 0), (3, 0), (4, 0), (5, 3), (5, 6)])
def test_the_ball_is_shown_where_its_effect_is_drawn(number, size):
    case = ball_case(number, size, 10)
    for state, action in np.ndindex(case.task.ends.shape):
        move = case.move(state, action)
        assert move.ball[0] == pytest.approx(case.rests[state])
        assert np.linalg.norm(move.ball - case.places[move.effects.max()], axis=1).min() < 0.005


@pytest.mark.parametrize(("number", "size"), [(1, 2), (2, 250), (3, 0), (4, 0), (5, 8), (5, 96)])
def test_buttons_and_labels_stand_where_the_ball_gets_to_and_do_not_overlap(number, size):
    case, axis = ball_case(number, size, 10), "x" if number == 3 else "z"
    picture, reached = BallPicture(case), {}
    for state, action in np.ndindex(case.task.ends.shape):
        move = case.move(state, action)
        way = move.ball[:, "xyz".index(axis)]
        reached[move.effects.max() + 1] = way.max() if case.task.ends[state, action] else way[-1]
    buttons = {int(control.name): control.markers[0] for control in picture.buttons().controls}
    places = {effect: getattr(item.pose.position, axis) for effect, item in buttons.items()}
    assert places == pytest.approx(reached, abs=0.005)
    assert getattr(buttons[1].scale, axis) < np.diff([*places.values()]).min()
    *labels, _ = picture.labels([])
    assert len(labels) >= min(len(buttons), 10)
    assert np.diff([getattr(item.pose.position, axis) for item in labels]).min() > labels[0].scale.z
    for label in labels:
        effect, length = re.match(r"E(\d+)\D+([\d.]+) m", label.text).groups()
        assert getattr(label.pose.position, axis) == places[int(effect)]
        assert float(length) == pytest.approx(reached[int(effect)], abs=0.01)


@pytest.mark.parametrize(
    ("number", "size", "valid"), [(1, 1, "from 2 to 250"), (3, 4, "be 7,"), (5, 97, "from 3 to 96")]
)
def test_a_bad_size_lists_the_valid_ones(number, size, valid):
    with pytest.raises(SureReachError, match=valid):
        ball_case(number, size, 10)
