"""The entry point of `sure-reach`.

Each command is a module with `add_arguments(parser)` and `run(arguments) -> exit code`. Only the
chosen one is imported, and it imports its heavy parts inside `run`, so that help is quick.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from sure_reach.errors import SureReachError

COMMANDS = {
    "demo": "start the nodes with a simulated arm, and reach",
    "learn": "learn an arm's body and write a model file",
    "record": "record a live arm: babbling with a tracker, or touches",
    "plan": "answer planning requests, one JSON line each",
    "export-urdf": "write a model's URDF with the learned geometry",
    "doctor": "find what is wrong with a running system",
    "reproduce": "run a paper's experiments",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="sure-reach", description="An arm learns its own body by moving, then reaches."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            command = commands.add_parser(name, help=summary, description=summary)
            if words[:1] == [name]:
                module = import_module(f"sure_reach.cli.{name.replace('-', '_')}")
                module.add_arguments(command)
                command.set_defaults(run=module.run)
        arguments = parser.parse_args(words, argparse.Namespace(words=words))
        return int(arguments.run(arguments))
    except SureReachError as error:
        print(f"sure-reach: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print(
            "sure-reach: There is not enough memory. Large meshes and long recordings take most.",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        return 130
