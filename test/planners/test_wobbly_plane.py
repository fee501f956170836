import numpy as np
import pytest

import sure_reach as sr
from sure_reach import bundled
from sure_reach.planners.choice import model_for
from sure_reach.simulation.imperfections import Imperfections, true_body


@pytest.mark.parametrize("planner", ["grid", "tree"])
def test_a_planar_arm_with_tilted_axes_ends_at_the_height_it_is_sent_to(planner):
    arm = sr.load_arm(bundled.URDF, bundled.TIP, collisions=False)
    body = true_body(arm, Imperfections(turn_error=np.radians(1)), seed=1)
    model, rng = model_for(body, planner), np.random.default_rng(0)
    misses = []
    for start, goal in zip(arm.random_postures(30, rng), arm.random_postures(30, rng), strict=True):
        target = body.hand_position(goal)
        if np.linalg.norm(target - body.hand_position(start)) > 0.15:
            end = sr.plan(model, start, target).path[-1]
            misses.append(np.linalg.norm(body.hand_position(end) - target))
    assert max(misses) < 5e-4
