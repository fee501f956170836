"""A user's own search is held to the same promises as ours."""

import numpy as np
import pytest

import sure_reach as sr
from support import scenes, sphere_arm

START, PAN = sphere_arm.START, np.eye(7)[0]
GOAL = sr.PostureTarget(START + 1.8 * PAN)
POST = sr.terms.Sphere(sphere_arm.truth().hand_position(START + 0.9 * PAN), 0.08, "post")
DETOUR = START + np.outer([0, 0, 1.8, 1.8], PAN) - np.outer([0, 1, 1, 0], [0, 0.5, 1.2, 0, 1, 0, 2])


def planned(search):
    return sr.plan(sphere_arm.model(), START, GOAL, [POST], search=search)


def test_its_path_is_shortened_and_named_and_runs():
    def upright(problem):
        assert problem.checker.is_clear(DETOUR)
        return DETOUR.tolist()

    plan = planned(upright)
    assert plan.search == "upright"
    assert scenes.length(plan.path) < 0.5 * scenes.length(DETOUR)
    assert sphere_arm.truth().least_clearance(plan.path, [POST]) > 0
    movement = sr.reach(sphere_arm.model(), GOAL, [POST], start=START, search=upright)
    assert (movement.state, movement.search, movement.contacts) == ("reached", "upright", ())


def test_where_it_finds_nothing_rrt_connect_takes_over():
    assert planned(lambda problem: None).search == "rrt"


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        (DETOUR[[0, 3]], "is not clear"),
        (DETOUR[1:], "begin at the start"),
        (DETOUR[:3], "none of the goals"),
        (DETOUR + np.outer([0, 1, 1, 0], np.eye(7)[3]), "leaves the bounds"),
        (DETOUR[:, :3], "7 numbers"),
        (DETOUR * np.nan, "finite"),
        ([], "begin at the start"),
        (False, "waypoints"),
    ],
)
def test_a_bad_path_is_never_planned(path, reason):
    with pytest.raises(sr.SureReachError, match=reason):
        planned(lambda problem: path)


def test_a_postures_clearance_is_the_true_one():
    model, near = sphere_arm.model(), START + 0.6 * PAN
    truth = sphere_arm.truth().clearances(near[None], [POST])[0]
    assert 0 < sr.clearance(model, near, [POST]) == pytest.approx(truth, abs=3e-5)
    assert sr.clearance(model, START + 0.9 * PAN, [POST]) < 0
    with pytest.raises(sr.SureReachError, match="7 finite numbers"):
        sr.clearance(model, "home")
