"""Train the controllers, run both experiments on each, and write what they show."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.kinematic_arm import KinematicArm
from sure_reach.errors import SureReachError
from sure_reach.experiments.reaching.anticipation import MovementSet, run_sets, summarise_sets
from sure_reach.experiments.reaching.controller import Controller
from sure_reach.experiments.reaching.figures import draw_effects, draw_examples
from sure_reach.experiments.reaching.protocol import CONSTANTS, Protocol, paper_protocol
from sure_reach.experiments.reaching.report import report
from sure_reach.experiments.reaching.start_posture import Pair, run_pairs, summarise_pairs
from sure_reach.experiments.runs import changes, parallel_map, write_results
from sure_reach.planners.grid.constants import PAPER_FILE, Constants, paper_constants

_MOST_STEPS = 20_000_000  # all are kept, at 32 bytes each


def reproduce(
    out: Path,
    seed: int,
    jobs: int,
    constants: Constants | None = None,
    protocol: Protocol | None = None,
    settings: Mapping[str, Any] = {},
) -> None:
    """Write `results.json`, `report.md` and the figures. `settings` replace values by name."""
    try:
        constants, protocol = constants or paper_constants(), protocol or paper_protocol()
    except (TypeError, KeyError, yaml.YAMLError) as error:
        names = ", ".join(CONSTANTS)
        raise SureReachError(f"{PAPER_FILE} must be YAML that gives just {names}.") from error
    values = {**vars(constants), **vars(protocol), **settings}
    changed = changes(CONSTANTS, values)
    constants = replace(constants, **{name: values[name] for name in vars(constants)})
    protocol = replace(protocol, **{name: values[name] for name in vars(protocol)})
    movements = 2 * protocol.targets + 4 * protocol.movement_sets * (1 + len(protocol.alphas))
    if (steps := protocol.controllers * movements * protocol.movement_steps) > _MOST_STEPS:
        raise SureReachError(
            f"A run may have {_MOST_STEPS:,} steps of movement, not {steps:,}, so take fewer "
            "controllers, targets, movement_sets, alphas or movement_steps."
        )
    body = Body.as_described(read_arm(bundled.URDF, bundled.TIP, collisions=False))
    run = partial(_run_controller, KinematicArm.of(body), constants, protocol)
    seeds = np.random.SeedSequence(seed).spawn(protocol.controllers)
    pairs, sets = zip(*parallel_map(run, seeds, jobs, "Controllers"), strict=True)
    with warnings.catch_warnings(action="ignore"):  # if no movement arrives, a mean is NaN
        results = {
            "seed": seed,
            **({"changed": changed} if changed else {}),
            "controllers": protocol.controllers,
            **summarise_pairs(pairs, protocol),
            **summarise_sets(sets, protocol),
        }
    write_results(out, results, report(results), indent=2)
    draw_examples(body, pairs[0], sets[0], protocol, out / "figure2.png")
    draw_effects(results, out / "figure3.png")


def _run_controller(
    arm: KinematicArm, constants: Constants, protocol: Protocol, seed: np.random.SeedSequence
) -> tuple[list[Pair], list[MovementSet]]:
    babbling, starts, anticipation = map(np.random.default_rng, seed.spawn(3))
    controller = Controller.trained(arm, constants, protocol, babbling)
    return run_pairs(controller, starts), run_sets(controller, anticipation)
