import numpy as np
import pytest

from support.arms import public_arm, source
from support.truth import Truth
from sure_reach.errors import SureReachError
from sure_reach.simulation.babbling import babble
from sure_reach.simulation.imperfections import Imperfections, true_body

TRUTH = Truth(*source("iiwa"))
SECOND = "lbr_iiwa_joint_2"


def recorded(faults, **options):
    return babble(true_body(public_arm("iiwa"), faults), faults, **options)


def hands(postures):
    return np.array([TRUTH.hand_position(posture) for posture in postures])


def test_a_perfect_arm_sweeps_its_range_smoothly_and_is_seen_where_it_is():
    arm, recording = public_arm("iiwa"), recorded(Imperfections(), samples=120, joint_rate=100)
    postures = recording.postures
    assert ((postures >= arm.lower) & (postures <= arm.upper)).all()
    assert (np.ptp(postures, axis=0) > 0.8 * (arm.upper - arm.lower)).all()
    assert np.abs(np.diff(postures, axis=0)).max() * 100 <= 2.0
    assert np.abs(np.diff(postures, 2, axis=0)).max() * 100**2 < 10.0
    np.testing.assert_allclose(recording.hand_positions, hands(postures[::100]), atol=1e-9)


def test_a_seed_gives_one_recording():
    one, same, other = (recorded(Imperfections(noise=0.001), seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(one.hand_positions, same.hand_positions)
    assert not np.allclose(one.postures, other.postures)


def test_noise_outliers_and_dropouts_come_at_their_rates():
    faulty = recorded(Imperfections(noise=0.001, outliers=0.05, dropouts=0.1), samples=5000)
    errors = faulty.hand_positions - recorded(Imperfections(), samples=5000).hand_positions
    lost, wild = np.isnan(errors[:, 0]), np.linalg.norm(errors, axis=1) > 0.006
    assert lost.mean() == pytest.approx(0.1, abs=0.02)
    assert wild[~lost].mean() == pytest.approx(0.05, abs=0.015)
    assert errors[~lost & ~wild].std() == pytest.approx(0.001, rel=0.05)


def test_lag_and_backlash_match_a_step_by_step_simulation():
    recording = recorded(
        Imperfections(lag=0.05, backlash=0.02), samples=40, seconds=20, joint_rate=200
    )
    links = recording.postures.copy()
    for step in range(1, len(links)):
        links[step] = np.clip(links[step - 1], links[step] - 0.01, links[step] + 0.01)
    np.testing.assert_allclose(recording.hand_positions[1:], hands(links[90:-10:100]), atol=1e-4)


def test_a_camera_reports_in_its_own_frame():
    camera = TRUTH.hand_pose(np.ones(7))
    recording = recorded(Imperfections(tracker_pose=camera), samples=10)
    in_root = recording.hand_positions @ camera[:3, :3].T + camera[:3, 3]
    np.testing.assert_allclose(in_root, hands(recording.postures), atol=1e-9)


def test_signs_zeros_lengths_and_markers_are_built_into_the_body():
    posture, unit = np.linspace(0.2, 1.0, 7), np.eye(7)[1]

    def hand(**faults):
        return true_body(public_arm("iiwa"), Imperfections(**faults)).hand_position(posture)

    close = np.testing.assert_allclose
    close(hand(flipped=(SECOND,)), TRUTH.hand_position(posture * (1 - 2 * unit)))
    close(hand(zero_errors={SECOND: 1.5}), TRUTH.hand_position(posture + 1.5 * unit))
    close(
        hand(length_errors={SECOND: 0.03}) - TRUTH.hand_position(posture), [0, 0, 0.03], atol=1e-9
    )
    close(hand(marker_offset=(0.1, 0, 0)), (TRUTH.hand_pose(posture) @ [0.1, 0, 0, 1])[:3])


def test_sag_pulls_the_hand_down_by_the_stated_amount_at_worst():
    body = true_body(public_arm("iiwa"), Imperfections(sag=0.01))
    postures = body.arm.random_postures(300, np.random.default_rng(4))
    drops = body.hand_position(postures) - hands(postures)
    assert np.linalg.norm(drops, axis=1).max() == pytest.approx(0.01, rel=0.1)
    assert np.median(drops[:, 2]) < -0.002
    assert not true_body(public_arm("bundled"), Imperfections(sag=0.01)).chain.compliances.any()


@pytest.mark.parametrize(
    "faults", [{"noise": -1}, {"outliers": 2}, {"lag": np.nan}, {"flipped": ("x",)}]
)
def test_impossible_faults_are_refused(faults):
    with pytest.raises(SureReachError):
        true_body(public_arm("iiwa"), Imperfections(**faults))
