"""Train the controllers, run both experiments on each, and write what they show."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.kinematic_arm import KinematicArm
from sure_reach.experiments.parallel import parallel_map
from sure_reach.experiments.reaching.anticipation import MovementSet, run_sets, summarise_sets
from sure_reach.experiments.reaching.controller import Controller
from sure_reach.experiments.reaching.figures import draw_effects, draw_examples
from sure_reach.experiments.reaching.protocol import Protocol, paper_protocol
from sure_reach.experiments.reaching.report import report
from sure_reach.experiments.reaching.start_posture import Pair, run_pairs, summarise_pairs
from sure_reach.files import replacing
from sure_reach.planners.grid.constants import Constants, paper_constants


def reproduce(
    out: Path,
    seed: int,
    jobs: int,
    constants: Constants | None = None,
    protocol: Protocol | None = None,
) -> None:
    """Write `results.json`, `report.md` and the figures. The defaults are the paper's values."""
    constants, protocol = constants or paper_constants(), protocol or paper_protocol()
    body = Body.as_described(read_arm(bundled.URDF, bundled.TIP, collisions=False))
    run = partial(_run_controller, KinematicArm.of(body), constants, protocol)
    seeds = np.random.SeedSequence(seed).spawn(protocol.controllers)
    pairs, sets = zip(*parallel_map(run, seeds, jobs, "Controllers"), strict=True)
    results = {
        "seed": seed,
        "controllers": protocol.controllers,
        **summarise_pairs(pairs, protocol),
        **summarise_sets(sets, protocol),
    }
    texts = {"results.json": json.dumps(results, indent=2) + "\n", "report.md": report(results)}
    for name, text in texts.items():
        with replacing(out / name) as draft:
            draft.write_text(text, encoding="utf-8")
    draw_examples(body, pairs[0], sets[0], protocol, out / "figure2.png")
    draw_effects(results, out / "figure3.png")


def _run_controller(
    arm: KinematicArm, constants: Constants, protocol: Protocol, seed: np.random.SeedSequence
) -> tuple[list[Pair], list[MovementSet]]:
    babbling, starts, anticipation = map(np.random.default_rng, seed.spawn(3))
    controller = Controller.trained(arm, constants, protocol, babbling)
    return run_pairs(controller, starts), run_sets(controller, anticipation)
