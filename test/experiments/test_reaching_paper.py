import json
from dataclasses import replace

import numpy as np
import pytest

from support import dense
from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.kinematic_arm import KinematicArm
from sure_reach.cli.main import main
from sure_reach.experiments.reaching.anticipation import run_sets, summarise_sets
from sure_reach.experiments.reaching.controller import Controller, Movement
from sure_reach.experiments.reaching.protocol import CONSTANTS, paper_protocol
from sure_reach.experiments.reaching.report import report
from sure_reach.experiments.reaching.run import reproduce
from sure_reach.experiments.reaching.start_posture import efficiency, run_pairs, summarise_pairs
from sure_reach.experiments.runs import changes
from sure_reach.planners.grid.constants import PAPER_FILE, paper_constants


@pytest.fixture(scope="module")
def controllers():
    arm = KinematicArm.of(Body.as_described(read_arm(bundled.URDF, "hand", collisions=False)))
    protocol = replace(paper_protocol(), targets=60, movement_sets=15, alphas=[3, 6])
    return [
        Controller.trained(arm, paper_constants(), protocol, np.random.default_rng(seed))
        for seed in (1, 2)
    ]


@pytest.fixture(scope="module")
def small_runs(tmp_path_factory):
    """The folders of seed 3 with one worker and with two, and of seed 4."""
    constants = replace(paper_constants(), babbling_steps=60_000, sweeps=12)
    protocol = replace(paper_protocol(), controllers=2, targets=4, movement_sets=4, alphas=[3, 6])
    folders = [tmp_path_factory.mktemp("run") for _ in range(3)]
    for folder, (seed, jobs) in zip(folders, [(3, 1), (3, 2), (4, 1)], strict=True):
        reproduce(folder, seed, jobs, constants, protocol)
    return folders


def test_the_codes_have_the_papers_sizes(controllers):
    networks = controllers[0].networks
    assert networks.postures.counts.tolist() == [10, 9, 8]
    assert networks.hands.counts.tolist() == [51, 26]


def test_the_published_model_reaches_and_ends_near_its_start(controllers):
    rng = np.random.default_rng(0)
    pairs = [run_pairs(controller, rng) for controller in controllers]
    results = summarise_pairs(pairs, controllers[0].protocol)
    entries = [
        np.linalg.norm(dense.planar_hand(move.postures) - move.target, axis=1).min() <= 0.03
        for own in pairs
        for pair in own
        for move in pair
    ]
    assert results["within_3cm_percent"] == pytest.approx(100 * np.mean(entries))
    assert results["within_3cm_percent"] >= 89
    assert 42 <= results["steps_mean"] <= 52
    assert 23 <= results["end_posture_difference_deg"] <= 45
    assert 13 <= results["efficiency_deg"] <= 35


def test_anticipation_grows_with_alpha(controllers):
    rng = np.random.default_rng(0)
    sets = [run_sets(controller, rng) for controller in controllers]
    results = summarise_sets(sets, controllers[0].protocol)
    for measure in ("via_posture", "transition", "duration"):
        weak, strong = results[f"{measure}_by_alpha"]
        assert 0 < weak < strong


def test_efficiency_is_what_swapping_ends_would_cost():
    def movement(start, end):
        return Movement(np.zeros(2), np.radians([[start, 0], [end, 0]]), np.zeros(2))

    assert efficiency(movement(0, 10), movement(100, 80)) == pytest.approx(80 + 90 - 10 - 20)


def test_one_seed_gives_one_result_whatever_the_workers(small_runs):
    alone, together, other = ((folder / "results.json").read_text() for folder in small_runs)
    assert alone == together
    assert json.loads(alone)["efficiency_deg"] != json.loads(other)["efficiency_deg"]
    for name in ("figure2.png", "figure3.png"):
        assert (small_runs[0] / name).read_bytes().startswith(b"\x89PNG")
        assert name in (small_runs[0] / "report.md").read_text()


def test_the_report_states_misses(small_runs):
    results = json.loads((small_runs[0] / "results.json").read_text())
    results |= {"steps_mean": 48.5, "efficiency_deg": 27.0, "efficiency_t": -9, "efficiency_p": 0}
    text = report(results)
    assert "| 38.8 | 48.5 | **miss** (+25%) |" in text
    assert "| 27.1 | 27 | agrees |" in text
    assert "| t = -9 | 0 | **miss** |" in text


def test_the_shipped_values_are_the_published_ones(small_runs):
    values = vars(paper_constants()) | vars(paper_protocol())
    assert values.keys() == CONSTANTS.keys() and not changes(CONSTANTS, values)
    results = json.loads((small_runs[0] / "results.json").read_text())
    del results["changed"]
    assert "ran as published" in report(results) and "Changed" not in report(results)


def test_constants_that_python_has_changed_are_named(small_runs):
    changed = json.loads((small_runs[0] / "results.json").read_text())["changed"]
    assert changed["sweeps"] == {"published": 25, "used": 12} and len(changed) == 6
    text = (small_runs[0] / "report.md").read_text()
    assert "| `alphas` | [3, 4, 5, 6] | [3, 6] |" in text and "as published" not in text


@pytest.fixture
def edit_file(tmp_path, monkeypatch):
    def edit(old, new):
        (path := tmp_path / "edited.yaml").write_text(PAPER_FILE.read_text().replace(old, new))
        for module in ("planners.grid.constants", "experiments.reaching.protocol"):
            monkeypatch.setattr(f"sure_reach.{module}.PAPER_FILE", path)
        paper_constants.cache_clear()

    yield edit
    paper_constants.cache_clear()


def test_the_option_and_the_file_change_a_run_as_python_does(small_runs, tmp_path, edit_file):
    edit_file("sweeps: 25", "sweeps: 12")
    words = ["reproduce", "reaching", "--out", str(tmp_path), "--seed", "3", "--jobs", "1"]
    settings = "babbling_steps=6e4 controllers=2 targets=4 movement_sets=4 alphas=3,6 damping=.17"
    assert main([*words, *(f"--set={setting}" for setting in settings.split())]) == 0
    for name in ("results.json", "report.md"):
        assert (tmp_path / name).read_text() == (small_runs[0] / name).read_text()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_model_that_never_arrives_gives_misses_and_valid_json(tmp_path):
    few = {"babbling_steps": 1, "controllers": 2, "targets": 1, "movement_sets": 1}
    reproduce(tmp_path, 0, 1, settings=few)
    assert json.loads((tmp_path / "results.json").read_text())["steps_mean"] is None
    assert "| 38.8 | nan | **miss** |" in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize(
    ("settings", "line", "words"),
    [
        ("sweep=3", "", "only posture_spacing_deg, babbling_steps, "),
        ("sweeps", "", "sweeps must be a whole number from 1 to 100, not ''"),
        ("sweeps=2.5", "", "whole number"),
        ("targets=-4", "", "from 1 to 1000, not -4"),
        ("damping=nan", "", "from 0 to 1, not nan"),
        ("damping=0,2", "", "must be a number"),
        ("posture_spacing_deg=2", "", "from 10 to 90"),
        ("alphas=3", "", "a list of 2 to 10 numbers"),
        ("hand_upper_cm=75,inf", "", "from 10 to 80, not inf"),
        ("controllers=100 movement_steps=1000", "", "take fewer controllers"),
        ("", "sweeps: -1", "from 1 to 100, not -1"),
        ("", "sweep: 25", "gives just posture_spacing_deg, "),
        ("", "sweeps: [", "must be YAML"),
    ],
)
def test_a_bad_constant_gets_one_sentence(tmp_path, capsys, edit_file, settings, line, words):
    edit_file("sweeps: 25", line or "sweeps: 25")
    options = [f"--set={setting}" for setting in settings.split()]
    assert main(["reproduce", "reaching", "--out", str(tmp_path / "out"), *options]) == 1
    [sentence] = capsys.readouterr().err.splitlines()
    assert words in sentence and not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--seed", "-1"], "--seed"), (["--jobs", "0"], "--jobs"), ([], "as a folder")],
)
def test_bad_options_are_refused_before_any_work(tmp_path, capsys, options, cause):
    taken = tmp_path / "file"
    taken.write_text("kept")
    assert main(["reproduce", "reaching", "--out", str(taken), *options]) != 0
    assert cause in capsys.readouterr().err
    assert taken.read_text() == "kept"
