"""Learning from touches, judged on an arm that is made from the URDF's XML."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from support.arms import source
from support.data import shared_data
from support.dents import touch_dents
from support.learned import bare_arm
from support.tag_camera import TagCamera
from support.true_arm import DEGREE, SERVO_STEP, TrueArm
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.calibration.fit import fit_body
from sure_reach.calibration.setup import Setup
from sure_reach.errors import SureReachError

LEVEL = Setup(known=["level-spots"])


@cache
def touched(seed=0, backlash=0.7, shoulder=0.0, flipped=(), tip_error=0.0):
    """An SO-101, its touches, and the dents' places."""
    zeros = {"shoulder_lift": shoulder * DEGREE, "elbow_flex": -shoulder * DEGREE}
    faults = {"zeros": zeros, "flipped": flipped, "tip_error": tip_error}
    truth = TrueArm(*source("so101"), seed, backlash=backlash * DEGREE, step=SERVO_STEP, **faults)
    return truth, *touch_dents(truth)


@pytest.mark.parametrize(("seed", "backlash"), [(5, 0.7), (10, 0.7), (14, 0.7), (1, 3), (7, 3)])
def test_backlash_does_not_draw_the_dents_towards_the_base(seed, backlash):
    truth, touches, _ = touched(seed, backlash)
    body = fit_body(bare_arm("so101"), touches)
    assert truth.tip_errors(body, rigid_fit=True).mean() < 0.01
    assert truth.tip_errors(body).mean() < 1.5 * body.hand_error


@pytest.mark.parametrize("told", ["level", "distances", "places"])
def test_what_is_known_of_the_dents_fixes_the_shoulders_zero(told):
    (truth, touches, places), arm = touched(3, shoulder=8), bare_arm("so101")
    apart = {(a, b): np.linalg.norm(places[a] - places[b]) for a, b in combinations(places, 2)}
    setups = {"level": LEVEL, "distances": Setup(distances=apart), "places": Setup(places=places)}
    bodies = fit_body(arm, touches, setups[told]), Body.as_described(arm)
    learned, described = (truth.tip_errors(body, rigid_fit=True).mean() for body in bodies)
    assert learned < described / 3


@pytest.mark.parametrize("seed", [31, 35])
def test_four_joints_do_not_stack_their_dents_on_the_first_axis(seed):
    urdf = shared_data("arms/open_manipulator_x/open_manipulator_x.expanded.urdf")
    truth = TrueArm(urdf, "end_effector_link", seed, turn_error=0.008, backlash=0.004)
    arm, touches = read_arm(urdf, "end_effector_link", collisions=False), touch_dents(truth)[0]
    assert "--known marker-place" in str(fit_body(arm, touches).report)
    body = fit_body(arm, touches, Setup(known=["marker-place", "level-spots"]))
    assert truth.tip_errors(body).mean() < body.recorded.hand_error < 0.015


def test_the_report_says_what_would_help():
    report = str(fit_body(bare_arm("so101"), touched()[1]).report)
    assert "little of the zero of shoulder_pan, shoulder_lift" in report
    assert "--known level-spots" in report


def test_touches_teach_the_tip_beside_a_tag():
    truth, touches, _ = touched(tip_error=0.01)
    recording, setup = TagCamera(truth).moving(40), Setup("camera", hand="tip", known=["scale"])
    taught, described = (
        truth.tip_errors(fit_body(bare_arm("so101"), given, setup), rigid_fit=True).mean()
        for given in ([recording, touches], recording)
    )
    assert taught < 0.002 < 0.008 < described


def test_a_flipped_elbow_is_learned_but_a_mirror_image_is_refused():
    truth, touches, _ = touched(1, flipped=("elbow_flex",))
    assert truth.tip_errors(fit_body(bare_arm("so101"), touches), rigid_fit=True).mean() < 0.01
    with pytest.raises(SureReachError, match="mirror image"):
        fit_body(bare_arm("so101"), touched(1, flipped=("wrist_roll",))[1])


@pytest.mark.parametrize("seed", range(3))
def test_touches_that_cannot_meet_are_refused(seed):
    touches = touched()[1]
    mixed = tuple(np.random.default_rng(seed).permutation(touches.spots))
    with pytest.raises(SureReachError, match="touches"):
        fit_body(bare_arm("so101"), replace(touches, spots=mixed))


def test_a_wrong_distance_is_refused():
    _, touches, places = touched()
    metres = 1.5 * np.linalg.norm(places["dent_1"] - places["dent_4"])
    with pytest.raises(SureReachError, match="Check the names and the metres"):
        fit_body(bare_arm("so101"), touches, Setup(distances={("dent_1", "dent_4"): metres}))
