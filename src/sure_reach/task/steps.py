"""The steps of a task: moves, straight lines of the hand, grips, and taking and leaving objects."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from sure_reach.body.body import Body
from sure_reach.task.codec import Kind, any_fields, fields_of, sequence
from sure_reach.task.failure import BlockedError, ReachError, RejectedError, UnreachableError
from sure_reach.task.pointing import Pointing, as_pointing
from sure_reach.task.regions import Target, target_of
from sure_reach.task.targets.hand import as_target
from sure_reach.task.values import checked_name, finite_number, finite_vector, number_within

MAX_STEPS = 500
MAX_ALL_CANDIDATES = 5_000
_NARROWEST_KEEP = 0.002  # radians
_SLOWEST = 0.01


class Step(Kind):
    """In JSON, the field `key` holds its first argument."""

    kinds: ClassVar[dict[str, type["Step"]]] = {}
    may_touch: tuple[str, ...] = ()

    @classmethod
    def decode(cls, fields: dict[str, Any]) -> "Step":
        (first,), others = cls.field_names()
        fields = fields_of("It", fields, [cls.key], others)
        return cls.from_fields("It", {first: fields.pop(cls.key)} | fields)

    def fields(self) -> dict[str, Any]:
        fields = {name: value for name, value in super().fields().items() if value != []}
        return {self.key: fields.pop(self.field_names()[0][0])} | fields


class Motion(Step):
    """`keep` holds all the way. The hand and what it holds may touch the obstacles in `may_touch`.

    `speed` is a share of the limits.
    """

    target: Target | None

    def __init__(self, keep: Any, may_touch: Iterable[str], speed: float) -> None:
        self.keep = None if keep is None else as_pointing("Its keep", keep)
        if self.keep is not None and self.keep.tolerance < _NARROWEST_KEEP:
            raise RejectedError(f"The tolerance to keep must be {_NARROWEST_KEEP:g} rad or more.")
        self.may_touch = _names(may_touch)
        self.speed = number_within("The speed", speed, _SLOWEST, 1)


class Move(Motion):
    """To a target, a bare position or a posture's name, by any clear way.

    Between two moves the arm does not stop, and cuts the corner by at most the lesser `blend`, in
    metres.
    """

    key = "move"
    target: Target

    def __init__(
        self,
        target: Any,
        keep: Pointing | None = None,
        may_touch: Iterable[str] = (),
        speed: float = 1.0,
        blend: float = 0.02,
    ) -> None:
        super().__init__(keep, may_touch, speed)
        self.target, self.blend = _target(target), number_within("The blend", blend, 0, 1)


class Line(Motion):
    """The hand goes straight, `by` a shift in the `root` or the `hand` frame, or `to` a target.

    It holds its orientation, or turns evenly into the target's. With `keep`, only that must hold.
    """

    key = "line"

    def __init__(
        self,
        by: ArrayLike | Target | None = None,
        frame: str = "root",
        to: Any = None,
        keep: Pointing | None = None,
        may_touch: Iterable[str] = (),
        speed: float = 1.0,
    ) -> None:
        super().__init__(keep, may_touch, speed)
        if isinstance(by, Target) and to is None:
            by, to = None, by
        if (by is None) == (to is None):
            raise RejectedError("A line goes either by a shift or to a target.")
        self.frame = frame.strip().lower() if isinstance(frame, str) else frame
        if self.frame not in (("root", "hand") if to is None else ("root",)):
            known = "root or hand" if to is None else "root, if it goes to a target"
            raise RejectedError(f"A line's frame must be {known}, not {frame!r:.80}.")
        self.by = None if by is None else finite_vector("A line's shift", by, 3)  # type: ignore[arg-type]
        self.to = self.target = None if to is None else _target(to)

    @classmethod
    def decode(cls, fields: dict[str, Any]) -> Step:
        inner, outer = cls.field_names()[1][:3], cls.field_names()[1][3:]
        fields = fields_of("It", fields, [cls.key], outer)
        return cls.from_fields("It", fields_of("The line", fields.pop(cls.key), [], inner) | fields)

    def fields(self) -> dict[str, Any]:
        fields = {name: value for name, value in Kind.fields(self).items() if value != []}
        line = {name: fields.pop(name) for name in self.field_names()[1][:3] if name in fields}
        return {self.key: line} | fields


class Grip(Step):
    """The gripper's joint goes to a position, or to one that the SRDF names, `open` or `closed`.

    The fingers may touch what is held, what the next step attaches, and what the motion before may.
    """

    key = "grip"

    def __init__(self, position: float | str, may_touch: Iterable[str] = ()) -> None:
        is_named = isinstance(position, str)
        self.position = position if is_named else finite_number("A grip's position", position)  # type: ignore[arg-type]
        self.may_touch = _names(may_touch)


class Attach(Step):
    """The obstacle of this name, which is in the hand, moves with it from here on."""

    key = "attach"

    def __init__(self, name: str) -> None:
        self.name = checked_name("What is attached", name)


class Release(Step):
    """A held object becomes an obstacle again, where it is."""

    key = "release"

    def __init__(self, name: str) -> None:
        self.name = checked_name("What is released", name)


@contextmanager
def blaming(index: int, kind: str = "") -> Iterator[None]:
    """A failure within gets the step's index, and its text the step's number, counted from 1."""
    try:
        yield
    except ReachError as error:
        raise at_step(error, index, kind) from None


def at_step(error: ReachError, index: int, kind: str = "") -> ReachError:
    if error.step is not None:
        return error
    named = error.reworded(f"Step {index + 1}{f' ({kind})' if kind else ''}: {error}")
    named.step = index
    return named


def steps_of(given: Any) -> tuple[Step, ...]:
    """From a list of steps, or of their fields."""
    items = sequence("The steps", list(given) if isinstance(given, tuple) else given)
    if not 0 < len(items) <= MAX_STEPS:
        raise RejectedError(f"Give 1 to {MAX_STEPS} steps, not {len(items)}.")
    steps, candidates = [], 0
    for index, item in enumerate(items):
        with blaming(index):
            steps.append(step := item if isinstance(item, Step) else _decoded(item))
        if isinstance(step, Motion) and step.target is not None:
            candidates += len(step.target.candidates)
        if candidates > MAX_ALL_CANDIDATES:
            raise RejectedError(f"All steps together may have {MAX_ALL_CANDIDATES} candidates.")
    return tuple(steps)


def as_goal(given: Any) -> Target | tuple[Step, ...]:
    """What `plan` and `reach` take. A choice among targets is planned as a task of one move."""
    if isinstance(given, Step):
        return (given,)
    if isinstance(given, list | tuple) and any(isinstance(item, Step) for item in given):
        return steps_of(given)
    target = as_target(given)
    return target if target.candidates[0] is target else (Move(target),)


def placed_failure(body: Body, error: ReachError, goal: Target | Sequence[Step]) -> ReachError:
    """With the place that the hand was to go to, for a display."""
    target = goal if isinstance(goal, Target) else getattr(goal[error.step or 0], "target", None)
    if target is not None and isinstance(error, UnreachableError | BlockedError):
        with suppress(RejectedError):
            error.place = target.hand_position(body).tolist()
    return error


def _decoded(given: Any) -> Step:
    fields = any_fields("A step", given)
    if len(keys := [key for key in Step.kinds if fields.get(key) is not None]) != 1:
        raise RejectedError(
            f"A step needs exactly one of {', '.join(Step.kinds)}, "
            f"but has {', '.join(fields) or 'no field':.80}."
        )
    return Step.kinds[keys[0]].decode(fields)


def _target(given: Any) -> Target:
    return target_of("The target", given) if isinstance(given, dict) else as_target(given)


def _names(given: Iterable[str]) -> tuple[str, ...]:
    if isinstance(given, dict) or not isinstance(given, Iterable):
        raise RejectedError(f"may_touch must be a list of obstacles' names, not {given!r:.80}.")
    names = [given] if isinstance(given, str) else given
    return tuple(checked_name("What may be touched", name) for name in names)
