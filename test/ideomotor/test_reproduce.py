"""The experiments, with fewer runs. `benchmarks/ideomotor.py` runs them in full."""

import json
from dataclasses import replace

import pytest
from matplotlib.image import imread

from support.trial_means import TRIAL_MEANS
from sure_reach.cli.main import main
from sure_reach.experiments.ideomotor import paper, run
from sure_reach.experiments.ideomotor.conditions import run_conditions
from sure_reach.experiments.ideomotor.report import details
from sure_reach.experiments.ideomotor.run import FIGURES, reproduce

TRIALS = TRIAL_MEANS | {"case5_n96_untried_first_optimal": 100}


def test_the_report_the_figures_and_the_trial_means(tmp_path):
    def runs(name):
        if name == "case1/10" or name.startswith("case3"):
            return 100
        return 15 if name.startswith("case5/12") and "consolidated" not in name else 1

    fewer = {name: replace(each, runs=runs(name)) for name, each in paper.conditions().items()}
    reproduce(tmp_path, 7, 1, fewer)
    results = json.loads((tmp_path / "results.json").read_text())
    for key, mean in TRIALS.items():
        assert results[key] == pytest.approx(mean, abs=3), key
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert results["changed"]["case1/2.runs"] == {"published": 100, "used": 1}
    assert "| `case1/2.runs` | 100 | 1 |" in report and "`case1/10.runs`" not in report
    (row,) = (line for line in report.splitlines() if "almost always fail" in line)
    assert "miss" in row and "| holds |" in report
    for name in FIGURES:
        assert f"]({name})" in report and imread(tmp_path / name).std() > 0.05


def test_one_seed_gives_one_result_on_any_number_of_workers():
    chosen = {"noisy": replace(paper.conditions()["case1/all three"], runs=6)}
    alone, shared, other = (
        details(run_conditions(chosen, seed, jobs)["noisy"])
        for seed, jobs in ((1, 1), (1, 2), (2, 1))
    )
    assert alone == shared != other


@pytest.fixture(scope="module")
def brief_outcomes():
    brief = {name: replace(each, runs=1) for name, each in paper.conditions().items()}
    return run_conditions(brief, 0, 1)


@pytest.fixture
def asked(monkeypatch, brief_outcomes):
    """The conditions that were to be run. Their outcomes are ready-made, and nothing is drawn."""
    found = {}
    monkeypatch.setattr(run, "FIGURES", {})
    monkeypatch.setattr(
        run, "run_conditions", lambda each, *_: found.update(each) or brief_outcomes
    )
    return found


@pytest.mark.parametrize("value", [0.5, 0.2])
def test_a_constant_is_set_and_named_if_that_changes_it(tmp_path, asked, value):
    assert main(["reproduce", "ideomotor", f"--out={tmp_path}", f"--set=clumsiness={value}"]) == 0
    assert asked["case1/clumsy child"].clumsiness == value
    changed = json.loads((tmp_path / "results.json").read_text()).get("changed")
    assert changed == (None if value == 0.5 else {"clumsiness": {"published": 0.5, "used": 0.2}})
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert ("| `clumsiness` | 0.5 | " in report) == (value != 0.5)


@pytest.mark.parametrize("name", paper.CONSTANTS)
def test_each_constant_changes_conditions_and_is_found_in_them(tmp_path, asked, name):
    reproduce(tmp_path, 0, 1, paper.conditions({name: 0}))
    changed = json.loads((tmp_path / "results.json").read_text())["changed"]
    assert {key.rpartition(".")[2] for key in changed} == {name.removesuffix("_decay")}


@pytest.mark.parametrize(
    ("setting", "words"), [("sweeps=3", "only weight_noise_sd, "), ("pursuit=nan", "from 0 to 1")]
)
def test_a_bad_setting_is_refused_before_any_work(tmp_path, capsys, asked, setting, words):
    assert main(["reproduce", "ideomotor", "--out", str(tmp_path), "--set", setting]) == 1
    assert words in capsys.readouterr().err and not asked


def test_the_run_counts_are_the_papers():
    runs = {name: condition.runs for name, condition in paper.conditions().items()}
    names = [
        "case1/250",
        "case1/all three",
        "case5/trace/flat",
        "case5/12/random",
        "case5/96/random",
    ]
    assert [runs[name] for name in names] == [100, 1_000, 100, 100, 20]
