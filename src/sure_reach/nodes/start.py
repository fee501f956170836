"""The entry point of every node's executable. It runs before ROS and NumPy are imported."""

import os
import signal
import sys
from importlib import import_module
from pathlib import Path

from sure_reach.errors import SureReachError, require_extra

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def main(name: str | None = None) -> int:
    """Call `main` of the module in this package that is named like the executable."""
    name = name or Path(sys.argv[0]).name
    for number in ENDING_SIGNALS:
        # Nothing moves yet, and an exception inside numba's compiler would print a traceback.
        signal.signal(number, lambda *_: os._exit(0))
    # Idle BLAS threads spin, and take the cores from the other nodes.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    try:
        require_extra("rclpy", "ros")
        return int(import_module(f"sure_reach.nodes.{name}").main() or 0)
    except SureReachError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 1
