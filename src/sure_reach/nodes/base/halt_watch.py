"""Keeps a node's `HaltCount` up with the controller's heartbeat."""

import time
from collections.abc import Mapping
from contextlib import suppress

from diagnostic_msgs.msg import DiagnosticStatus

from sure_reach.control.halts import HaltCount
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.runtime import BaseNode
from sure_reach.nodes.messages.basics import BILLION
from sure_reach.nodes.messages.statuses import HEARTBEAT_PERIOD, heartbeat_of


class HaltWatch:
    def __init__(self, node: BaseNode) -> None:
        self._count = HaltCount()
        self._inbox = Inbox(node, DiagnosticStatus, "heartbeat", qos.SENSOR)
        node.every(HEARTBEAT_PERIOD, self._listen)

    def before(self, info: Mapping[str, int]) -> int | None:
        """The halts that surely came before the message with this `info`, which was just taken."""
        self._listen()
        return self._count.before(time.monotonic(), info["source_timestamp"] / BILLION)

    def _listen(self) -> None:
        self._count.tick(time.monotonic())
        for message, info in self._inbox.take_with_info():
            with suppress(SureReachError):  # the controller complains of those
                if (beat := heartbeat_of(message)).node == "motor_controller":
                    sent_at = info["source_timestamp"] / BILLION
                    self._count.hear(time.monotonic(), beat.halts, sent_at)
