"""The fit's kernels against plain twins, and its derivatives against differences."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicHermiteSpline

from support.arms import source
from support.dents import touch_dents
from support.learned import bare_arm
from support.other_arm import OtherArm
from support.tag_camera import TagCamera
from support.true_arm import TrueArm
from support.truth import Truth
from sure_reach.body.body import Body
from sure_reach.body.kinematics import GRAVITY, gravity_loads
from sure_reach.calibration.comparison import Comparison
from sure_reach.calibration.evidence import Evidence
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import EFFECTS, Layout
from sure_reach.calibration.levenberg_marquardt import minimise
from sure_reach.calibration.look_alikes import look_alikes
from sure_reach.calibration.motions import point_motions
from sure_reach.calibration.noise import weighted_sums
from sure_reach.calibration.prior import Prior
from sure_reach.calibration.samples import backlash, interpolated
from sure_reach.calibration.screening import screened
from sure_reach.calibration.setup import Setup

generators = st.integers(0, 2**32).map(np.random.default_rng)


def test_the_chain_agrees_with_the_urdfs_own_kinematics():
    arm, truth = bare_arm("panda"), Truth(*source("panda"))
    for posture in arm.random_postures(10, np.random.default_rng(0)):
        modelled = Body.as_described(arm).hand_pose(posture)
        np.testing.assert_allclose(modelled, truth.hand_pose(posture), atol=1e-9)


@pytest.mark.parametrize("name", ["panda", "stretch"])
def test_loads_are_the_slope_of_the_potential_energy(name):
    body = Body.as_described(bare_arm(name))
    chain, (posture,) = body.chain, body.arm.random_postures(1, np.random.default_rng(0))

    def energies(postures):
        heights = body.segment_poses(postures)[:, 1:, 2]
        return (
            GRAVITY
            * ((heights[..., :3] * chain.mass_centres).sum(2) + heights[..., 3])
            @ chain.masses
        )

    nudges = 1e-6 * np.eye(len(posture))
    slopes = (energies(posture + nudges) - energies(posture - nudges)) / 2e-6
    np.testing.assert_allclose(
        gravity_loads(chain, body.segment_poses(posture)), -slopes, atol=1e-6
    )


@given(generators)
def test_interpolation_is_a_hermite_spline(rng):
    times, readings = rng.uniform(0.1, 1, 12).cumsum(), rng.normal(size=(12, 3))
    before, after = np.add.outer([-1, 1], np.arange(12)).clip(0, 11)
    slopes = (readings[after] - readings[before]) / (times[after] - times[before])[:, None]
    moments = np.append(rng.uniform(-1, 13, 30), times)
    twin = CubicHermiteSpline(times, readings, slopes)(moments.clip(times[0], times[-1]))
    np.testing.assert_allclose(interpolated(times, readings, moments), twin, atol=1e-12)


@given(generators)
def test_a_link_moves_only_when_its_play_is_taken_up(rng):
    times, readings = np.arange(40.0), rng.normal(0, 0.1, (40, 2)).cumsum(axis=0)
    widths, links = rng.uniform(0, 0.3, 2), [readings[0]]
    for reading in readings[1:]:
        links.append(links[-1].clip(reading - widths / 2, reading + widths / 2))
    leads, _ = backlash(times, readings, widths, times[::3].copy(), readings[::3].copy())
    np.testing.assert_allclose(leads, (readings - links)[::3], atol=1e-12)


@given(generators)
def test_weighted_sums_are_the_normal_equations(rng):
    jacobian, residuals = rng.normal(size=(9, 3, 5)), rng.normal(size=(9, 3))
    whitening, weights = rng.normal(size=(3, 3)), rng.random(9)
    metrics = weights[:, None, None] * (whitening @ whitening.T)
    curvature, slope = weighted_sums(jacobian, residuals, whitening, weights)
    np.testing.assert_allclose(curvature, np.einsum("nia,nij,njb", jacobian, metrics, jacobian))
    np.testing.assert_allclose(slope, np.einsum("nia,nij,nj", jacobian, metrics, residuals))


def test_point_motions_are_twists_seen_from_the_root():
    arm, rng = bare_arm("panda"), np.random.default_rng(0)
    frames = Body.as_described(arm).segment_poses(arm.random_postures(4, rng))
    points, twists, carriers = rng.normal(size=(4, 3)), rng.normal(size=(8, 6)), np.arange(8)
    turns, shifts = np.einsum("nsij,skj->knsi", frames[..., :3, :3], twists.reshape(8, 2, 3))
    twin = np.cross(turns, points[:, None] - frames[..., :3, 3]) + shifts
    np.testing.assert_allclose(point_motions(frames, points, twists, carriers), twin.swapaxes(1, 2))


@pytest.mark.parametrize("name", ["panda", "stretch"])
def test_the_jacobian_matches_differences(name):
    layout, rng = Layout(bare_arm(name), True), np.random.default_rng(0)
    samples = screened(layout, OtherArm(layout.arm).recording())[0].at_most(30)
    free = layout.geometry_and(*EFFECTS)
    guess = Guess.as_described(layout).flipped(1).with_values(free, rng.normal(0, 0.02, len(free)))
    guess = guess.with_values(layout.tilts[2], [0.9, -0.6]).with_values(layout.sag, 0.0)
    guess = guess.with_values(layout.droop, 0.0)
    guess = guess.with_values(layout.smoothing, 0.0).with_values(layout.backlash, 1e-3)
    samples = samples.accelerated_as(guess)
    # The tracker's columns hold where the sightings lie on the model.
    misses = Comparison(guess, samples).residuals @ guess.tracker_pose[:3, :3]
    fit = Comparison(guess, replace(samples, seen=samples.seen - misses))
    nudged = [guess.with_values(index, guess.values[index] + 1e-7) for index in free]
    differences = [fit.residuals - Comparison(one, fit.samples).residuals for one in nudged]
    errors = np.abs(fit.jacobian(free) - np.stack(differences, axis=2) / 1e-7)
    is_lag = free == layout.lag[0]  # its column takes speeds over a window
    assert errors[..., ~is_lag].max() < 1e-5
    assert np.median(errors[..., is_lag]) < 1e-3


@pytest.mark.parametrize("joint_noise", [0.0, 0.9])
@pytest.mark.parametrize("kind", ["touches", "tag and touches", "camera on the hand"])
def test_each_kinds_jacobian_gives_the_slope_of_its_squares(kind, joint_noise):
    truth, rng = TrueArm(*source("panda"), turn_error=0.002), np.random.default_rng(0)
    touches, is_on_hand = touch_dents(truth, 28, 2)[0], kind == "camera on the hand"
    camera = TagCamera(truth, camera_on_hand=is_on_hand, turn_noise=0.002)
    poses = camera.resting(truth.anywhere(40, rng))
    given = {"touches": touches, "tag and touches": [poses, touches]}.get(kind, poses)
    evidence = Evidence.of(bare_arm("panda"), given, Setup("a" * (kind != "touches"), is_on_hand))
    layout, samples = evidence.layout, evidence.samples
    free = layout.geometry_and("gain", "scale")
    guess = replace(Guess.as_described(layout), joint_noise=joint_noise)
    guess = guess.with_tracker(camera.fixed) if layout.is_tracked else guess
    guess = minimise(guess, samples, Prior.default(layout), free).guess
    guess = guess.with_values(free, guess.values[free] + rng.normal(0, 3e-4, len(free)))
    fit = Comparison(guess, samples)
    slopes = np.einsum("nij,ni->j", fit.jacobian(free), fit.residuals)

    def half_squares(index, step):
        nudged = guess.with_values(index, guess.values[index] + step)
        return (Comparison(nudged, samples).residuals ** 2).sum() / 2

    differences = [(half_squares(at, -1e-7) - half_squares(at, 1e-7)) / 2e-7 for at in free]
    np.testing.assert_allclose(slopes, differences, atol=2e-3 * np.abs(slopes).max())


@pytest.mark.parametrize("has_tracker_frame", [False, True])
@pytest.mark.parametrize("name", ["panda", "stretch"])
def test_look_alikes_move_the_hand_alike(name, has_tracker_frame):
    layout, rng = Layout(bare_arm(name), has_tracker_frame), np.random.default_rng(0)
    samples = screened(layout, OtherArm(layout.arm).recording())[0].at_most(30)
    free = layout.geometry_and()
    guess = Guess.as_described(layout).flipped(2).with_values(free, rng.normal(0, 0.02, len(free)))
    others = look_alikes(guess, Prior.default(layout))
    assert len(others) > 3
    for other in others:
        distances = [Comparison(one, samples).distances for one in (guess, other)]
        np.testing.assert_allclose(*distances, atol=1e-9)
