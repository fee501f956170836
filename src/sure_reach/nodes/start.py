"""The entry point of every node's executable. It runs before ROS and NumPy are imported."""

import os
import sys
from importlib import import_module
from pathlib import Path

from sure_reach.errors import require_ros
from sure_reach.nodes.base.ending import run_to_exit


def main(name: str | None = None) -> int:
    """Call `main` of the module in this package that is named like the executable."""
    name = name or Path(sys.argv[0]).name
    # Idle BLAS threads spin, and take the cores from the other nodes.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

    def work() -> int:
        require_ros()
        return int(import_module(f"sure_reach.nodes.{name}").main() or 0)

    # Nothing moves at first, and an exception inside numba's compiler would print a traceback.
    return run_to_exit(name, work, on_signal=lambda *_: os._exit(0))
