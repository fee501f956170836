"""What `record --touch` takes and says, judged by an arm that shares no code with it."""

import re

import numpy as np
import pytest

from support import desk_arm
from support.arms import read_text, source, two_links
from support.dents import touch_dents
from support.learned import bare_arm
from support.touching import spread_out
from support.true_arm import SERVO_STEP, TrueArm
from sure_reach.body.body import Body
from sure_reach.calibration.fit import fit_body
from sure_reach.calibration.touching.guide import Guide
from sure_reach.calibration.touching.rests import Rests
from sure_reach.calibration.touching.session import Session
from sure_reach.errors import SureReachError

START = np.array(desk_arm.START)
LIFT = np.array([0.0, -1.0, 0.0, 0.0])


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return read_text(tmp_path_factory.mktemp("arm"), desk_arm.URDF, desk_arm.TIP, collisions=False)


@pytest.fixture(scope="module")
def dents():
    """(dents, touches, joints)."""
    touches, _ = touch_dents(TrueArm(desk_arm.URDF, desk_arm.TIP, tip_error=0.01), 200, 4)
    return spread_out(touches, 5).postures.reshape(4, 5, -1)


def rest(guide, *postures):
    return " ".join(line for posture in postures for line in guide.rested(posture))


def press(guide, line=""):
    return " ".join(guide.typed(line))


def hold(session, posture, since, rate=50):
    times = since + np.arange(0, 2, 1 / rate)
    return " ".join(line for time in times for line in session.heard(time, posture))


def test_a_trembling_rest_is_found_once_and_a_slow_movement_never(arm):
    times, rng = np.arange(0, 9, 0.01), np.random.default_rng(0)
    way = np.interp(times, [0, 3, 6, 9], [0, 0, 0.06, 0.12])
    readings = START + np.outer(way, LIFT) + rng.normal(0, 0.003, (len(times), 4))
    rests = Rests(arm, 1.0)
    found = map(rests.add, times, np.round(readings / SERVO_STEP) * SERVO_STEP)
    (only,) = (posture for posture in found if posture is not None)
    assert only == pytest.approx(START, abs=0.001)


def test_a_rest_on_an_encoder_s_wrap_is_not_averaged_to_the_far_side(arm):
    rests, readings = Rests(arm, 1.0), np.tile(START, (200, 1))
    readings[:, 0] = np.tile([3.141, -3.141], 100)
    (only,) = (at for at in map(rests.add, np.arange(200) / 100, readings) if at is not None)
    assert abs(only[0]) == pytest.approx(np.pi, abs=0.001)


def test_repeats_slips_and_pauses_on_the_way_are_not_taken(arm, dents):
    guide = Guide(arm)
    assert not rest(guide, START)
    press(guide)
    rest(guide, *dents[0])
    assert "Too like" in rest(guide, dents[0, 2] + 0.01)
    assert "Not taken" in rest(guide, dents[0, 0] + 0.2 * LIFT, dents[1, 0])
    press(guide)  # on arriving
    rest(guide, *dents[1])
    press(guide)  # before leaving
    assert "still in dent2" in rest(guide, dents[1, -1])
    rest(guide, dents[2, 0] + 0.3 * LIFT, dents[2, 0], *dents[2, 2:])
    assert "Not taken" in rest(guide, dents[2, 1] + 0.04 * LIFT)
    rest(guide, dents[2, 1])
    assert "new dent" in rest(guide, dents[3, 0] + 0.3 * LIFT, *dents[3])  # with no key
    taken = zip(guide.touches.spots, guide.touches.postures, strict=True)
    assert sorted((spot, *posture) for spot, posture in taken) == sorted(
        (f"dent{number}", *posture) for number, own in enumerate(dents, 1) for posture in own
    )


def test_an_undone_rest_is_not_taken_again_and_a_session_can_be_resumed(arm, dents):
    session = Session(arm, 1.0)
    assert not hold(session, dents[0, 0], 0)
    press(session)
    for index, posture in enumerate(dents[0, :3], 1):
        assert f"touch {index}," in hold(session, posture, 2 * index)
    assert "2 are left" in press(session, "u")
    assert not hold(session, dents[0, 2], 8)
    guide = Guide(arm, session.guide.touches)
    assert "no dent '2'" in press(guide, "2")
    press(guide, "1")
    rest(guide, *dents[0, 1:])
    assert np.array_equal(guide.touches.postures, dents[0])


def test_slow_and_lost_readings_are_told_once(arm):
    session = Session(arm, 0.2)
    assert not session.falls_silent(0)
    assert hold(session, START, 0, rate=5).count("5 Hz") == 1
    assert [session.falls_silent(time) for time in (2, 9, 10)] == [False, True, False]


def test_two_senders_that_disagree_are_told_once(arm):
    session, times = Session(arm, 1.0), np.arange(0, 80, 0.1)
    postures = START + np.outer(np.arange(len(times)) % 2, LIFT)
    (said,) = (line for lines in map(session.heard, times, postures) for line in lines)
    assert "lift keeps moving" in said


def test_an_arm_that_cannot_move_in_a_dent_is_refused_at_once(tmp_path):
    with pytest.raises(SureReachError, match="needs a tag or a tracker"):
        Guide(read_text(tmp_path, two_links()))


def test_a_user_who_follows_the_advice_gets_to_enough_and_to_a_good_model():
    arm, true = bare_arm("iiwa"), TrueArm(*source("iiwa"), tip_error=0.02)
    touches, places = touch_dents(true, 360, 6)
    guide, said, followed = Guide(arm), "", 0
    for spot in np.array([*places])[[2, 5, 0, 3, 1, 4]]:
        left = list(touches.postures[np.array(touches.spots) == spot])
        said = press(guide)
        while not re.search("another dent|Enough", said):
            if asked := re.search(r"(\w+) needs more range.* try (-?\d+)°", said):
                joint, goal = arm.joint_index(asked[1]), np.radians(int(asked[2]))
                left.sort(key=lambda posture: abs(posture[joint] - goal))
                followed += 1
            said = rest(guide, left.pop(0))
        if "Enough" in said:
            break
    assert "Enough" in said
    assert followed
    learned, described = fit_body(arm, guide.touches), Body.as_described(arm)
    errors = [true.tip_errors(body, rigid_fit=True).mean() for body in (learned, described)]
    assert errors[0] < errors[1] / 10
