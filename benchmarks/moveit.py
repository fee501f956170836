"""A plan through `plan_kinematic_path`, beyond the planning itself. It needs moveit_msgs.

The simulated Panda's nodes and `moveit_interface` run with default parameters, beside a table and a
post. Each problem leads from one random free posture to another, or to the hand's pose there, with
pymoveit2's default constraints and its start state. It is planned by `sr.plan` in this process,
with the controller's room and seed, and then through the service, from the call until the response
is a message here. The figure is the median of the differences, so it includes timing the path.

The other services are then timed whole, among the random obstacles of the topic `interfaces`, and
`execute_trajectory` from its goal until the first motor command. Each figure is a median in ms.
"""

import time
from contextlib import redirect_stdout
from importlib.util import find_spec
from itertools import pairwise

import numpy as np

import sure_reach as sr
from benchmarks.interfaces import COUNTS, HOME, clutter, goals_of, milliseconds, wavy_path
from benchmarks.nodes import REST
from benchmarks.table import Row, skipped
from sure_reach.api.learning import panda_model

_WHAT, _TARGET = "A plan through `plan_kinematic_path`, beyond the planning", "10 ms or less"


def run(quick: bool) -> list[Row]:
    if not all(map(find_spec, ("rclpy", "pybullet", "moveit_msgs"))):
        return [skipped(_WHAT, "needs moveit_msgs, and the extras ros and sim", _TARGET)]
    from support.moveit.stack import moveit_stack

    with redirect_stdout(None), moveit_stack() as stack:
        stack.probe.cease_listening("scene")  # which would hold up this process
        seconds = _timings(stack, 30 if quick else 300)
        others = [_services(stack, count, 3 if quick else 7) for count in COUNTS]
        others += [_execution(stack, count, 3 if quick else 7) for count in (200, 2000)]
    rows = []
    for goal, pairs in seconds.items():
        own, through = 1000 * np.transpose(pairs)
        median, slow = np.percentile(through - own, [50, 95])
        measured = (
            f"median {median:.1f} ms, 95th percentile {slow:.1f} ms; "
            f"`sr.plan` takes {np.median(own):.1f} ms ({len(own)} plans)"
        )
        rows.append(Row(f"{_WHAT}: {goal}", measured, _TARGET, bool(median <= 10)))
    return rows + others


def _timings(stack, count: int) -> dict[str, list[tuple[float, float]]]:
    from support.moveit import requests
    from support.scenes import pose_target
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


def _services(stack, count: int, trials: int) -> Row:
    from support.moveit import requests

    def thing(name, place, size):
        return requests.thing(name, place, requests.solid(requests.BOX, *size))

    def timed(service, **fields):
        request = requests.message(f"{requests.SERVICES[service]}.Request", **fields)
        time.sleep(0.05)
        began, answer = time.perf_counter(), stack.ask(service, request)
        times.setdefault(service, []).append(1000 * (time.perf_counter() - began))
        return answer

    model, names, times = panda_model(progress=False), stack.truth.joint_names, {}
    things = [thing(at.name, at.position, at.extents) for at in clutter(model, count)]
    assert timed("apply_planning_scene", scene={"world": {"collision_objects": things}}).success
    [whole], lowered = times.pop("apply_planning_scene"), model.body.hand_pose(HOME)
    lowered[2, 3] -= 0.1
    for trial, goal in enumerate(goals_of(model)[:trials]):
        box = {"collision_objects": [thing("box", [1 + trial / 100, 1, 1], [0.1] * 3)]}
        assert timed("apply_planning_scene", scene={"is_diff": True, "world": box}).success
        wanted = {"goal_constraints": [requests.joints_at(names, goal)]}
        pose = {"pose": requests.pose(model.body.hand_pose(goal))}
        answers = (
            timed("plan_kinematic_path", motion_plan_request=wanted).motion_plan_response,
            timed("compute_ik", ik_request={"pose_stamped": pose, "avoid_collisions": True}),
            timed("compute_fk", fk_link_names=[model.arm.tip]),
            timed(
                "compute_cartesian_path",
                waypoints=[requests.pose(lowered)],
                max_step=0.01,
                avoid_collisions=True,
            ),
        )
        assert all(answer.error_code.val == 1 for answer in answers)
        timed("get_planning_scene")
    medians = ", ".join(f"`{service}` {np.median(own):.1f}" for service, own in times.items())
    return Row(f"Among {count:,} objects", f"applying them all {whole:.0f}; {medians}")


def _execution(stack, count: int, trials: int) -> Row:
    from sensor_msgs.msg import JointState

    from support.moveit.stack import outcome
    from support.ros import wait_until
    from sure_reach.moveit.trajectories import Trajectory

    assert stack.call("apply_planning_scene").success
    commands = stack.probe.listen(JointState, "motor_commands", convert=lambda _: time.monotonic())
    model, times = panda_model(progress=False), []
    for _ in range(trials):
        time.sleep(REST)
        follow = wavy_path(count, stack.posture)
        given = Trajectory.through(stack.truth.joint_names, follow.times, follow.path)
        bare = milliseconds(sr.plan, model, follow.path[0], [follow])
        commands.clear()
        began = time.monotonic()
        handle = stack.begin("execute_trajectory", trajectory={"joint_trajectory": given})
        times.append((bare, 1000 * (wait_until(lambda: commands)[0] - began) - bare))
        handle.cancel_goal_async()
        outcome(handle.get_result_async())
    stack.probe.cease_listening("motor_commands")
    bare, beyond = np.median(times, axis=0)
    return Row(f"`execute_trajectory` of {count:,} points", f"`sr.plan` {bare:.1f}; {beyond:+.1f}")
