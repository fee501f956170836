"""MoveIt's error codes, and the error that carries one."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from sure_reach.errors import SureReachError
from sure_reach.task.failure import StoppedError


class Code(IntEnum):
    """Those of `MoveItErrorCodes` that we give."""

    SUCCESS = 1
    FAILURE = 99999
    PLANNING_FAILED = -1
    INVALID_MOTION_PLAN = -2
    MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE = -3
    CONTROL_FAILED = -4
    PREEMPTED = -7
    START_STATE_IN_COLLISION = -10
    START_STATE_VIOLATES_PATH_CONSTRAINTS = -11
    GOAL_IN_COLLISION = -12
    GOAL_VIOLATES_PATH_CONSTRAINTS = -13
    GOAL_CONSTRAINTS_VIOLATED = -14
    INVALID_GROUP_NAME = -15
    INVALID_GOAL_CONSTRAINTS = -16
    INVALID_ROBOT_STATE = -17
    INVALID_LINK_NAME = -18
    FRAME_TRANSFORM_FAILURE = -21
    COLLISION_CHECKING_UNAVAILABLE = -22
    COMMUNICATION_FAILURE = -25
    NO_IK_SOLUTION = -31


class MoveItError(SureReachError):
    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(reason)
        self.code = code


@contextmanager
def refusing(code: Code) -> Iterator[None]:
    """An error within gets this code, unless it has one or the controller is lost."""
    try:
        yield
    except MoveItError:
        raise
    except StoppedError as error:
        raise MoveItError(Code.COMMUNICATION_FAILURE, str(error)) from error
    except SureReachError as error:
        raise MoveItError(code, str(error)) from error
