"""Every target gets one last word, and it is true."""

from concurrent.futures import Executor, Future
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from support.rig import HARDWARE, LIVE
from sure_reach.control.halts import HOLD_OFF
from sure_reach.control.signals import Answer, DriveState
from sure_reach.task.failure import RejectedError
from sure_reach.task.shapes import Sphere
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.terms import LockedJoint

FAR = [-0.55, 0.2, 0.0]


def states(rig):
    return [(report.target_id, report.state) for report in rig.reports]


def test_a_reach_goes_through_its_states(planar):
    rig = planar.rig()
    rig.reach(FAR)
    assert states(rig) == [(0, "idle"), (1, "planning"), (1, "moving"), (1, "reached")]


@pytest.mark.parametrize("drive", [None, HARDWARE])
def test_reached_means_at_rest_within_a_millimetre(subject, drive):
    rig = subject.rig(drive=drive)
    for target in subject.targets(4):
        report = rig.reach(target)
        assert (report.state, report.tolerance) == ("reached", 0.001)
        assert subject.miss(rig, target) <= 0.001
        rig.run(0.3)
        assert np.ptp(rig.links[-15:], axis=0).max() < 1e-4


def test_a_pose_is_reached_in_orientation_too(iiwa):
    rig, pose = iiwa.rig(), iiwa.truth.hand_pose(iiwa.start + 0.5)
    turn = Rotation.from_matrix(pose[:3, :3])
    assert rig.reach(HandTarget(pose[:3, 3], turn.as_quat())).state == "reached"
    reached = Rotation.from_matrix(iiwa.truth.hand_pose(rig.servo.links)[:3, :3])
    assert (reached * turn.inv()).magnitude() <= 0.01
    assert iiwa.miss(rig, pose[:3, 3]) <= 0.001


def test_a_posture_is_reached_joint_by_joint(subject):
    rig, posture = subject.rig(), subject.start - 0.4
    assert rig.reach(PostureTarget(posture)).state == "reached"
    assert rig.servo.links == pytest.approx(posture, abs=1e-3)


def test_a_target_at_the_hand_is_reached_without_moving(subject):
    rig = subject.rig()
    assert rig.reach(subject.truth.hand_position(subject.start)).state == "reached"
    assert np.ptp(rig.links, axis=0).max() < 1e-3


def test_an_unreachable_target_leaves_the_arm_where_it_is(subject):
    rig = subject.rig()
    assert rig.reach([3.0, 0.0, 0.0]).state == "unreachable"
    rig.run(0.5)
    assert np.ptp(rig.links, axis=0).max() == 0


def test_a_rejected_target_lets_the_reach_go_on(planar):
    rig = planar.rig()
    first = rig.send(FAR)
    rig.run(0.2)
    rig.loop.submit(rig.now, Answer(99, RejectedError("It holds NaN.")))
    assert rig.answer(first).state == "reached"
    assert states(rig)[-3:] == [(99, "rejected"), (1, "moving"), (1, "reached")]


def test_a_new_target_supersedes_the_old_one(planar):
    rig = planar.rig()
    first = rig.send(FAR)
    rig.run(0.3)
    assert rig.reach([0.3, 0.5, 0.0]).state == "reached"
    assert rig.answer(first).state == "superseded"
    assert planar.miss(rig, [0.3, 0.5, 0.0]) <= 0.001


def test_after_stop_targets_are_rejected_until_they_pause(planar):
    rig = planar.rig()
    first = rig.send(FAR)
    rig.run(0.3)
    rig.loop.stop(rig.now, "Stop was called.")
    assert rig.answer(first).state == "stopped"
    for _ in range(4):
        rig.run(HOLD_OFF / 2)
        assert rig.reach(FAR).state == "rejected"
    rig.run(HOLD_OFF)
    assert rig.reach(FAR).state == "reached"


def test_a_disabled_drive_rejects_targets_with_its_reason(planar):
    rig = planar.rig(drive=replace(HARDWARE, state=DriveState.DISABLED, reason="Call enable."))
    report = rig.reach(FAR)
    assert report.state == "rejected"
    assert "Call enable." in report.reason


class NeverDone(Executor):
    def submit(self, *_):
        return Future()


def test_stop_is_answered_while_the_planner_still_works(planar):
    rig = planar.rig(worker=NeverDone())
    first = rig.send(FAR)
    rig.run(0.1)
    rig.loop.stop(rig.now, "Stop was called.")
    assert rig.answer(first, within=0.05).state == "stopped"


events = st.tuples(
    st.sampled_from(["target", "target", "target", "stop", "obstacle", "lock", "clear"]),
    st.floats(-0.8, 0.8),
    st.floats(-0.3, 0.8),
    st.floats(0.0, 0.8),
)


@settings(max_examples=25)
@given(st.lists(events, min_size=1, max_size=8), st.booleans())
def test_whatever_happens_each_target_is_answered_once_within_the_limits(planar, story, hardware):
    rig, targets = planar.rig(drive=HARDWARE if hardware else None), {}
    for kind, x, y, pause in story:
        if kind == "target":
            targets[rig.send([x, y, 0.0])] = [x, y, 0.0]
        elif kind == "stop":
            rig.loop.stop(rig.now, "Stop was called.")
        else:
            terms = {"obstacle": [Sphere([x, y, 0], 0.04)], "lock": [LockedJoint("elbow")]}
            rig.loop.set_terms(terms.get(kind, []))
        rig.run(pause)
    for target_id, position in targets.items():
        if rig.answer(target_id).state == "reached" and target_id == len(targets):
            assert planar.miss(rig, position) <= 0.001
    rig.run(1.0)
    answered = [report.target_id for report in rig.reports if report.state not in LIVE]
    assert sorted(filter(None, answered)) == sorted(targets)
    rig.assert_within_limits()


def test_between_reaches_the_status_names_what_is_missing(planar):
    rig = planar.rig()
    rig.sends_readings = False
    rig.run(1.0)
    rig.sends_readings = True
    rig.run(0.1)
    rig.loop.inhibit("posture_memory is not running.")
    rig.run(0.1)
    rig.loop.inhibit(None)
    rig.run(0.1)
    assert [report.state for report in rig.reports] == ["idle", *["stopped", "idle"] * 2]
    assert "joint_states" in rig.reports[1].reason
    assert "posture_memory" in rig.reports[3].reason
