"""What each step is like whichever postures are chosen, and the mistakes that show without any."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sure_reach.arm.side_joints import Gripper, Spans, gripper_of, named_grips
from sure_reach.body.body import Body
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.planners.lines import line_region
from sure_reach.planners.situation import Situation, fingers_way
from sure_reach.task.failure import RejectedError, UnreachableError
from sure_reach.task.follow import Follow
from sure_reach.task.regions import fitted_region
from sure_reach.task.shapes.floor import with_floor
from sure_reach.task.shapes.obstacle import SHAPES
from sure_reach.task.steps import Attach, Grip, Line, Motion, Move, Release, Step, blaming
from sure_reach.task.task import Task

_LISTED = 12
_TYPED = 1e-3  # of the travel: 1.745 for a limit of 1.74533, or 1.746


@dataclass(frozen=True, eq=False)
class Outline:
    index: int
    step: Step
    side_joints: Spans  # during the step
    may_touch: frozenset[str]
    leaving: frozenset[str]
    taken: frozenset[str]  # the objects that have been attached before it
    grip: float | None = None
    before: Spans | None = None  # the side joints before a grip, if the fingers' place is known

    def checker(
        self, base: CollisionChecker, situation: Situation | None, lenient: bool = False
    ) -> CollisionChecker:
        """With no situation, it knows nothing of the objects that have been taken."""
        may_touch = self.may_touch | self.leaving if lenient else self.may_touch
        if situation is None:
            return base.given(side_joints=self.side_joints, may_touch=may_touch, without=self.taken)
        return self.during(situation).checker(base, may_touch)

    def during(self, situation: Situation) -> Situation:
        return replace(situation, side_joints=self.side_joints, leaving=self.leaving)


def outlines_of(body: Body, steps: Sequence[Step], task: Task, first: int = 0) -> list[Outline]:
    """From `first` on. Raises `RejectedError` for an unknown name, or an impossible step."""
    names = [part.name for part in (*task.obstacles, *task.held)]
    held, taken = {part.name for part in task.held}, frozenset[str]()
    spans: Spans = task.side_joints
    leaving, pressing, outlines = task.leaving, task.pressing, []
    for index, step in enumerate(steps[first:], first):
        with blaming(index, step.key):
            _check_names(step, names, held)
            _check_targets(body, step)
            named = with_floor(step.may_touch, task.obstacles)
            outline = Outline(index, step, spans, named, leaving, taken)
            match step:
                case Motion():
                    check_let_go(leaving, pressing, held)
                    leaving = frozenset()
                case Grip():
                    wanted = [
                        at.name for at in steps[index + 1 : index + 2] if isinstance(at, Attach)
                    ]
                    motions = (at for at in reversed(steps[:index]) if isinstance(at, Motion))
                    touched = with_floor(next((at.may_touch for at in motions), ()), task.obstacles)
                    excused = outline.may_touch.union(touched, leaving, wanted)
                    outline = replace(outline, may_touch=excused)
                    outline, spans = _gripping(task, outline, step, bool(wanted), bool(held))
                    pressing = _pressing(task, outline, pressing, bool(wanted))
                case Attach(name=name):
                    held, taken, leaving = held | {name}, taken | {name}, leaving - {name}
                case Release(name=name):
                    held, leaving = held - {name}, leaving | {name}
        outlines.append(outline)
    return outlines


def check_let_go(
    leaving: Collection[str], pressing: float | None, held: Collection[object]
) -> None:
    """Fingers that still press would carry a released object along, unchecked."""
    if leaving and pressing is not None and not held:
        raise RejectedError(
            f"{_list(leaving)} is released, but the fingers are still closed on it. "
            "Open them with a grip before the arm moves."
        )


def _pressing(task: Task, grip: Outline, before: float | None, takes: bool) -> float | None:
    gripper = gripper_of(task.arm)
    assert gripper is not None and grip.grip is not None
    if before is not None and not gripper.closes(grip.grip, before):
        return grip.grip
    is_closing = any(gripper.closes(end, grip.grip) for end in grip.side_joints[gripper.joints[0]])
    return grip.grip if takes and is_closing else None


def _gripping(
    task: Task, outline: Outline, step: Grip, takes: bool, holds: bool
) -> tuple[Outline, Spans]:
    """The fingers sweep their way, and stay anywhere on it if an object may stop them."""
    if (gripper := gripper_of(task.arm)) is None:
        raise RejectedError("This arm has no gripper: no joint on its hand moves a finger.")
    position, spans = _position(task, gripper, step.position), outline.side_joints
    during, before = fingers_way(task.arm, spans, position)
    after = swept = during[gripper.joints[0]]
    widest = max(swept, key=lambda end: abs(end - gripper.closed))
    if gripper.closes(widest, position) and (takes or holds or outline.may_touch):
        after = min(position, widest), max(position, widest)
    elif not takes:  # else from within, as in a ring
        after = position, position
    spans = {**spans, **dict.fromkeys(gripper.joints, after)}
    if not task.is_gripper_seen:
        spans = {name: span for name, span in spans.items() if name not in gripper.joints}
    return replace(outline, side_joints=during, grip=position, before=before), spans


def _position(task: Task, gripper: Gripper, given: float | str) -> float:
    joint, lower, upper = gripper.joints[0], gripper.lower, gripper.upper
    if isinstance(given, str):
        if given not in (named := named_grips(task.arm, gripper)):
            raise RejectedError(f"No grip is named {given!r:.80}; there are {', '.join(named)}.")
        given = named[given]
    if abs((position := min(max(given, lower), upper)) - given) > _TYPED * (upper - lower):
        raise RejectedError(f"{joint} goes from {lower:g} to {upper:g}, and not to {given:g}.")
    return position


def _check_names(step: Step, names: list[str], held: Collection[str]) -> None:
    if isinstance(step, Release):
        if step.name not in held:
            raise RejectedError(f"{step.name!r:.80} is not held; the hand holds {_list(held)}.")
        return
    for name in [step.name] if isinstance(step, Attach) else step.may_touch:
        if name not in names:
            raise RejectedError(f"No obstacle is named {name!r:.80}; the scene has {_list(names)}.")
    if isinstance(step, Attach):
        if step.name in held:
            raise RejectedError(f"{step.name!r:.80} is held already.")
        if step.name in SHAPES and names.count(step.name) > 1:
            raise RejectedError(f"Several obstacles are a {step.name}: give the one a name.")


def _check_targets(body: Body, step: Step) -> None:
    if isinstance(step, Follow):
        step.check(body.arm)
    if isinstance(step, Line) and step.target is not None:
        for candidate in step.target.candidates:
            line_region(body, candidate)
    for candidate in step.target.candidates if isinstance(step, Move) else ():
        with suppress(UnreachableError):  # another candidate may do
            fitted_region(body, candidate)


def _list(names: Collection[str]) -> str:
    distinct = sorted({*names})
    return (
        ", ".join(f"{name!r:.80}" for name in distinct[:_LISTED])
        + ", …" * (len(distinct) > _LISTED)
        or "nothing"
    )
