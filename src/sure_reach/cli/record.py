"""`sure-reach record`: babble a live arm and write the recording."""

import argparse
import os
import sys
from pathlib import Path

from sure_reach.errors import SureReachError, require_ros
from sure_reach.nodes.base.ending import EXIT_LIMIT, run_to_exit

_LONGEST = 3600.0  # seconds
_SAVING_SHARE = 0.05  # of a recording's duration, which saving it may take


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", type=Path, required=True, metavar="M", help="the model that the nodes run with")
    add("--out", type=Path, required=True, metavar="R.csv", help="a new file for the recording")
    add("--seconds", type=float, default=120.0, metavar="T", help="of babbling (default: 120)")
    add("--namespace", default="", metavar="N", help="the nodes' namespace")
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
