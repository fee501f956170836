import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support import scenes, sphere_arm
from support.arms import public_arm
from sure_reach.body.body import Body
from sure_reach.geometry.postures import any_posture, resting_posture
from sure_reach.task.shapes import Box
from sure_reach.task.targets import HandTarget

START = sphere_arm.START


@pytest.mark.parametrize("name", ["panda", "ur5"])
def test_reachable_poses_are_solved(name):
    body, truth = scenes.model_of(name).body, scenes.truth_of(name)
    for posture in body.arm.random_postures(150, np.random.default_rng(0)):
        target = scenes.pose_target(truth, posture)
        found = any_posture(body, target)
        assert np.all((body.arm.lower <= found) & (found <= body.arm.upper))
        assert np.all(np.less(scenes.misses(truth, found, target), (1e-4, 1e-3)))


@pytest.mark.parametrize("make_body", [sphere_arm.worn_body, sphere_arm.drooping_body])
def test_solutions_honour_gains_sag_and_droop(make_body):
    body = make_body()
    for posture in body.arm.random_postures(40, np.random.default_rng(0)):
        target = scenes.pose_target(body, posture)
        assert np.all(np.less(scenes.misses(body, any_posture(body, target), target), (2e-5, 1e-4)))


def test_the_nearest_posture_takes_the_least_step():
    """For a small shift, that step is the weighted pseudo-inverse's."""
    truth, costs = sphere_arm.truth(), np.array([1, 3, 1, 2, 1, 0.5, 1.0])
    hand, shift = truth.hand_position(START), np.array([1e-3, -2e-3, 1e-3])
    jacobian = (
        np.transpose([truth.hand_position(START + 1e-6 * e) - hand for e in np.eye(7)]) / 1e-6
    )
    found = scenes.nearest_posture(
        sphere_arm.model().body, HandTarget(hand + shift), START, costs=costs
    )
    assert found - START == pytest.approx(
        np.linalg.pinv(jacobian / costs) @ shift / costs, abs=1e-4
    )


def test_a_target_out_of_reach_has_no_posture():
    body, far = sphere_arm.model().body, HandTarget([2, 0, 0])
    assert any_posture(body, far) is None
    assert scenes.nearest_posture(body, far, START) is None


@pytest.mark.parametrize("far", [[2, 0, 0], [0, 0, 9], [0, 0, -40], [1e6, 0, 1e6]])
def test_droop_brings_no_far_target_within_reach(far):
    assert any_posture(sphere_arm.drooping_body(), HandTarget(far)) is None


def test_the_resting_posture_is_free_and_can_move_every_way():
    truth, obstacles = sphere_arm.truth(), [Box([0.4, 0, 0.5], [0.3, 2, 2])]
    rest = resting_posture(sphere_arm.model().body, obstacles)
    assert truth.clearances([rest], obstacles)[0] > 0.005
    moves = [truth.hand_position(rest + 1e-3 * e) - truth.hand_position(rest) for e in np.eye(7)]
    assert np.linalg.svd(moves)[1].min() > 1e-4
    assert truth.hand_position(rest)[2] > 0.1


def test_a_planar_arm_rests_with_its_elbow_bent():
    rest = resting_posture(Body.as_described(public_arm("bundled")))
    assert 0.3 < np.abs(rest[1:]).max() < 2.5


def test_a_pose_just_out_of_reach_keeps_its_position():
    """With two joints locked, five are left for six coordinates."""
    body, truth = sphere_arm.model().body, sphere_arm.truth()
    lower, upper = body.arm.lower.copy(), body.arm.upper.copy()
    lower[[3, 4]] = upper[[3, 4]] = START[[3, 4]]
    pose = scenes.pose_target(truth, START)
    for axis in np.eye(3):
        turn = Rotation.from_rotvec(0.007 * axis) * Rotation.from_quat(pose.orientation)
        target = HandTarget(pose.position, turn.as_quat())
        found = scenes.nearest_posture(body, target, START, lower, upper)
        assert np.all(np.less(scenes.misses(truth, found, target), (5e-5, 0.00701)))
