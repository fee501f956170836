"""Independent runs, spread over joblib's workers."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")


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
