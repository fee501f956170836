"""Sag that the joints cannot explain, judged by arms that share no code with the package."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from support.learned import bare_arm
from support.other_arm import OtherArm
from support.sag_forms import SAG_FORMS
from support.truth import Truth
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.body.model_file import load_model, save_model
from sure_reach.calibration.fit import fit_body
from sure_reach.cli.main import main
from sure_reach.geometry.postures import any_posture
from sure_reach.simulation.arm import SimulatedArm
from sure_reach.task.targets import HandTarget


@cache
def sagging(name: str, form: str = "reach squared") -> tuple[Body, OtherArm]:
    other = OtherArm(bare_arm(name), 21, 0.05, np.radians(1), 0.01, 0.01, sag_form=form)
    return fit_body(other.arm, other.recording()), other


@pytest.mark.parametrize("form", SAG_FORMS)
def test_each_form_of_sag_is_learned_and_its_error_is_known(form: str) -> None:
    body, other = sagging("panda", form)
    error = other.errors(body).mean()
    assert error < (1.5e-3 if form == "bending links" else 7e-4)
    assert 0.4 * error < body.hand_error < 3 * error


def test_the_report_gives_the_droop() -> None:
    body, _ = sagging("panda")
    (row,) = (row for row in body.report.differences if row.quantity == "droop")
    assert row.value == pytest.approx(0.01, abs=1.5e-3)
    assert 0 < row.uncertainty < 1e-3
    assert "droop" in body.report.notes[0].partition("besides the geometry")[2]


@pytest.mark.parametrize("name", ["panda", "so101"])
def test_solutions_put_the_true_hand_on_the_target(name: str) -> None:
    body, other = sagging(name)
    targets = other.hands(other.arm.random_postures(30, np.random.default_rng(0)) * 0.8)
    found = np.array([any_posture(body, HandTarget(target)) for target in targets])
    assert body.chain.droop.any()
    assert np.linalg.norm(other.hands(found) - targets, axis=1).mean() < 5e-4


def test_a_simulation_of_the_learned_body_droops() -> None:
    body, other = sagging("panda")
    stretched = np.array([0.0, 1.3, 0.0, -0.4, 0.0, 2.5, 0.0])
    with SimulatedArm(body, stretched) as arm:
        assert arm.hand_pose()[:3, 3] == pytest.approx(other.hands(stretched[None])[0], abs=1e-3)


def test_droop_is_saved_and_the_export_counts_its_loss(
    tmp_path: Path, capsys: pytest.CaptureFixture[str]
) -> None:
    other = OtherArm(bare_arm("so101"), sag=0.01)
    model, urdf = tmp_path / "m.npz", tmp_path / "a.urdf"
    save_model(Model(fit_body(other.arm, other.recording()), "tree"), model)
    assert other.errors(load_model(model).body).mean() < 5e-4
    assert main(["export-urdf", str(model), "--out", str(urdf)]) == 0
    said = capsys.readouterr().out
    postures = other.arm.random_postures(300, np.random.default_rng(1))
    exported = Truth(urdf, said.split("the link ")[1].split(".")[0])
    gaps = [exported.hand_position(posture) for posture in postures] - other.hands(postures)
    stated = float(said.split("on average ")[1].split()[0]) / 1000
    assert stated == pytest.approx(np.linalg.norm(gaps, axis=1).mean(), rel=0.15)


def test_a_tracker_that_squashes_heights_is_not_taken_for_droop() -> None:
    other = OtherArm(bare_arm("panda"))
    recording = other.recording()
    squashed = replace(recording, hand_positions=recording.hand_positions * [1, 1, 0.95])
    body = fit_body(other.arm, squashed)
    assert not body.chain.droop.any()
    assert "neither noise" in str(body.report)
