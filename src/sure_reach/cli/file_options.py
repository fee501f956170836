"""The options of `sure-reach learn` that tell how to read its files, and the command to paste."""

import argparse
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sure_reach.calibration.file_options import UNITS
from sure_reach.errors import NeedsOptions, SureReachError

if TYPE_CHECKING:
    from sure_reach.arm.description import Arm
    from sure_reach.calibration.recording import Recording, Touches

_FOR_ALL = ("joint_topic", "hand_topic", "marker_frame", "tracker_frame", "camera_on_hand")


@dataclass
class FileGroup:
    """The files of one --recording, and the options that hold for them."""

    paths: list[Path]
    options: dict[str, Any] = field(default_factory=dict)


class AddGroup(argparse.Action):
    def __call__(self, parser: Any, arguments: Any, paths: Any, option: Any = None) -> None:
        group = FileGroup(paths, dict(arguments.file_options))
        arguments.recording = [*arguments.recording, group]


class _SetOption(argparse.Action):
    """It holds for the --recording before it or, if it comes first, for all."""

    def __call__(self, parser: Any, arguments: Any, value: Any, option: Any = None) -> None:
        options = arguments.recording[-1].options if arguments.recording else arguments.file_options
        if self.dest == "columns":
            value = options.get("columns", {}) | dict(value)
        options[self.dest] = value or True


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(file_options={})
    about = "These hold for the --recording before them or, if they come first, for all."
    add = parser.add_argument_group("columns and units", about).add_argument
    add(
        "--columns",
        action=_SetOption,
        type=_pair,
        nargs="+",
        metavar="NAME=HEADER",
        help="where a CSV file has time, spot, a joint, x, y, z, qx, qy, qz or qw; @3 is its third "
        "column, A+B a sum, and nothing leaves it out",
    )
    add("--spot-per-file", action=_SetOption, nargs=0, help="each file is the touches of one spot")
    for option, meaning in {
        "angle_unit": "of joints that turn (default: rad)",
        "length_unit": "of positions and prismatic joints (default: m)",
        "prismatic_unit": "of prismatic joints, if theirs is another",
        "time_unit": "of a CSV file's times (default: s)",
    }.items():
        add(_flag(option), action=_SetOption, choices=list(UNITS[option]), help=meaning)
    add = parser.add_argument_group("bags").add_argument
    add("--joint-topic", default="", metavar="T", help="the joint states, if several fit")
    add("--hand-topic", default="", metavar="T", help="the hand's positions, if several fit")
    add(
        "--marker-frame", default="", metavar="N", help="the marker's tf frame, in place of a topic"
    )


def _pair(text: str) -> tuple[str, str]:
    name, found, header = text.partition("=")
    if not (name and found):
        raise argparse.ArgumentTypeError(f"write it as NAME=HEADER, not {text!r}")
    return name, header


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def read_groups(arguments: argparse.Namespace, arm: "Arm") -> "list[list[Recording | Touches]]":
    """The recordings of each --recording. One refusal has the options that any of them lack."""
    from sure_reach.calibration.recording_files import read_recording

    if arguments.file_options and not arguments.recording:
        raise SureReachError("The options for columns and units need a recording; give one.")
    shared = {name: getattr(arguments, name) for name in _FOR_ALL}
    groups, refusals = [], {}
    for at, group in enumerate(arguments.recording):
        try:
            groups.append([read_recording(p, arm, **shared, **group.options) for p in group.paths])
        except NeedsOptions as error:
            refusals[at] = error
    if refusals:
        raise with_command(arguments, refusals)
    return groups


def with_command(
    arguments: argparse.Namespace, refusals: Mapping[int, NeedsOptions]
) -> SureReachError:
    """One refusal, which ends in the user's command with each --recording's options added."""
    parts: list[list[str]] = [[]]  # the words before the first --recording, and those from each on
    for word in arguments.words:
        if len(flag := word.partition("=")[0]) > 2 and "--recording".startswith(flag):
            parts.append([])
        parts[-1].append(word)
    last = []
    for at, refusal in refusals.items():
        for option, value in refusal.options.items():
            if option in _FOR_ALL:
                last += _words(option, value, getattr(arguments, option))
            else:
                parts[at + 1] += _words(option, value, arguments.recording[at].options.get(option))
    command = [*chain(*parts), *last]
    text = "\n".join(dict.fromkeys(refusal.cause for refusal in refusals.values()))
    if command != arguments.words:
        text += f"\nCheck what this adds, and run it:\n  {shlex.join(['sure-reach', *command])}"
    return SureReachError(text)


def _words(option: str, value: Any, given: Any) -> list[str]:
    """None for what is given already."""
    if value == given:
        return []
    if isinstance(value, dict):
        new = ["=".join(pair) for pair in value.items() if pair not in (given or {}).items()]
        return [_flag(option), *new]
    if value is True:
        return [_flag(option)]
    return [f"{_flag(option)}={value}"] if value.startswith("-") else [_flag(option), value]
