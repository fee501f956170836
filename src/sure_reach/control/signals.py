"""What goes into the executor and what comes out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from sure_reach.arrays import Floats
from sure_reach.task.failure import ReachError, RejectedError, State
from sure_reach.task.follow import MAX_WAYPOINTS
from sure_reach.task.regions import PostureSet
from sure_reach.task.task import Term
from sure_reach.task.values import finite_number

if TYPE_CHECKING:  # the bridge loads no planner
    from sure_reach.planners.sequence.posture_sets import StepSets
    from sure_reach.task.request import KeptPlan

OLDEST_READING = 0.25  # seconds, from which hardware may still be moved
# Seconds. Fast DDS can hold a process up for 0.33 s, twice in a row, when another one joins.
LONGEST_SILENCE = 0.75
CLIENT_TIMEOUT = 1.0  # seconds without a heartbeat, after which a client's request is stopped
CANCELLED = "The request was cancelled."
CLIENT_GONE = "The program that sent the request has ended, or fallen silent."


@dataclass(frozen=True)
class Settings:
    """The user's choices. Speeds are in rad/s; a prismatic joint gets a quarter of that in m/s."""

    period: float = 0.02  # seconds between steps
    tolerance: float = 0.001  # metres; widened where the model or the encoders demand it
    turn_tolerance: float = 0.01  # radians; likewise
    max_joint_speed: float = 1.5
    max_joint_acceleration: float = 6.0
    max_joint_jerk: float = 500.0
    max_hand_speed: float = 1.5  # m/s
    reading_timeout: float = LONGEST_SILENCE  # without a joint reading, before a reach is stopped
    stall_timeout: float = 2.0  # seconds without progress before a reach is stalled
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "seed" and finite_number(f"The {name}", value) <= 0:
                raise RejectedError(f"The {name} must be above 0, not {value:g}.")


class DriveState(StrEnum):
    ENABLED = "enabled"
    DISABLED = "disabled"
    FAULT = "fault"


@dataclass(frozen=True, eq=False)
class Drive:
    """What the simulator or the hardware bridge says of itself, ten times a second."""

    state: DriveState
    reason: str = ""
    max_joint_speed: float = float("inf")  # in the units of Settings
    max_joint_acceleration: float = float("inf")
    max_hand_speed: float = float("inf")
    setpoint: Floats | None = None  # the posture that it holds the arm at, if it has sent one
    hardware: bool = False  # it follows the path ahead in real time, not one command at a time
    missed: int = 0  # how often it has left the path ahead, because that was lost or late
    halts: int = 0  # how often it has ceased to be enabled
    moving: bool = False  # its setpoint is not yet known to rest
    scaling: float = 1.0  # how fast its driver plays a path ahead; 1 is as timed
    lag: float = 0.0  # seconds of the path ahead by which it is further behind than it should be
    unfollowed: str = ""  # a joint, if the last miss was since it stood as its setpoint moved
    source: str = ""  # its node's name
    instance: str = ""  # random for each start of that node
    no_gripper: str = "The drive moves no gripper."  # why not; empty if it does
    grip: int = 0  # the number of the last `GripCommand` that it has taken up
    gripping: bool = False  # its fingers have yet to arrive, or to come to rest on something
    grip_fault: str = ""  # why that command failed, if it did


@dataclass(frozen=True)
class GripCommand:
    """It is repeated each cycle until the drive has done it. If that ends sooner, the fingers halt.

    Once it is done, the drive keeps to `position` until the next one, also against an object.
    """

    number: int  # above 0, and another for each grip
    position: float


@dataclass(frozen=True, eq=False)
class Answer:
    """A request as it comes from the posture memory: with its postures, or why there are none."""

    stamp: int  # the sender's number for it; in ROS its time in nanoseconds
    outcome: "PostureSet | StepSets | KeptPlan | ReachError | None"  # None withdraws a next target
    halts: int | None = None  # how many of the executor's halts it is known to follow
    id: str = ""  # the sender's name for it, if it gave one
    terms: tuple[Term, ...] = ()
    seed: int | None = None
    client: str = ""  # whose heartbeat must go on for as long as the request does


@dataclass(frozen=True)
class Report:
    """A change of state. `target_id` is the request's stamp, or 0 if none is meant."""

    state: State
    target_id: int = 0
    reason: str = ""
    error: float = float("nan")  # metres between hand and target
    tolerance: float = float("nan")
    id: str = ""
    search: str = ""  # which found the latest plan
    step: int | None = None  # of a request with steps, the index of the one under way or at fault
    details: Mapping[str, Any] = field(default_factory=dict)  # as `ReachError` has them


@dataclass(frozen=True, eq=False)
class PathAhead:
    """Setpoints from the present one, at time 0, to rest on the checked path."""

    times: Floats  # (points,), seconds
    postures: Floats  # (points, joints)
    velocities: Floats  # (points, joints); the last row is zero

    def sampled(self) -> "PathAhead":
        """Evenly, with both ends, if it is too long for a message or for a `Follow`."""
        last = len(self.times) - 1
        stride = max(math.ceil(last / (MAX_WAYPOINTS - 1)), 1)
        rows = [*range(0, last, stride), last]
        return PathAhead(self.times[rows], self.postures[rows], self.velocities[rows])


class TakenUp(NamedTuple):
    """A plan, for display."""

    stamp: int
    trajectory: PathAhead | None  # None as a later stretch of the same plan begins
    goals: PostureSet


@dataclass(frozen=True, eq=False)
class Step:
    """One cycle's output. Both forms of the movement are None while the setpoint rests."""

    activations: Floats | None = None  # (2 * joints,), the motor command
    path_ahead: PathAhead | None = None
    reports: list[Report] = field(default_factory=list)
    plan: TakenUp | None = None
    grip: GripCommand | None = None
