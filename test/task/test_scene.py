import json

import pytest

from sure_reach.errors import SureReachError
from sure_reach.task.request import read_scene
from sure_reach.task.shapes.obstacle import SHAPES

OBSTACLES = [
    {"shape": "box", "size": [0.4, 0.2, 0.001], "position": [1, 0, 0], "name": "shelf"},
    {
        "shape": "cylinder",
        "radius": 0.03,
        "length": 0.1,
        "position": [0, 1, 0],
        "orientation": [1, 0, 0, 0],
    },
    {"shape": "sphere", "radius": 0.05, "position": [0, 0, 1], "orientation": [0, 0, 0, 1]},
]
TYPED = """\ufeff# My desk\r
Obstacles:\r
\r
- {Shape: Box, size: [.4, 0.2, 1e-3], position: [1, 0, 0], name: shelf}\r
- {shape: CYLINDER, radius: 0.03, length: 0.1, position: [0, 1, 0], orientation: [1, 0, 0, 0]}\r
- shape: sphere\r
  radius: 0.05\r
  position: [0, 0, 1]\r
"""
BALL = "{shape: sphere, radius: 1, position: [0, 0, 0]"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.json", json.dumps(OBSTACLES, indent="\t")),
        ("request.JSON", json.dumps({"name": "a", "start": [0], "obstacles": OBSTACLES})),
        ("typed.yaml", TYPED),
    ],
)
def test_each_form_gives_the_same_scene(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    box, cylinder, sphere = read_scene(tmp_path / name)
    assert (box.name, box.size.tolist(), box.position.tolist()) == (
        "shelf",
        [0.4, 0.2, 0.001],
        [1, 0, 0],
    )
    assert (cylinder.radius, cylinder.length, cylinder.orientation.tolist()) == (
        0.03,
        0.1,
        [1, 0, 0, 0],
    )
    assert (sphere.name, sphere.radius) == ("obstacle 3 (sphere)", 0.05)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "must be a list"),
        ("[{shape: cone}]", f"one of {', '.join(sorted(SHAPES))}, not 'cone'"),
        ("[{shape: sphere, position: [0, 0, 0]}]", "lacks the field 'radius'"),
        ("[{shape: sphere, radius: .nan, position: [0, 0, 0]}]", "radius of obstacle 1"),
        ("[{shape: sphere, radius: -1, position: [0, 0, 0]}]", "above 0"),
        ("[{shape: sphere, radius: 1, position: [0, true, 0]}]", "list of numbers"),
        (f"[{BALL}, frame: camera}}]", "no field 'frame'"),
        (f"obstacles: [{BALL}}}]\nobstacles: []", "given twice"),
        (f"[{BALL}", "not YAML"),
        ("[" * 5000, "nested too deeply"),
        ("[" + "0," * 10_001 + "]", "the limit is 10000"),
    ],
    ids=range(11),
)
def test_a_bad_scene_is_refused_with_its_cause(tmp_path, text, reason):
    (tmp_path / "scene.yaml").write_text(text)
    with pytest.raises(SureReachError, match=rf"scene\.yaml.*{reason}"):
        read_scene(tmp_path / "scene.yaml")


def test_a_missing_scene_is_named(tmp_path):
    with pytest.raises(SureReachError, match=r"absent\.yaml: No such file"):
        read_scene(tmp_path / "absent.yaml")
