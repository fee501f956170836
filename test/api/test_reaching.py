import numpy as np
import pytest
from matplotlib.figure import Figure

import sure_reach as sr
from support.truth import Truth
from sure_reach import bundled
from sure_reach.api.learning import bundled_model

START, TARGET = [-0.25, -0.7, -0.3], [-0.22, 0.54, 0.0]
BALL = sr.terms.Sphere([0.08, 0.57, 0.0], 0.06, "ball")


@pytest.fixture(scope="module")
def model():
    return bundled_model(progress=False)


def test_a_reach_goes_round_an_obstacle_and_ends_on_the_target(model):
    truth = Truth(bundled.URDF, bundled.TIP)
    straight = sr.reach(model, TARGET, start=START)
    assert min(truth.obstacle_clearance(posture, [BALL]) for posture in straight.postures) < 0
    movement = sr.reach(model, TARGET, [BALL], start=START)
    assert (movement.state, movement.contacts) == ("reached", ())
    assert min(truth.obstacle_clearance(posture, [BALL]) for posture in movement.postures) > 0
    assert np.linalg.norm(truth.hand_position(movement.postures[-1]) - TARGET) <= 0.001
    assert movement.postures[0] == pytest.approx(START)


@pytest.mark.parametrize(
    ("target", "state", "cause"),
    [([2.0, 0.0, 0.0], "unreachable", "out of reach"), (BALL.position, "blocked", "ball")],
)
def test_a_failed_reach_comes_back_with_its_reason(model, target, state, cause):
    movement = sr.reach(model, target, [BALL], start=START)
    assert movement.state == state
    assert cause in movement.reason
    assert np.ptp(movement.postures, axis=0).max() < 1e-4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": [0.1, np.nan, 0.0]}, "position"),
        ({"start": [0.0, 0.0]}, "start"),
        ({"start": [0.0, 1.0, 0.0]}, "elbow"),
        ({"terms": [sr.terms.LockedJoint("knee")]}, "shoulder, elbow, wrist"),
        ({"terms": ["ball"]}, "not a task term"),
        ({"tolerance": 0}, "tolerance"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(model, arguments, cause):
    with pytest.raises(sr.SureReachError, match=cause):
        sr.reach(model, **{"target": TARGET} | arguments)


def test_a_plot_shows_meshes_clouds_and_what_is_carried(model):
    truth, wall = Truth(bundled.URDF, bundled.TIP), [[[-1, 0, 0], [-1, 1, 0], [-0.5, 1, 0]]]
    cargo = sr.terms.Sphere(truth.hand_position(START), 0.02, "cargo")
    terms = [cargo, sr.terms.Mesh(wall, (0, 1, 0)), sr.terms.Cloud([[1, 1, 0]], position=(1, 0, 0))]
    plan = sr.plan(model, START, [sr.Attach("cargo"), sr.Move(TARGET)], terms)
    axes = sr.plot(model, plan, terms, axes=Figure().subplots())
    assert axes.collections[0].get_paths()[0].vertices[:3].tolist() == [[-1, 1], [-1, 2], [-0.5, 2]]
    assert [[2, 1]] in [line.get_xydata().tolist() for line in axes.lines]
    ends = np.array([patch.get_path().get_extents().get_points() for patch in axes.patches])
    assert ends.mean(axis=1) == pytest.approx(np.array([cargo.position, TARGET])[:, :2], abs=1e-3)
    solid = sr.plot(model, plan, terms, axes=Figure().add_subplot(projection="3d"))
    solid.figure.draw_without_rendering()
    assert len(solid.collections) == 3 and solid.get_xlim()[0] <= -1


def test_a_plot_shows_the_way_from_the_start_to_the_target(model):
    axes = sr.plot(model, sr.plan(model, START, TARGET, [BALL]), [BALL], axes=Figure().subplots())
    trail = max((line.get_xydata() for line in axes.lines), key=len)
    start = Truth(bundled.URDF, bundled.TIP).hand_position(START)
    assert trail[[0, -1]] == pytest.approx(np.array([start, TARGET])[:, :2], abs=1e-3)
    (disc,) = axes.patches
    assert np.ptp(disc.get_xy(), axis=0) == pytest.approx([0.12, 0.12], abs=1e-3)
