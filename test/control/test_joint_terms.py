"""Terms on joints are obeyed or refused."""

import io
import json

import numpy as np
import pytest

import sure_reach as sr
from sure_reach.api.learning import bundled_model
from sure_reach.api.replies import replies
from sure_reach.body.model import Model
from sure_reach.task.failure import BlockedError, RejectedError
from sure_reach.task.targets import PostureTarget
from sure_reach.task.terms import JointCost, JointRange, LockedJoint

CONFLICT = [LockedJoint("wrist"), JointRange("wrist", 0.0, 0.5)]
WORDS = "The lock on wrist holds it at -0.8, outside its range of 0 to 0.5."


@pytest.mark.parametrize("planner", ["grid", "tree"])
def test_a_lock_outside_the_same_joints_range_is_blocked(planar, planner):
    model = bundled_model(progress=False) if planner == "grid" else Model(planar.body, planner)
    posture = planar.start + np.array([0.3, 0.2, 0.0])
    for target in (planar.truth.hand_position(posture), PostureTarget(posture)):
        for terms in (CONFLICT, CONFLICT[::-1]):
            with pytest.raises(BlockedError, match=WORDS):
                sr.plan(model, planar.start, target, terms)
        path = sr.plan(
            model, planar.start, target, [CONFLICT[0], JointRange("wrist", -0.8, 0)]
        ).path
        assert (path[:, 2] == -0.8).all()


def test_a_request_with_that_conflict_is_blocked(planar):
    request = {
        "start": planar.start.tolist(),
        "target": {"position": planar.targets(1)[0].tolist()},
        "locked_joints": ["wrist"],
        "joint_ranges": {"wrist": [0, 0.5]},
    }
    reply = next(replies(Model(planar.body, "tree"), io.StringIO(json.dumps(request)), 0.0, 0))
    assert (reply["status"], reply["reason"]) == ("blocked", WORDS)


def test_standing_terms_conflict_only_while_the_joint_is_outside(planar):
    rig = planar.rig()
    rig.loop.set_terms(CONFLICT)
    report = rig.reach(planar.targets(1)[0])
    assert (report.state, report.reason) == ("blocked", WORDS)
    rig.loop.set_terms(CONFLICT[1:])
    assert rig.reach(PostureTarget([0.6, -0.9, 0.0])).state == "reached"
    rig.loop.set_terms(CONFLICT)
    assert rig.reach(PostureTarget([0.8, -0.9, 0.0])).state == "reached"


def test_a_posture_that_a_lock_keeps_a_little_off_is_reported_so(planar):
    rig, posture = planar.rig(), planar.start + np.array([0.004, 0.2, 0.2])
    rig.loop.set_terms([LockedJoint("shoulder")])
    report = rig.reach(PostureTarget(posture))
    miss = planar.miss(rig, planar.truth.hand_position(posture))
    assert report.state == "reached"
    assert 0.002 < miss <= report.tolerance
    assert report.error == pytest.approx(miss, abs=1e-4)


@pytest.mark.parametrize(
    "term", [LockedJoint("gripper"), JointCost("gripper", 2), JointRange("gripper", 0, 1)], ids=repr
)
def test_a_term_on_a_joint_off_the_chain_is_rejected(planar, term):
    model = Model(planar.body, "tree")
    with pytest.raises(RejectedError, match="no joint 'gripper'"):
        sr.plan(model, [0.6, -0.9, -0.8], [0.2, 0.4, 0.0], [term])
    with pytest.raises(RejectedError, match="no joint 'gripper'"):
        sr.reach(model, [0.2, 0.4, 0.0], [term])
