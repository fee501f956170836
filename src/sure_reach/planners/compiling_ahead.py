"""On a first start, a second process compiles kernels into the cache before they are needed.

Nothing depends on it: what it has not compiled is compiled by whoever needs that.
"""

import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from threading import Thread

from filelock import FileLock

from sure_reach.files import cache_folder
from sure_reach.kernels import is_cached
from sure_reach.planners.tree.rrt_connect import rrt_connect

_PROGRAM = "sure_reach.api.filling_the_cache"


@cache
def compile_ahead() -> None:
    """Returns at once. The other process ends with this one, if not sooner."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(OSError):  # a cache that cannot be read
        if cores > 1 and not is_cached(rrt_connect):
            Thread(target=_run_program, daemon=True).start()


def _run_program() -> None:
    """Unless it runs already, or the cache cannot be written."""
    with (
        suppress(OSError),
        FileLock(cache_folder() / "locks" / _PROGRAM, timeout=0),
        subprocess.Popen(
            [sys.executable, "-P", "-m", _PROGRAM],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process,
    ):
        process.wait()
