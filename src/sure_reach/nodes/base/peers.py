"""Which other nodes are running, as their heartbeats and statuses tell."""

SILENT_AFTER = 2.0  # seconds


class Peers:
    """The running instances of one kind of node. Times are seconds on a steady clock."""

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
