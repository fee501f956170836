"""The picture that `learn` writes, of a report that has been through a model file."""

import io
from dataclasses import replace

import numpy as np
import pytest

import sure_reach as sr
from support.arms import source
from support.dents import touch_dents
from support.tag_camera import TagCamera
from support.true_arm import DEGREE, TrueArm
from sure_reach.body.model_file import model_bytes, read_model
from sure_reach.plots.residuals import plot_residuals

TRUTH = TrueArm(*source("iiwa"), turn_error=0.1 * DEGREE, tip_error=0.001)


def panels(recording, folder, **options):
    model = sr.learn(sr.load_arm(*source("iiwa"), collisions=False), recording, **options)
    report = read_model(io.BytesIO(model_bytes(model)), "model").body.report
    return {panel.get_label(): panel for panel in plot_residuals(report, folder / "p.png").axes}


def test_a_touch_that_slipped_shows_under_its_spots_name(tmp_path):
    touches, _ = touch_dents(TRUTH, count=45, dents=3)
    touches.postures[20, 1] += 0.02
    spots = tuple(np.repeat(["near", r"$\far$", "left"], 15))
    panel = panels(replace(touches, spots=spots), tmp_path)["z"]
    (slipped,) = panel.lines[1].get_xdata()
    nearest = np.abs(panel.get_xticks() - slipped).argmin()
    assert panel.get_xticklabels()[nearest].get_text() == r"$\far$"


def test_poses_without_a_time_show_their_turns_by_row(tmp_path):
    postures = TRUTH.anywhere(100, np.random.default_rng(0))
    found = panels(
        TagCamera(TRUTH, turn_noise=2 * DEGREE).resting(postures), tmp_path, tracker_frame="camera"
    )
    assert found["z"].get_xlabel() == found["about z"].get_xlabel() == "row"
    assert found["about y"].lines[0].get_ydata().std() == pytest.approx(2, rel=0.25)
