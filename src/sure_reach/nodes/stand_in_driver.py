"""A simulated arm behind the topics of a ros2_control driver, for tests and dry runs."""

import time
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from sure_reach.arm.side_joints import side_joints_of
from sure_reach.errors import SureReachError, require_extra
from sure_reach.geometry.postures import resting_posture
from sure_reach.nodes.arm_simulation import typed_posture
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.drives.driver_link import SET_SCALING
from sure_reach.nodes.drives.simulated_faults import truth_of
from sure_reach.nodes.drives.simulated_scene import ObjectsTopic
from sure_reach.nodes.drives.simulated_tracker import TrackerTopic
from sure_reach.nodes.drives.stand_in import PARAMETERS, TruthLog
from sure_reach.nodes.drives.stand_in_gripper import StandInGripper
from sure_reach.nodes.messages.basics import BILLION, nanoseconds_of, stamp_message
from sure_reach.nodes.messages.controller_states import diagnostics_message
from sure_reach.nodes.messages.joints import joint_state_message
from sure_reach.simulation.drive import TIME_STEP
from sure_reach.simulation.driver_controllers import (
    ForwardController,
    TrajectoryController,
    Waypoint,
)
from sure_reach.simulation.imperfections import Imperfections, true_body
from sure_reach.task.request import read_scene

_LONGEST_CATCH_UP = 3.0  # seconds; a longer step of the clock is a jump
_LONGEST_SILENCE = 0.06  # seconds of catching up between two reports
_LOG_STEPS = 2


class StandInDriver(BaseNode):
    """A real driver runs in real time. So when this one is late, it makes up the lost steps, and
    takes each command at the step during which it came."""

    def __init__(self) -> None:
        super().__init__("stand_in_driver", PARAMETERS)
        require_extra("pybullet", "sim")
        self._build_arm()
        self._build_controller()
        self.apply_values(self.values)
        path = self.values["log"]
        self._log = (
            TruthLog(Path(path).expanduser(), self._simulated, self._joints) if path else None
        )
        self._joint_states = self.create_publisher(JointState, "joint_states", qos.RELIABLE)
        self._tracker = TrackerTopic(self, self._simulated)
        self._arrived: deque[tuple[float, Any]] = deque()
        self._steps, self._due, self._tracked_at = 0, 0.0, 0.0
        self._uses_sim_time = self.get_parameter("use_sim_time").value
        self._clock_time = self._read_clock()
        self.every(1 / self.values["rate"], self._cycle)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", qos.RELIABLE)
        self.every(1.0, self._tell_state)

    def apply_values(self, values: dict[str, Any]) -> None:
        if values["jammed"]:
            self._arm.joint_index(values["jammed"])
        self._controller.set_active(values["active"])

    def _tell_state(self) -> None:
        """As a controller manager does."""
        state = "active" if self.values["active"] else "inactive"
        self._diagnostics.publish(diagnostics_message(self.get_name(), self.get_name(), state))

    def _build_arm(self) -> None:
        from sure_reach.simulation.arm import SimulatedArm

        values, body = self.values, model_at(self.values["model"]).body
        truth, faults = truth_of(body, values)
        if values["flipped"]:
            truth = true_body(truth, Imperfections(flipped=(values["flipped"],)))
        scene = read_scene(Path(values["scene_file"]).expanduser()) if values["scene_file"] else ()
        typed = values["start"]
        start = typed_posture(typed, body.arm) if typed else resting_posture(body, scene)
        faults = replace(faults, steady_offset=values["steady_offset"])
        self._arm = body.arm
        self._simulated = SimulatedArm(truth, start, faults, values["seed"])
        self._simulated.set_obstacles(scene)
        self._sides = self._simulated.side_positions()
        has_action = values["side_joints"] == "action"
        self._gripper = StandInGripper(self, self._simulated) if has_action else None
        ObjectsTopic(self, self._simulated)

    def _build_controller(self) -> None:
        sides = self._sides if self.values["side_joints"] == "commanded" else {}
        held = dict(zip(self._arm.joint_names, self._simulated.setpoint, strict=True)) | sides
        self._joints = sorted(held)  # a driver's order is not the chain's
        self._columns = [self._joints.index(name) for name in self._arm.joint_names]
        start = np.array([held[name] for name in self._joints])
        self.declare_parameter("joints", self._joints)
        self._controller: ForwardController | TrajectoryController
        if self.values["controller"] == "forward":
            self.declare_parameter("interface_name", "position")
            self._controller = ForwardController(start)
            self._commands = Inbox(self, Float64MultiArray, "commands", qos.SENSOR)
        else:
            self.declare_parameter("allow_partial_joints_goal", False)
            self._controller = TrajectoryController(self._joints, start)
            self._controller.scaling = self.values["speed_scaling"]
            self.declare_parameter(SET_SCALING, self._controller.scaling)
            self._commands = Inbox(self, JointTrajectory, "joint_trajectory", qos.SENSOR)

    def _read_clock(self) -> float:
        return (
            self.get_clock().now().nanoseconds / BILLION
            if self._uses_sim_time
            else time.monotonic()
        )

    def _cycle(self) -> None:
        taken, before = self._commands.take_with_info(), self._clock_time
        now, wall, ros_time = time.monotonic(), time.time_ns(), self.get_clock().now().nanoseconds
        for message, info in taken:
            self._arrived.append(
                (now - max(wall - info["received_timestamp"], 0) / BILLION, message)
            )
        self._clock_time = self._read_clock()
        if (elapsed := self._clock_time - before) == 0:
            return
        self._due += elapsed if 0 < elapsed < _LONGEST_CATCH_UP else TIME_STEP
        ros_time += round(self.values["clock_offset"] * BILLION)
        while self._due >= TIME_STEP and time.monotonic() < now + _LONGEST_SILENCE:
            while self._arrived and self._arrived[0][0] <= now - self._due + TIME_STEP:
                self._obey(self._arrived.popleft()[1], ros_time - round(self._due * BILLION))
            self._due -= TIME_STEP
            self._step(now - self._due)
        # Above the physics' rate, a repeated posture still needs a stamp of its own.
        age = self._due if elapsed > TIME_STEP or self._due > TIME_STEP else elapsed / 2
        self._report(stamp_message(ros_time - round(age * BILLION)))

    def _obey(self, message: Any, ros_time: int) -> None:
        try:
            if isinstance(self._controller, ForwardController):
                self._controller.take(message.data)
                return
            stamp = nanoseconds_of(message.header.stamp)
            points = [
                Waypoint(
                    nanoseconds_of(point.time_from_start) / BILLION,
                    *(point.positions, point.velocities, point.accelerations, point.effort),
                )
                for point in message.points
            ]
            states = self._states()
            measured = np.array([states[name] for name in self._joints]).T
            delay = (stamp - ros_time) / BILLION if stamp else 0.0
            self._controller.take(message.joint_names, points, delay, tuple(measured))
        except SureReachError as error:
            self.complain(f"A command is rejected. {error}")

    def _step(self, moment: float) -> None:
        command, setpoint = self._controller.update(TIME_STEP), self._simulated.setpoint
        most = self.values["speed"] * TIME_STEP
        change = (command[self._columns] - setpoint).clip(-most, most)
        if self.values["jammed"]:
            change[self._arm.joint_index(self.values["jammed"])] = 0.0
        self._simulated.move_to(setpoint + change)
        commands, free = zip(self._joints, command, strict=True), side_joints_of(self._arm)
        self._simulated.move_side_joints({name: at for name, at in commands if name in free})
        self._simulated.advance(TIME_STEP)
        if self._gripper is not None:
            self._gripper.update()
        self._steps += 1
        if self._log is not None and self._steps % _LOG_STEPS == 0:
            self._log.add(moment, command)

    def _states(self) -> dict[str, tuple[float, float]]:
        """Each joint's position and velocity."""
        own = zip(self._simulated.posture(), self._simulated.velocities(), strict=True)
        speeds = self._simulated.side_velocities()
        sides = {name: (at, speeds[name]) for name, at in self._simulated.side_positions().items()}
        return dict(zip(self._arm.joint_names, own, strict=True)) | sides

    def _report(self, stamp: Any) -> None:
        states, first = self._states(), self._arm.joint_names[0]
        error = {"nan": np.nan, "jumped": 0.5}.get(self.values["readings"], 0.0)
        states[first] = (states[first][0] + error, states[first][1])
        is_apart = self.values["side_joints"] == "apart" and self._sides
        for group in [self._arm.joint_names, self._sides] if is_apart else [states]:
            names = sorted(group, reverse=True)
            positions, speeds = np.array([states[name] for name in names]).T
            velocities = {"numbers": speeds, "nan": speeds * np.nan}.get(self.values["velocities"])
            if self.values["readings"] != "silent":
                self._joint_states.publish(joint_state_message(names, positions, stamp, velocities))
        period = 1 / self.values["tracker_rate"]
        if self._simulated.time >= self._tracked_at + period:
            self._tracked_at = max(self._tracked_at + period, self._simulated.time - period)
            self._tracker.publish(stamp)


def main() -> int:
    return run(StandInDriver)
