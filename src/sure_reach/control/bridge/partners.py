"""What the bridge knows from the other nodes' heartbeats."""

import math
from dataclasses import dataclass, replace

# Seconds. An arm stops by itself when paths cease, so these need not be short.
_TIMEOUTS = {"motor_controller": 1.0, "posture_memory": 2.0}


@dataclass(frozen=True)
class _Beat:
    time: float
    instance: str
    stops: int


class Partners:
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
