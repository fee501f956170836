"""`sure-reach plan`: answer planning requests, one JSON line each."""

import argparse
import json
import os
import sys
from pathlib import Path

from sure_reach.errors import SureReachError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from `sure-reach learn`")
    parser.add_argument(
        "requests", metavar="REQUESTS.jsonl", help="one request per line; - for standard input"
    )
    parser.add_argument(
        "--room",
        type=float,
        default=0.0,
        metavar="METRES",
        help="clearance to keep from obstacles, beyond the margin, where possible (default: 0)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="for requests with none (default: 0)"
    )
    parser.add_argument("--timed", action="store_true", help="add each path's trajectory")


def run(arguments: argparse.Namespace) -> int:
    """The exit code is 0 once every line has its reply, whatever the replies say."""
    from sure_reach.api.replies import replies
    from sure_reach.body.model_file import load_model

    if arguments.seed < 0:
        raise SureReachError(f"--seed must be 0 or more, not {arguments.seed}.")
    model = load_model(arguments.model)
    source = sys.stdin.fileno() if arguments.requests == "-" else arguments.requests
    try:
        with open(source, encoding="utf-8-sig", errors="replace") as requests:  # noqa: PTH123
            for reply in replies(model, requests, arguments.room, arguments.seed, arguments.timed):
                print(json.dumps(reply), flush=True)
    except BrokenPipeError:  # as after `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        raise SureReachError(f"Cannot answer {arguments.requests}: {error.strerror}.") from error
    return 0
