"""`sure-reach record`: babble a live arm, or guide its touches, and write the recording."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from sure_reach.cli.record_touches import add_touch_arguments, run_touches
from sure_reach.errors import SureReachError, require_ros
from sure_reach.nodes.base.ending import EXIT_LIMIT, run_to_exit

_LONGEST = 3600.0  # seconds
_SAVING_SHARE = 0.05  # of a recording's duration, which saving it may take


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="R.csv", help="a new file for the recording")
    add("--namespace", default="", metavar="N", help="the nodes' namespace")
    add("--touch", action="store_true", help="you hold the tip in dents; no command is sent")
    _add_babbling_arguments(parser.add_argument_group("babbling, with a tracker"))
    add_touch_arguments(parser.add_argument_group("with --touch"))


def _add_babbling_arguments(group: "argparse._ActionsContainer") -> None:
    add = group.add_argument
    add("--model", type=Path, metavar="M", help="the model that the nodes run with")
    add("--seconds", type=float, default=120.0, metavar="T", help="of babbling (default: 120)")
    add("--spread", type=float, metavar="RAD", help="to each side of the start (default: 0.8)")
    add(
        "--range",
        nargs=3,
        action="append",
        default=[],
        metavar=("JOINT", "FROM", "TO"),
        help="one joint's range, in radians or metres; may be repeated",
    )
    add("--yes", action="store_true", help="you have confirmed the jogs and the range beforehand")
    add("--marker-frame", default="", metavar="NAME", help="on tf (default: as at the launch)")
    add("--camera-on-hand", action="store_true", help="the camera moves, and sees a fixed tag")


def run(arguments: argparse.Namespace) -> int:
    out = arguments.out.expanduser()
    if os.path.lexists(out):
        raise SureReachError(
            f"{out} exists, and a recording is never overwritten. Name a new file."
        )
    if arguments.touch:
        if given := _given(arguments, _add_babbling_arguments):
            raise SureReachError(f"--touch takes the arm from --urdf, and takes no {given}.")
        return run_touches(arguments, out)
    if given := _given(arguments, add_touch_arguments):
        raise SureReachError(f"Without --touch this moves the arm, and takes no {given}.")
    if arguments.model is None:
        raise SureReachError("Give --model to babble with a tracker, or --touch and --urdf.")
    if not 0 < arguments.seconds <= _LONGEST:
        raise SureReachError(f"--seconds must be above 0 and at most {_LONGEST:g}.")
    if arguments.spread is not None and not 0.1 <= arguments.spread <= 3.15:
        raise SureReachError(
            f"--spread must be from 0.1 to 3.15 radians, not {arguments.spread:g}."
        )
    if not (arguments.yes or sys.stdin.isatty()):
        raise SureReachError(
            "This moves the arm, and needs a terminal to ask you about each joint and the range. "
            "If you have confirmed them before and the space is clear, add --yes."
        )
    limit = 2 * EXIT_LIMIT + _SAVING_SHARE * arguments.seconds  # it waits for `stop`, then saves
    return run_to_exit("sure-reach", lambda: _record(arguments, out), limit=limit)


def _given(arguments: argparse.Namespace, add: Callable[[argparse.ArgumentParser], None]) -> str:
    """Those of these options that are not at their defaults."""
    add(parser := argparse.ArgumentParser())
    defaults = vars(parser.parse_args([])).items()
    given = [name for name, default in defaults if getattr(arguments, name) != default]
    return " or ".join(f"--{name.replace('_', '-')}" for name in given)


def _record(arguments: argparse.Namespace, out: Path) -> int:
    require_ros()
    from sure_reach.body.model_file import load_model
    from sure_reach.nodes.record.recorder import Wishes
    from sure_reach.nodes.record.session import record

    wishes = Wishes(
        arguments.seconds,
        arguments.spread,
        arguments.range,
        arguments.yes,
        arguments.marker_frame,
        arguments.camera_on_hand,
    )
    record(load_model(arguments.model.expanduser()).body, out, arguments.namespace, wishes)
    return 0
