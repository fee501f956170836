"""`sure-reach learn`: learn an arm's body and write a model file."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sure_reach.cli.arm_options import add_arm_arguments, arm_of
from sure_reach.cli.file_options import AddGroup, add_file_arguments, read_groups, with_command
from sure_reach.cli.setup_options import add_setup_arguments, setup_of
from sure_reach.errors import NeedsOptions, SureReachError

if TYPE_CHECKING:
    from sure_reach.body.report import Report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="M", help="the model file to write")
    add_arm_arguments(parser)
    source = parser.add_mutually_exclusive_group().add_argument
    source(
        "--recording",
        type=Path,
        action=AddGroup,
        nargs="+",
        default=[],
        metavar="R",
        help="CSV files or a ROS 2 bag; may be repeated (default: a simulation)",
    )
    source("--trust-urdf", action="store_true", help="take the URDF as it stands")
    add_setup_arguments(parser)
    add_file_arguments(parser)
    add("--planner", choices=["grid", "tree"], help="default: grid where a grid fits")
    add("--seed", type=int, default=0, metavar="S", help="one seed gives one model (default: 0)")


def run(arguments: argparse.Namespace) -> int:
    from sure_reach.api.learning import learn
    from sure_reach.arm.bare_links import covering_notes
    from sure_reach.body.model_file import save_model
    from sure_reach.calibration.recording import Recording

    _check_out(arguments)
    arm = arm_of(arguments)
    groups = read_groups(arguments, arm)
    recordings = [one for group in groups for one in group]
    try:
        model = learn(
            arm,
            recordings or None,
            **setup_of(arguments),
            marker_frame=arguments.marker_frame,
            trust_urdf=arguments.trust_urdf,
            planner=arguments.planner,
            seed=arguments.seed,
            progress=sys.stderr.isatty(),
        )
    except NeedsOptions as error:
        tracked = [at for at, group in enumerate(groups) if Recording in map(type, group)]
        raise with_command(
            arguments, dict.fromkeys(tracked or range(len(groups)), error)
        ) from error
    save_model(model, arguments.out)
    written = [arguments.out]
    if report := model.body.report:
        if not recordings:
            print("Learned from a simulation of the URDF. For a real arm, give --recording.")
        print(report)
        written += _write_report(report, arguments.out)
    for note in covering_notes(model.arm):
        print(note)
    print(f"Wrote {', '.join(map(str, written))}.")
    return 0


def _check_out(arguments: argparse.Namespace) -> None:
    out = arguments.out
    if out.is_dir():
        raise SureReachError(f"--out names the folder {out}; name a file, such as arm.npz.")
    inputs = [("urdf", arguments.urdf), ("srdf", arguments.srdf)]
    inputs += [("recording", path) for group in arguments.recording for path in group.paths]
    for option, given in inputs:
        if given and out.exists() and given.resolve() in (out.resolve(), out.resolve().parent):
            raise SureReachError(f"--out would overwrite {out}, which --{option} reads.")


def _write_report(report: "Report", model_path: Path) -> list[Path]:
    from sure_reach.files import replacing
    from sure_reach.plots.residuals import plot_residuals

    table, plot = (model_path.with_suffix(end) for end in (".report.txt", ".residuals.png"))
    with replacing(table) as draft:
        draft.write_text(f"{report}\n\n{report.table()}\n", encoding="utf-8")
    try:
        plot_residuals(report, plot)
    except SureReachError as error:
        print(f"There is no plot of the residuals. {error}", file=sys.stderr)
        return [table]
    return [table, plot]
