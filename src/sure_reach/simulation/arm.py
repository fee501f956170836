"""An arm in PyBullet, moved only by force-limited motors."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.arm.muscles import muscle_gains, step_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import GRAVITY
from sure_reach.control import signals
from sure_reach.control.fingers import Fingers
from sure_reach.simulation.client import Client
from sure_reach.simulation.contacts import Contact, Contacts
from sure_reach.simulation.drive import POSITION_GAIN, TIME_STEP, Drive
from sure_reach.simulation.imperfections import (
    PERFECT,
    Imperfections,
    encoder_readings,
    tracker_samples,
)
from sure_reach.simulation.layout import Layout
from sure_reach.simulation.masses import motor_forces
from sure_reach.simulation.multibody import Multibody
from sure_reach.simulation.objects import Objects
from sure_reach.simulation.side_motors import SideMotors
from sure_reach.task.shapes.obstacle import Primitive, primitives_of
from sure_reach.task.task import Term
from sure_reach.task.values import finite_vector

LEASH = 0.3  # radians by which muscle commands can put the setpoint ahead of a joint
_STILL = 1e-10  # radians or metres in one step
_FALLING_ASLEEP = 50  # steps


class SimulatedArm:
    """`body` is the truth, as from `true_body`; `imperfections` adds sensors' and servos' faults.

    Obstacles stop the arm. Its own links pass through each other, and `contacts` reports it.
    `side_joints` has start positions for those that are not to be at rest.
    """

    def __init__(
        self,
        body: Body,
        start: ArrayLike,
        imperfections: Imperfections = PERFECT,
        seed: int = 0,
        side_joints: Mapping[str, float] | None = None,
    ) -> None:
        self.body, self._imperfections = body, imperfections
        self._rng = np.random.default_rng([seed, 2])
        self._drive = Drive(body, imperfections, self._posture("The start", start))
        self._client = client = Client()
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=TIME_STEP,
            numSolverIterations=200,
            solverResidualThreshold=1e-12,
            enableFileCaching=0,
        )
        self._multibody = Multibody(client, body)
        self._id, self._joints = self._multibody.id, self._multibody.joints
        self._forces = motor_forces(body).tolist()
        for joint, position in zip(self._joints, self._drive.link_goal, strict=True):
            client.resetJointState(self._id, joint, position)
        self._sides = SideMotors(client, self._multibody, body.arm, side_joints or {})
        self._sides.place(self._drive.link_goal)
        self._fingers = Fingers(body.arm)
        self._fingers.observe(0.0, self.side_positions())
        self._objects = Objects(client, self._multibody, self._sides, body.chain.hand)
        self._contacts = Contacts(client, self._multibody, self._objects)
        self._positions = self._multibody.positions()
        self._levers = np.max(list(self._multibody.levers.values()), axis=0)
        self._push, self._push_ends = np.zeros(3), 0.0
        self._steps, self._due, self._still_steps = 0, 0.0, 0
        self._setpoints: object = None  # the arm's and the side joints', in the last step
        self._seen: tuple[Floats, Floats] | None = None  # by the tracker, since physics last ran
        lag_steps = round(max(body.tracker_lag, 0.0) / TIME_STEP)
        self._past_poses = deque([self._last_segment()], maxlen=lag_steps + 1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.disconnect()

    @property
    def time(self) -> float:
        return self._steps * TIME_STEP

    @property
    def setpoint(self) -> Floats:
        return self._drive.setpoint.copy()

    def command(self, activations: ArrayLike) -> None:
        """Add one step of the muscles to the setpoint."""
        arm = self.body.arm
        pulls = finite_vector("A motor command", activations, 2 * len(arm.joints)).clip(0, 1)
        here, leash = self._readings(), LEASH * arm.joint_scales
        setpoint = self._drive.setpoint + step_of(pulls, muscle_gains(arm))
        self.move_to(np.clip(setpoint, here - leash, here + leash))

    def move_to(self, setpoint: ArrayLike) -> None:
        """Give the motors positions, which they approach within their speed limits."""
        arm = self.body.arm
        self._drive.setpoint = self._posture("A setpoint", setpoint).clip(arm.lower, arm.upper)

    def push(self, force: ArrayLike, seconds: float) -> None:
        """Press on the hand, with newtons in the root frame."""
        self._push, self._push_ends = finite_vector("A push", force, 3), self.time + seconds

    def grip(self, command: signals.GripCommand) -> None:
        """Repeat it until `status` has it done, or the fingers halt."""
        self._fingers.take(self.time, command)

    def status(self) -> signals.Drive:
        enabled = signals.Drive(signals.DriveState.ENABLED, setpoint=self.setpoint)
        return self._fingers.added_to(enabled)

    def move_side_joints(self, setpoints: Mapping[str, float]) -> None:
        """Their mimics follow. Fingers have limited force, and close on what is between them."""
        self._sides.move_to(setpoints)

    def set_obstacles(
        self, obstacles: Iterable[Term] | Layout, held: Sequence[Primitive] = ()
    ) -> None:
        """Replace the scene, of which `held` is the part in the hand's frame.

        That only keeps those objects where they really are, also once the scene has them released.
        """
        layout = obstacles if isinstance(obstacles, Layout) else Layout(primitives_of(obstacles))
        self._objects.show(layout, held)
        self._still_steps = 0

    def advance(self, seconds: float) -> None:
        """Let time pass. What is left of a physics step is carried over to the next call."""
        self._due += seconds
        while self.time + TIME_STEP <= self._due + 1e-9:
            self._step()

    def posture(self) -> Floats:
        """What the encoders report."""
        return encoder_readings(self._readings(), self.body, self._imperfections)

    def velocities(self) -> Floats:
        states = self._client.getJointStates(self._id, self._joints)
        return np.array([state[1] for state in states]) / self.body.chain.gains

    def side_positions(self) -> dict[str, float]:
        """Of all moving joints off the chain, mimics included."""
        return dict(zip(self._sides.names, self._sides.positions.tolist(), strict=True))

    def side_velocities(self) -> dict[str, float]:
        return dict(zip(self._sides.names, self._sides.velocities.tolist(), strict=True))

    def hand_pose(self) -> Floats:
        """The truth, 4 x 4 in the root frame."""
        return self.body.hand_on(self._last_segment())

    def tracked(self) -> tuple[Floats, Floats] | None:
        """The position and quaternion that the tracker reports; None if it has lost the marker."""
        if self._seen is not None and self._is_asleep and not self._imperfections.is_tracker_random:
            return self._seen
        last = self._past_poses[0] if self.body.tracker_lag > 0 else self._last_segment()
        marker = self.body.marker_on(last[None])
        (position,), (turn,) = tracker_samples(marker, self.body, self._imperfections, self._rng)
        self._seen = None if np.isnan(position).any() else (position, turn)
        return self._seen

    def objects(self) -> list[Primitive]:
        """The obstacles' parts, where they really are in the root frame."""
        return self._objects.parts()

    def moved_objects(self) -> list[Primitive]:
        """Those of them that may not be where the scene has them."""
        return self._objects.own_parts()

    def held(self) -> list[str]:
        """The names of the objects that the fingers really hold."""
        return list(self._objects.held)

    def contacts(self) -> list[Contact]:
        """Where a moving link or a held object overlaps an obstacle, or a link that it must not."""
        return self._contacts.now()

    def take_contacts(self) -> list[Contact]:
        """The same for every step since the last call. The first call begins the watch."""
        return self._contacts.take()

    def _step(self) -> None:
        self._fingers.step(self.time)
        self._sides.move_to(self._fingers.setpoints)
        setpoints = self._drive.setpoint.tolist(), self._sides.setpoints
        if setpoints != self._setpoints or self.time < self._push_ends or self._objects.moving:
            self._setpoints, self._still_steps = setpoints, 0
        changes = np.zeros(len(self._positions)) if self._is_asleep else self._step_physics()
        self._steps += 1
        self._fingers.observe(self.time, self.side_positions())
        self._contacts.step(changes)
        self._objects.step(self.time, float(self._levers @ changes))
        if self.body.tracker_lag > 0:
            self._past_poses.append(self._last_segment())

    @property
    def _is_asleep(self) -> bool:
        """Whether all has stood still for so long that a step of physics would change nothing."""
        return self._still_steps > _FALLING_ASLEEP + len(self._past_poses)

    def _step_physics(self) -> Floats:
        """Returns how far each joint has moved."""
        client, goal = self._client, self._drive.link_goal
        self._drive.step()
        client.setJointMotorControlArray(
            self._id,
            self._joints,
            client.POSITION_CONTROL,
            targetPositions=self._drive.link_goal.tolist(),
            forces=self._forces,
            positionGains=[POSITION_GAIN] * len(self._joints),
        )
        self._sides.drive(self._drive.link_goal)
        if self.time < self._push_ends:
            hand = self.hand_pose()[:3, 3]
            client.applyExternalForce(
                self._id, self._joints[-1], self._push, hand, client.WORLD_FRAME
            )
        client.stepSimulation()
        self._sides.read()
        before, self._positions = self._positions, self._multibody.positions()
        changes = np.abs(self._positions - before)
        is_still = changes.max() < _STILL and np.abs(self._drive.link_goal - goal).max() < _STILL
        self._still_steps, self._seen = (self._still_steps + 1) * bool(is_still), None
        return changes

    def _last_segment(self) -> Floats:
        return self._multibody.pose_of(self._joints[-1])

    def _posture(self, what: str, values: ArrayLike) -> Floats:
        return finite_vector(what, values, len(self.body.arm.joints))

    def _readings(self) -> Floats:
        return self._drive.readings(self._positions[: len(self._joints)])
