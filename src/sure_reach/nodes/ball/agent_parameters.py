"""The parameters of `ideomotor_agent`, and the learner that they describe."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sure_reach.errors import SureReachError
from sure_reach.ideomotor import exploration, planning, traces
from sure_reach.ideomotor.coding import Coding
from sure_reach.ideomotor.learner import MAX_EPISODES, Learner
from sure_reach.nodes.base.parameters import SEED, Parameter

_EXPLORATIONS: dict[str, Callable[[], exploration.Exploration]] = {
    "untried_first": exploration.untried_first,
    "random": exploration.random,
    "goal_directed": exploration.goal_directed,
}
PARAMETERS = (
    Parameter(
        "weights",
        "",
        "A file that is loaded at the start if it exists, and written when practice ends, on "
        "`ball/save` and on exit. Empty means none.",
    ),
    Parameter(
        "episodes",
        10_000,
        "Practice ends after this many, or once every goal is sure. 0 means no practice.",
        range=(0, MAX_EPISODES),
    ),
    Parameter(
        "exploration", "untried_first", "How it chooses in practice.", choices=tuple(_EXPLORATIONS)
    ),
    Parameter(
        "readout",
        "exact",
        "How it finds a sequence: by the weights alone, by the paper's planning, or by exact "
        "planning. A task with one state is always read out directly.",
        choices=tuple(planning.READOUTS),
    ),
    Parameter(
        "trace_length", traces.LENGTH, "How many effects an action is tied to.", range=(1, 10_000)
    ),
    Parameter("trace_decay", 0.2, "The trace's exponential decay, per effect.", range=(0, 100)),
    Parameter("tuning_sd", 0.0, "The width of an action's tuning.", "nodes", (0, 100)),
    Parameter("node_noise_sd", 0.0, "Noise on every node while it learns.", range=(0, 100)),
    Parameter("weight_noise_sd", 0.0, "Noise on the first weights.", range=(0, 100)),
    Parameter(
        "irrelevant_probability", 0.25, "That an irrelevant action's node is active.", range=(0, 1)
    ),
    Parameter("patience", 3.0, "An action is dropped after this much silence.", "s", (0.05, 600)),
    SEED,
)


def make_learner(sizes: Sequence[int], values: Mapping[str, Any]) -> Learner:
    """`sizes` is a message from `ball/task`."""
    if len(sizes) != 4:
        raise SureReachError(
            "A message on ball/task must be [states, actions, effects, irrelevant actions], "
            f"not {len(sizes)} numbers."
        )
    states, actions, effects, irrelevant = sizes
    coded = ("tuning_sd", "irrelevant_probability", "node_noise_sd", "weight_noise_sd")
    return Learner(
        actions,
        effects,
        states,
        coding=Coding(irrelevant_nodes=irrelevant, **{name: values[name] for name in coded}),
        trace=traces.exponential(values["trace_decay"], values["trace_length"]),
        exploration=_EXPLORATIONS[values["exploration"]](),
        readout=planning.READOUTS[values["readout"]] if states > 1 else planning.direct,
        seed=values["seed"],
    )
