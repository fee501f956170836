"""Samples that are late, repeated or stamped by another clock cause no false `reached`."""

import numpy as np
import pytest

from support.camera import Camera
from sure_reach.control.tracker import Stamps

MODEL_ERROR = np.array([0.004, -0.003, 0.0])
SLOW = {"period": 0.2, "repeat": 0.02, "noise": 0.002}
CAMERAS = {
    "late": {"late": 0.5},
    "later than a movement can show": {"late": 2.0},
    "late, on another clock": {"late": 0.5, "clock": -1000.0},
    "late, on a clock that hides it": {"late": 0.5, "clock": 0.5},
    "late, stamped when sent": {"late": 0.5, "stamps": "sent"},
    "late, with no stamps": {"late": 0.5, "stamps": "zero"},
    "repeated with its stamp": SLOW,
    "repeated and stamped anew": {**SLOW, "stamps": "sent"},
    "repeated with no stamps, and late": {**SLOW, "stamps": "zero", "late": 0.3},
    "noiseless": {"noise": 0.0},
    "noiseless, with no stamps": {"noise": 0.0, "stamps": "zero"},
    "coarse": {"noise": 0.0, "step": 5e-4},
}


def watched(planar, **camera):
    rig = planar.rig()
    rig.camera = Camera(planar.truth.hand_position, MODEL_ERROR, **{"noise": 2e-4, **camera})
    rig.run(rig.camera.late)
    return rig


@pytest.mark.parametrize("name", CAMERAS)
def test_the_hand_ends_within_the_tolerance(planar, name):
    rig = watched(planar, **CAMERAS[name])
    for target in planar.targets(2):
        report = rig.reach(target)
        assert report.state == "reached", report.reason
        assert planar.miss(rig, target - MODEL_ERROR) <= report.tolerance
        if rig.camera.period == SLOW["period"]:  # a dozen samples, and not fifty
            assert 0.003 < report.tolerance < 0.008
        else:
            assert report.tolerance == 0.001


@pytest.mark.parametrize("relay", [{}, {"repeat": 0.02, "stamps": "sent", "noise": 0.001}])
def test_a_camera_of_one_sample_a_second_is_waited_for(planar, relay):
    rig, target = watched(planar, period=1.0, **relay), planar.targets(1)[0]
    rig.run(2.0)
    report = rig.reach(target)
    assert report.state == "reached", report.reason
    assert planar.miss(rig, target - MODEL_ERROR) <= report.tolerance
    assert report.tolerance > 2 * rig.camera.noise


@pytest.mark.parametrize("exact", [{"noise": 0.0}, {"noise": 0.0, "step": 5e-4}])
def test_a_slow_camera_that_has_seen_only_one_position_is_not_taken_for_lost(planar, exact):
    rig = watched(planar, period=1.0, late=1.0, **exact)
    rig.run(1.5)
    target = planar.truth.hand_position(planar.start + 0.1)
    report = rig.reach(target)
    assert report.state == "reached", report.reason
    assert planar.miss(rig, target - MODEL_ERROR) <= report.tolerance


def test_a_target_that_the_tracker_puts_out_of_reach_blames_no_joint(planar):
    rig, target = planar.rig(), planar.truth.hand_position([0.6, -0.2, -0.1])
    rig.camera = Camera(planar.truth.hand_position, -0.08 * target, noise=2e-4)
    report = rig.answer(rig.send(target), within=15.0)
    assert (report.state, "out of reach" in report.reason) == ("stalled", True), report


def test_a_tracker_that_becomes_late_is_found_out(planar):
    rig, (first, second) = watched(planar, stamps="zero"), planar.targets(2)
    assert rig.reach(first).state == "reached"
    rig.camera.late = 0.45
    report = rig.reach(second)
    assert report.state == "reached"
    assert planar.miss(rig, second - MODEL_ERROR) <= report.tolerance == 0.001


def test_a_prompt_noiseless_tracker_costs_little_time(planar):
    alone, rig, target = planar.rig(), planar.rig(), planar.targets(1)[0]
    rig.camera = Camera(planar.truth.hand_position)
    assert alone.reach(target).state == rig.reach(target).state == "reached"
    assert rig.now < alone.now + 0.15


def test_a_noiseless_tracker_serves_an_arm_that_never_moved(planar):
    rig = planar.rig()
    rig.camera = Camera(planar.truth.hand_position)
    report = rig.reach(planar.truth.hand_position(planar.start))
    assert (report.state, report.tolerance) == ("reached", 0.001)


@pytest.mark.parametrize(("stamps", "words"), [("taken", "lost the hand"), ("sent", "did not see")])
def test_a_relay_that_outlives_its_camera_is_not_believed(planar, stamps, words):
    rig, (first, second) = watched(planar, repeat=0.02, stamps=stamps), planar.targets(2)
    assert rig.reach(first).state == "reached"
    rig.camera.blind = True
    report = rig.reach(second)
    assert (report.state, words in report.reason) == ("stalled", True)
    assert planar.miss(rig, second) < 0.001


def test_a_sample_that_was_held_up_shows_that_on_any_clock():
    stamps = Stamps()
    assert stamps.age(10.0, 500.0, 0.0) == 0
    assert stamps.age(10.5, 500.1, 0.0) == pytest.approx(0.4)
    assert stamps.age(10.6, 500.0, 0.0) is None
    assert stamps.age(21.0, 100.0, 0.0) == 0  # the clock was set back
