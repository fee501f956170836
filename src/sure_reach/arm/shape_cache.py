"""Hulls and spheres in the user's cache folder, since a meshed arm's take seconds to find."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from sure_reach.arm.description import Arm
from sure_reach.errors import SureReachError
from sure_reach.files import cache_folder, replacing

MOST_FILES = 200  # the newest are kept
Arrays = list[NDArray[Any]]


def cached_arrays(compute: Callable[[], Arrays], code: str, arm: Arm, *more: object) -> Arrays:
    """`compute()`, which depends only on the code of that `source_hash`, the arm and `more`.

    A damaged file or a full disk costs only the time to compute. Pickle only feeds the hash.
    """
    solid = replace(arm, links=tuple(replace(link, visuals=()) for link in arm.links))
    digest, versions = hashlib.sha256(), (code, np.__version__, scipy.__version__)
    pickle.dump((versions, solid, more), SimpleNamespace(write=digest.update), protocol=5)
    path = cache_folder() / "shapes" / f"{digest.hexdigest()[:32]}.npz"
    # Each kind of damage fails in its own way.
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        if stored.zip.testzip() is None:  # which compares the checksums
            return [stored[f"arr_{index}"] for index in range(stored["count"])]
    arrays = compute()
    with suppress(SureReachError, OSError):
        with replacing(path) as draft:
            np.savez(draft, *arrays, count=len(arrays))
        if len(files := list(path.parent.iterdir())) > MOST_FILES:
            for old in sorted(files, key=lambda file: file.stat().st_mtime)[:-MOST_FILES]:
                old.unlink()
    return arrays
