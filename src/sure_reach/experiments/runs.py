"""What both papers' runs share: changed constants, joblib's workers and the files written."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

from sure_reach.errors import SureReachError
from sure_reach.files import replacing
from sure_reach.ideomotor.checks import check_number, check_whole

Item = TypeVar("Item")
Result = TypeVar("Result")


class Constant(NamedTuple):
    """It is whole if its bounds are. With `lengths`, it is a list of such numbers."""

    published: Any
    lowest: float
    highest: float
    lengths: tuple[int, int] | None = None


def changes(table: Mapping[str, Constant], values: Mapping[str, Any]) -> dict[str, Any]:
    """Check the values, and give those that are not the published ones, for `results.json`."""
    for name, value in values.items():
        if name not in table:
            raise SureReachError(f"There is no constant {name!r:.40}, only {', '.join(table)}.")
        _, lowest, highest, lengths = table[name]
        if lengths and not (isinstance(value, list) and lengths[0] <= len(value) <= lengths[1]):
            count = " to ".join(map(str, sorted({*lengths})))
            raise SureReachError(f"{name} must be a list of {count} numbers, not {value!s:.40}.")
        for number in value if lengths else [value]:
            if isinstance(lowest, int):
                check_whole(name, number, lowest, int(highest))
            else:
                check_number(name, number, lowest, highest)
    return {
        name: {"published": table[name].published, "used": value}
        for name, value in values.items()
        if value != table[name].published
    }


def changes_section(results: Mapping[str, Any]) -> str:
    """For a report. It is empty if nothing was changed."""
    rows = "".join(
        f"| `{name}` | {change['published']} | {change['used']} |\n"
        for name, change in results.get("changed", {}).items()
    )
    return rows and (
        "## Changed constants\n\nThis run departs from the paper, though the labels below quote "
        f"the published values.\n\n| Constant | Published | This run |\n|---|---|---|\n{rows}\n"
    )


def write_results(out: Path, results: Mapping[str, Any], report: str, indent: int) -> None:
    numbers = json.dumps(results, indent=indent, default=lambda number: number.item())
    numbers = re.sub(r"-?Infinity|NaN", "null", numbers)  # JSON has neither
    for name, text in (("results.json", numbers + "\n"), ("report.md", report)):
        with replacing(out / name) as draft:
            draft.write_text(text, encoding="utf-8")


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int, description: str
) -> list[Result]:
    """`function` of each item, in the items' order, with a progress bar.

    An outer `joblib.parallel_config` chooses the back end, such as a Dask cluster.
    """
    results: dict[int, Result] = {}
    calls = (delayed(_numbered)(function, index, item) for index, item in enumerate(items))
    # Unordered, so that the bar moves whenever a run ends.
    finished = Parallel(n_jobs=min(jobs, len(items)) or 1, return_as="generator_unordered")(calls)
    results.update(tqdm(finished, desc=description, total=len(items), unit="run"))
    return [results[index] for index in range(len(items))]


def _numbered(function: Callable[[Item], Result], index: int, item: Item) -> tuple[int, Result]:
    return index, function(item)
