"""The program that `planners.compiling_ahead` starts. It ends early if its input is closed."""

import os
import sys
from threading import Thread

import numpy as np

from sure_reach import bundled
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.control.warm_up import warm_up, warm_up_clouds
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.pipeline import PREFERRED_ROOM, Planner
from sure_reach.planners.shortening import counters_for, shortened


def fill_cache() -> None:
    """Kernels are the same for every arm. The order keeps out of the other process's way.

    A first plan begins with inverse kinematics and needs shortening last, and a controller needs
    the clouds' kernels last.
    """
    body = Body.as_described(read_arm(bundled.URDF, bundled.TIP, collisions=False))
    path = body.arm.random_postures(2, np.random.default_rng(0))
    shortened(CollisionChecker(body).world, path, np.ones(path.shape[1]), counters_for(0), 0)
    planner = Planner(body, PREFERRED_ROOM)
    planner.warm_up()
    warm_up_clouds(body)
    warm_up(planner)


def _end_with_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    Thread(target=_end_with_input, daemon=True).start()
    fill_cache()
