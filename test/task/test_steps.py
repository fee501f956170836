"""Steps and the targets with freedom, in JSON, between the nodes, and as bad input."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2

import sure_reach as sr
from support import sphere_arm
from sure_reach.control.signals import Answer
from sure_reach.nodes.messages.goals import answer_message, answer_of
from sure_reach.planners.choice import planner_of
from sure_reach.task.request import Request, request_of

NUMBERS, NAMES = st.floats(0.01, 1), st.text(min_size=1)
POINTS = st.lists(NUMBERS, min_size=3, max_size=3)
POINTINGS = st.builds(sr.Pointing, POINTS, NUMBERS, POINTS)
PLACES = st.builds(
    sr.HandTarget, POINTS, st.none() | POINTINGS, st.none() | NUMBERS, st.none() | NUMBERS
)
SINGLE = PLACES | st.builds(sr.NamedTarget, NAMES)
TARGETS = SINGLE | st.builds(sr.AnyOf, st.lists(SINGLE, min_size=1, max_size=3))
BESIDE = {"keep": st.none() | POINTINGS, "may_touch": st.lists(NAMES), "speed": NUMBERS}
STEPS = (
    st.builds(sr.Move, TARGETS, blend=NUMBERS, **BESIDE)
    | st.builds(sr.Line, POINTS, st.sampled_from(["root", "hand"]), **BESIDE)
    | st.builds(sr.Line, TARGETS, **BESIDE)
    | st.builds(sr.Grip, NUMBERS | NAMES.filter(str.isprintable))
    | st.builds(sr.Attach, NAMES)
    | st.builds(sr.Release, NAMES)
)
HERE = {"position": [0.2, 0.3, 0.3]}


@given(st.lists(STEPS, min_size=1, max_size=4))
def test_steps_come_back_from_json_as_they_were(steps):
    again = request_of(json.loads(json.dumps(Request(tuple(steps)).fields()))).target
    assert [type(step) for step in again] == [type(step) for step in steps]
    assert [step.fields() for step in again] == [step.fields() for step in steps]


def test_json_has_the_documented_forms():
    down = {"axis": [0, 0, 1], "direction": [0, 0, -2], "tolerance": 0.1}
    move, line, to, grip, attach = request_of(
        {
            "steps": [
                {"move": {"any_of": [HERE | {"pointing": down}, {"named": "rest"}]}, "speed": 0.5},
                {"Line": {"BY": [0, 0, 0.1], "frame": "Hand"}, "may_touch": ["a"], "keep": down},
                {"line": {"to": HERE | {"tolerance": 0.01}}, "keep": None},
                {"grip": 0},
                {"attach": "a"},
            ]
        }
    ).target
    assert move.speed == 0.5 and move.target.candidates[0].pointing.direction.tolist() == [0, 0, -1]
    assert (line.frame, line.may_touch, line.keep.tolerance) == ("hand", ("a",), 0.1)
    assert (to.target.tolerance, grip.position, attach.name) == (0.01, 0, "a")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ([], "must be a mapping"),
        ({}, "exactly one of move, line, grip, attach, release"),
        ({"move": HERE, "grip": 1}, "exactly one of"),
        ({"move": HERE, "sped": 1}, "no field 'sped'"),
        ({"move": HERE, "speed": 0}, "speed must be from 0.01 to 1"),
        ({"move": HERE, "keep": [0, 0, 1]}, "must be a pointing"),
        ({"move": HERE, "keep": {"direction": [0, 0, 0]}}, "must not be zero"),
        ({"move": HERE, "keep": {"direction": [0, 0, 1], "tolerance": 0}}, "0.002 rad or more"),
        ({"move": HERE, "may_touch": 3.5}, "list of obstacles' names"),
        ({"move": HERE | {"tolerance": -1}}, "tolerance must be from 0"),
        ({"move": {"any_of": []}}, "1 to 1000 candidates"),
        ({"move": {"any_of": [HERE] * 1001}}, "1 to 1000 candidates"),
        ({"move": {"any_of": [HERE, {"position": [1]}]}}, "Candidate 2"),
        ({"move": {"any_of": [{"any_of": [HERE]}]}}, "itself a choice"),
        ({"line": {}}, "either by a shift or to a target"),
        ({"line": {"by": [0, 0, 1], "to": HERE}}, "either by a shift or to a target"),
        ({"line": {"by": [0, 0, 1], "frame": "tool"}}, "root or hand"),
        ({"grip": [1]}, "finite number"),
        ({"attach": ""}, "must be a name"),
    ],
)
def test_a_bad_step_is_rejected_by_its_number(step, cause):
    with pytest.raises(sr.SureReachError, match=f"^Step 2: .*{cause}") as caught:
        request_of({"steps": [{"move": HERE}, step]})
    assert (caught.value.state, caught.value.step) == ("rejected", 1)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"steps": []}, "1 to 500 steps"),
        ({"steps": [{"grip": 0}] * 501}, "1 to 500 steps"),
        ({"steps": [{"move": {"any_of": [HERE] * 1000}}] * 6}, "5000 candidates"),
        ({"steps": [{"grip": 0}], "target": HERE}, "not both"),
    ],
)
def test_a_request_has_limits(fields, cause):
    with pytest.raises(sr.SureReachError, match=cause):
        request_of(fields)


@pytest.mark.parametrize("moves", [0, 2])
def test_the_posture_sets_of_steps_travel_between_the_nodes(moves):
    model, choice = sphere_arm.model(), sr.AnyOf([[9, 9, 9], [0.2, 0.3, 0.3]])
    sets = planner_of(model).recall_goal([sr.Line([0, 0, 0.1]), *[sr.Move(choice)] * moves])
    sent = serialize_message(answer_message(model.arm, Answer(5, sets, 3, "a")))
    came = answer_of(deserialize_message(sent, PointCloud2), model.arm)
    assert (came.halts, came.id, len(came.outcome.steps)) == (3, "a", 1 + moves)
    assert list(came.outcome.recalled) == [1, 2][:moves]
    for ends in came.outcome.recalled.values():
        hands = np.array([sphere_arm.truth().hand_position(at) for at in ends.postures])
        assert {*ends.candidates} == {1} and np.abs(hands - [0.2, 0.3, 0.3]).max() < 2e-5
