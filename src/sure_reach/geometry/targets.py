"""Where a target puts the hand."""

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.task.targets import HandTarget, Target


def position_of(target: Target, body: Body) -> Floats:
    return target.position if isinstance(target, HandTarget) else body.hand_position(target.posture)
