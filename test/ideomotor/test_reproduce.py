"""The experiments, with fewer runs. `benchmarks/ideomotor.py` runs them in full."""

import json
from dataclasses import replace

import pytest
from matplotlib.image import imread

from support.trial_means import TRIAL_MEANS
from sure_reach.experiments.ideomotor import paper
from sure_reach.experiments.ideomotor.conditions import run_conditions
from sure_reach.experiments.ideomotor.results import details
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
