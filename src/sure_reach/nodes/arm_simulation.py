"""The node around the arm in PyBullet."""

import time

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from sure_reach.arm.description import Arm
from sure_reach.arm.frames import side_joint_positions
from sure_reach.arrays import Floats
from sure_reach.control.signals import Drive, DriveState
from sure_reach.errors import SureReachError, require_extra
from sure_reach.geometry.postures import resting_posture
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.base.parameters import MODEL, SEED, Parameter
from sure_reach.nodes.base.runtime import BaseNode, run
from sure_reach.nodes.drives.simulated_faults import FAULT_PARAMETERS, truth_of
from sure_reach.nodes.messages.basics import point_message
from sure_reach.nodes.messages.joints import activations_of, joint_state_message
from sure_reach.nodes.messages.statuses import drive_message

PARAMETERS = (
    MODEL,
    Parameter(
        "start",
        "",
        "The first posture, as in `0.3, -1.2, 0`. Empty means a free one near mid-range.",
    ),
    Parameter("tracker", True, "Whether `hand_position` is published.", live=True),
    SEED,
    *FAULT_PARAMETERS,
)

_PERIOD = 0.012  # three physics steps
_STATUS_PERIOD = 0.1
_LONGEST_CATCH_UP = 0.25  # seconds; after a longer pause, simulated time falls behind


class ArmSimulation(BaseNode):
    def __init__(self) -> None:
        super().__init__("arm_simulation", PARAMETERS)
        require_extra("pybullet", "sim")
        from sure_reach.simulation.arm import SimulatedArm

        body = model_at(self.values["model"]).body
        self._arm, self._side_joints = body.arm, side_joint_positions(body.arm)
        truth, faults = truth_of(body, self.values)
        typed = self.values["start"]
        start = typed_posture(typed, body.arm) if typed else resting_posture(body)
        self._simulated = SimulatedArm(truth, start, faults, self.values["seed"])
        self._tracker_frame = truth.tracker_frame or body.arm.root
        self._commands = Inbox(self, JointState, "motor_commands", qos.LOSSLESS)
        self._joint_states = self.create_publisher(JointState, "joint_states", qos.RELIABLE)
        self._hand = self.create_publisher(PointStamped, "hand_position", qos.RELIABLE)
        self._status = self.create_publisher(DiagnosticStatus, "drive_status", qos.RELIABLE)
        self._advanced_at = time.monotonic()
        self.every(_PERIOD, self._cycle)
        self.every(_STATUS_PERIOD, self._publish_status)

    def _cycle(self) -> None:
        self._advance()
        stamp, sides = self.stamp(), self._side_joints
        self._joint_states.publish(
            joint_state_message(
                [*self._arm.joint_names, *sides],
                np.append(self._simulated.posture(), list(sides.values())),
                stamp,
                np.append(self._simulated.velocities(), np.zeros(len(sides))),
            )
        )
        if self.values["tracker"] and (hand := self._simulated.tracked_hand()) is not None:
            header = Header(stamp=stamp, frame_id=self._tracker_frame)
            self._hand.publish(PointStamped(header=header, point=point_message(hand)))

    def _advance(self) -> None:
        """Commands that have piled up share the time, so that the arm keeps to their path."""
        now, commands = time.monotonic(), self._commands.take()
        elapsed, self._advanced_at = min(now - self._advanced_at, _LONGEST_CATCH_UP), now
        for command in commands:
            try:
                self._simulated.command(activations_of(command, self._arm))
            except SureReachError as error:
                self.complain(f"A motor command is ignored. {error}")
            self._simulated.advance(elapsed / len(commands))
        if not commands:
            self._simulated.advance(elapsed)

    def _publish_status(self) -> None:
        self._advance()  # the setpoint must hold every command that has come
        drive = Drive(DriveState.ENABLED, setpoint=self._simulated.setpoint)
        self._status.publish(drive_message(drive, "arm_simulation", self.instance))


def typed_posture(text: str, arm: Arm) -> Floats:
    try:
        posture = np.array(text.replace(",", " ").split(), dtype=float)
    except ValueError:
        posture = np.empty(0)
    fits = len(posture) == len(arm.joints) and np.isfinite(posture).all()
    if not fits or (posture < arm.lower).any() or (posture > arm.upper).any():
        ranges = (f"{joint.name} {joint.lower:.3g} to {joint.upper:.3g}" for joint in arm.joints)
        raise SureReachError(
            f"The parameter start must give a position for each joint ({', '.join(ranges)}), "
            f"not {text!r:.80}."
        )
    return posture


def main() -> int:
    return run(ArmSimulation)
