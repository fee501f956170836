"""Pairs an action with its own effects, however the messages are delayed, lost or repeated.

One action is under way at a time, under an id that is never used again. It counts only once all
its samples have come. On the wire, states, actions, samples and effects count from 1.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from sure_reach.errors import SureReachError
from sure_reach.ideomotor.agent import Step
from sure_reach.ideomotor.checks import check_whole

MAX_SAMPLES = 10_000  # of one action
_IDS = 2**31 - 1


@dataclass
class _Pending:
    action: int
    heard_at: float
    samples: dict[int, tuple[int, int]] = field(default_factory=dict)  # state before, and effect
    last_sample: int = 0


class Exchange:
    def __init__(self, states: int, effects: int, patience: float) -> None:
        self._states, self._effects, self._patience = states, effects, patience
        # Not seeded: after a restart, what is still on its way must fit no new action.
        self._id = secrets.randbelow(_IDS)
        self._pending: _Pending | None = None
        self._state_after: int | None = None  # the id that came with the state
        self.state: int | None = 0 if states == 1 else None

    @property
    def waiting(self) -> bool:
        return self._pending is not None

    def begin(self, action: int, now: float) -> list[int]:
        """The message for `ball/action`."""
        self._id = self._id % _IDS + 1
        self._pending = _Pending(action, now)
        return [self._id, action + 1]

    def hear_effect(self, data: Sequence[int], now: float) -> None:
        if len(data) != 5:
            raise SureReachError(
                "A message on ball/effect must be [id, state before, sample, effect, is last], "
                f"not {len(data)} numbers."
            )
        action_id, state, sample, effect, is_last = data
        if not self._pending or action_id != self._id:
            return
        check_whole("A state on ball/effect", state, 1, self._states)
        check_whole("A sample on ball/effect", sample, 1, MAX_SAMPLES)
        check_whole("An effect on ball/effect", effect, 1, self._effects)
        if sample not in self._pending.samples:
            self._pending.samples[sample] = state - 1, effect - 1
            self._pending.heard_at = now
            if is_last:
                self._pending.last_sample = sample

    def hear_state(self, data: Sequence[int]) -> None:
        if len(data) != 2:
            raise SureReachError(
                f"A message on ball/state must be [id, state], not {len(data)} numbers."
            )
        check_whole("A state on ball/state", data[1], 1, self._states)
        self.state = data[1] - 1
        if data[0] == self._id:
            self._state_after = data[0]

    def take_step(self) -> Step | None:
        """The action with its effects, once they and the new state are all known."""
        pending = self._pending
        if not (pending and pending.last_sample):
            return None
        samples = range(1, pending.last_sample + 1)
        state_known = self._states == 1 or self._state_after == self._id
        if not state_known or pending.samples.keys() != set(samples):
            return None
        self._pending = None
        effects = tuple(pending.samples[sample][1] for sample in samples)
        return Step(pending.samples[1][0], pending.action, effects)

    def gives_up(self, now: float) -> bool:
        """Whether the task was silent for too long. The action is then forgotten."""
        if self._pending and now - self._pending.heard_at > self._patience:
            self._pending = None
            return True
        return False
