"""Print each topic's method and table. A topic is a module here, with `run(quick) -> list[Row]`."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.table import markdown

_FOLDER = Path(__file__).parent
_HEADLINES = "beside_vamp", "raw_points", "motion", "nodes", "first_run"  # which come first


def main() -> int:
    known = sorted(
        path.stem for path in _FOLDER.glob("[!_]*.py") if "\ndef run(" in path.read_text("utf-8")
    )
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", epilog="The exit code is 1 if a target is missed."
    )
    parser.add_argument("topics", nargs="*", metavar="topic", help=f"of {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="fewer trials, for a rough figure")
    arguments = parser.parse_args()
    if unknown := set(arguments.topics) - set(known):
        parser.error(f"there is no topic {min(unknown)}; the topics are {', '.join(known)}")
    sys.path.append(str(_FOLDER.parent / "test"))  # for the independent checks in support/
    missed = False
    for topic in arguments.topics or dict.fromkeys([*_HEADLINES, *known]):
        module = import_module(f"benchmarks.{topic}")
        rows = module.run(arguments.quick)
        print(f"## {topic}\n\n{module.__doc__}\n{markdown(rows)}\n", flush=True)
        missed |= any(row.met is not None and not row.met for row in rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
