"""A tracker that sees a marker beside the hand, or rides on the hand, and whose metre is off."""

from dataclasses import replace

import numpy as np
import pytest

from support.camera import Camera
from support.true_arm import pose
from sure_reach.arm.poses import moved
from sure_reach.body.body import Recorded
from sure_reach.control.tracker_samples import TrackerSample, check_marker_frame, measured_point
from sure_reach.errors import SureReachError

MOUNT = pose([0.03, 0.01, -0.045], [0, 1.2, 0.3])  # in the tip's frame
FIXED = pose([0.8, 0.3, 0.5], [2.0, -0.4, 1.0])
SCALE = 1.03
UNTURNED = np.array([0, 0, 0, 1.0])


def learned(planar, on_hand=False):
    """Its marker is known far better than its tip, as after `--hand tip`."""
    return replace(
        planar.body,
        hand_error=0.01,
        marker=planar.body.chain.hand @ MOUNT,
        marker_error=0.002,
        tracker_frame="tag" if on_hand else "camera",
        tracker_pose=FIXED,
        tracker_scale=SCALE,
        camera_frame="camera" * on_hand,
    )


def point_of(body, position, frame="camera"):
    sample = TrackerSample(np.array(position), UNTURNED, frame, 0.0)
    return measured_point(body, sample, "", lambda seen: moved(seen[None], FIXED)[0])


def watched(planar, shift, on_hand=False):
    """The whole arm stands `shift` from where the model has it."""
    body = learned(planar, on_hand)

    def seen(links):
        riding = pose(shift) @ planar.truth.hand_pose(links) @ MOUNT
        camera, tag = (riding, FIXED) if on_hand else (FIXED, riding)
        return point_of(body, SCALE * (np.linalg.inv(camera) @ tag)[:3, 3])

    rig = planar.rig(body=body)
    rig.camera = Camera(seen, noise=2e-4)
    return rig


def test_a_marker_corrects_the_tip_but_does_not_narrow_its_promise(planar):
    shift, target = np.array([0.004, -0.002, 0]), planar.targets(1)[0]
    rig = watched(planar, shift)
    report = rig.reach(target)
    assert report.state == "reached"
    assert planar.miss(rig, target - shift) < 0.001
    assert report.tolerance > 0.03


def test_a_camera_on_the_hand_bears_the_model_out(planar):
    rig, target = watched(planar, [0.003, 0, 0], on_hand=True), planar.targets(1)[0]
    assert rig.reach(target).state == "reached"
    assert planar.miss(rig, target) < 0.001


@pytest.mark.parametrize("on_hand", [False, True])
def test_a_bump_is_held_against_the_marker_s_error_and_not_the_tip_s(planar, on_hand):
    report = watched(planar, [0.015, 0, 0], on_hand).reach(planar.targets(1)[0])
    assert (report.state, "contradicts" in report.reason) == ("stalled", True)


def test_the_promise_is_narrower_within_the_recorded_ranges(planar):
    target, tolerances = planar.targets(1)[0], []
    for reach in (3.0, 0.01):
        recorded = Recorded(planar.start - reach, planar.start + reach, 0.001)
        rig = planar.rig(body=replace(planar.body, hand_error=0.01, recorded=recorded))
        tolerances.append(rig.reach(target).tolerance)
    assert tolerances == pytest.approx([0.003, 0.03], abs=5e-4)


def test_samples_that_the_model_cannot_place_are_refused_with_the_cause(planar):
    arm, place = planar.body.arm, [0.1, 0.2, 0.3]
    for body, frame, words in [
        (planar.body, "camera", "learned without it"),
        (learned(planar), arm.tip, "--camera-on-hand"),
        (learned(planar, on_hand=True), arm.root, "which is fixed"),
        (learned(planar, on_hand=True), "another", "has the frame camera"),
    ]:
        with pytest.raises(SureReachError, match=words):
            point_of(body, place, frame)
    with pytest.raises(SureReachError, match="a link of the URDF"):
        check_marker_frame(arm, f"left/{arm.tip}", "left/")
