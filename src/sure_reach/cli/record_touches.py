"""`sure-reach record --touch`: guide a user who holds the tip in dents."""

import argparse
import os
import shlex
from pathlib import Path

from sure_reach.cli.arm_options import add_arm_arguments, arm_of, arm_words
from sure_reach.errors import NeedsOptions, SureReachError, require_ros
from sure_reach.nodes.base.ending import run_to_exit

_RESTS = 0.1, 10.0  # seconds
_EXIT_LIMIT = 60.0  # seconds; a signal waits for a fit, which may have kernels to compile


def add_touch_arguments(group: "argparse._ActionsContainer") -> None:
    add = group.add_argument
    add_arm_arguments(group)
    add("--joint-topic", default="joint_states", metavar="T", help="(default: joint_states)")
    add("--rest", type=float, default=1.0, metavar="T", help="seconds to hold still (default: 1)")
    add("--resume", type=Path, metavar="R.csv", help="earlier touches, which --out gets too")


def run_touches(arguments: argparse.Namespace, out: Path) -> int:
    if not _RESTS[0] <= arguments.rest <= _RESTS[1]:
        raise SureReachError(f"--rest must be from {_RESTS[0]:g} to {_RESTS[1]:g} seconds.")
    return run_to_exit("sure-reach", lambda: _record(arguments, out), limit=_EXIT_LIMIT)


def _record(arguments: argparse.Namespace, out: Path) -> int:
    require_ros()
    from sure_reach.calibration.recording import Touches
    from sure_reach.calibration.recording_files import read_recording
    from sure_reach.calibration.touching.session import Session
    from sure_reach.nodes.record.touch_session import record_touches

    arm = arm_of(argparse.Namespace(**vars(arguments) | {"no_collisions": True}))
    try:
        earlier = read_recording(arguments.resume, arm) if arguments.resume else None
    except NeedsOptions as error:
        raise SureReachError(
            f"{error.cause} --resume takes a file as `record` writes it."
        ) from error
    if not isinstance(earlier, Touches | None):
        raise SureReachError(f"{arguments.resume} has no column spot, so it holds no touches.")

    def command(path: Path) -> str:
        model = path.with_name(f"{path.stem}.npz")
        while os.path.lexists(model):  # `learn` would replace it
            model = model.with_name(f"{model.stem}_new.npz")
        files = ["--recording", str(path), "--out", str(model)]
        return shlex.join(["sure-reach", "learn", *arm_words(arguments), *files])

    session = Session(arm, arguments.rest, earlier)
    record_touches(session, out, arguments.namespace, arguments.joint_topic, command)
    return 0
