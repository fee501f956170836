"""The posture memory's answers, as the controller receives them."""

import math
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import PointCloud2

from sure_reach.arm.description import Arm
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.goals import (
    Answer,
    SupersededError,
    answer_of_goals,
    answer_of_refusal,
)
from sure_reach.task.failure import RejectedError

_LONGEST_OVERTAKING = 0.5  # seconds; a restarted posture memory, which counts anew, takes longer


class Answers:
    """They come on three topics, so one can overtake another. This restores their order."""

    def __init__(self, node: BaseNode, arm: Arm, on_goals: Callable[[], object]) -> None:
        self._node, self._arm = node, arm
        self._goals = Inbox(node, PointCloud2, "goal_postures", qos.RELIABLE, on_goals)
        self._next_goals = Inbox(node, PointCloud2, "next_goal_postures", qos.RELIABLE)
        self._refusals = Inbox(node, DiagnosticStatus, "target_refusals", qos.LOSSLESS)
        self._newest, self._newest_at = 0, -math.inf

    def take(self, now: float) -> list[tuple[Answer, bool]]:
        """Oldest first, each with whether it is for a next target."""
        taken = [(answer_of_goals(cloud, self._arm), False) for cloud in self._goals.take()]
        taken += [(answer_of_goals(cloud, self._arm), True) for cloud in self._next_goals.take()]
        for message in self._refusals.take():
            try:
                taken.append((answer_of_refusal(message), False))
            except SureReachError as error:
                self._node.complain(str(error))
        taken.sort(key=lambda item: item[0].sequence)
        return [(item if is_next else self._in_turn(now, item), is_next) for item, is_next in taken]

    def _in_turn(self, now: float, answer: Answer) -> Answer:
        """An answer that comes after a newer one must not replace it."""
        if isinstance(answer.outcome, RejectedError | SupersededError):
            return answer
        if 0 < answer.sequence < self._newest and now - self._newest_at < _LONGEST_OVERTAKING:
            return Answer(SupersededError(), answer.target_stamp)
        self._newest, self._newest_at = answer.sequence, now
        return answer
