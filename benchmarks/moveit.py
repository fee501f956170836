"""A plan through `plan_kinematic_path`, beyond the planning itself. It needs moveit_msgs.

The simulated Panda's nodes and `moveit_interface` run with default parameters, beside a table and a
post. Each problem leads from one random free posture to another, or to the hand's pose there, with
pymoveit2's default constraints and its start state. It is planned by `sr.plan` in this process,
with the controller's room and seed, and then through the service, from the call until the response
is a message here. The figure is the median of the differences, so it includes timing the path.
"""

import time
from contextlib import redirect_stdout
from importlib.util import find_spec
from itertools import pairwise

import numpy as np

from benchmarks.table import Row, skipped

_WHAT, _TARGET = "A plan through `plan_kinematic_path`, beyond the planning", "10 ms or less"


def run(quick: bool) -> list[Row]:
    if not all(map(find_spec, ("rclpy", "pybullet", "moveit_msgs"))):
        return [skipped(_WHAT, "needs moveit_msgs, and the extras ros and sim", _TARGET)]
    from support.moveit.stack import moveit_stack

    with redirect_stdout(None), moveit_stack() as stack:
        seconds = _timings(stack, 30 if quick else 300)
    rows = []
    for goal, pairs in seconds.items():
        own, through = 1000 * np.transpose(pairs)
        median, slow = np.percentile(through - own, [50, 95])
        measured = (
            f"median {median:.1f} ms, 95th percentile {slow:.1f} ms; "
            f"`sr.plan` takes {np.median(own):.1f} ms ({len(own)} plans)"
        )
        rows.append(Row(f"{_WHAT}: {goal}", measured, _TARGET, bool(median <= 10)))
    return rows


def _timings(stack, count: int) -> dict[str, list[tuple[float, float]]]:
    import sure_reach as sr
    from support.moveit import requests
    from support.scenes import pose_target
    from sure_reach.api.learning import panda_model
    from sure_reach.planners.pipeline import PREFERRED_ROOM

    model, truth = panda_model(progress=False), stack.truth
    boxes = [
        sr.terms.Box([0.6, 0, -0.1], [0.8, 1.2, 0.1]),
        sr.terms.Box([0.5, 0.2, 0.3], [0.1] * 3),
    ]
    things = [
        requests.thing(str(index), box.position, requests.solid(requests.BOX, *box.size))
        for index, box in enumerate(boxes)
    ]
    scene = {"is_diff": True, "world": {"collision_objects": things}}
    assert stack.call("apply_planning_scene", scene=scene).success
    terms = [sr.Scene(boxes), sr.terms.SideJoints({"panda_finger_joint1": 0.0})]
    postures = model.arm.random_postures(8 * count, np.random.default_rng(0))
    postures = postures[sr.clearance(model, postures, terms) > 0.005][: count + 1]
    seconds: dict[str, list[tuple[float, float]]] = {"joint goals": [], "pose goals": []}
    for start, end in pairwise(postures):
        pose = pose_target(truth, end)
        goals = {
            "joint goals": (sr.PostureTarget(end), requests.joints_at(truth.joint_names, end)),
            "pose goals": (
                sr.HandTarget(pose.position, pose.orientation, 1e-3, 1e-3),
                requests.pose_at(model.arm.tip, truth.hand_pose(end)),
            ),
        }
        for name, (target, constraints) in goals.items():
            fields = {"start_state": requests.state(truth.joint_names, start)}
            fields["goal_constraints"] = [constraints]
            request = requests.message("GetMotionPlan.Request", motion_plan_request=fields)
            began = time.perf_counter()
            sr.plan(model, start, target, terms, room=PREFERRED_ROOM)
            planned = time.perf_counter()
            answer = stack.ask("plan_kinematic_path", request).motion_plan_response
            seconds[name].append((planned - began, time.perf_counter() - planned))
            assert answer.error_code.val == 1, answer.error_code
    return seconds
