"""The stand-in's gripper action, which behaves as ros2_control's controller with its defaults."""

from typing import TYPE_CHECKING, Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from sure_reach.arm.side_joints import gripper_of
from sure_reach.errors import SureReachError
from sure_reach.nodes.messages.controller_states import GRIPPER_ACTIONS

if TYPE_CHECKING:
    from sure_reach.simulation.arm import SimulatedArm

_TOLERANCE = 0.01
_STALL_SPEED = 0.001
_STALL_TIMEOUT = 1.0  # seconds


class StandInGripper:
    """A stall aborts the goal and goes on squeezing. A cancel holds the reading."""

    def __init__(self, node: Node, arm: "SimulatedArm") -> None:
        self._type, gripper = GRIPPER_ACTIONS["GripperCommand"], gripper_of(arm.body.arm)
        if self._type is None or gripper is None or len(gripper.joints) > 1:
            raise SureReachError("A gripper action needs control_msgs, and a gripper of one joint.")
        self._node, self._arm, self._joint = node, arm, gripper.joints[0]
        self._goal: tuple[Any, Future] | None = None
        self._moved_at = 0.0
        node.declare_parameter("joint", self._joint)
        ActionServer(
            *(node, self._type, "gripper_cmd", self._execute),
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def update(self) -> None:
        if self._goal is None:
            return
        handle, position = self._goal[0], self._arm.side_positions()[self._joint]
        if abs(self._arm.side_velocities()[self._joint]) > _STALL_SPEED:
            self._moved_at = self._arm.time
        if handle.is_cancel_requested:
            self._arm.move_side_joints({self._joint: position})
            self._end("canceled")
        elif abs(handle.request.command.position - position) < _TOLERANCE:
            self._end("succeed", position=position, reached_goal=True)
        elif self._arm.time > self._moved_at + _STALL_TIMEOUT:
            self._end("abort", position=position, stalled=True)

    async def _execute(self, handle: Any) -> Any:
        self._end("abort")
        self._arm.move_side_joints({self._joint: handle.request.command.position})
        result = Future(executor=self._node.executor)
        self._goal, self._moved_at = (handle, result), self._arm.time
        return await result

    def _end(self, how: str, **fields: Any) -> None:
        if self._goal is not None:
            (handle, result), self._goal = self._goal, None
            getattr(handle, how)()
            result.set_result(self._type.Result(**fields))
