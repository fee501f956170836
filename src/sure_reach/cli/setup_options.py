"""The options of `sure-reach learn` that tell how a recording was made."""

import argparse
from typing import Any

from sure_reach.calibration.setup import HANDS, KNOWN
from sure_reach.errors import SureReachError


def add_setup_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how it was measured").add_argument
    add("--tracker-frame", default="", metavar="N", help="the fixed camera frame of the positions")
    add(
        "--camera-on-hand",
        nargs="?",
        const=True,
        default=False,
        metavar="FRAME",
        help="the rows are a fixed tag's poses in that frame; --tracker-frame then names the tag",
    )
    add("--hand", choices=HANDS, help="what targets mean (default: a marker, if that is all)")
    add(
        "--known",
        choices=KNOWN,
        action="append",
        default=[],
        metavar="WHAT",
        help="; ".join(f"{name}: {meaning}" for name, meaning in KNOWN.items()),
    )
    for option, words, meaning in (
        ("--place", ("SPOT", "X", "Y", "Z"), "in metres in the root frame, nan where unknown"),
        ("--distance", ("SPOT", "SPOT", "METRES"), "between two spots"),
    ):
        help_ = f"{meaning}; may be repeated"
        add(option, nargs=len(words), action="append", default=[], metavar=words, help=help_)


def setup_of(arguments: argparse.Namespace) -> dict[str, Any]:
    """As `sr.learn` takes it."""
    return {
        "tracker_frame": arguments.tracker_frame,
        "camera_on_hand": arguments.camera_on_hand,
        "hand": arguments.hand or "",
        "known": arguments.known,
        "places": {spot: [*map(_metres, place)] for spot, *place in arguments.place},
        "distances": {(one, other): _metres(apart) for one, other, apart in arguments.distance},
    }


def _metres(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise SureReachError(f"A place or distance takes metres, and not {text!r}.") from None
