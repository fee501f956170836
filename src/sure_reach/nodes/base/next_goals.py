"""The next target, as a display hears of it."""

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox


class NextGoalsInbox:
    """Its postures and its withdrawal come on two topics, so one can overtake the other."""

    def __init__(self, node: Node) -> None:
        self._goals = Inbox(node, PointCloud2, "next_goal_postures", qos.RELIABLE)
        self._refusals = Inbox(node, DiagnosticStatus, "target_refusals", qos.LOSSLESS)
        self._withdrawn_at = 0  # by the posture memory's clock

    def take(self) -> list[PointCloud2 | None]:
        """Oldest first. None stands for a withdrawal."""
        withdrawals = [
            info["source_timestamp"]
            for refusal, info in self._refusals.take_with_info()
            if refusal.message == "withdrawn"
        ]
        self._withdrawn_at = withdrawals[-1] if withdrawals else self._withdrawn_at
        news: list[PointCloud2 | None] = [None] if withdrawals else []
        return news + [
            goals
            for goals, info in self._goals.take_with_info()
            if info["source_timestamp"] > self._withdrawn_at
        ]
