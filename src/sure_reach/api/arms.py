"""Reading an arm's description."""

from functools import wraps
from typing import Any

from sure_reach.arm.description import Arm
from sure_reach.arm.urdf import read_arm
from sure_reach.planners.compiling_ahead import compile_ahead


@wraps(read_arm, assigned=["__doc__"])
def load_arm(*arguments: Any, **options: Any) -> Arm:
    compile_ahead()  # on a first start, reading shapes has kernels of its own to wait for
    return read_arm(*arguments, **options)
