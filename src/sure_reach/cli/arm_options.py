"""The options that name an arm, for the commands that read a URDF."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from sure_reach import bundled

if TYPE_CHECKING:
    from sure_reach.arm.description import Arm


def add_arm_arguments(parser: "argparse._ActionsContainer") -> None:
    add = parser.add_argument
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
    add(
        "--xacro-arg",
        type=_xacro_argument,
        action="append",
        default=[],
        metavar="N:=V",
        help="a value for the xacro argument N; may be repeated",
    )
    add("--no-collisions", action="store_true", help="go without collision checks and obstacles")


def arm_of(arguments: argparse.Namespace) -> "Arm":
    from sure_reach.arm.urdf import read_arm

    return read_arm(
        arguments.urdf or bundled.URDF,
        arguments.tip or (None if arguments.urdf else bundled.TIP),
        srdf=arguments.srdf,
        package_paths=arguments.package_path,
        collisions=not arguments.no_collisions,
        xacro_arguments=dict(arguments.xacro_arg),
    )


def arm_words(arguments: argparse.Namespace) -> list[str]:
    """The options that were given, for another command."""
    given = [("--urdf", arguments.urdf), ("--tip", arguments.tip), ("--srdf", arguments.srdf)]
    given += [("--package-path", folder) for folder in arguments.package_path]
    given += [("--xacro-arg", ":=".join(pair)) for pair in arguments.xacro_arg]
    words = [str(word) for pair in given if pair[1] for word in pair]
    return words + ["--no-collisions"] * arguments.no_collisions


def _xacro_argument(text: str) -> tuple[str, str]:
    name, found, value = text.partition("=")
    if not found or not name.removesuffix(":"):
        raise argparse.ArgumentTypeError(f"write it as NAME:=VALUE, not {text!r}")
    return name.removesuffix(":"), value
