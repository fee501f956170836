"""Trajectories that clients hand in, and the goals of move_action."""

import numpy as np
import pytest

from support.moveit.requests import SPHERE, joints_at, solid, table_of, thing
from sure_reach.moveit.codes import Code
from sure_reach.moveit.execution import Goal
from sure_reach.nodes.messages.basics import duration_message

NAMES = [f"panda_joint{number}" for number in range(1, 8)]
TURN = np.eye(7)[0]
TURNED = joints_at(NAMES[:1], [1.5])


def trajectory(names, times, rows, point=None, **fields):
    points = [
        {
            "positions": list(map(float, row)),
            "time_from_start": duration_message(time),
            **(point or {}),
        }
        for time, row in zip(times, rows, strict=True)
    ]
    return {"joint_trajectory": {"joint_names": list(names), "points": points, **fields}}


class Meddled(Goal):
    """Something happens once, when the first joint has passed 0.1."""

    def __init__(self, event):
        super().__init__()
        self._events = [event]

    def sample(self, client, is_last=False):
        super().sample(client, is_last)
        if self._events and self.is_sent and client.posture[0] > 0.1:
            self._events.pop()()


def test_a_long_trajectory_of_some_joints_in_any_order_is_followed(desk, home):
    times = np.linspace(0, 2, 4000)
    rows = np.column_stack([home[3] + 0.2 * np.sin(times) ** 2, 0.1 * times**2])
    assert desk.execute(trajectory(NAMES[3::-3], times, rows)).val == Code.SUCCESS
    assert np.allclose(desk.arm.posture, [0.4, *home[1:3], rows[-1, 0], *home[4:]], atol=2e-3)


def test_a_bad_trajectory_is_refused_and_nothing_moves(desk, truth, home):
    desk.send(**thing("ball", truth.hand_position(home - TURN / 2), solid(SPHERE, 0.03)))
    one, ends = NAMES[:1], [[0], [1]]
    cases = {
        "ball": trajectory(one, [0, 2], [[0], [-1]]),
        "limits": trajectory(one, [0, 9], [[0], [4]]),
        "its limit is": trajectory(one, [0, 0.1], ends),
        "not where": trajectory(one, [0, 2], [[0.5], [1]]),
        "increase": trajectory(one, [0, 0], ends),
        "finite": trajectory(one, [0, 2], [[0], [np.nan]]),
        "points": trajectory(one, [], []),
        "'elbow'": trajectory(["elbow"], [0, 2], ends),
        "once": trajectory(one * 2, [0, 2], [[0, 0], [1, 1]]),
        "stamp": trajectory(one, [0, 2], ends, header={"stamp": {"sec": 5}}),
        "effort": trajectory(one, [0, 2], ends, {"effort": [1.0]}),
        "at rest": trajectory(one, [0, 2], ends, {"velocities": [0.5]}),
        "1 velocities": trajectory(one, [0, 2], ends, {"velocities": [0.0, 0.0]}),
        "accelerations must": trajectory(one, [0, 2], ends, {"accelerations": [np.nan]}),
        "panda_joint1 at 50": trajectory(one, [0, 2], ends, {"velocities": [-50.0]}),
        "multi-DOF": trajectory(one, [0, 2], ends)
        | {"multi_dof_joint_trajectory": {"points": [{}]}},
        "of its own": trajectory([*one, "panda_finger_joint1"], [0, 2], [[0, 0], [1, 0.04]]),
    }
    for words, given in cases.items():
        refusal = desk.execute(given)
        assert (refusal.val, words in refusal.message) == (Code.INVALID_MOTION_PLAN, True), words
    good = trajectory(one, [0, 2], ends)
    assert desk.execute(good, controller_names=["other"]).val == Code.CONTROL_FAILED
    assert desk.move(TURNED, options={"look_around": True}).error_code.val == Code.FAILURE
    assert np.allclose(desk.arm.posture, home, atol=1e-3)


def test_move_action_tells_its_states_and_what_it_ran(desk, home):
    states = []
    result = desk.move(TURNED, goal=Goal(states.append))
    assert result.error_code.val == Code.SUCCESS and states == ["PLANNING", "MONITOR", "IDLE"]
    assert np.allclose(desk.arm.posture, home + 1.5 * TURN, atol=2e-3)
    for given in (result.planned_trajectory, result.executed_trajectory):
        assert np.allclose(table_of(given.joint_trajectory)[1][[0, -1], 0], [0, 1.5], atol=2e-3)


def test_stop_leaves_the_arm_at_rest_and_ready_and_a_bad_goal_stops_nothing(desk):
    stopped = desk.move(TURNED, goal=Meddled(lambda: desk.group.trajectory_execution_event("stop")))
    assert stopped.error_code.val == Code.PREEMPTED and 0.1 < desk.arm.posture[0] < 1
    bad = Meddled(lambda: desk.move(joints_at(NAMES[:1], [9])))
    assert desk.move(TURNED, goal=bad).error_code.val == Code.SUCCESS
    assert "limits" in desk.log[-1]


@pytest.mark.parametrize(
    ("size", "replan", "code"),
    [
        (0.03, False, Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE),
        (0.03, True, Code.SUCCESS),
        (-1.0, True, Code.COLLISION_CHECKING_UNAVAILABLE),
    ],
)
def test_an_object_that_comes_on_the_way_is_heeded(desk, truth, home, size, replan, code):
    def appear():
        desk.send(**thing("ball", truth.hand_position(home + TURN), solid(SPHERE, size)))
        desk.group.monitor.current()

    result = desk.move(TURNED, goal=Meddled(appear), options={"replan": replan})
    assert result.error_code.val == code and desk.arm.contacts == ()
    assert (desk.arm.posture[0] > 1.49) == (code == Code.SUCCESS)
