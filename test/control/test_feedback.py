"""Arms and sensors as they really are."""

from dataclasses import replace

import numpy as np
import pytest

from support.rig import HARDWARE

FAR = [-0.55, 0.2, 0.0]
SERVOS = {
    "20 Hz": {"reading_period": 0.05},
    "coarse encoders": {"encoder_step": 2 * np.pi / 4096},
    "noisy encoders": {"noise": 1e-4},
    "deadband": {"deadband": 0.005},
    "steady offset": {"offset": -0.02},
    "slow": {"top_speed": 0.1},
    "late": {"delay": 0.1, "time_constant": 0.1},
    "hobby servo": {
        "encoder_step": 2 * np.pi / 4096,
        "deadband": 0.003,
        "offset": -0.01,
        "delay": 0.04,
        "reading_period": 0.02,
    },
}


@pytest.mark.parametrize("servo", SERVOS)
def test_the_arm_arrives_and_neither_drifts_nor_hunts(subject, servo):
    rig = subject.rig(SERVOS[servo], drive=HARDWARE)
    for target in subject.targets(3):
        report = rig.reach(target)
        assert report.state == "reached", report.reason
        assert subject.miss(rig, target) <= report.tolerance < 0.005
    rig.run(2.0)
    assert np.ptp(rig.setpoints[-95:], axis=0).max() == 0
    assert subject.miss(rig, target) <= report.tolerance
    rig.assert_within_limits()


def test_the_same_target_again_and_again_lets_no_arm_sink(planar):
    rig = planar.rig({"offset": -0.02}, drive=HARDWARE)
    rig.reach(FAR)
    first = rig.servo.links
    assert {rig.reach(FAR).state for _ in range(10)} == {"reached"}
    assert rig.servo.links == pytest.approx(first, abs=1e-3)


def test_known_backlash_is_taken_up(subject):
    play = np.radians(1.0)
    body = replace(subject.body, backlash=np.full(len(subject.start), play))
    rig = subject.rig({"backlash": play}, body=body)
    for target in subject.targets(6):
        report = rig.reach(target)
        assert report.state == "reached", report.reason
        assert subject.miss(rig, target) <= report.tolerance
    assert report.tolerance == 0.001


def test_backlash_and_droop_are_both_made_up_for(iiwa):
    play, drop = np.radians(1.0), 0.02
    chain = iiwa.body.chain._replace(droop=np.array([drop, 0.0, 0.0]))
    rig = iiwa.rig({"backlash": play}, replace(iiwa.body, chain=chain, backlash=np.full(7, play)))
    for target in iiwa.targets(4):
        assert rig.reach(target).state == "reached"
        x, y, z = iiwa.truth.hand_position(rig.servo.links)
        assert np.linalg.norm([x, y, z - drop * (x * x + y * y)] - target) <= 0.001


def test_the_setpoint_waits_for_a_slow_arm(planar):
    rig = planar.rig({"top_speed": 0.05}, drive=HARDWARE)
    assert rig.reach(FAR).state == "reached"
    assert np.abs(np.array(rig.setpoints) - rig.links).max() < 0.15


@pytest.mark.parametrize("drive", [None, HARDWARE])
def test_a_jammed_joint_is_named_and_no_longer_pushed(planar, drive):
    rig = planar.rig({"jammed": [0]}, drive=drive)
    report = rig.reach(FAR)
    assert report.state == "stalled"
    assert "shoulder" in report.reason
    rig.run(2.0)
    assert rig.servo.setpoint == pytest.approx(rig.servo.position, abs=0.005)
    rig.servo.jammed = []
    assert rig.reach(FAR).state == "reached"


def go_silent(rig):
    rig.sends_readings = False


def turn_nan(rig):
    rig.servo.reading = lambda: np.array([0.6, np.nan, -0.8])


def jump(rig):
    rig.servo.reading = lambda: rig.servo.position + np.array([0.0, 0.0, 0.5])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(go_silent, "old"), (turn_nan, "elbow is not a number"), (jump, "wrist jumped")],
)
def test_bad_readings_stop_the_arm_and_are_named(planar, fault, cause):
    rig = planar.rig(drive=HARDWARE)
    target = rig.send(FAR)
    rig.run(1.0)
    fault(rig)
    rig.run(0.5)
    resting, report = rig.servo.setpoint, rig.answer(target, within=0.3)
    assert report.state == "stopped"
    assert cause in report.reason
    rig.run(1.0)
    assert rig.servo.setpoint == pytest.approx(resting, abs=1e-9)


def test_hardware_comes_to_rest_on_its_path_when_the_loop_freezes(planar):
    rig = planar.rig(drive=HARDWARE)
    target = rig.send(FAR)
    rig.run(1.0)
    rig.steps_loop = False
    rig.run(0.5)
    assert np.abs(rig.speeds()[-2:]).max() == 0
    rig.steps_loop = True
    assert rig.answer(target).state == "reached"
    rig.assert_within_limits()


def test_a_tracker_corrects_a_model_that_is_wrong(subject):
    shift, rng = np.array([0.004, -0.006, 0.0]), np.random.default_rng(0)

    def tracker(links):
        noise = rng.normal(0, 0.1 if rng.random() < 0.02 else 2e-4, 3)
        return subject.truth.hand_position(links) + shift + noise

    rig = subject.rig(tracker=tracker)
    for target in subject.targets(3):
        report = rig.reach(target)
        assert report.state == "reached", report.reason
        assert subject.miss(rig, target - shift) <= report.tolerance == 0.001


def test_a_tracker_that_sees_something_else_is_not_followed(planar):
    rig = planar.rig(tracker=lambda _: np.array([2.0, 2.0, 0.0]))
    report = rig.reach(FAR)
    assert report.state == "stalled"
    assert "tracker" in report.reason
    assert planar.miss(rig, FAR) < 0.002


def test_the_tolerance_widens_to_what_the_model_can_promise(planar):
    report = planar.rig(body=replace(planar.body, hand_error=0.002)).reach(FAR)
    assert report.state == "reached"
    assert 0.004 < report.tolerance < 0.01


@pytest.mark.parametrize("servo", [{"backlash": 0.03}, {"offset": -0.02}], ids=str)
def test_no_reach_ends_nearer_to_a_limit_than_the_links_can_get(planar, servo):
    body = replace(planar.body, backlash=np.full(3, servo.get("backlash", 0.0)))
    rig = planar.rig(servo, body=body, start=[2.0, -0.6, -0.6], drive=HARDWARE)
    target = planar.truth.hand_position([2.3, -0.9, 0.0])
    report = rig.reach(target)
    assert report.state == "reached", report.reason
    assert planar.miss(rig, target) <= report.tolerance
    assert (np.max(rig.setpoints, axis=0) <= planar.body.arm.upper).all()


def test_a_simulated_arm_waits_out_a_short_gap_in_its_readings(planar):
    rig = planar.rig()
    target = rig.send(FAR)
    rig.run(0.3)
    rig.sends_readings = False
    rig.run(0.44)
    assert np.abs(rig.speeds()[-1]).max() == 0
    rig.sends_readings = True
    assert rig.answer(target).state == "reached"
    rig.assert_within_limits()
