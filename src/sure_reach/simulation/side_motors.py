"""The motors of the joints off the chain, of which a gripper's are weak."""

from collections.abc import Mapping

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.side_joints import gripper_of, robot_of, side_joints_of
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError
from sure_reach.simulation.client import Client
from sure_reach.simulation.drive import POSITION_GAIN, TIME_STEP
from sure_reach.simulation.multibody import Multibody
from sure_reach.task.values import finite_number

_GRIP_FORCE = 20.0  # newtons at a finger's tip
_OTHER_FORCE = 1e4
_TOP_SPEED = 2.0  # of the fingers, in travels a second
_PRESSING = 0.001  # of the travel, between the fingers and their setpoint


class SideMotors:
    """PyBullet ignores `<mimic>`, so each mimic has a motor, and fingers wait for each other."""

    def __init__(
        self, client: Client, multibody: Multibody, arm: Arm, start: Mapping[str, float]
    ) -> None:
        self._client, self._id, self._arm = client, multibody.id, arm
        self._indices, self.names = list(multibody.sides.values()), list(multibody.sides)
        robot, self._gripper = robot_of(arm), gripper_of(arm)
        joints = [robot.joints[name] for name in self.names]
        self._free = side_joints_of(arm)
        self._setpoints = {name: robot.rest_position(at) for name, at in self._free.items()}
        self.move_to(start)
        leaders = [*arm.joint_names, *self._free]
        self._leaders = [leaders.index(joint.leader) for joint in joints]
        self._multipliers = np.array([joint.multiplier for joint in joints])
        self._offsets = np.array([joint.offset for joint in joints])
        self._forces = np.full(len(joints), _OTHER_FORCE)
        self._fingers = [  # for each of the gripper's joints, the columns that it leads
            np.flatnonzero([at.leader == name and at.multiplier != 0 for at in joints])
            for name in (self._gripper.joints if self._gripper else ())
        ]
        self.finger_parts: set[int] = set()
        for column in (at for columns in self._fingers for at in columns):
            levers = {at: multibody.levers[at][len(arm.joints) + column] for at in multibody.parts}
            self._forces[column] = _GRIP_FORCE * max([0.02, *levers.values()])
            self.finger_parts |= {at for at, lever in levers.items() if lever}
            leader = self._free[joints[column].leader]
            ends = self._multipliers[column] * np.clip([leader.lower, leader.upper], -1e3, 1e3)
            low, high = np.sort(ends + self._offsets[column])
            client.changeDynamics(
                *(self._id, self._indices[column]),
                jointLowerLimit=low,
                jointUpperLimit=high,
                jointLimitForce=_OTHER_FORCE,
            )
        self.positions, self.velocities = np.zeros((2, len(joints)))
        self._stops: Floats | None = None

    def place(self, link_motions: Floats) -> None:
        """Put the joints at their setpoints, given the arm's own."""
        self.positions = self._goals(link_motions)
        for index, position in zip(self._indices, self.positions, strict=True):
            self._client.resetJointState(self._id, index, position)

    def move_to(self, setpoints: Mapping[str, float]) -> None:
        for name, position in setpoints.items():
            if (joint := self._free.get(name)) is None:
                raise SureReachError(
                    f"The arm has no side joint {name!r:.80} that moves by itself; it has "
                    f"{', '.join(self._free) or 'none'}."
                )
            position = finite_number(f"The position of {name}", position)
            self._setpoints[name] = min(max(position, joint.lower), joint.upper)

    def drive(self, link_motions: Floats) -> None:
        """Set the motors for the next step."""
        if not self.names:
            return
        goals = self._goals(link_motions)
        for columns in self._fingers:
            multipliers, offsets = self._multipliers[columns], self._offsets[columns]
            if self._stops is not None:
                goals[columns] = self._stops[columns]
                continue
            here = (self.positions[columns] - offsets) / multipliers
            leash = self._travel * _TOP_SPEED * TIME_STEP / POSITION_GAIN
            low, high = sorted((here.max() - leash, here.min() + leash))
            wanted = (goals[columns[0]] - offsets[0]) / multipliers[0]
            goals[columns] = multipliers * min(max(wanted, low), high) + offsets
        self._client.setJointMotorControlArray(
            *(self._id, self._indices, self._client.POSITION_CONTROL),
            targetPositions=goals.tolist(),
            forces=self._forces.tolist(),
            positionGains=[POSITION_GAIN] * len(goals),
        )

    def read(self) -> None:
        """Call it after each step."""
        if self.names:
            states = self._client.getJointStates(self._id, self._indices)
            self.positions, self.velocities = np.array([state[:2] for state in states]).T

    @property
    def setpoints(self) -> dict[str, float]:
        return dict(self._setpoints)

    @property
    def opening(self) -> float:
        """The fingers', as a share of their travel."""
        return self._opening_of(dict(zip(self.names, self.positions.tolist(), strict=True)))

    @property
    def is_closing(self) -> bool:
        """Whether the fingers close, or would if they could."""
        return self._opening_of(self._setpoints) < self.opening - _PRESSING

    @property
    def is_opening(self) -> bool:
        return self._opening_of(self._setpoints) > self.opening + _PRESSING

    def stop_fingers(self, is_stopped: bool) -> None:
        """Keep them where they are, in place of the object that they hold."""
        self._stops = self.positions.copy() if is_stopped else None

    @property
    def _travel(self) -> float:
        return self._gripper.upper - self._gripper.lower if self._gripper else 0.0

    def _opening_of(self, positions: Mapping[str, float]) -> float:
        if (gripper := self._gripper) is None:
            return 0.0
        gap = sum(positions[name] for name in gripper.joints) / len(gripper.joints) - gripper.closed
        return (gap if gripper.closed == gripper.lower else -gap) / self._travel

    def _goals(self, link_motions: Floats) -> Floats:
        leaders = np.append(link_motions, list(self._setpoints.values()))
        return self._multipliers * leaders[self._leaders] + self._offsets
