"""Arms that are not the paper's, judged by kinematics and contacts from their URDFs."""

from dataclasses import replace

import numpy as np
import pytest

from support import planar
from support.truth import Truth
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.planners.grid.search import NetworkSearch
from sure_reach.planners.grid.weights import fits_grid, learn_weights
from sure_reach.planners.pipeline import Planner
from sure_reach.task.failure import BlockedError
from sure_reach.task.shapes import Sphere
from sure_reach.task.targets import HandTarget
from sure_reach.task.task import Task
from sure_reach.task.terms import JointRange, LockedJoint

Z, Y, X = "0 0 1", "0 1 0", "1 0 0"
ARMS = {
    "turntable": [("continuous", Z, 0)],
    "two_links": [("revolute", Y, 6.28), ("revolute", Y, 2.6)],
    "scara": [("continuous", Z, 0), ("revolute", Z, 2.4), ("prismatic", Z, 0.1)],
    "spatial": [("continuous", Z, 0), ("revolute", Y, 1.5), ("revolute", Y, 2.4)],
    "many_turns": [("revolute", Z, 60), ("revolute", Y, 6.28), ("revolute", Y, 2.4)],
    "gantry": [("prismatic", X, 0.8), ("prismatic", Y, 0.3), ("prismatic", Z, 0.05)],
}


def write_urdf(folder, joints):
    """Links of 30 cm along x, each with a ball at its end."""
    parts = ['<link name="link0"/><link name="tip"/>']
    for index, (kind, axis, limit) in enumerate(joints):
        parts.append(f"""
            <link name="link{index + 1}"><collision><origin xyz="0.3 0 0"/>
              <geometry><sphere radius="0.03"/></geometry></collision></link>
            <joint name="joint{index}" type="{kind}"><origin xyz="{0.3 * (index > 0)} 0 0"/>
              <parent link="link{index}"/><child link="link{index + 1}"/><axis xyz="{axis}"/>
              <limit lower="{-limit}" upper="{limit}" effort="9" velocity="2"/></joint>""")
    parts.append(f"""<joint name="end" type="fixed"><origin xyz="0.3 0 0"/>
        <parent link="link{len(joints)}"/><child link="tip"/></joint>""")
    path = folder / "arm.urdf"
    path.write_text(f'<robot name="arm">{"".join(parts)}</robot>')
    return path


def planner_for(body):
    return Planner(body, 0.02, NetworkSearch(body, learn_weights(body)))


@pytest.fixture(scope="module", params=ARMS)
def other(request, tmp_path_factory):
    urdf = write_urdf(tmp_path_factory.mktemp("arm"), ARMS[request.param])
    body = Body.as_described(read_arm(urdf, "tip"))
    return body.arm, planner_for(body), Truth(urdf, "tip")


def plan_of(other, start, goal, *terms):
    arm, planner, truth = other
    target = HandTarget(truth.hand_position(goal))
    plan = planner.plan(start, planner.recall(target), Task.of(arm, start, terms))
    assert np.linalg.norm(truth.hand_position(plan.path[-1]) - target.position) < 3e-4
    assert ((arm.lower <= plan.path) & (plan.path <= arm.upper)).all()
    return plan


def test_the_networks_lead_it_to_any_target_the_short_way(other):
    (arm, planner, truth), rng, searches = other, np.random.default_rng(0), []
    for _ in range(30):
        start, goal = arm.random_postures(2, rng)
        start = start.clip(-3, 3) + 4 * np.pi * arm.continuous
        plan = plan_of(other, start, goal)
        assert (np.abs(plan.path[-1] - start)[arm.upper > 6] <= np.pi + 1e-6).all()
        assert planner.networks.recall(HandTarget(truth.hand_position(goal))) is not None
        searches.append(plan.search)
    assert searches.count("networks") >= 27


def test_it_goes_round_a_ball(other):
    (arm, _, truth), rng, searches = other, np.random.default_rng(1), []
    while len(searches) < 5:
        start, goal = arm.random_postures(2, rng)
        halfway = (start + plan_of(other, start, goal).path[-1]) / 2
        ball = Sphere(truth.hand_position(halfway), 0.03)
        if min(truth.obstacle_clearance(end, [ball]) for end in (start, goal)) > 0.01:
            plan = plan_of(other, start, goal, ball)
            postures = planar.densely(plan.path, 0.02)
            assert min(truth.obstacle_clearance(posture, [ball]) for posture in postures) > 0
            searches.append(plan.search)
    assert searches.count("networks") >= 3


def test_the_networks_keep_a_lock_and_a_range(other):
    arm, rng = other[0], np.random.default_rng(2)
    for _ in range(5):
        start, goal = arm.random_postures(2, rng).clip(-2.5, 2.5)
        lower, upper = sorted([start[0], goal[0]])
        terms = [JointRange("joint0", lower - 0.01, upper + 0.01)]
        if len(start) > 1:
            goal[-1] = start[-1]
            terms.append(LockedJoint(arm.joint_names[-1]))
        plan = plan_of(other, start, goal, *terms)
        assert plan.search == "networks"
        assert lower - 0.01 <= plan.path[:, 0].min() <= plan.path[:, 0].max() <= upper + 0.01
        assert len(start) == 1 or (plan.path[:, -1] == start[-1]).all()


def test_a_continuous_joint_with_a_learned_gain_ends_exactly_the_long_way_round(tmp_path):
    body = Body.as_described(read_arm(write_urdf(tmp_path, ARMS["turntable"]), "tip"))
    body = replace(body, chain=body.chain._replace(gains=np.array([1.01])))
    planner, start = planner_for(body), np.array([-0.5])
    goals = planner.recall(HandTarget([0.3 * np.cos(0.5), 0.3 * np.sin(0.5), 0]))
    balls = [Sphere([0.3, 0, 0], 0.02), Sphere([-0.3, 0, 0], 0.02)]
    plan = planner.plan(start, goals, Task.of(body.arm, start, balls[:1]))
    assert plan.search == "networks"
    assert 1.01 * plan.path[-1, 0] == pytest.approx(0.5 - 2 * np.pi, abs=1e-4)
    with pytest.raises(BlockedError, match="sphere"):
        planner.plan(start, goals, Task.of(body.arm, start, balls))


def test_an_arm_too_large_for_a_grid_is_refused(tmp_path):
    arm = read_arm(write_urdf(tmp_path, [("revolute", Z, 1)] * 4), "tip", collisions=False)
    assert not fits_grid(arm)
    with pytest.raises(SureReachError, match="tree planner"):
        learn_weights(Body.as_described(arm))
