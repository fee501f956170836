"""A recording that cannot support a model is refused with the cause."""

from dataclasses import replace

import numpy as np
import pytest

from support.learned import bare_arm
from support.other_arm import OtherArm
from sure_reach.arm.poses import moved, pose_of
from sure_reach.body.body import Body
from sure_reach.calibration.fit import fit_body
from sure_reach.calibration.recording import Recording
from sure_reach.errors import SureReachError

OTHER = OtherArm(bare_arm("bundled"))
GOOD = OTHER.recording(every=20)
TIMES, SEEN, READINGS = GOOD.hand_times, GOOD.hand_positions, GOOD.postures
ELBOW = Body.as_described(OTHER.arm).segment_poses(READINGS[::20])[:, 2] @ [0.1, 0.02, 0.0, 1.0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hand_times": TIMES[:20], "hand_positions": SEEN[:20]}, "too few rows: 20 hand"),
        ({"hand_positions": SEEN * np.nan}, "600 where the tracker had lost"),
        ({"postures": READINGS * np.nan}, "too few rows: 0 complete joint"),
        ({"postures": READINGS * [1, 0, 1]}, "elbow never moved"),
        ({"joint_names": ("shoulder", "knee", "wrist")}, "no joint elbow"),
        ({"postures": np.degrees(READINGS)}, "degrees"),
        ({"hand_positions": SEEN * 1000}, "millimetres"),
        ({"hand_positions": SEEN * 100}, "centimetres"),
        ({"hand_times": TIMES * 1e3, "posture_times": GOOD.posture_times * 1e3}, "milliseconds"),
        ({"posture_times": GOOD.posture_times.round()}, "different times"),
        ({"hand_times": TIMES + 1e9}, "one clock"),
        ({"hand_positions": SEEN * 0 + 0.3}, "something else"),
        ({"hand_positions": SEEN[::-1]}, "something else"),
        ({"hand_positions": ELBOW[:, :3]}, "wrist does not move what the tracker saw"),
        ({"hand_positions": SEEN + np.array([0.5, 0, 0])}, "--tracker-frame"),
        ({"hand_positions": moved(SEEN, pose_of([1, 0, 2], [2, 0.4, 1]))}, "--tracker-frame"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(changes, cause):
    with pytest.raises(SureReachError, match=cause):
        fit_body(OTHER.arm, replace(GOOD, **changes))


def test_degrees_are_named_even_if_they_are_small_enough_for_radians():
    readings = 0.04 * READINGS
    small = replace(GOOD, postures=np.degrees(readings), hand_positions=OTHER.hands(readings)[::20])
    with pytest.raises(SureReachError, match="degrees"):
        fit_body(OTHER.arm, small)


def test_millimetres_of_a_prismatic_joint_are_named():
    other = OtherArm(bare_arm("stretch"))
    recording = other.recording(every=20)
    scaled = recording.postures * np.where(other.arm.prismatic, 1000, 1)
    with pytest.raises(SureReachError, match="millimetres"):
        fit_body(other.arm, replace(recording, postures=scaled))


def test_lost_and_unpaired_rows_are_skipped_and_counted():
    seen = SEEN.copy()
    seen[10:20], seen[30:35], seen[50:57] = np.nan, 0.0, seen[49]
    is_kept = (GOOD.posture_times < 100.05) | (GOOD.posture_times > 102.05)
    recording = Recording(
        GOOD.joint_names, GOOD.posture_times[is_kept], READINGS[is_kept], TIMES, seen
    )
    body = fit_body(OTHER.arm, recording)
    assert (body.report.sightings, body.report.lost, body.report.unpaired) == (600, 22, 10)
    assert OTHER.errors(body).mean() < 5e-4


def test_a_recording_checks_its_shapes():
    with pytest.raises(SureReachError, match=r"hand_positions must have the shape \(600, 3\)"):
        replace(GOOD, hand_positions=SEEN.T)
