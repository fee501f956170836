"""The node around the arm in PyBullet."""

import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import gripper_of, side_joints_of
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError, require_extra
from sure_reach.geometry.postures import resting_posture
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.parameters import MODEL, SEED, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.drives.simulated_faults import FAULT_PARAMETERS, truth_of, typed_numbers
from sure_reach.nodes.drives.simulated_scene import ContactsTopic, ObjectsTopic, SceneReader
from sure_reach.nodes.drives.simulated_tracker import TRACKER_PARAMETERS, TrackerTopic
from sure_reach.nodes.messages.joints import activations_of, grip_of, joint_state_message
from sure_reach.nodes.messages.statuses import drive_message

PARAMETERS = (
    MODEL,
    Parameter(
        "start",
        "",
        "The first posture, as in `0.3, -1.2, 0`. Empty means a free one near mid-range.",
    ),
    Parameter(
        "side_start",
        "",
        "Side joints' first positions, as in `gripper=0.8`. The others are at rest.",
    ),
    *TRACKER_PARAMETERS,
    SEED,
    *FAULT_PARAMETERS,
)

_PERIOD = 0.012  # three physics steps
_STATUS_PERIOD = 0.1
_END_OF_COMMANDS = 0.03  # seconds without one, after which the controller awaits the setpoint
_LONGEST_CATCH_UP = 0.25  # seconds; after a longer pause, simulated time falls behind


class ArmSimulation(BaseNode):
    def __init__(self) -> None:
        super().__init__("arm_simulation", PARAMETERS)
        require_extra("pybullet", "sim")
        from sure_reach.simulation.arm import SimulatedArm

        body = model_at(self.values["model"]).body
        self._arm = body.arm
        truth, faults = truth_of(body, self.values)
        typed = self.values["start"]
        start = typed_posture(typed, body.arm) if typed else resting_posture(body)
        sides = typed_side_joints(self.values["side_start"], body.arm)
        self._simulated = SimulatedArm(truth, start, faults, self.values["seed"], sides)
        SceneReader(self, self._simulated)
        ObjectsTopic(self, self._simulated)
        ContactsTopic(self, self._simulated)
        self._commands = Inbox(self, JointState, "motor_commands", qos.LOSSLESS)
        self._grips = Inbox(self, JointState, "gripper_commands", qos.SENSOR)
        self._joint_states = self.create_publisher(JointState, "joint_states", qos.RELIABLE)
        self._tracker = TrackerTopic(self, self._simulated)
        self._status = self.create_publisher(DiagnosticStatus, "drive_status", qos.RELIABLE)
        self._advanced_at, self._status_due = time.monotonic(), np.inf
        self.every(_PERIOD, self._cycle)
        self.every(_STATUS_PERIOD, self._publish_status)

    def _cycle(self) -> None:
        self._advance()
        stamp, sides = self.stamp(), self._simulated.side_positions()
        self._joint_states.publish(
            joint_state_message(
                [*self._arm.joint_names, *sides],
                np.append(self._simulated.posture(), list(sides.values())),
                stamp,
                np.append(
                    self._simulated.velocities(), list(self._simulated.side_velocities().values())
                ),
            )
        )
        self._tracker.publish(stamp)
        if self._advanced_at > self._status_due:
            self._status_due = np.inf
            self._publish_status()

    def _advance(self) -> None:
        """Commands that have piled up share the time, so that the arm keeps to their path."""
        now, commands = time.monotonic(), self._commands.take()
        elapsed, self._advanced_at = min(now - self._advanced_at, _LONGEST_CATCH_UP), now
        for message in self._grips.take()[-1:]:
            try:
                self._simulated.grip(grip_of(message, gripper_of(self._arm)))
            except SureReachError as error:
                self.complain(f"A gripper command is ignored. {error}")
        for command in commands:
            try:
                self._simulated.command(activations_of(command, self._arm))
            except SureReachError as error:
                self.complain(f"A motor command is ignored. {error}")
            self._simulated.advance(elapsed / len(commands))
            self._status_due = now + _END_OF_COMMANDS
        if not commands:
            self._simulated.advance(elapsed)

    def _publish_status(self) -> None:
        self._advance()  # the setpoint must hold every command that has come
        drive = self._simulated.status()
        self._status.publish(drive_message(drive, "arm_simulation", self.instance))


def typed_posture(text: str, arm: Arm) -> Floats:
    posture = typed_numbers(text)
    fits = len(posture) == len(arm.joints)
    if not fits or (posture < arm.lower).any() or (posture > arm.upper).any():
        ranges = (f"{joint.name} {joint.lower:.3g} to {joint.upper:.3g}" for joint in arm.joints)
        raise SureReachError(
            f"The parameter start must give a position for each joint ({', '.join(ranges)}), "
            f"not {text!r:.80}."
        )
    return posture


def typed_side_joints(text: str, arm: Arm) -> dict[str, float]:
    joints, positions = side_joints_of(arm), {}
    for name, _, number in (item.partition("=") for item in text.split(",") if text.strip()):
        joint = joints.get(name.strip())
        try:
            position = float(number)
        except ValueError:
            position = np.nan
        if joint is None or not (np.isfinite(position) and joint.lower <= position <= joint.upper):
            ranges = (f"{at.name} {at.lower:.3g} to {at.upper:.3g}" for at in joints.values())
            raise SureReachError(
                "The parameter side_start must give positions, as in `name=0.1`, for side joints "
                f"({', '.join(ranges) or 'the arm has none'}), not {text!r:.80}."
            )
        positions[joint.name] = position
    return positions


def main() -> int:
    return run(ArmSimulation)
