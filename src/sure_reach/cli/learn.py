"""`sure-reach learn`: learn an arm's body and write a model file."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from sure_reach import bundled
from sure_reach.errors import SureReachError

if TYPE_CHECKING:
    from sure_reach.arm.description import Arm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="M", help="the model file to write")
    add("--urdf", type=Path, metavar="F", help="a URDF or xacro file (default: the bundled arm)")
    add("--tip", metavar="L", help="the link that ends the arm")
    add("--srdf", type=Path, metavar="F", help="an SRDF, for the links that may touch")
    add(
        "--package-path",
        type=Path,
        action="append",
        default=[],
        metavar="D",
        help="a folder that holds packages or meshes; may be repeated",
    )
    add("--no-collisions", action="store_true", help="go without collision checks and obstacles")
    source = parser.add_mutually_exclusive_group().add_argument
    source(
        "--recording",
        type=Path,
        metavar="R",
        help="a CSV file or a ROS 2 bag (default: simulated babbling)",
    )
    source("--trust-urdf", action="store_true", help="take the URDF as it stands")
    add("--tracker-frame", default="", metavar="N", help="the fixed camera frame of the positions")
    add("--planner", choices=["grid", "tree"], help="default: grid where a grid fits")
    add("--seed", type=int, default=0, metavar="S", help="one seed gives one model (default: 0)")


def run(arguments: argparse.Namespace) -> int:
    from sure_reach.api.learning import learn
    from sure_reach.learning.model_file import save_model

    if arguments.seed < 0:
        raise SureReachError(f"--seed must be 0 or more, not {arguments.seed}.")
    model = learn(
        _arm(arguments),
        arguments.recording,
        tracker_frame=arguments.tracker_frame,
        trust_urdf=arguments.trust_urdf,
        planner=arguments.planner,
        seed=arguments.seed,
        progress=True,
    )
    save_model(model, arguments.out)
    print(f"Wrote {arguments.out}.")
    return 0


def _arm(arguments: argparse.Namespace) -> "Arm":
    from sure_reach.arm.urdf import read_arm

    return read_arm(
        arguments.urdf or bundled.URDF,
        arguments.tip or (None if arguments.urdf else bundled.TIP),
        srdf=arguments.srdf,
        package_paths=arguments.package_path,
        collisions=not arguments.no_collisions,
    )
