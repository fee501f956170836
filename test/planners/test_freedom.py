"""Targets with freedom: pointings, tolerances, candidates and names."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import sure_reach as sr
from support import sphere_arm
from support.arms import read_text, two_links
from support.tasks import wrong_so101

START, PLACE = sphere_arm.START, np.array([0.2, 0.3, 0.3])


def end_pose(target, *terms):
    plan = sr.plan(sphere_arm.model(), START, target, terms)
    return sphere_arm.truth().hand_pose(plan.path[-1])


@pytest.mark.parametrize("seed", range(6))
def test_any_axis_points_any_way_and_exactly_where_it_can(seed):
    rng = np.random.default_rng(seed)
    hand, axis = (
        sphere_arm.truth().hand_pose(sphere_arm.free_postures(rng, 1)[0]),
        rng.normal(size=3),
    )
    axis = [0, 0, -1] if seed == 0 else axis / np.linalg.norm(axis)
    direction = hand[:3, :3] @ axis
    pose = end_pose(sr.HandTarget(hand[:3, 3], sr.Pointing(direction, 0.2, axis)))
    assert np.linalg.norm(pose[:3, 3] - hand[:3, 3]) < 2e-5
    assert np.linalg.norm(pose[:3, :3] @ axis - direction) < 1e-3


def test_a_pointing_leaves_the_yaw_free():
    found = sr.postures(sphere_arm.model(), sr.HandTarget(PLACE, sr.Pointing([0, 0, -1])))
    poses = np.array([*map(sphere_arm.truth().hand_pose, found.postures)])
    assert np.ptp(np.arctan2(poses[:, 1, 0], poses[:, 0, 0])) > 5


def test_a_tolerance_widens_what_is_reachable_and_no_more_is_used_than_needed():
    far, model = np.array([0.0, 0.0, 1.12]), sphere_arm.model()  # 3 cm above the stretched arm
    with pytest.raises(sr.SureReachError, match=r"no nearer than 0\.0[23]"):
        sr.plan(model, START, sr.HandTarget(far, tolerance=0.02))
    for tolerance in (0.04, 0.25):
        miss = np.linalg.norm(end_pose(sr.HandTarget(far, tolerance=tolerance))[:3, 3] - far)
        assert miss <= 0.04


def test_a_tolerance_is_used_to_keep_clear():
    ball = sr.terms.Sphere(PLACE, 0.02)
    with pytest.raises(sr.SureReachError, match="touches"):
        end_pose(sr.HandTarget(PLACE), ball)
    for target in (near := sr.HandTarget(PLACE, tolerance=0.08), [sr.Move(near)]):
        assert 0.02 < np.linalg.norm(end_pose(target, ball)[:3, 3] - PLACE) <= 0.08


def test_five_askew_joints_point_down_within_a_tolerance():
    model, body = wrong_so101(1)
    down = Rotation.from_euler("x", np.pi).as_quat()
    for x, y in np.random.default_rng(0).uniform([0.16, -0.12], [0.22, 0.12], (8, 2)):
        place = np.array([x, y, 0.04])
        for target in (
            sr.HandTarget(place, sr.Pointing([0, 0, -1], 0.15)),
            sr.HandTarget(place, down, turn_tolerance=0.15),
        ):
            pose = body.hand_pose(sr.postures(model, target).postures[0])
            assert np.linalg.norm(pose[:3, 3] - place) < 2e-3 and pose[2, 2] < -np.cos(0.16)
        with pytest.raises(sr.SureReachError, match="not with that orientation"):
            sr.postures(model, sr.HandTarget(place, down))


def test_the_nearest_candidate_that_is_free_is_chosen():
    hand = sphere_arm.truth().hand_position(START)
    near, middle = hand + np.array([0, 0.15, 0]), hand + np.array([-0.1, -0.3, 0])
    choice = sr.AnyOf([[9, 9, 9], -hand * [1, 1, -1], near, middle])
    assert sr.plan(sphere_arm.model(), START, choice).chosen == (2,)
    plan = sr.plan(sphere_arm.model(), START, choice, [sr.terms.Sphere(near, 0.05)])
    assert plan.chosen == (3,)
    assert sphere_arm.truth().hand_position(plan.path[-1]) == pytest.approx(middle, abs=2e-5)
    hands = sphere_arm.model().body.hand_position(sr.postures(sphere_arm.model(), choice).postures)
    assert len(np.unique(hands.round(2) + 0.0, axis=0)) == 3
    with pytest.raises(sr.SureReachError, match="any of the 2 candidates") as caught:
        sr.plan(sphere_arm.model(), START, sr.AnyOf([[9, 9, 9], [8, 8, 8]]))
    assert caught.value.state == "unreachable"


def test_the_srdf_names_postures_and_every_arm_has_a_rest(tmp_path):
    (srdf := tmp_path / "arm.srdf").write_text(
        '<robot name="test"><group_state name="up" group="arm"><joint name="b" value="-1"/>'
        '<joint name="a" value="0.5"/></group_state>'
        '<group_state name="half" group="arm"><joint name="a" value="1"/></group_state></robot>'
    )
    model = sr.learn(read_text(tmp_path, two_links(), srdf=srdf), trust_urdf=True, planner="tree")
    sr.save_model(model, tmp_path / "model.npz")
    model = sr.load_model(tmp_path / "model.npz")
    for target in ("up", [sr.Move("up")]):
        assert sr.plan(model, [0, 0], target).path[-1].tolist() == [0.5, -1]
    assert sr.clearance(model, sr.plan(model, [0, 0], "rest").path[-1]) > 0
    for name, cause in (("Up", "it has half, rest, up"), ("half", "lacks b")):
        with pytest.raises(sr.SureReachError, match=cause) as caught:
            sr.plan(model, [0, 0], name)
        assert caught.value.state == "rejected"
