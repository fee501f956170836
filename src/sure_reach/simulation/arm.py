"""An arm in PyBullet, moved only by force-limited motors."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from sure_reach.arm.muscles import muscle_gains, step_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.kinematics import GRAVITY
from sure_reach.simulation.client import Client
from sure_reach.simulation.drive import TIME_STEP, Drive
from sure_reach.simulation.imperfections import (
    PERFECT,
    Imperfections,
    encoder_readings,
    tracker_samples,
)
from sure_reach.simulation.masses import motor_forces
from sure_reach.simulation.multibody import Multibody, add_primitive
from sure_reach.task.shapes.obstacle import primitives_of
from sure_reach.task.task import Term
from sure_reach.task.values import finite_vector

LEASH = 0.3  # radians by which muscle commands can put the setpoint ahead of a joint
_POSITION_GAIN = 0.4  # the share of its error that a motor makes up in one step


class Contact(NamedTuple):
    link: str
    other: str  # an obstacle's or another link's name
    depth: float


class SimulatedArm:
    """`body` is the truth, as from `true_body`; `imperfections` adds sensors' and servos' faults.

    Obstacles stop the arm. Its own links pass through each other, and `contacts` reports it.
    """

    def __init__(
        self,
        body: Body,
        start: ArrayLike,
        imperfections: Imperfections = PERFECT,
        seed: int = 0,
    ) -> None:
        self.body, self._imperfections = body, imperfections
        self._rng = np.random.default_rng([seed, 2])
        self._drive = Drive(body, imperfections, self._posture("The start", start))
        self._client = client = Client()
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=TIME_STEP, numSolverIterations=200, solverResidualThreshold=1e-12
        )
        self._multibody = Multibody(client, body)
        self._id, self._joints = self._multibody.id, self._multibody.joints
        self._forces = motor_forces(body).tolist()
        for joint, position in zip(self._joints, self._drive.link_goal, strict=True):
            client.resetJointState(self._id, joint, position)
        self._obstacles: dict[int, str] = {}
        self._push, self._push_ends = np.zeros(3), 0.0
        self._steps, self._due = 0, 0.0
        lag_steps = round(max(body.tracker_lag, 0.0) / TIME_STEP)
        self._past_hands = deque([self.hand_pose()[:3, 3]], maxlen=lag_steps + 1)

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

    def set_obstacles(self, obstacles: Iterable[Term]) -> None:
        """Replace all obstacles."""
        for index in self._obstacles:
            self._client.removeBody(index)
        self._obstacles = {
            add_primitive(self._client, part): part.name for part in primitives_of(obstacles)
        }

    def advance(self, seconds: float) -> None:
        """Let time pass. What is left of a physics step is carried over to the next call."""
        self._due += seconds
        while self.time + TIME_STEP <= self._due + 1e-9:
            self._step()

    def posture(self) -> Floats:
        """What the encoders report."""
        return encoder_readings(self._readings(), self.body, self._imperfections)

    def velocities(self) -> Floats:
        return self._joint_states(1) / self.body.chain.gains

    def hand_pose(self) -> Floats:
        """The truth, 4 x 4 in the root frame."""
        state = self._client.getLinkState(self._id, self._joints[-1], computeForwardKinematics=True)
        segment = np.eye(4)
        segment[:3, 3], segment[:3, :3] = state[4], Rotation.from_quat(state[5]).as_matrix()
        return self.body.hand_on(segment)

    def tracked_hand(self) -> Floats | None:
        """What the tracker reports, in its own frame; None if it has lost the marker."""
        hand = self._past_hands[0] if self.body.tracker_lag > 0 else self.hand_pose()[:3, 3]
        seen = tracker_samples(hand[None], self.body, self._imperfections, self._rng)[0]
        return None if np.isnan(seen).any() else seen

    def contacts(self) -> list[Contact]:
        """Where a moving link overlaps an obstacle, or a link that it must not touch, now."""
        parts, closest = self._multibody.parts, self._client.getClosestPoints
        found = [
            Contact(parts[point[3]].name, name, -point[8])
            for index, name in self._obstacles.items()
            for point in closest(self._id, index, 0.0)
            if parts[point[3]].segment
        ]
        return found + [
            Contact(parts[one].name, parts[other].name, -point[8])
            for one, other in self._multibody.checked_parts
            for point in closest(self._id, self._id, 0.0, one, other)
        ]

    def _step(self) -> None:
        client = self._client
        self._drive.step()
        client.setJointMotorControlArray(
            self._id,
            self._joints,
            client.POSITION_CONTROL,
            targetPositions=self._drive.link_goal.tolist(),
            forces=self._forces,
            positionGains=[_POSITION_GAIN] * len(self._joints),
        )
        if self.time < self._push_ends:
            hand = self.hand_pose()[:3, 3]
            client.applyExternalForce(
                self._id, self._joints[-1], self._push, hand, client.WORLD_FRAME
            )
        client.stepSimulation()
        self._steps += 1
        if self.body.tracker_lag > 0:
            self._past_hands.append(self.hand_pose()[:3, 3])

    def _posture(self, what: str, values: ArrayLike) -> Floats:
        return finite_vector(what, values, len(self.body.arm.joints))

    def _readings(self) -> Floats:
        return self._drive.readings(self._joint_states(0))

    def _joint_states(self, field: int) -> Floats:
        states = self._client.getJointStates(self._id, self._joints)
        return np.array([state[field] for state in states])
