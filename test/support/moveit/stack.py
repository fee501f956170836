"""The simulated Panda's nodes with moveit_interface, seen from outside. It needs moveit_msgs."""

import threading
from contextlib import contextmanager

from moveit_msgs import action, srv
from rclpy.action import ActionClient

from support.arms import source
from support.moveit.requests import ACTIONS, SERVICES, message
from support.ros import PATIENCE, START_PATIENCE, Ros, wait_until
from support.stack import Stack
from support.truth import Truth
from sure_reach.api.learning import PANDA, panda_model

HOME = "0, -0.5, 0, -2.2, 0, 1.7, 0.8"


def outcome(future):
    done = threading.Event()
    future.add_done_callback(lambda _: done.set())
    assert done.wait(PATIENCE), "No answer came."
    return future.result()


class MoveItStack(Stack):
    def __init__(self, ros):
        first = ros.start("moveit_interface", model=PANDA)
        super().__init__(ros, Truth(*source("panda")), PANDA, arm_simulation={"start": HOME})
        self.processes["moveit_interface"] = first
        self._actions = {
            name: ActionClient(self.probe.node, getattr(action, kind), name)
            for name, kind in ACTIONS.items()
        }
        wait_until(
            self._actions["execute_trajectory"].server_is_ready, "move_group", START_PATIENCE
        )
        self._services = {
            name: self.probe.client(getattr(srv, kind), name) for name, kind in SERVICES.items()
        }

    def ask(self, service, request):
        return outcome(self._services[service].call_async(request))

    def call(self, service, **fields):
        return self.ask(service, message(f"{SERVICES[service]}.Request", **fields))

    def begin(self, name, on_feedback=None, **fields):
        """The goal's handle."""
        goal = message(f"{ACTIONS[name]}.Goal", **fields)
        return outcome(self._actions[name].send_goal_async(goal, on_feedback))


@contextmanager
def moveit_stack():
    panda_model(progress=False)
    with Ros() as ros:
        yield MoveItStack(ros)
