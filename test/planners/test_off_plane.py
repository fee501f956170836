"""A planar arm's target is taken as it was given, and its distance is told."""

import io
import json
from functools import cache

import numpy as np
import pytest

import sure_reach as sr
from support import scenes
from support.rig import Rig, Servo
from sure_reach import bundled
from sure_reach.api.replies import replies
from sure_reach.body.model import Model
from sure_reach.geometry.postures import any_posture
from sure_reach.planners.choice import planner_of
from sure_reach.simulation.imperfections import Imperfections, true_body
from sure_reach.task.failure import UnreachableError
from sure_reach.task.targets.hand import clicked_target

START, ABOVE = [0.0, -1.0, 0.0], np.array([0.2, 0.4, 0.07])


@cache
def model_with(tilt):
    arm = sr.load_arm(bundled.URDF, bundled.TIP, collisions=False)
    return Model(true_body(arm, Imperfections(turn_error=tilt), seed=1), "tree")


def reply_to(model, position):
    request = json.dumps({"start": START, "target": {"position": list(position)}})
    return next(replies(model, io.StringIO(request), 0.0, 0))


@pytest.mark.parametrize(("tilt", "height"), [(0.0, 0.07), (0.0, -0.002), (0.01, 0.07)])
def test_a_target_off_the_plane_is_unreachable_by_every_way_in(tilt, height):
    model, target = model_with(tilt), sr.HandTarget([0.2, 0.4, height])
    with pytest.raises(UnreachableError, match="off the plane"):
        sr.postures(model, target)
    with pytest.raises(UnreachableError, match="off the plane"):
        sr.plan(model, START, target)
    assert sr.reach(model, target, start=START).state == "unreachable"
    assert reply_to(model, target.position)["status"] == "unreachable"
    assert any_posture(model.body, target) is None
    assert scenes.nearest_posture(model.body, target, np.array(START)) is None


def test_the_reason_gives_the_point_to_ask_for():
    assert "is [0.2, 0.4, 0.0]." in reply_to(model_with(0.0), ABOVE)["reason"]


def test_a_next_target_off_the_plane_changes_nothing():
    model, target = model_with(0.0), [0.45, 0.1, 0.0]
    alone, inside, above = (
        sr.plan(model, START, target, [sr.terms.NextTarget([-0.2, 0.5, z], weight)]).path[-1]
        for z, weight in ((0.0, 0.0), (0.0, 1.0), (0.07, 1.0))
    )
    assert above == pytest.approx(alone, abs=1e-3)
    assert np.abs(inside - alone).max() > 0.1


def test_only_a_click_near_the_plane_is_projected():
    body = model_with(0.0).body
    assert clicked_target(body, ABOVE).position == pytest.approx([0.2, 0.4, 0.0])
    assert clicked_target(body, 4 * ABOVE).position == pytest.approx(4 * ABOVE)


@pytest.mark.parametrize("deadband", [0.0, 0.004])
def test_what_the_wobble_leaves_shows_in_the_error_and_the_tolerance(deadband):
    model, target = model_with(0.01), np.array([0.45, 0.3, 0.0])
    rig = Rig(model.body, planner_of(model), Servo(START, deadband=deadband))
    report = rig.reach(target)
    miss = model.body.hand_position(rig.servo.links) - target
    assert report.state == "reached"
    assert 0.001 < abs(miss[2]) <= np.linalg.norm(miss) <= report.tolerance < abs(miss[2]) + 0.001
    assert report.error == pytest.approx(np.linalg.norm(miss), abs=1e-4)
    reply = reply_to(model, target)
    planned = np.linalg.norm(model.body.hand_position(reply["path"][-1]) - target)
    assert (reply["status"], f"ends {planned:.4f} m" in reply["reason"]) == ("planned", True)
