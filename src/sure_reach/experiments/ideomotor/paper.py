"""The paper's conditions by name. Where its text gives no value, the report states ours."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.experiments.ideomotor.conditions import Condition, Exam
from sure_reach.experiments.runs import Constant
from sure_reach.ideomotor import ball_tasks, exploration, planning, traces
from sure_reach.ideomotor.coding import Coding

CONSTANTS = {
    "weight_noise_sd": Constant(1, 0.0, 1e3),
    "node_noise_sd": Constant(1, 0.0, 1e3),
    "clumsiness": Constant(0.5, 0.0, 1.0),
    "irrelevant_nodes": Constant(16, 0, 1_000),
    "irrelevant_probability": Constant(0.25, 0.0, 1.0),
    "trace_decay": Constant(0.2, 0.0, 10.0),
    "pursuit": Constant(0.5, 0.0, 1.0),
}
THROWS = (2, 10, 50, 250)
NOISES = ("no noise", "weight noise", "node noise", "clumsy child", "all three")
PROBABILITIES = (0.0, 0.1, 0.25, 0.5, 0.75, 0.9)
IRRELEVANT_NODES = (0, 4, 16, 64, 256)
TUNING_SDS = (0, 1, 2, 3)
RATES = (2, 4, 10, 100)  # Hz
WINDOWS = (0.1, 0.2, 0.3, 0.4, 0.5, 1.0)  # seconds
DECAYS = ("exponential", "linear", "inverse", "constant")
TRACES = ("exponential", "flat", "direct only", "no learning")
METHODS = ("random", "goal-directed", "best effect", "best action")
UNTRIED = "untried first"
PURSUITS = (0.25, 0.75, 0.9)  # beside the paper's 0.5
SIZES = (6, 12, 24, 48, 96)

_RATE = 10  # Hz, for the windows and the decays
_TO_1000 = (0, 1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500, 1_000)
_TO_10000 = (10, 20, 50, 100, 200, 300, 500, 1_000, 2_000, 3_000, 5_000, 10_000)
_READOUTS = {name: Exam(readout) for name, readout in planning.READOUTS.items()}


def conditions(settings: Mapping[str, Any] = {}) -> dict[str, Condition]:
    """`settings` replace `CONSTANTS` by name."""
    values = {name: settings.get(name, each.published) for name, each in CONSTANTS.items()}
    trace = traces.exponential(values["trace_decay"])
    return {
        **_case1(values["weight_noise_sd"], values["node_noise_sd"], values["clumsiness"]),
        **_case2(values["irrelevant_nodes"], values["irrelevant_probability"]),
        **_case3(),
        **_case4(),
        **_traces(trace),
        **_sequences(trace, values["pursuit"]),
    }


def sequence_name(actions: int, method: str = "goal-directed", consolidates: bool = False) -> str:
    return f"case5/{actions}/{method}{'/consolidated' if consolidates else ''}"


def _case1(weight_sd: float, node_sd: float, clumsiness: float) -> dict[str, Condition]:
    plain = Condition(ball_tasks.one_to_one(4), 1_000, (*_TO_1000, 2_000, 5_000))
    both = Coding(weight_noise_sd=weight_sd, node_noise_sd=node_sd)
    noisy = (
        plain,
        replace(plain, coding=Coding(weight_noise_sd=weight_sd)),
        replace(plain, coding=Coding(node_noise_sd=node_sd)),
        replace(plain, clumsiness=clumsiness),
        replace(plain, coding=both, clumsiness=clumsiness),
    )
    return {
        **{f"case1/{n}": Condition(ball_tasks.one_to_one(n), 100, _TO_1000) for n in THROWS},
        **{f"case1/{name}": each for name, each in zip(NOISES, noisy, strict=True)},
    }


def _case2(nodes: int, probability: float) -> dict[str, Condition]:
    codings = {
        **{f"case2/probability/{chance}": Coding(0, nodes, chance) for chance in PROBABILITIES},
        **{f"case2/nodes/{count}": Coding(0, count, probability) for count in IRRELEVANT_NODES},
    }
    task = ball_tasks.one_to_one(4)
    return {name: Condition(task, 100, _TO_1000, coding) for name, coding in codings.items()}


def _case3() -> dict[str, Condition]:
    task = ball_tasks.paper_plane()
    return {f"case3/{sd}": Condition(task, 100, _TO_1000, Coding(sd)) for sd in TUNING_SDS}


def _case4() -> dict[str, Condition]:
    peaks = ball_tasks.one_to_one(len(ball_tasks.PEAKS))
    by_peak = Condition(peaks, 100, _TO_1000, exams={"peak": Exam(task=peaks)})
    exams = {"direct": Exam(), "fastest": Exam(task=ball_tasks.fastest_flight(_RATE))}
    passing = Condition(ball_tasks.ball_flight(_RATE), 100, (1_000,), exams=exams)
    decays = (
        traces.exponential(1.0, _RATE),
        traces.linear(_RATE),
        traces.inverse(_RATE),
        traces.flat(_RATE),
    )
    return {
        "case4/peak only": by_peak,
        **{
            f"case4/rate/{rate}": replace(
                by_peak, task=ball_tasks.ball_flight(rate), trace=traces.flat(rate)
            )
            for rate in RATES
        },
        **{
            f"case4/window/{window}": replace(passing, trace=traces.flat(round(window * _RATE)))
            for window in WINDOWS
        },
        **{
            f"case4/decay/{name}": replace(passing, trace=trace)
            for name, trace in zip(DECAYS, decays, strict=True)
        },
    }


def _traces(decaying: Floats) -> dict[str, Condition]:
    kinds = (decaying, traces.flat(), traces.direct(), np.zeros(1))
    task = ball_tasks.sequences(4)
    return {
        f"case5/trace/{name}": Condition(task, 100, (1, 2, 5, *_TO_10000), trace=trace)
        for name, trace in zip(TRACES, kinds, strict=True)
    }


def _sequences(trace: Floats, pursuit: float) -> dict[str, Condition]:
    found = {}
    for actions in SIZES:
        task = ball_tasks.sequences(actions)
        ways = (
            exploration.random(),
            exploration.goal_directed(pursuit),
            exploration.best_effect(ball_tasks.teachers_way(actions), pursuit),
            exploration.best_action(task),
            exploration.untried_first(),
        )
        runs = 100 if actions == 12 else 20
        plain = Condition(task, runs, (10_000,), trace=trace, exams=_READOUTS)
        for method, way in zip((*METHODS, UNTRIED), ways, strict=True):
            found[sequence_name(actions, method)] = replace(plain, exploration=way)
        if actions == 12:
            found[sequence_name(12)] = replace(found[sequence_name(12)], episodes=_TO_10000)
            for other in PURSUITS:
                way = exploration.goal_directed(other)
                found[f"case5/pursuit/{other}"] = replace(plain, exploration=way)
        found[sequence_name(actions, consolidates=True)] = replace(
            found[sequence_name(actions)], consolidates=True
        )
    return found
