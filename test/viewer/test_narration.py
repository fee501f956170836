"""What both displays say and offer, with distances by independent kinematics."""

from dataclasses import replace

import numpy as np
import pytest

from support import block_arm
from sure_reach.api.client.preview import Preview
from sure_reach.body.body import Body
from sure_reach.control.bridge.bridge import NOT_ENABLED
from sure_reach.control.halts import STOP_CALLED
from sure_reach.control.signals import Answer, Drive, DriveState, Report
from sure_reach.errors import SureReachError
from sure_reach.task.failure import BlockedError, State
from sure_reach.task.regions import PostureSet
from sure_reach.task.targets import HandTarget
from sure_reach.viewer.choices import posture_choices
from sure_reach.viewer.narration import Narrator, played_posture

TARGET = np.array([0.3, 0.1, 0.2])
PATH = np.array([[0.0] * 5, [0.7, -0.6, 1.2, 0.5, -1.0]])
PLAN = Preview("1", PATH, (1,), (None,), "rrt", np.array([0, 2.0]), PATH, 0 * PATH)


def goals(stamp, position):
    return Answer(stamp, PostureSet(HandTarget(position), PATH, np.full(2, 0.5)))


def millimetres(posture):
    return f"{1000 * np.linalg.norm(block_arm.truth().hand_position(posture) - TARGET):.0f} mm"


@pytest.fixture
def narrator():
    narrator = Narrator(block_arm.body())
    narrator.hear_goals(goals(7, TARGET))
    narrator.hear_report(Report(State.MOVING, 7, error=9.0))
    return narrator


def test_the_distance_follows_the_arm_whatever_is_previewed_meanwhile(narrator):
    for stamp in range(100, 400):
        narrator.hear_goals(goals(stamp, (0, 0, 0)))
    narrator.hear_preview(PLAN)
    for posture in PATH:
        assert narrator.status(posture) == ("moving", "busy", f"{millimetres(posture)} to go.")


def test_a_stop_gives_the_distance_at_rest_and_the_way_on(narrator):
    narrator.hear_report(Report(State.STOPPED, 7, STOP_CALLED, error=9.0))
    stopped = f"The arm was stopped. The hand is {millimetres(PATH[1])} from the target."
    assert narrator.status(PATH[1]).detail.startswith(f"{stopped} To go on, wait 2 s")
    narrator.hear_drive(Drive(DriveState.DISABLED, f"{STOP_CALLED} {NOT_ENABLED}", hardware=True))
    assert narrator.status(PATH[1]).detail == f"{stopped} Press Enable to let the arm move."
    narrator.hear_drive(Drive(DriveState.ENABLED, hardware=True))
    assert narrator.status(PATH[1]).state == "idle"


@pytest.mark.parametrize("state", [State.BLOCKED, State.STALLED, State.UNREACHABLE])
def test_any_other_end_gives_the_distance_at_rest_once_and_only_of_its_own_target(narrator, state):
    narrator.hear_report(Report(state, 7, "It failed.", error=9.0))
    where = f"The hand is {millimetres(PATH[1])} from the target."
    assert narrator.status(PATH[1]).detail == f"It failed. {where}"
    narrator.hear_report(Report(state, 7, measured := "The hand stays 3.0 mm from the target."))
    assert narrator.status(PATH[1]).detail == measured
    narrator.hear_report(Report(state, 8, "Another is refused."))
    assert narrator.status(PATH[1]).detail == "Another is refused."


def test_a_preview_or_a_refusal_stands_until_the_arm_is_sent_elsewhere(narrator):
    narrator.hear_preview(PLAN)
    narrator.hear_report(Report(State.REACHED, 7))
    assert narrator.status(PATH[0], True).detail == "The plan takes 2.0 s. Press Go to run it."
    assert narrator.status(PATH[0]).detail == "The plan takes 2.0 s."
    narrator.hear_preview(BlockedError("A pot is in the way."))
    assert narrator.preview is None
    assert narrator.status(PATH[0]) == ("blocked", "bad", "A pot is in the way.")
    narrator.hear_report(Report(State.BLOCKED, 8, details={"link": "jaw", "obstacle": "pot"}))
    assert narrator.refusal.collision.link == "jaw"
    narrator.hear_report(Report(State.PLANNING, 9))
    assert narrator.refusal is None


def test_a_preview_is_played_in_real_time_and_one_of_another_arm_is_refused(narrator):
    step = played_posture(PLAN, 2.0) - played_posture(PLAN, 1.0)
    assert step == pytest.approx(PATH[1] / 2)
    for postures in (PATH[:, :3], PATH * np.nan, PATH[:1], np.array("text")):
        with pytest.raises(SureReachError, match="same model"):
            narrator.hear_preview(replace(PLAN, postures=postures))


def test_only_whole_postures_are_offered():
    arm = block_arm.body().arm
    named = {"ready": dict.fromkeys(arm.joint_names, 0.0), "half": {arm.joint_names[0]: 0.0}}
    body = Body.as_described(replace(arm, named_postures=named))
    assert list(posture_choices(body)) == ["ready", "rest"]
