"""The node itself, where moveit_msgs is installed, and what it says where that is not."""

import signal
import sys

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import GetParameters
from std_msgs.msg import String

from support.moveit.requests import REMOVE, SPHERE, joints_at, message, solid, thing
from support.ros import START_PATIENCE, wait_until
from sure_reach.api.learning import PANDA
from sure_reach.errors import SureReachError
from sure_reach.moveit.codes import Code
from sure_reach.nodes import moveit_interface


@pytest.fixture(scope="module")
def stack():
    pytest.importorskip("moveit_msgs")
    from support.moveit.stack import moveit_stack

    with moveit_stack() as started:
        yield started


def turning(angle, speed=1.0):
    goal = joints_at(["panda_joint1"], [angle])
    return {"goal_constraints": [goal], "max_velocity_scaling_factor": speed}


def plan(stack, angle):
    return stack.call(
        "plan_kinematic_path", motion_plan_request=turning(angle)
    ).motion_plan_response


def ending(handle):
    wait_until((future := handle.get_result_async()).done, "the result")
    return future.result().status, future.result().result.error_code.val


def set_off(stack, on_feedback=None):
    """Slowly, towards the far side."""
    start = stack.wait_for_rest()[0]
    handle = stack.begin(
        "move_action", on_feedback, request=turning(-2.0 if start > 0 else 2.0, 0.1)
    )
    wait_until(lambda: abs(stack.postures[-1][0] - start) > 0.02, "the arm to move")
    return handle


def test_without_moveit_msgs_it_names_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "moveit_msgs", None)
    with pytest.raises(SureReachError, match="package moveit_msgs"):
        moveit_interface.main()


def test_move_group_has_both_descriptions(stack):
    names = ["robot_description", "robot_description_semantic"]
    urdf, srdf = stack.probe.call(GetParameters, "move_group/get_parameters", names=names).values
    assert "panda_joint7" in urdf.string_value and 'name="rest"' in srdf.string_value


def test_a_goal_ends_by_cancel_stop_or_a_newer_one_and_the_next_follows_at_once(stack):
    states = []
    handle = set_off(stack, lambda given: states.append(given.feedback.state))
    handle.cancel_goal_async()
    assert ending(handle) == (GoalStatus.STATUS_CANCELED, Code.PREEMPTED)
    assert states[:2] == ["PLANNING", "MONITOR"]
    handle = set_off(stack)
    stack.probe.publish("trajectory_execution_event", String(data="stop"))
    assert ending(handle) == (GoalStatus.STATUS_ABORTED, Code.PREEMPTED)
    handle = stack.begin("execute_trajectory", trajectory=plan(stack, 0.3).trajectory)
    assert ending(handle) == (GoalStatus.STATUS_SUCCEEDED, Code.SUCCESS)
    handle, newer = set_off(stack), stack.begin("move_action", request=turning(0.0))
    assert [ending(at)[1] for at in (handle, newer)] == [Code.PREEMPTED, Code.SUCCESS]
    assert abs(stack.posture[0]) < 2e-3


def test_an_object_is_heeded_at_once_and_by_a_restarted_controller(stack, home):
    place = stack.truth.hand_position(home + np.eye(7)[0])
    ball = message("CollisionObject", **thing("ball", place, solid(SPHERE, 0.05)))
    gone = message("CollisionObject", id="ball", operation=REMOVE)
    stack.probe.publisher(type(ball), "collision_object")
    stack.probe.wait_for_discovery()
    for given, code in [(gone, Code.SUCCESS), (ball, Code.GOAL_IN_COLLISION)] * 5:
        stack.probe.publish("collision_object", given)
        assert plan(stack, 1.0).error_code.val == code
    stack.processes["motor_controller"].kill()
    assert plan(stack, 1.0).error_code.val == Code.COMMUNICATION_FAILURE
    stack.ros.start("motor_controller", model=PANDA, reading_timeout=1.0)
    passing = Code.COMMUNICATION_FAILURE, Code.PLANNING_FAILED

    def answered():
        return (code := plan(stack, 1.0).error_code.val) not in passing and code

    assert wait_until(answered, "a new connection", START_PATIENCE) == Code.GOAL_IN_COLLISION


def test_ctrl_c_ends_the_movement_and_answers_its_goal(stack):
    handle = set_off(stack)
    result = handle.get_result_async()
    stack.call("get_planning_scene")  # by when the node has the request for the result
    (node := stack.processes["moveit_interface"]).send_signal(signal.SIGINT)
    assert node.wait(30) == 0 and abs(stack.wait_for_rest()[0]) < 1.5
    assert wait_until(result.result, "the result").result.error_code.val == Code.PREEMPTED
