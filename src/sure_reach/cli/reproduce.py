"""`sure-reach reproduce`: run a paper's experiments."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

from sure_reach.errors import SureReachError, require_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paper",
        choices=["reaching", "ideomotor"],
        type=str.lower,
        help="Herbort & Butz 2007, or Herbort & Butz 2012",
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="the folder for the figures, the report and results.json",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="one seed gives one result (default: 0)"
    )
    parser.add_argument(
        "--jobs",
        type=int,
        default=-1,
        metavar="N",
        help="how many workers to use (default: -1, one per core)",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a constant, to a number or a list such as 3,6; may be repeated",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.seed < 0:
        raise SureReachError(f"--seed must be 0 or more, not {arguments.seed}.")
    if arguments.jobs < 1 and arguments.jobs != -1:
        raise SureReachError(
            f"--jobs must be 1 or more, or -1 for all cores, not {arguments.jobs}."
        )
    settings = dict(map(_setting, arguments.set))
    require_extra("matplotlib", "plots")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SureReachError(
            f"Cannot use {arguments.out} as a folder: {error.strerror}."
        ) from error
    experiments = import_module(f"sure_reach.experiments.{arguments.paper}.run")
    experiments.reproduce(arguments.out, arguments.seed, arguments.jobs, settings=settings)
    print(f"The report, the figures and results.json are in {arguments.out}.")
    return 0


def _setting(text: str) -> tuple[str, Any]:
    """What is no number stays text, so that the paper's check can say what the constant takes."""
    name, _, value = (part.strip() for part in text.partition("="))
    numbers: list[Any] = []
    for word in value.strip("[]").split(","):
        try:
            numbers.append(int(number) if (number := float(word)).is_integer() else number)
        except ValueError:
            numbers.append(repr(word))
    return name, numbers if len(numbers) > 1 else numbers[0]
