"""Model files keep a model exactly, and refuse what is not one."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sure_reach.body import model_file
from sure_reach.body.model_file import load_model, save_model
from sure_reach.errors import SureReachError

FORMAT_1 = Path(__file__).parent / "data" / "format_1.npz"
FORMAT_2 = FORMAT_1.with_name("format_2.npz")


def changed(folder, name, content, sample=FORMAT_1):
    """A copy of the stored model with one entry replaced."""
    with zipfile.ZipFile(sample) as old, zipfile.ZipFile(folder / "m.npz", "w") as new:
        assert name in old.namelist()
        for entry in old.namelist():
            new.writestr(entry, content if entry == name else old.read(entry))
    return folder / "m.npz"


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def test_format_1_still_opens():
    """Never write this file anew: users have files like it."""
    model = load_model(FORMAT_1)
    body = model.body
    assert (model.planner, model.arm.joint_names) == ("tree", ("a", "b"))
    assert body.tracker_frame == "camera"
    assert body.tracker_lag == pytest.approx(0.05, abs=0.002)
    # Its links are 0.2 m long, but the second is 2 cm longer than its URDF says.
    np.testing.assert_allclose(body.hand_position([0, 0]), [0.62, 0, 0], atol=0.005)
    np.testing.assert_allclose(body.hand_position([0, np.pi / 2]), [0.42, 0, -0.2], atol=0.005)
    assert "lag" in body.report.table()
    assert model.arm.spheres.radii.tolist() == [0.02, 0.02]


def test_format_2_still_opens():
    """Nor this one, once a release has written its format."""
    model = load_model(FORMAT_2)
    np.testing.assert_allclose(model.body.hand_position([0, 0]), [0.6, 0, 0])
    assert model.arm.max_accelerations.tolist() == [3, np.inf]
    assert model.arm.upper.tolist() == [1.5, 2]
    assert model.arm.named_postures == {"rest": {"a": 0.5, "b": -1.0}}
    assert model.arm.links[-1].hulls.after.tolist() == [3, 2, 3]


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("after", [3, 1, 3]),
        ("after", [2, 3, 3]),
        ("after", [4, 2, 3]),
        ("after", [3.0, 2, 3]),
        ("starts", [0, 1, 1, 2]),
        ("starts", [0, 1, 2, 999]),
        ("starts", [0, 1, 2]),
        ("paddings", [0, -0.1, 0]),
        ("corners", np.zeros((30, 2))),
        ("paddings", [0, 1e300, 0]),
    ],
)
def test_a_broken_hull_tree_is_refused(name, array, tmp_path):
    entry = f"model/body/arm/links/3/hulls/{name}.npy"
    with pytest.raises(SureReachError, match="the hulls of 'tool'"):
        load_model(changed(tmp_path, entry, npy(array), FORMAT_2))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda arm: arm["links"][3].update(hulls=None), "the hulls of 'tool'"),
        (lambda arm: arm["named_postures"]["rest"].update(a="inf"), "the posture 'rest'"),
        (lambda arm: arm["named_postures"].update(rest=[1, 2]), "named_postures/rest"),
        (lambda arm: arm.update(urdf="<robot"), "its URDF"),
        (lambda arm: arm.update(urdf="<robot", spheres=None), "its URDF"),
        (lambda arm: arm["links"][0].update(segment=2), "the segment of"),
        (lambda arm: arm.update(urdf=arm["urdf"].replace('"tool"', '"other"')), "its URDF"),
    ],
)
def test_an_arm_whose_parts_disagree_is_refused(change, cause, tmp_path):
    with zipfile.ZipFile(FORMAT_2) as archive:
        header = json.loads(archive.read("sure_reach.json"))
    change(header["model"]["body"]["arm"])
    with pytest.raises(SureReachError, match=cause):
        load_model(changed(tmp_path, "sure_reach.json", json.dumps(header), FORMAT_2))


def test_a_model_is_kept_exactly(tmp_path):
    model = replace(load_model(FORMAT_1), weights={"w": np.arange(6, dtype=np.float32)})
    save_model(model, tmp_path / "new" / "m.npz")
    again = load_model(tmp_path / "new" / "m.npz")
    np.testing.assert_equal(tuple(again.body.chain), tuple(model.body.chain))
    np.testing.assert_array_equal(again.body.margins, model.body.margins)
    assert again.weights["w"].dtype == np.float32
    assert again.body.report.differences == model.body.report.differences
    assert again.arm.urdf == model.arm.urdf


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    model, path = load_model(FORMAT_1), tmp_path / "m.npz"
    path.write_text("old")
    monkeypatch.setattr(model_file, "MAX_BYTES", 100)
    with pytest.raises(SureReachError, match="too large"):
        save_model(model, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("sure_reach.json", json.dumps({"format": 3}), "format 3, but .* upgrade"),
        ("sure_reach.json", json.dumps({"format": 1, "model": {}}), "damaged"),
        ("sure_reach.json", "[" * 100_000, "damaged"),
        ("model/body/chain/gains.npy", npy(np.ones(3)), "the gains"),
        ("model/body/chain/gains.npy", npy(np.array([1, np.nan])), "finite"),
        ("model/body/chain/gains.npy", npy(np.array([None, None])), "damaged"),
        ("model/body/chain/droop.npy", npy(np.zeros(2)), "the droop"),
        ("model/body/margins.npy", npy(-np.ones((3, 3))), "the margins"),
        ("model/body/arm/spheres/links.npy", npy(np.array([1, 99])), "the spheres' links"),
    ],
    ids=range(9),
)
def test_a_wrong_entry_is_refused(name, content, cause, tmp_path):
    with pytest.raises(SureReachError, match=cause):
        load_model(changed(tmp_path, name, content))


def test_other_files_are_refused(tmp_path):
    np.savez(tmp_path / "other.npz", a=[1])
    for path, cause in [
        ("other.npz", "not a model file"),
        ("absent", "No such"),
        ("", "directory"),
    ]:
        with pytest.raises(SureReachError, match=cause):
            load_model(tmp_path / path)


@given(share=st.floats(0, 0.999))
def test_a_truncated_file_is_refused(tmp_path_factory, share):
    whole, path = FORMAT_1.read_bytes(), tmp_path_factory.mktemp("cut") / "m.npz"
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(SureReachError, match="truncated"):
        load_model(path)
