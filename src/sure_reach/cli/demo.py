"""`sure-reach demo`: start the nodes with a simulated arm, and reach."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from sure_reach.cli.arm_options import add_arm_arguments, arm_of
from sure_reach.errors import SureReachError, require_extra, require_ros
from sure_reach.nodes.base.ending import EXIT_LIMIT, run_to_exit
from sure_reach.nodes.demo.processes import keep_to_loopback

if TYPE_CHECKING:
    from sure_reach.body.model import Model

_EXIT_LIMIT = 2 * EXIT_LIMIT  # its nodes end one after the other


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--headless", action="store_true", help="no browser view, and no targets unless asked for")
    add("--targets", type=int, metavar="N", help="reach N random targets, report each and exit")
    add("--seed", type=int, default=0, metavar="S", help="seeds the targets (default: 0)")
    add("--model", type=Path, metavar="M", help="a model file (default: the bundled arm's)")
    add_arm_arguments(parser)
    add("--pick", action="store_true", help="have a Panda put cubes into a cup instead")
    add("--ball", type=int, metavar="CASE", help="run a ball task of the ideomotor paper instead")


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    return run_to_exit(
        "sure-reach",
        lambda: _demonstrate(arguments),
        # Nothing runs at first, and an exception inside numba's compiler prints a traceback.
        on_signal=lambda number, _: os._exit(128 + number),
        limit=_EXIT_LIMIT,
    )


def _demonstrate(arguments: argparse.Namespace) -> int:
    keep_to_loopback()
    require_ros()
    require_extra("pybullet", "sim")
    if not arguments.headless:
        require_extra("viser", "viewer")
    options = (arguments.headless, arguments.seed, arguments.targets)
    if arguments.ball is not None:
        from sure_reach.nodes.demo import ball as ball_demo

        return ball_demo.run(arguments.ball, *options)
    if arguments.pick:
        from sure_reach.nodes.demo import pick as pick_demo

        return pick_demo.run(*options)
    from sure_reach.nodes.demo import arm as arm_demo

    return arm_demo.run(*_model_and_path(arguments), *options)


def _check(arguments: argparse.Namespace) -> None:
    if arguments.targets is not None and arguments.targets < 1:
        raise SureReachError(f"--targets must be 1 or more, not {arguments.targets}.")
    if arguments.seed < 0:
        raise SureReachError(f"--seed must be 0 or more, not {arguments.seed}.")
    sources = [name for name in ("model", "urdf", "ball") if getattr(arguments, name) is not None]
    sources += ["pick"] * arguments.pick
    if len(sources) > 1:
        raise SureReachError(f"Give either --{sources[0]} or --{sources[1]}, not both.")
    for name in ("tip", "srdf", "package_path", "no_collisions"):
        if getattr(arguments, name) and not arguments.urdf:
            raise SureReachError(f"--{name.replace('_', '-')} needs --urdf.")


def _model_and_path(arguments: argparse.Namespace) -> tuple["Model", str | None]:
    """The path is as the nodes' parameter takes it, or None if the model has no file yet."""
    from sure_reach.api.learning import bundled_model, learn
    from sure_reach.body.model_file import load_model

    if arguments.urdf:
        return learn(arm_of(arguments), seed=arguments.seed, progress=True), None
    if arguments.model:
        return load_model(arguments.model.expanduser()), str(arguments.model)
    return bundled_model(progress=True), ""
