"""A kind that is defined in one place works in planning, in a reach, in JSON and in ROS."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2

import sure_reach as sr
from support import sphere_arm
from sure_reach.control.signals import Answer
from sure_reach.geometry.ik import IK
from sure_reach.nodes.messages.goals import answer_message, answer_of
from sure_reach.task.request import Request, request_of
from sure_reach.task.shapes.obstacle import SHAPES

START, PLACE, FREE = sphere_arm.START, [0.2, 0.3, 0.3], np.inf
DOWN = [1.0, 0.0, 0.0, 0.0]


@pytest.fixture
def kinds(monkeypatch):
    for family in (sr.Target, sr.terms.Term):
        monkeypatch.setattr(family, "kinds", dict(family.kinds))
    monkeypatch.setitem(SHAPES, "dumbbell", None)

    class Above(sr.Target):
        """The hand points down, with any yaw, from up to `height` above a spot."""

        key = "spot"

        def __init__(self, spot, height=0.0):
            self.spot, self.height = np.array(spot), height

        def region(self, body):
            middle = self.spot + np.array([0, 0, self.height / 2])
            return sr.PoseRegion(middle, DOWN, np.array([0, 0, self.height / 2, 0, 0, FREE]))

    class Dumbbell(sr.terms.Obstacle):
        shape = "dumbbell"

        def __init__(self, position, length, orientation=(0, 0, 0, 1), name=""):
            super().__init__(position, orientation, name)
            self.length = self.checked_length("length", length)

        def parts(self):
            yield sr.terms.Cylinder([0, 0, 0], 0.01, self.length)
            yield from (sr.terms.Sphere([0, 0, side * self.length / 2], 0.05) for side in (-1, 1))

    class Near(sr.terms.Term):
        key = "near"

        def __init__(self, joint, within):
            self.joint, self.within = joint, within

        def apply(self, task):
            now = task.start[task.index_of(self.joint)]
            task.narrow(self.joint, now - self.within, now + self.within)

    return Above, Dumbbell, Near


def test_a_new_target_is_planned_for_and_reached(kinds):
    model, target = sphere_arm.model(), kinds[0](PLACE, 0.2)
    poses = np.array([*map(sphere_arm.truth().hand_pose, sr.postures(model, target).postures)])
    assert poses[:, :2, 3] == pytest.approx(np.tile(PLACE[:2], (len(poses), 1)), abs=2e-5)
    assert poses[:, 2, 2] == pytest.approx(-1, abs=1e-6)
    assert 0.29998 < poses[:, 2, 3].min() < poses[:, 2, 3].max() - 0.1 < 0.40002
    assert np.ptp(np.arctan2(poses[:, 1, 0], poses[:, 0, 0])) > 5
    assert sr.plan(model, START, target).error < 2e-5
    movement = sr.reach(model, target, start=START)
    end = sphere_arm.truth().hand_pose(movement.postures[-1])
    assert movement.state == "reached"
    assert np.linalg.norm(end[:2, 3] - PLACE[:2]) < 1e-3 and end[2, 2] < -np.cos(0.01)


def test_a_new_shape_is_avoided_named_and_drawn(kinds):
    model, lying = sphere_arm.model(), Rotation.from_rotvec([0, np.pi / 2, 0]).as_quat()
    balls = [sr.terms.Sphere([x, 0.3, 0.3], 0.05) for x in (0.2, 0.6)]
    same = [*balls, sr.terms.Cylinder([0.4, 0.3, 0.3], 0.01, 0.4, lying)]
    dumbbell = kinds[1]([0.4, 0.3, 0.3], 0.4, lying)
    postures = sphere_arm.free_postures(np.random.default_rng(0), 50)
    truth = sphere_arm.truth().clearances(postures, same)
    is_free = truth > 0
    assert sr.clearance(model, postures, [dumbbell])[is_free] == pytest.approx(
        truth[is_free], abs=3e-5
    )
    with pytest.raises(sr.SureReachError, match=r"dumbbell at \(0.4, 0.3, 0.3\)"):
        sr.plan(model, START, PLACE, [dumbbell])
    movement = sr.reach(model, [-0.1, 0.5, 0.3], [dumbbell], start=START)
    assert (movement.state, movement.contacts) == ("reached", ())
    assert len(sr.plot(model, movement).collections) == 3


def test_new_kinds_travel_as_json_and_between_the_nodes(kinds):
    model = sphere_arm.model()
    given = {
        "target": {"spot": PLACE, "height": 0.1},
        "obstacles": [{"shape": "dumbbell", "position": [1, 1, 1], "length": 0.4}],
        "near": [{"joint": "spin", "within": 0.1}],
    }
    request = request_of(given)
    answer = Answer(5, sr.postures(model, request.target), 0, "a", request.terms, 3)
    sent = serialize_message(answer_message(model.arm, answer))
    came = answer_of(deserialize_message(sent, PointCloud2), model.arm)
    assert (came.id, came.seed) == ("a", 3)
    assert tuple(map(type, (came.outcome.target, *came.terms))) == kinds
    assert Request(came.outcome.target, came.terms).fields() == request.fields()
    path = sr.plan(model, START, came.outcome.target, came.terms).path
    assert np.abs(path[:, 6] - START[6]).max() <= 0.1 + 1e-9


def test_a_kinds_mistakes_are_named(kinds):
    with pytest.raises(TypeError, match="since HandTarget is"):
        type("Other", (sr.Target,), {"key": "position"})
    with pytest.raises(sr.SureReachError, match="wrong form"):
        request_of({"target": {"spot": [[1], 2]}})
    for wrong in ({"position": [0, 0]}, {"bounds": [0] * 5}, {"bounds": [-1] * 6}):
        with pytest.raises(sr.SureReachError, match=f"{next(iter(wrong))} must be"):
            sr.PoseRegion(**{"position": PLACE} | wrong)
    with pytest.raises(sr.SureReachError, match="unit quaternion"):
        sr.PoseRegion(PLACE, [0, 0, 1, 1])


NUMBERS = st.floats(0.01, 5)
POINTS = st.lists(NUMBERS, min_size=3, max_size=3)
TARGETS = st.builds(sr.HandTarget, POINTS, st.sampled_from([None, DOWN])) | st.builds(
    sr.PostureTarget, POINTS
)
TERMS = [
    st.builds(sr.terms.Box, POINTS, POINTS, st.just(DOWN), st.text()),
    st.builds(sr.terms.Sphere, POINTS, NUMBERS),
    st.builds(sr.terms.Cylinder, POINTS, NUMBERS, NUMBERS),
    st.builds(sr.terms.JointCost, st.text(), NUMBERS),
    st.builds(sr.terms.JointRange, st.text(), st.just(0.0), NUMBERS),
    st.builds(sr.terms.LockedJoint, st.text()),
    st.builds(sr.terms.NextTarget, TARGETS, st.floats(0, 1)),
]


@given(TARGETS, st.tuples(*TERMS))
def test_every_kind_comes_back_from_json_as_it_was(target, terms):
    again = request_of(json.loads(json.dumps(Request(target, terms, 4).fields())))
    assert (repr(again.target), again.seed) == (repr(target), 4)
    assert sorted(map(repr, again.terms)) == sorted(map(repr, terms))


@pytest.mark.parametrize("axis", range(3))
def test_a_free_turn_is_free_all_the_way_round(axis):
    hand, bounds = sphere_arm.truth().hand_pose(START), np.where(np.eye(6)[3 + axis], FREE, 0)
    for angle, about in product((0.1, 2.5, 3.1), range(3)):
        turn = Rotation.from_matrix(hand[:3, :3]) * Rotation.from_rotvec(angle * np.eye(3)[about])
        ik = IK(sphere_arm.model().body, sr.PoseRegion(hand[:3, 3], turn.as_quat(), bounds))
        assert ik.misses(START[None])[0, 1] == pytest.approx(angle * (about != axis), abs=1e-3)


@pytest.mark.parametrize("yaw_is_free", [False, True])
def test_the_residual_is_what_lies_beyond_the_bounds(yaw_is_free):
    rng, body = np.random.default_rng(1), sphere_arm.model().body
    for posture in body.arm.random_postures(30, rng):
        hand, frame = sphere_arm.truth().hand_pose(posture), Rotation.random(random_state=rng)
        bounds = np.append(rng.choice([0, 0.2, FREE], 3), [0, 0, FREE if yaw_is_free else 0])
        shift = np.abs(frame.inv().apply(hand[:3, 3] - PLACE))
        turn = (frame.inv() * Rotation.from_matrix(hand[:3, :3])).magnitude()
        tilt = np.arccos(hand[:3, 2] @ frame.as_matrix()[:, 2])
        ik = IK(body, sr.PoseRegion(np.array(PLACE), frame.as_quat(), bounds))
        expected = np.linalg.norm((shift - bounds[:3]).clip(0)), tilt if yaw_is_free else turn
        assert ik.misses(posture[None])[0] == pytest.approx(expected, abs=1e-4)
