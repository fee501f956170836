"""`sure-reach learn`: learn an arm's body and write a model file."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from sure_reach.cli.arm_options import add_arm_arguments, arm_of
from sure_reach.cli.setup_options import add_setup_arguments, setup_of
from sure_reach.errors import SureReachError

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
        action="append",
        default=[],
        metavar="R",
        help="a CSV file or a ROS 2 bag; twice for a tracker's and touches (default: a simulation)",
    )
    source("--trust-urdf", action="store_true", help="take the URDF as it stands")
    add_setup_arguments(parser)
    add("--joint-topic", default="", metavar="T", help="a bag's joint states, if several fit")
    add("--hand-topic", default="", metavar="T", help="a bag's hand positions, if several fit")
    add("--planner", choices=["grid", "tree"], help="default: grid where a grid fits")
    add("--seed", type=int, default=0, metavar="S", help="one seed gives one model (default: 0)")


def run(arguments: argparse.Namespace) -> int:
    from sure_reach.api.learning import learn
    from sure_reach.arm.bare_links import covering_notes
    from sure_reach.arm.joint_limits import jerk_notes
    from sure_reach.body.model_file import save_model
    from sure_reach.calibration.recording_files import read_recording

    _check_out(arguments)
    arm = arm_of(arguments)
    topics = {"joint_topic": arguments.joint_topic, "hand_topic": arguments.hand_topic}
    recordings = [read_recording(path, arm.joint_names, **topics) for path in arguments.recording]
    model = learn(
        arm,
        recordings or None,
        **setup_of(arguments),
        trust_urdf=arguments.trust_urdf,
        planner=arguments.planner,
        seed=arguments.seed,
        progress=sys.stderr.isatty(),
    )
    save_model(model, arguments.out)
    written = [arguments.out]
    if report := model.body.report:
        if not recordings:
            print("Learned from a simulation of the URDF. For a real arm, give --recording.")
        print(report)
        written += _write_report(report, arguments.out)
    for note in covering_notes(model.arm) + jerk_notes(model.arm):
        print(note)
    print(f"Wrote {', '.join(map(str, written))}.")
    return 0


def _check_out(arguments: argparse.Namespace) -> None:
    out = arguments.out
    if out.is_dir():
        raise SureReachError(f"--out names the folder {out}; name a file, such as arm.npz.")
    inputs = [("urdf", arguments.urdf), ("srdf", arguments.srdf)]
    for option, given in inputs + [("recording", path) for path in arguments.recording]:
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
