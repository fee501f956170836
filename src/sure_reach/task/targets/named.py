"""A posture that the SRDF names."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.task.failure import RejectedError
from sure_reach.task.regions import JointRegion, Target
from sure_reach.task.values import checked_name


class NamedTarget(Target):
    """A `group_state` of the SRDF, or one of `defaults`, which every arm has."""

    key = "named"
    defaults: ClassVar[dict[str, Callable[[Body], Floats]]] = {}

    def __init__(self, named: str) -> None:
        self.named = checked_name("A posture's name", named)

    def region(self, body: Body) -> JointRegion:
        name, joints = self.named, set(body.arm.joint_names)
        stated = {key: state for key, state in body.arm.named_postures.items() if joints & {*state}}
        if name in stated:
            if missing := sorted(joints - {*stated[name]}):
                raise RejectedError(f"The SRDF's posture {name!r} lacks {', '.join(missing)}.")
            return JointRegion(np.array([stated[name][joint] for joint in body.arm.joint_names]))
        if name in self.defaults:
            return JointRegion(self.defaults[name](body))
        known = ", ".join(sorted({*stated, *self.defaults}))
        raise RejectedError(f"The arm has no posture named {name!r:.80}; it has {known}.")
