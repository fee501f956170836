"""The executor that the nodes run, joined to an arm in PyBullet."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.control.executor import Executor
from sure_reach.control.signals import Settings, Step
from sure_reach.geometry.postures import resting_posture
from sure_reach.planners.choice import planner_of
from sure_reach.planners.pipeline import PREFERRED_ROOM, OwnSearch
from sure_reach.task.task import Task, Term


class SimulatedLoop:
    """The `terms` only place the arm: a free start, unless one is given, and its side joints."""

    def __init__(
        self,
        model: Model,
        settings: Settings,
        start: ArrayLike | None,
        true_body: Body | None,
        terms: Iterable[Term] = (),
        search: OwnSearch | None = None,
    ) -> None:
        from sure_reach.simulation.arm import SimulatedArm

        self.planner, self.period = planner_of(model, PREFERRED_ROOM, search), settings.period
        self.executor = Executor(self.planner, settings)
        start = resting_posture(model.body, terms) if start is None else start
        spans = Task.of(model.arm, model.arm.lower, terms).side_joints  # bad terms raise here
        sides = {joint: position for joint, (position, _) in spans.items()}
        body = true_body or model.body
        self.arm = SimulatedArm(body, start, seed=settings.seed, side_joints=sides)
        self.contacts: set[tuple[str, str]] = set()  # each link, with what it has touched

    def cycle(self) -> Step:
        arm, executor = self.arm, self.executor
        self.contacts.update((contact.link, contact.other) for contact in arm.take_contacts())
        executor.observe(arm.time, arm.posture())
        executor.observe_side_joints(arm.time, arm.side_positions())
        executor.observe_drive(arm.time, arm.status())
        step = executor.step(arm.time)
        if step.grip is not None:
            arm.grip(step.grip)
        if step.activations is not None:
            arm.command(step.activations)
        arm.advance(self.period)
        return step
