import numpy as np
import pytest

from support import sphere_arm
from support.sphere_truth import dense
from sure_reach.errors import SureReachError
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.task.shapes import Box, Sphere

START = sphere_arm.START


def bodies():
    return {
        "described": sphere_arm.model().body,
        "worn": sphere_arm.worn_body(),
        "drooping": sphere_arm.drooping_body(),
    }


@pytest.mark.parametrize("count", [0, 3, 40])
def test_clearances_match_the_urdf(count):
    rng, body = np.random.default_rng(count), sphere_arm.model().body
    obstacles, postures = sphere_arm.clutter(rng, count), body.arm.random_postures(203, rng)
    postures[::2, 0] += 2000 * np.pi
    expected = sphere_arm.truth().clearances(postures, obstacles)
    found = CollisionChecker(body, obstacles).clearance(postures)
    assert 0 < (expected > 0).mean() < 1
    assert found == pytest.approx(expected - ROUNDING, abs=4e-6)


@pytest.mark.parametrize("name", ["worn", "drooping"])
def test_clearances_honour_gains_sag_droop_and_margins(name):
    rng, body = np.random.default_rng(0), bodies()[name]
    obstacles, postures = sphere_arm.clutter(rng, 20), body.arm.random_postures(200, rng)
    expected = sphere_arm.clearances(body, postures, obstacles) - 0.002 - ROUNDING
    checker = CollisionChecker(body, obstacles, margin=0.002)
    assert checker.clearance(postures) == pytest.approx(expected, abs=4e-6)
    assert checker.clearance(postures, 0.01) == pytest.approx(expected.clip(None, 0.01), abs=4e-6)
    parts = checker.obstacle_clearance(postures), checker.own_clearance(postures)
    assert np.minimum(*parts) == pytest.approx(expected, abs=4e-6)


@pytest.mark.parametrize("name", ["described", "worn", "drooping"])
def test_a_movement_is_proven_clear_to_a_twentieth_of_a_millimetre(name):
    """The margin is set to just under, and just over, the least clearance along the movement."""
    rng, body, judged = np.random.default_rng(1), bodies()[name], 0
    while judged < 25:
        obstacles, start = sphere_arm.clutter(rng, 12), body.arm.random_postures(1, rng)[0]
        end = (start + rng.normal(0, 0.5, 7) * (rng.random(7) < 0.6)).clip(
            body.arm.lower, body.arm.upper
        )
        coarse = np.linspace(start, end, 101)
        gaps = CollisionChecker(body, obstacles).clearance(coarse)  # only to find the spot
        if gaps.min() < 0.002 or not 0 < (worst := gaps.argmin()) < 100:
            continue
        fine = np.linspace(coarse[worst - 1], coarse[worst + 1], 60)
        least = sphere_arm.clearances(body, fine, obstacles).min()
        if gaps[0] > least + 1e-4:
            judged += 1
            assert CollisionChecker(body, obstacles, least - 5e-5).is_clear([start, end])
            assert not CollisionChecker(body, obstacles, least + 1e-6).is_clear([start, end])


@pytest.mark.parametrize("name", ["described", "worn", "drooping"])
def test_sweep_bounds_the_change_of_clearance(name):
    rng, body = np.random.default_rng(2), bodies()[name]
    checker = CollisionChecker(body, [Box([0, 0, -1], [9, 9, 0.1]), Box([1.5, 0, 0], [0.1, 9, 9])])
    postures = body.arm.random_postures(2000, rng)
    steps = 0.01 * np.eye(7)[rng.integers(7, size=2000)]
    change = checker.obstacle_clearance(postures + steps) - checker.obstacle_clearance(postures)
    assert 0.5 < (np.abs(change) / (steps @ checker.sweep)).max() < 1.001


def test_droop_alone_can_bring_the_hand_onto_a_shelf():
    worn, drooping = sphere_arm.worn_body(), sphere_arm.drooping_body()
    level, turn = np.array([0, 1.4, 0.2, 0, 0, 0, 0]), 0.5 * np.eye(7)[0]
    shelf = Sphere(worn.hand_position(level) - [0, 0, 0.045], 0.002)
    assert CollisionChecker(worn, [shelf]).is_clear([level - turn, level + turn])
    assert not CollisionChecker(drooping, [shelf]).is_clear([level - turn, level + turn])


def test_a_speck_between_samples_is_found():
    body, turn = sphere_arm.model().body, np.eye(7)[0]
    for angle in np.random.default_rng(3).uniform(0.5, 5.5, 20):
        speck = Sphere(sphere_arm.truth().hand_position(START + angle * turn), 1e-4)
        assert not CollisionChecker(body, [speck]).is_clear([START, START + 6 * turn])
    assert CollisionChecker(body).is_clear([START, START + 6 * turn])


def test_contacts_are_named_and_the_base_may_touch():
    body = sphere_arm.model().body
    cup = Sphere(sphere_arm.truth().hand_position(START), 0.01, name="the cup")
    assert CollisionChecker(body, [cup]).contact(START) == "spin_link touches the cup"
    table = Box([0, 0, -0.05], [2, 2, 0.1], name="the table")
    assert CollisionChecker(body, [table]).contact(START) is None
    folded = next(
        posture
        for posture in body.arm.random_postures(500, np.random.default_rng(0))
        if sphere_arm.truth().clearances([posture])[0] < 0
    )
    assert "_link touches " in CollisionChecker(body).contact(folded)


def test_a_path_may_leave_the_margin_but_not_go_deeper():
    body, up = sphere_arm.model().body, -np.eye(7)[1]
    under_hand = sphere_arm.truth().hand_position(START) - [0, 0, 0.1]
    shelf = Box(under_hand, [0.2, 0.2, 0.02], name="the shelf")
    gap = CollisionChecker(body, [shelf]).obstacle_clearance(START)[0]
    body_margins = np.zeros_like(body.margins)
    body_margins[0, 1:] = gap + 0.005
    checker = CollisionChecker(body, [shelf]).changed(margins=body_margins + ROUNDING)
    assert checker.contact(START) == "spin_link is within the margin of the shelf"
    assert checker.is_clear([START, START + 0.2 * up])
    assert not checker.is_clear([START])
    assert not checker.is_clear([START, START - 0.01 * up, START + 0.2 * up])
    assert not checker.is_clear([START, START + 0.2 * up, START])
    assert sphere_arm.truth().clearances(dense([START, START + 0.2 * up], 0.01), [shelf]).min() > 0


@pytest.mark.parametrize("posture", [[0.0] * 6, [np.nan] * 7])
def test_a_bad_posture_is_never_clear(posture):
    with pytest.raises(SureReachError, match="7 finite numbers"):
        CollisionChecker(sphere_arm.model().body).is_clear([posture])
