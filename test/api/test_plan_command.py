import io
import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import sphere_arm
from sure_reach.api.planning import plan
from sure_reach.api.replies import replies
from sure_reach.body.model_file import save_model
from sure_reach.cli.main import main
from sure_reach.errors import SureReachError
from sure_reach.task.request import request_of
from sure_reach.task.shapes import Sphere
from sure_reach.task.targets import HandTarget
from sure_reach.task.terms import JointCost, JointRange, LockedJoint, NextTarget

GOOD = {"name": "good", "start": sphere_arm.START.tolist(), "target": {"position": [0, 0.4, 0.4]}}
FULL = GOOD | {
    "obstacles": [{"shape": "sphere", "radius": 0.05, "position": [0.3, 0.3, 0.4]}],
    "joint_costs": {"elbow": 5},
    "locked_joints": ["slide"],
    "joint_ranges": {"pitch": [0.7, 1.0]},
    "next_target": {"position": [-0.3, 0, 0.7]},
    "next_target_weight": 0.8,
    "seed": 3,
}


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("plan") / "model.npz"
    save_model(sphere_arm.model(), path)
    return str(path)


@pytest.fixture
def answer(model_file, tmp_path, capsys):
    def replies_to(content, *options):
        (tmp_path / "requests.jsonl").write_bytes(content)
        assert main(["plan", model_file, str(tmp_path / "requests.jsonl"), *options]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return replies_to


def test_a_request_takes_every_term(answer):
    [reply] = answer(b"\xef\xbb\xbf" + json.dumps(FULL).encode() + b"\r\n\r\n")
    terms = [
        Sphere([0.3, 0.3, 0.4], 0.05),
        JointCost("elbow", 5),
        LockedJoint("slide"),
        JointRange("pitch", 0.7, 1.0),
        NextTarget(HandTarget([-0.3, 0, 0.7]), 0.8),
    ]
    path = plan(sphere_arm.model(), sphere_arm.START, [0, 0.4, 0.4], terms, seed=3).path
    assert list(reply) == ["name", "status", "reason", "path", "search", "seconds"]
    assert (reply["name"], reply["status"], reply["path"]) == ("good", "planned", path.tolist())
    assert sphere_arm.truth().hand_position(path[-1]) == pytest.approx([0, 0.4, 0.4], abs=2e-5)


def test_a_line_is_answered_as_if_it_came_alone(answer):
    """Though obstacles that repeat are prepared once."""
    hand = {"shape": "sphere", "radius": 0.1, "position": GOOD["target"]["position"]}
    far, true = (hand | {"position": [x, 0, 2]} for x in (1, True))
    scenes = [FULL["obstacles"]] * 3 + [[hand], [hand], [far], [far], [true], []]
    lines = [json.dumps(FULL | {"obstacles": scene}).encode() for scene in scenes]
    together, alone = answer(b"\n".join(lines)), [answer(line)[0] for line in lines]
    assert [at | {"seconds": 0} for at in together] == [at | {"seconds": 0} for at in alone]
    assert {at["status"] for at in together} == {"planned", "blocked", "rejected"}


def test_a_repeated_file_is_read_again_once_it_has_changed(tmp_path):
    line = json.dumps(GOOD | {"obstacles": [{"shape": "cloud", "file": str(tmp_path / "a.npy")}]})
    answers = replies(sphere_arm.model(), io.StringIO(f"{line}\n" * 3), 0.0, 0)
    np.save(tmp_path / "a.npy", [[2.0, 0, 0]])
    assert [next(answers)["status"] for _ in range(2)] == ["planned"] * 2
    np.save(tmp_path / "a.npy", [[2.0, 0, 0], GOOD["target"]["position"]])
    assert next(answers)["status"] == "blocked"


def test_a_timed_reply_runs_the_path_from_rest_to_rest_within_the_limits(answer):
    still = GOOD | {"target": {"posture": GOOD["start"]}}
    reply, rest = answer(f"{json.dumps(FULL)}\n{json.dumps(still)}".encode(), "--timed")
    times, positions, velocities = map(np.array, reply["trajectory"].values())
    assert positions[[0, -1]] == pytest.approx(np.array(reply["path"])[[0, -1]])
    assert not velocities[[0, -1]].any() and 1 < np.abs(velocities).max() <= 1.5
    assert np.abs(np.diff(velocities, axis=0).T / np.diff(times)).max() <= 6
    assert np.gradient(positions, times, axis=0) == pytest.approx(velocities, abs=0.07)
    assert sphere_arm.truth().least_clearance(positions, [Sphere([0.3, 0.3, 0.4], 0.05)]) > 0
    assert rest["trajectory"]["positions"][-1] == GOOD["start"]


def test_each_bad_line_gets_its_own_reply(answer):
    changes = [
        ({"start": [0, 0]}, "rejected", "has 2 numbers"),
        ({"start": [np.nan] * 7}, "rejected", "must be finite"),
        ({"start": [10**400] * 7}, "rejected", "The start must be"),
        ({"target": {"position": [0, 0, 1], "posture": [0] * 7}}, "rejected", "exactly one of"),
        ({"target": {"position": [9, 0, 0]}}, "unreachable", "out of reach"),
        ({"obstacle": []}, "rejected", "no field 'obstacle'"),
        ({"obstacles": [{"shape": "torus"}]}, "rejected", "not 'torus'"),
        (
            {"obstacles": [{"shape": "sphere", "radius": 0.1, "position": [0, 0.4, 0.4]}]},
            "blocked",
            "obstacle 1",
        ),
        ({"locked_joints": ["knee"]}, "rejected", "no joint 'knee'"),
        ({"seed": -1}, "rejected", "seed must be"),
    ]
    cases = [(json.dumps(GOOD | change).encode(), *rest) for change, *rest in changes] + [
        (b'{"name": ', "rejected", "not JSON"),
        (b"[" * 100_000, "rejected", "nested too deeply"),
        (b"\xff\xfe{", "rejected", "UTF-8"),
        (b" " * 9_000_000 + b"x", "rejected", "over 8000000 characters"),
        (json.dumps(GOOD).encode(), "planned", ""),
    ]
    replies = answer(b"\n".join(line for line, _, _ in cases))
    for reply, (_, status, reason) in zip(replies, cases, strict=True):
        assert reply["status"] == status
        assert reason in reply["reason"]
        assert bool(reply["path"]) == (status == "planned")
    assert (replies[0]["name"], replies[10]["name"]) == ("good", "line 11")


_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.sampled_from(["elbow", "position"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["elbow", "position"]), inner)
    ),
    max_leaves=5,
)


@pytest.mark.parametrize("field", FULL)
@given(value=_VALUES)
def test_any_value_is_understood_or_refused(field, value):
    try:
        request = request_of(FULL | {field: value}, "name", "start")
    except SureReachError as error:
        assert str(error).endswith(".")
    else:
        assert request_of(request.fields()).fields() == request.fields()


def test_replies_are_streamed(model_file):
    command = [sys.executable, "-m", "sure_reach", "plan", model_file, "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for _ in range(2):
            print(json.dumps(GOOD), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["status"] == "planned"
    assert process.returncode == 0


def test_a_missing_file_is_named(model_file, capsys):
    assert main(["plan", model_file, "absent.jsonl"]) == 1
    assert "absent.jsonl: No such file" in capsys.readouterr().err
