"""Which other nodes are running, as their heartbeats and statuses tell, on a steady clock."""

import math
from dataclasses import dataclass, replace

SILENT_AFTER = 2.0  # seconds
DRIVE = "arm_simulation or hardware_bridge"
START_GRACE = 5.0  # seconds that the other nodes get to start, before their absence is reported
_DISCOVERY_TIME = 0.5  # seconds to find latched obstacles and rival nodes, before any movement
# Seconds, for the bridge. An arm stops by itself when paths cease, so these need not be short.
_TIMEOUTS = {"motor_controller": 1.0, "posture_memory": SILENT_AFTER}


class Peers:
    """The running instances of one kind of node."""

    def __init__(self) -> None:
        self._heard: dict[str, tuple[float, float]] = {}  # first and last, by instance
        self.ever_heard = False

    def hear(self, now: float, instance: str) -> None:
        self._heard = self._recent(now)
        self._heard[instance] = (self._heard.get(instance, (now, now))[0], now)
        self.ever_heard = True

    def running(self, now: float) -> int:
        """An instance not heard since a newer one began was replaced by it, and doesn't count."""
        spans = self._recent(now).values()
        newest = max((first for first, _ in spans), default=now)
        return sum(last >= newest for _, last in spans)

    def _recent(self, now: float) -> dict[str, tuple[float, float]]:
        return {key: span for key, span in self._heard.items() if now - span[1] < SILENT_AFTER}


class NodeCount:
    """The controller's check that the stack has one node of each kind."""

    def __init__(self, now: float) -> None:
        self._peers = {kind: Peers() for kind in ("posture_memory", "motor_controller", DRIVE)}
        self.started_at = now

    def hear(self, now: float, kind: str, instance: str) -> None:
        if kind in self._peers:
            self._peers[kind].hear(now, instance)

    def is_starting(self, now: float) -> bool:
        wait = _DISCOVERY_TIME if self._peers["posture_memory"].ever_heard else START_GRACE
        return now < self.started_at + wait

    def objection(self, now: float) -> str | None:
        """Why the arm must not move, if so. The executor itself notices a missing drive."""
        for kind, peers in self._peers.items():
            if peers.running(now) > 1:
                return f"More than one {kind} is running here. End one, or give it a namespace."
        if not self._peers["posture_memory"].running(now):
            return "No heartbeat is coming from posture_memory, so targets get no answer."
        return None


@dataclass(frozen=True)
class _Beat:
    time: float
    instance: str
    stops: int


class Partners:
    """The bridge's check for a death, a restart or a call of `stop`."""

    def __init__(self) -> None:
        self._last: dict[str, _Beat] = {}

    def is_restart(self, node: str, instance: str) -> bool:
        return node in self._last and self._last[node].instance != instance

    def is_stop(self, node: str, stops: int) -> bool:
        """Whether `stop` was called since the node's last heartbeat."""
        return node in self._last and stops > self._last[node].stops

    def hear(self, now: float, node: str, instance: str, stops: int) -> None:
        if node in _TIMEOUTS:
            self._last[node] = _Beat(now, instance, stops)

    def miss(self, node: str) -> None:
        """Count it as absent from now on."""
        if node in self._last:
            self._last[node] = replace(self._last[node], time=-math.inf)

    def absence(self, now: float) -> str | None:
        for node, timeout in _TIMEOUTS.items():
            if node not in self._last or now - self._last[node].time > timeout:
                return f"No heartbeat is coming from {node}."
        return None
