"""A tracker that contradicts the model ends the reach or corrects it, and is remembered."""

from dataclasses import replace

import numpy as np
import pytest

from support.camera import Camera
from sure_reach.task.targets import PostureTarget


def watched(planar, hand_error, camera=None, **settings):
    rig = planar.rig(body=replace(planar.body, hand_error=hand_error), **settings)
    rig.camera = Camera(planar.truth.hand_position, **{"noise": 2e-4, **(camera or {})})
    return rig


@pytest.mark.parametrize("bump", [0.005, 0.03, 0.08])
@pytest.mark.parametrize("noise", [0.0, 1e-3])
def test_a_bumped_tracker_ends_the_reach_of_a_learned_model(planar, bump, noise):
    rig = watched(planar, 3e-4, {"shift": (bump, 0, 0), "noise": noise, "outliers": 0.02})
    target = planar.targets(1)[0]
    report = rig.reach(target)
    assert report.state == "stalled"
    assert "contradicts the learned model" in report.reason
    assert planar.miss(rig, target) < 0.001


def test_postures_are_reached_meanwhile_and_targets_once_the_tracker_is_put_back(planar):
    rig, target = watched(planar, 3e-4, {"shift": (0.03, 0, 0)}), planar.targets(1)[0]
    assert rig.reach(target).state == "stalled"
    assert rig.reach(PostureTarget(planar.start)).state == "reached"
    rig.camera.shift = (0, 0, 0)
    report = rig.reach(target)
    assert report.state == "reached"
    assert planar.miss(rig, target) <= report.tolerance < 0.0015


def test_a_contradiction_within_the_tolerance_is_covered_whichever_is_right(planar):
    shift, target = np.array([0.005, 0, 0]), planar.targets(1)[0]
    rig = watched(planar, 3e-4, {"shift": shift}, tolerance=0.0045)
    for _ in ("with the tracker", "without"):
        report = rig.reach(target)
        assert report.state == "reached"
        assert max(planar.miss(rig, target), planar.miss(rig, target - shift)) <= report.tolerance
        rig.camera.blind = True


def test_a_tracker_refines_a_learned_model_within_its_uncertainty(planar):
    shift, target = np.array([0.004, 0, 0.001]), planar.targets(1)[0]
    rig = watched(planar, 0.002, {"shift": shift})
    report = rig.reach(target)
    assert report.state == "reached"
    assert planar.miss(rig, target - shift) <= report.tolerance < 0.002


@pytest.mark.parametrize("hand_error", [0.0, 3e-4], ids=["trusted", "learned"])
def test_a_model_that_was_shown_to_be_off_never_stands_in_for_the_tracker(planar, hand_error):
    rig, (first, *later) = watched(planar, hand_error, {"shift": (0.005, 0, 0)}), planar.targets(3)
    rig.reach(first)
    rig.camera.blind = True
    for target in later:
        report = rig.reach(target)
        assert report.state == "stalled"
        assert "lost the hand, and earlier saw it" in report.reason


def test_a_model_that_was_shown_to_be_a_little_off_promises_less(planar):
    shift, (first, second) = np.array([9e-4, 0, 0]), planar.targets(2)
    rig = watched(planar, 0.0, {"shift": shift, "noise": 0.0})
    assert rig.reach(first).tolerance == 0.001
    rig.camera.blind = True
    report = rig.reach(second)
    assert report.state == "reached"
    assert planar.miss(rig, second - 2.5 * shift) <= report.tolerance < 0.004


def test_a_model_that_the_tracker_bore_out_goes_on_alone(planar):
    rig, (first, second) = watched(planar, 2e-4), planar.targets(2)
    assert rig.reach(first).state == "reached"
    rig.camera.blind = True
    report = rig.reach(second)
    assert (report.state, report.tolerance) == ("reached", 0.001)


@pytest.mark.parametrize("after_a_posture", [False, True])
def test_what_the_tracker_showed_at_any_rest_counts_where_the_hand_is_hidden(
    planar, after_a_posture
):
    rig = watched(planar, 0.0, {"shift": (0.005, 0, 0), "blind": after_a_posture})
    if after_a_posture:
        assert rig.reach(PostureTarget(planar.start + 0.3)).state == "reached"
        rig.camera.blind = False
    rig.run(2.0)
    rig.camera.blind = True
    report = rig.reach(planar.targets(1)[0])
    assert (report.state, "lost the hand" in report.reason) == ("stalled", True)
