"""Once a node is ready, no reach makes it compile or load another kernel."""

import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from numba.extending import is_jitted

from sure_reach.api.learning import bundled_model
from sure_reach.api.reaching import reach
from sure_reach.body.model import Model
from sure_reach.control.warm_up import warm_up
from sure_reach.planners.choice import planner_of
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.task.failure import ReachError
from sure_reach.task.shapes import Box, Cylinder, Sphere
from sure_reach.task.targets import HandTarget, PostureTarget
from sure_reach.task.terms import JointCost, JointRange, LockedJoint, NextTarget


@pytest.mark.parametrize("planner", ["grid", "tree"])
def test_the_warm_up_loads_every_kernel(planner):
    """In a new process, since other tests have loaded kernels in this one."""
    assert subprocess.check_output([sys.executable, __file__, planner], text=True) == "[]\n"


def loaded_kernels():
    return {
        (value.py_func.__qualname__, str(signature))
        for name, module in list(sys.modules.items())
        if name.startswith("sure_reach")
        for value in vars(module).values()
        if is_jitted(value)
        for signature in value.signatures
    }


def kernels_loaded_late(planner):
    model = bundled_model(progress=False)
    model = model if planner == "grid" else Model(model.body, planner)
    warm_up(planner_of(model, PREFERRED_ROOM))
    early, left = loaded_kernels(), HandTarget((-0.5, 0.4, 0))
    for target, terms in [
        (left, [Sphere((0, 0.72, 0), 0.08), Box((1, 1, 0), (1, 1, 1)), Cylinder((2, 0, 0), 1, 1)]),
        (left, [Sphere((0, 0.2, 0), 0.05)]),
        (left, [Sphere(left.position, 0.05)]),
        (left, [Sphere((0, 0, 0), 0.5)]),
        (left, [LockedJoint("wrist"), JointCost("elbow", 5), JointRange("elbow", -0.9, 0)]),
        (left, [NextTarget(HandTarget((0.3, 0.3, 0)))]),
        (HandTarget((0.1, 0.6, 0), (0, 0, 0, 1)), []),
        (HandTarget((0.76, 0, 0)), []),
        (PostureTarget(np.zeros(3)), []),
    ]:
        with suppress(ReachError):
            reach(model, target, terms, start=[-0.7, -0.3, 0])
    return sorted(name for name, _ in loaded_kernels() - early)


if __name__ == "__main__":
    print(kernels_loaded_late(sys.argv[1]))
