"""Subscriptions that their node empties when it is ready for them.

rclpy's executor spends far more on a callback than on taking a message, and it runs timers before
subscriptions. So a node that is late would see old input, and its watchdogs would trip. A node
that empties an inbox at the start of each cycle is cheap at any rate, and always up to date.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from sure_reach.nodes.base.qos import LATCHED_LOSSLESS, LOSSLESS, SENSOR

Handler = Callable[[Any], None]


class _Switch(ReentrantCallbackGroup):
    """While it is off, it keeps messages from the executor."""

    is_on = False

    def can_execute(self, entity: Any) -> bool:
        return self.is_on


class Inbox:
    """Holds the newest `qos.depth` messages of a topic.

    With `on_arrival`, the executor calls that as soon as there is something to take. If `raw`,
    the messages are their bytes. One that `warns` of unfit publishers must not be muted.
    """

    def __init__(
        self,
        node: Node,
        kind: type,
        topic: str,
        qos: QoSProfile,
        on_arrival: Callable[[], object] | None = None,
        raw: bool = False,
        warns: bool = True,
    ) -> None:
        self._node, self._on_arrival, self._is_raw = node, on_arrival, raw
        self.received_at = 0  # nanoseconds, of the newest message that was taken
        self._taken: list[tuple[Any, dict[str, int]]] = []
        self._switch = group = _Switch()
        group.is_on = on_arrival is not None
        # With Fast DDS, an event handler keeps the executor spinning while a message waits.
        warns &= group.is_on and qos.reliability != ReliabilityPolicy.BEST_EFFORT
        events = SubscriptionEventCallbacks(use_default_callbacks=warns)
        self.subscription = node.create_subscription(
            kind, topic, self._arrive, qos, callback_group=group, event_callbacks=events, raw=raw
        )

    def mute(self, is_muted: bool) -> None:
        """While it is, messages wait as they do without `on_arrival`."""
        if self._switch.is_on == is_muted:
            self._switch.is_on = not is_muted
            self._node.executor.wake()

    def take(self) -> list[Any]:
        """The waiting messages, oldest first."""
        return [message for message, _ in self.take_with_info()]

    def take_with_info(self, most: int | None = None) -> list[tuple[Any, dict[str, int]]]:
        """The same, each with its `source_timestamp` and `received_timestamp` in nanoseconds."""
        taken, self._taken = self._taken, []
        handle = self.subscription.handle
        with handle:
            for _ in range(most or self.subscription.qos_profile.depth):
                if (item := handle.take_message(self.subscription.msg_type, self._is_raw)) is None:
                    break
                taken.append(item)
        self.received_at = taken[-1][1]["received_timestamp"] if taken else self.received_at
        return taken

    def _arrive(self, message: Any, info: dict[str, int]) -> None:
        self._taken.append((message, info))
        if self._on_arrival:
            self._on_arrival()


def in_order(sources: Iterable[tuple[Inbox, Handler]]) -> list[tuple[Handler, Any]]:
    """What waits, by its topic's newest receipt: the end of a reach must erase nothing newer."""
    taken = [(inbox.take(), inbox.received_at, handler) for inbox, handler in sources]
    taken.sort(key=lambda item: item[1])
    return [(handler, message) for messages, _, handler in taken for message in messages]


class CatchAllInbox:
    """Hears every publisher, whatever its quality of service, with what it has latched.

    No one subscription can, so it adds one for each kind of publisher that turns up. A message may
    then come twice, which suits only messages that are safe to repeat.
    """

    def __init__(
        self,
        node: Node,
        kind: type,
        topic: str,
        first: QoSProfile = LOSSLESS,
        on_arrival: Callable[[], object] | None = None,
        raw: bool = False,
    ) -> None:
        self._node, self._depth = node, first.depth
        self._subscribe = partial(
            Inbox, node, kind, topic, on_arrival=on_arrival, raw=raw, warns=False
        )
        self._inboxes = {(first.reliability, first.durability): self._subscribe(first)}

    def fit_publishers(self) -> None:
        topic = next(iter(self._inboxes.values())).subscription.topic_name
        for publisher in self._node.get_publishers_info_by_topic(topic):
            if publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
                self._add(SENSOR)
            elif publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                self._add(LATCHED_LOSSLESS)
            else:
                self._add(LOSSLESS)

    def mute(self, is_muted: bool) -> None:
        for inbox in self._inboxes.values():
            inbox.mute(is_muted)

    def take_next(self) -> list[tuple[Any, int]]:
        """The oldest waiting message of each subscription, with the nanoseconds of its sending."""
        taken = [item for inbox in self._inboxes.values() for item in inbox.take_with_info(1)]
        taken.sort(key=lambda item: item[1]["received_timestamp"])
        return [(message, info["source_timestamp"]) for message, info in taken]

    def _add(self, like: QoSProfile) -> None:
        if (kind := (like.reliability, like.durability)) not in self._inboxes:
            depth = min(like.depth, self._depth)
            qos = QoSProfile(depth=depth, reliability=kind[0], durability=kind[1])
            self._inboxes[kind] = self._subscribe(qos)
