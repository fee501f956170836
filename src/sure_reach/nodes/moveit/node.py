"""The node `move_group`. Its thread only carries messages, so a stop never waits for a plan."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from moveit_msgs import action, msg, srv
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import String

from sure_reach.api.client.client import Client
from sure_reach.body.urdf_export import urdf_text
from sure_reach.errors import SureReachError
from sure_reach.moveit.codes import Code
from sure_reach.moveit.execution import Goal
from sure_reach.moveit.fields import Fields
from sure_reach.moveit.move_group import MoveGroup
from sure_reach.moveit.robot import Robot
from sure_reach.moveit.scene import Edit, PlanningScene
from sure_reach.moveit.srdf import srdf_text
from sure_reach.moveit.warm_up import warm_up
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.frames import Frames
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.client.connect import connect
from sure_reach.nodes.moveit.messages import filled

_SERVICES = {
    "plan_kinematic_path": srv.GetMotionPlan,
    "compute_cartesian_path": srv.GetCartesianPath,
    "compute_ik": srv.GetPositionIK,
    "compute_fk": srv.GetPositionFK,
    "get_planning_scene": srv.GetPlanningScene,
    "apply_planning_scene": srv.ApplyPlanningScene,
}
_ACTIONS = {"move_action": action.MoveGroup, "execute_trajectory": action.ExecuteTrajectory}
_TOPICS: dict[str, tuple[type, Callable[[PlanningScene, Any], None]]] = {
    "collision_object": (msg.CollisionObject, PlanningScene.edit_object),
    "attached_collision_object": (msg.AttachedCollisionObject, PlanningScene.edit_attached),
    "planning_scene": (msg.PlanningScene, PlanningScene.edit),
    "planning_scene_world": (msg.PlanningSceneWorld, PlanningScene.edit_world),
}
_MOST_GOALS, _MOST_EDITS = 16, 10_000
_PERIOD = 0.2  # seconds between two looks at the connection
_PATIENCE = 30.0  # seconds for one try to connect
_RESULTS_KEPT = 30  # seconds
_LINGERING = 0.3  # seconds before the exit, in which the last result is sent


class MoveGroupNode(BaseNode):
    """Its services and actions appear once the controller is ready, so clients wait until then."""

    def __init__(self, parameters: Iterable[Parameter]) -> None:
        super().__init__("move_group", parameters)
        self._edits, self._has_edits = deque[Edit](), threading.Event()
        self._inboxes = [
            (Inbox(self, kind, topic, qos.LOSSLESS, self._collect), edit)
            for topic, (kind, edit) in _TOPICS.items()
        ]
        values, body = self.values, model_at(self.values["model"]).body
        robot = Robot(body, values["arm_group"], values["gripper_group"], values["end_effector"])
        self._group = MoveGroup(robot, Frames(self, body).pose_of, self._waiting, self.complain)
        self._describe(urdf_text(body), srdf_text(robot))
        warm_up(robot)
        self._goals: dict[bytes, Goal] = {}
        self._callers, self._movers = ThreadPoolExecutor(4), ThreadPoolExecutor(_MOST_GOALS)
        self._servers: list[Any] = []
        self._client: Client | None = None
        self._is_ending, self._answered_at = False, -_LINGERING
        self.create_subscription(
            String,
            "trajectory_execution_event",
            lambda message: self._group.trajectory_execution_event(message.data),
            qos.RELIABLE,
        )
        self._opening = self.every(_PERIOD, self._open)
        threading.Thread(target=self._keep_connected, daemon=True).start()

    def wind_down(self) -> bool:
        self._is_ending = True
        self._group.execution.stop("moveit_interface is ending.")
        is_over = not self._goals and time.monotonic() > self._answered_at + _LINGERING
        if is_over and (client := self._client) is not None:
            client.close()
        return is_over

    def _describe(self, urdf: str, srdf: str) -> None:
        """Only the SRDF is a topic too: a second robot_description would confuse ros2_control."""
        fixed = ParameterDescriptor(description="Made from the model.", read_only=True)
        for name, text in (("robot_description", urdf), ("robot_description_semantic", srdf)):
            self.declare_parameter(name, text, fixed, ignore_override=True)
        publisher = self.create_publisher(String, "robot_description_semantic", qos.LATCHED)
        publisher.publish(String(data=srdf))

    def _waiting(self) -> Iterator[Edit]:
        return (self._edits.popleft() for _ in range(len(self._edits)))

    def _collect(self) -> None:
        """At once, since DDS may drop what a script has sent as soon as that exits.

        In the order of their sending. A second look finds what the first ones followed.
        """
        taken: list[tuple[int, Edit]] = []
        for inbox, edit in self._inboxes * 2:
            found = inbox.take_with_info()
            taken += [(info["source_timestamp"], (edit, message)) for message, info in found]
            if len(found) == qos.LOSSLESS.depth:
                taken.append((found[-1][1]["source_timestamp"], (PlanningScene.note_loss, None)))
        if len(self._edits) + len(taken) <= _MOST_EDITS:
            self._edits += (edit for _, edit in sorted(taken, key=lambda item: item[0]))
        elif len(self._edits) <= _MOST_EDITS:
            self._edits.append((PlanningScene.note_loss, None))
        if taken:
            self._has_edits.set()

    def _keep_connected(self) -> None:
        monitor, body = self._group.monitor, self._group.robot.body
        while not self._is_ending:
            try:
                with connect(self.get_namespace(), _PATIENCE) as client:
                    theirs = client.model.body
                    if theirs.arm.urdf != body.arm.urdf or not np.allclose(
                        theirs.hand_pose(client.posture), body.hand_pose(client.posture)
                    ):
                        raise SureReachError("Give moveit_interface the controller's model.")
                    monitor.connect(client)
                    while not self._is_ending or self._goals:
                        self._has_edits.clear()
                        monitor.current()
                        self._client = client
                        self._has_edits.wait(_PERIOD)
            except Exception as error:  # nothing else would connect again
                monitor.connect(None)
                if not self._is_ending:
                    is_ours = isinstance(error, SureReachError)
                    self.complain(str(error) if is_ours else f"A callback failed with {error!r}.")
                    time.sleep(1.0)

    def _open(self) -> None:
        if self._client is None:
            return
        self.destroy_timer(self._opening)
        group = ReentrantCallbackGroup()
        for name, kind in _SERVICES.items():
            serve = partial(self._serve, getattr(self._group, name))
            self.create_service(kind, name, serve, callback_group=group)
        for name, kind in _ACTIONS.items():
            server = ActionServer(
                self,
                kind,
                name,
                partial(self._pursue, kind, getattr(self._group, name)),
                callback_group=group,
                goal_callback=self._admit,
                handle_accepted_callback=partial(self._accept, kind),
                cancel_callback=self._cancel,
                result_timeout=_RESULTS_KEPT,
            )
            self._servers.append(server)
        self.get_logger().info("MoveIt's clients can start planning now.")

    async def _serve(self, answer: Callable[[Any], Fields], request: Any, response: Any) -> Any:
        self._collect()
        return await self._aside(self._callers, lambda: filled(response, answer(request)))

    def _admit(self, _: Any) -> GoalResponse:
        if self._is_ending or len(self._goals) >= _MOST_GOALS:
            self.complain(f"A goal is rejected: the node ends, or has {_MOST_GOALS} already.")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _accept(self, kind: Any, handle: Any) -> None:
        self._collect()
        goal = Goal(lambda state: handle.publish_feedback(kind.Feedback(state=state)))
        self._goals[bytes(handle.goal_id.uuid)] = goal
        self._group.execution.accept(goal)
        handle.execute()

    def _cancel(self, handle: Any) -> CancelResponse:
        if (goal := self._goals.get(bytes(handle.goal_id.uuid))) is not None:
            goal.cancel()
        return CancelResponse.ACCEPT

    async def _pursue(self, kind: Any, answer: Callable[[Any, Goal], Fields], handle: Any) -> Any:
        goal = self._goals[key := bytes(handle.goal_id.uuid)]
        try:
            result = await self._aside(
                self._movers, lambda: filled(kind.Result(), answer(handle.request, goal))
            )
        finally:
            del self._goals[key]
            self._answered_at = time.monotonic()
        if result.error_code.val == Code.SUCCESS:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result

    def _aside(self, pool: ThreadPoolExecutor, work: Callable[[], Any]) -> Future:
        future, executor = Future(executor=self.executor), self.executor

        def do() -> None:
            try:
                future.set_result(work())
            except Exception as error:  # raised again where it is awaited
                future.set_exception(error)
            executor.wake()

        pool.submit(do)
        return future
