"""Whether a reach is stuck, which is a different question from whether it has arrived."""

_CRAWL = 0.1


class Progress:
    """Watches a quantity that should keep falling."""

    def __init__(self, now: float, timeout: float) -> None:
        self._timeout, self._since, self._least = timeout, now, float("inf")

    def is_stuck(self, now: float, remaining: float = 0.0, scaling: float = 1.0) -> bool:
        """A driver whose speed `scaling` is very low gets longer."""
        if remaining < self._least - min(2e-3, 0.1 * remaining):
            self._since, self._least = now, remaining
        return (now - self._since) * min(scaling / _CRAWL, 1.0) > self._timeout
