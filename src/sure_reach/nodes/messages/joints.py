"""The topics whose type is `JointState`: `joint_states`, and motor and gripper commands."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from sure_reach.arm.description import Arm
from sure_reach.arm.muscles import muscle_names
from sure_reach.arm.side_joints import Gripper
from sure_reach.arrays import Floats
from sure_reach.control.signals import GripCommand
from sure_reach.errors import SureReachError
from sure_reach.nodes.messages.basics import nanoseconds_of


def joint_state_message(
    names: Sequence[str], positions: Floats, stamp: Time, velocities: Floats | None = None
) -> JointState:
    return JointState(
        header=Header(stamp=stamp),
        name=list(names),
        position=positions.tolist(),
        velocity=[] if velocities is None else velocities.tolist(),
    )


def positions_of(message: JointState) -> dict[str, float]:
    """By joint name. It is empty if names and positions don't pair up."""
    if len(message.name) != len(message.position):
        return {}
    return dict(zip(message.name, message.position, strict=True))


class PostureReader:
    """Gathers postures from messages with joints in any order, others' joints, or only some."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = tuple(names)
        self._fresh: dict[str, float] = {}
        self.stamp = Time()  # of the message that completed the last posture

    @property
    def missing(self) -> list[str]:
        """The joints that the next posture still waits for."""
        return [name for name in self._names if name not in self._fresh]

    def read(self, messages: Sequence[JointState]) -> Floats | None:
        """The newest posture that these complete, NaN included.

        Every joint has been reported anew since the posture before, so a joint that falls silent
        ends the postures. So does a sender that repeats a message, stamp and all.
        """
        newest = None
        for message in messages:
            positions = positions_of(message)
            self._fresh.update((name, positions[name]) for name in self._names if name in positions)
            if len(self._fresh) == len(self._names):
                if message.header.stamp != self.stamp or not nanoseconds_of(self.stamp):
                    newest = self._fresh
                self._fresh, self.stamp = {}, message.header.stamp
        return None if newest is None else np.array([newest[name] for name in self._names])


def command_message(arm: Arm, activations: Floats, stamp: Time) -> JointState:
    return JointState(
        header=Header(stamp=stamp), name=muscle_names(arm), effort=activations.tolist()
    )


def grip_message(gripper: Gripper, command: GripCommand, reading_stamp: Time) -> JointState:
    """The command's number travels in `frame_id`."""
    return JointState(
        header=Header(stamp=reading_stamp, frame_id=str(command.number)),
        name=list(gripper.joints),
        position=[command.position] * len(gripper.joints),
    )


def grip_of(message: JointState, gripper: Gripper | None) -> GripCommand:
    """An arm with no gripper takes any names, so that its drive can say why nothing moves."""
    positions, number = positions_of(message), message.header.frame_id
    if not (number.isdecimal() and len(number) <= 40 and int(number) > 0):
        raise SureReachError(f"Its frame_id must be a number above 0, not {number!r:.80}.")
    names = gripper.joints if gripper else tuple(positions)
    if set(positions) != set(names) or len(set(positions.values())) != 1:
        raise SureReachError(f"It must have one position, for {' and '.join(names) or 'a joint'}.")
    if not np.isfinite(position := positions[names[0]]):
        raise SureReachError(f"Its position must be finite, not {position}.")
    return GripCommand(int(number), position)


def activations_of(message: JointState, arm: Arm) -> Floats:
    """(2 * joints,). A muscle that the message leaves out rests."""
    muscles = muscle_names(arm)
    if len(message.name) != len(message.effort):
        raise SureReachError("A motor command needs one effort for each name.")
    given = dict(zip(message.name, message.effort, strict=True))
    for name, activation in given.items():
        if name not in muscles:
            raise SureReachError(
                f"The arm has no muscle {name!r:.80}; its muscles are {', '.join(muscles)}."
            )
        if not 0 <= activation <= 1:
            raise SureReachError(f"The activation of {name} must be from 0 to 1, not {activation}.")
    return np.array([given.get(name, 0.0) for name in muscles])
