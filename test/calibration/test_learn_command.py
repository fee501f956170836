"""`sure-reach learn`, and the bundled arm's cached model."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from support.arms import joint, link, two_links
from support.learned import bare_arm
from support.other_arm import OtherArm
from support.truth import Truth
from sure_reach import bundled
from sure_reach.api import learning
from sure_reach.body.model_file import load_model
from sure_reach.calibration.csv_recording import write_csv
from sure_reach.cli.main import main

OTHER = OtherArm(bare_arm("bundled"))


def learn(*options):
    return main(["learn", "--planner", "tree", *map(str, options)])


def test_a_recording_gives_a_model_a_table_and_a_plot(tmp_path, capsys):
    write_csv(OTHER.recording(every=12), tmp_path / "r.csv")
    assert learn("--recording", tmp_path / "r.csv", "--out", tmp_path / "arm.npz") == 0
    assert "Held-out error: 1." in capsys.readouterr().out
    assert OTHER.errors(load_model(tmp_path / "arm.npz").body).mean() < 5e-4
    assert "axis tilt" in (tmp_path / "arm.report.txt").read_text()
    assert (tmp_path / "arm.residuals.png").read_bytes().startswith(b"\x89PNG")


def test_a_refused_recording_leaves_the_model_file(tmp_path, capsys):
    recording, out = OTHER.recording(), tmp_path / "arm.npz"
    write_csv(replace(recording, hand_positions=recording.hand_positions * 1e3), tmp_path / "r.csv")
    out.write_text("old")
    assert learn("--recording", tmp_path / "r.csv", "--out", out) == 1
    assert "millimetres" in capsys.readouterr().err
    assert out.read_text() == "old"


def test_a_trusted_xacro_has_no_margin(tmp_path):
    text = two_links('<sphere radius="0.02"/>', link("tip"), joint("t", "lower", "tip", "fixed"))
    text = text.replace('name="test"', 'name="$(arg n)" xmlns:xacro="http://ros.org/wiki/xacro"')
    (urdf := tmp_path / "arm.xacro").write_text(text)
    options = ["--urdf", urdf, "--xacro-arg", "n:=mine", "--trust-urdf"]
    assert learn(*options, "--out", tmp_path / "m.npz") == 0
    body = load_model(tmp_path / "m.npz").body
    assert (body.arm.name, body.hand_error, body.margins.max()) == ("mine", 0, 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "."], "names the folder"),
        (["--out", "r.csv", "--recording", "r.csv"], "would overwrite"),
        (["--out", "m.npz", "--tracker-frame", "camera"], "from a recording"),
        (["--out", "m.npz", "--seed", "-1"], "seed"),
    ],
)
def test_bad_options_are_named(options, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.csv").write_text("mine")
    assert learn(*options) == 1
    assert cause in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_bundled_model_is_learned_once_and_again_when_its_sources_change(tmp_path, monkeypatch):
    calls, real = [], learning.learn

    def counted(**options):
        calls.append(options)
        return real(planner="tree", **options)

    urdf = tmp_path / "arm.urdf"
    urdf.write_text(bundled.URDF.read_text())
    monkeypatch.setattr(bundled, "URDF", urdf)
    monkeypatch.setattr(learning, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(learning, "learn", counted)
    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(learning.bundled_model, [False] * 3))
    assert len(calls) == 1
    posture = [0.3, 1.0, 0.5]
    for model in models:
        miss = model.body.hand_position(posture) - Truth(urdf, "hand").hand_position(posture)
        assert np.linalg.norm(miss) < 5e-5
        assert model.body.report is not None

    urdf.write_text(urdf.read_text() + "\n")
    learning.bundled_model(progress=False)
    (stored,) = tmp_path.glob("models/*.npz")
    stored.write_text("damaged")
    learning.bundled_model(progress=False)
    assert len(calls) == 3
