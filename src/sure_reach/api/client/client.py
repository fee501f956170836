"""What `connect` and `simulate` return."""

import itertools
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sure_reach.api.client.handle import Handle
from sure_reach.api.client.link import CannotWaitError, Link
from sure_reach.api.client.live_scene import LiveScene
from sure_reach.api.client.preview import Preview
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError
from sure_reach.planners.plan import Plan
from sure_reach.task.failure import RejectedError
from sure_reach.task.pointing import Pointing
from sure_reach.task.regions import Target
from sure_reach.task.request import KeptPlan, Request
from sure_reach.task.steps import Move, Step, as_goal
from sure_reach.task.task import Task, Term
from sure_reach.task.values import checked_seed, finite_vector

_STOPPING = 1.0  # seconds for our own request to hear of a stop

Goal = Target | ArrayLike | Step | Sequence[Step]


class Client:
    """Any thread may use it. A failure raises a `SureReachError` with `state`, `reason` and `step`.

    Closing it, or the program's end, cancels its request under way.
    """

    def __init__(self, link: Link) -> None:
        self._link, self.model, self.scene = link, link.model, LiveScene(link, self)
        prefix = uuid.uuid4().hex[:12]
        self._ids = map(f"{prefix}-{{}}".format, itertools.count(1))
        self._live: dict[str, Handle] = {}
        self._close = weakref.finalize(self, _end, link, self._live)

    @property
    def joints(self) -> dict[str, float]:
        """All readings by name, the gripper's included."""
        return self._link.joints()

    @property
    def posture(self) -> Floats:
        """The arm's joints, from base to tip."""
        joints = self.joints
        return np.array([joints[name] for name in self.model.arm.joint_names])

    @property
    def hand_pose(self) -> Floats:
        """4 x 4 in the root frame, on the learned model."""
        return self.model.body.hand_pose(self.posture)

    def move(
        self,
        target: Target | ArrayLike,
        terms: Iterable[Term] = (),
        *,
        speed: float = 1.0,
        keep: Pointing | None = None,
        may_touch: Iterable[str] = (),
        wait: bool = True,
    ) -> Handle:
        """To a target, a bare position or a posture's name. The keywords are those of `Move`."""
        if isinstance(target, Preview | Step):
            raise RejectedError("move takes a target. Give a step or a plan to run.")
        move = Move(target, keep, may_touch, speed)
        is_plain = move.speed == 1 and keep is None and not move.may_touch
        # A bare target takes over from the one before without a stop.
        return self.run(move.target if is_plain else move, terms, wait=wait)

    def plan(
        self,
        steps: Goal,
        terms: Iterable[Term] = (),
        *,
        start: ArrayLike | None = None,
        seed: int | None = None,
    ) -> Preview:
        """For steps or a target, from where the arm is. Displays show it, and nothing moves."""
        posture = None if start is None else finite_vector("The start", start)
        request, id_ = self._request(steps, terms, seed), next(self._ids)
        return Preview.of(id_, self._link.plan(id_, request, posture))

    def run(
        self,
        steps: Goal | Preview,
        terms: Iterable[Term] = (),
        *,
        wait: bool = True,
        seed: int | None = None,
        on_change: Callable[[Handle], object] | None = None,
    ) -> Handle:
        """Steps, a target, or what `plan` has returned. It replaces the request under way.

        `on_change` is called with each new status, on another thread, and must return at once.
        """
        if not (on_change is None or callable(on_change)):
            raise RejectedError(f"on_change must be a function, not {on_change!r:.80}.")
        request: Request | KeptPlan
        if not isinstance(steps, Preview):
            request = self._request(steps, terms, seed)
        elif tuple(terms) or seed is not None:
            raise RejectedError("A plan runs with the terms and the seed that it was made with.")
        else:
            request = KeptPlan(steps.id)

        def changed(handle: Handle) -> None:
            if handle.done:
                self._live.pop(handle.id, None)
            if on_change is not None:
                on_change(handle)

        self._live[id_] = handle = Handle(self._link, id_ := next(self._ids), changed)
        try:
            self._link.send(id_, request, handle.hear)
        except SureReachError:
            self._live.pop(id_, None)
            raise
        except BaseException:  # Ctrl-C, perhaps just after it has gone out
            self._live.pop(id_, None)
            self._link.cancel(id_)
            raise
        return handle.wait() if wait else handle

    def stop(self) -> None:
        """Whoever sent the request. None is taken until none has come for 2 s."""
        live = list(self._live.values())
        with suppress(CannotWaitError):
            self._link.stop()
            self._link.wait(lambda: all(handle.done for handle in live), _STOPPING)

    def enable(self) -> None:
        """Let hardware move, at its start or after a stop. A simulated arm always may."""
        self._link.enable()

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, goal: Any, terms: Any, seed: int | None) -> Request:
        if isinstance(goal, Plan | Preview):
            raise RejectedError(
                "Give steps or a target. To run a path from elsewhere, give sr.Follow(plan.path)."
            )
        goal = list(goal) if isinstance(goal, Iterator) else goal
        is_many = isinstance(terms, Iterable) and not isinstance(terms, str)
        terms = tuple(terms) if is_many else (terms,)
        Task.of(self.model.arm, self.model.arm.lower, terms)  # which refuses what is no term
        return Request(as_goal(goal), terms, None if seed is None else int(checked_seed(seed)))


def _end(link: Link, live: dict[str, Handle]) -> None:
    for handle in reversed(list(live.values())):
        with suppress(SureReachError):
            handle.cancel()
    link.close()
