"""What a drag of RViz's handle, a click and each entry of its menu mean."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from sure_reach.api.client.preview import Preview
from sure_reach.arm.side_joints import gripper_of, named_grips
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.control.signals import Report
from sure_reach.task.failure import ReachError, State
from sure_reach.task.regions import PostureSet
from sure_reach.task.shapes.primitives import PRIMITIVES
from sure_reach.task.steps import Grip
from sure_reach.task.targets import NamedTarget
from sure_reach.viewer.choices import grip_choices, posture_choices
from sure_reach.viewer.narration import Narrator
from sure_reach.viewer.rviz_drag import Drag
from sure_reach.viewer.rviz_menu import Entry, checkbox
from sure_reach.viewer.rviz_target import TargetHandle


class Commands(Protocol):
    """See `nodes.base.commands`."""

    previewed: Preview | None
    was_own_reply: bool

    @property
    def only_previews(self) -> bool: ...
    def is_own(self, id_: str) -> bool: ...
    def send(self, goal: Any) -> None: ...
    def preview(self, goal: Any) -> None: ...
    def go(self) -> None: ...
    def stop(self) -> None: ...
    def enable(self) -> None: ...


class Steering:
    """Call `cycle` in every cycle. `notify` gets a sentence when something was not done."""

    def __init__(
        self,
        body: Body,
        commands: Commands,
        notify: Callable[[str], None],
        add_obstacle: Callable[[str], None],
    ) -> None:
        self._body, self._commands, self._notify = body, commands, notify
        self.narrator, self.handle = Narrator(body), TargetHandle(body)
        self.drag = Drag(workspace_of(body))
        self.posture: Floats | None = None
        self._choice: NamedTarget | Grip | None = None  # the goal, if not the handle's target
        self._dragged_to: Floats | None = None
        self._followed: PostureSet | None = None
        self._previews_first = False
        self._postures = [
            Entry(name, partial(self._choose, goal)) for name, goal in posture_choices(body).items()
        ]
        self._grips = [
            Entry(name, partial(self._choose, goal)) for name, goal in grip_choices(body).items()
        ]
        self._shapes = [Entry(shape, partial(add_obstacle, shape)) for shape in sorted(PRIMITIVES)]

    @property
    def menu(self) -> list[Entry]:
        handle, is_simulated = self.handle, not self._commands.only_previews
        holding = checkbox("Hold orientation", handle.holds_orientation)
        previewing = checkbox("Preview first", self._previews_first)
        return [
            Entry("Preview", self.preview),  # first, since a double click may choose it
            Entry("Go", self.go),
            Entry("Stop", self.stop),
            Entry("Enable", self.enable),
            Entry("Posture", self._postures),
            Entry("Gripper", self._grips),
            Entry("Add obstacle", self._shapes, self._body.arm.spheres is not None),
            Entry("Back to the hand", self.back_to_the_hand),
            Entry(holding, self._switch_holding, handle.can_turn),
            Entry(previewing, self._switch_previewing, is_simulated),
        ]

    @property
    def can_go(self) -> bool:
        """Whether the plan that is shown is our own."""
        shown = self.narrator.preview
        return shown is not None and shown is self._commands.previewed

    @property
    def previewed_fingers(self) -> dict[str, float]:
        """Where the plan that is shown leaves them, if it is a grip."""
        arm, choice = self._body.arm, self._choice
        if not (self.can_go and isinstance(choice, Grip) and (gripper := gripper_of(arm))):
            return {}
        return dict.fromkeys(gripper.joints, named_grips(arm, gripper)[str(choice.position)])

    def cycle(self) -> None:
        """Of all the poses that a drag has passed since the last cycle, only the last counts."""
        pose, self._dragged_to = self._dragged_to, None
        if pose is not None:
            self.click(pose[:3, 3], pose if self.drag.has_turned else None)
        self._follow_others()

    def hear_posture(self, posture: Floats) -> None:
        self.posture = posture
        if self.handle.pose is None:
            self.handle.put_on(posture)

    def hear_report(self, report: Report) -> None:
        self.narrator.hear_report(report)
        if report.state == State.STOPPED:
            self.let_go()
        if report.state == State.REACHED and self.can_go:
            self.preview()  # that plan began where the arm was on its way
        elif report.state == State.REACHED and self.posture is not None:
            self.handle.turn_like(self.posture)
            self._choice = None if isinstance(self._choice, Grip) else self._choice

    def hear_preview(self, outcome: Preview | ReachError) -> None:
        self.narrator.hear_preview(outcome)
        if isinstance(outcome, Preview) and self._commands.was_own_reply:
            self.handle.turn_like(outcome.path[-1])

    def hear_edit(self) -> None:
        """An obstacle has been changed here, which may change the answer that is shown."""
        is_own_refusal = self.narrator.refusal is not None and self._commands.was_own_reply
        if self.can_go or is_own_refusal:
            self.preview()

    def move(self, pose: Floats) -> None:
        if self.drag.move(pose):
            self._dragged_to = pose

    def let_go(self) -> None:
        self.drag.release()
        self._dragged_to = None

    def click(self, place: Floats, turned: Floats | None = None) -> None:
        if self._is_ready():
            self.handle.move(place, turned)
            self._choice = None
            self._aim()

    def preview(self) -> None:
        if self._is_ready():
            self._commands.preview(self._choice or self.handle.target)

    def go(self) -> None:
        if self.narrator.needs_enabling:
            self._notify("Press Enable first.")
        elif self.can_go:
            self._commands.go()
        elif self._only_previews or self.narrator.preview is not None:
            self._notify("Go runs only a plan that was previewed here. Look at it, and Go again.")
            self.preview()
        elif self._is_ready():
            self._commands.send(self._choice or self.handle.target)

    def stop(self) -> None:
        self.let_go()
        self._commands.stop()

    def enable(self) -> None:
        if self._commands.only_previews:
            self._commands.enable()
        else:
            self._notify("The simulator needs no Enable.")

    def back_to_the_hand(self) -> None:
        """It moves nothing, and leaves no plan for Go."""
        if self.posture is not None:
            self.handle.put_on(self.posture)
            self._choice = self.narrator.preview = self.narrator.refusal = None

    @property
    def _only_previews(self) -> bool:
        return self._commands.only_previews or self._previews_first

    def _choose(self, goal: NamedTarget | Grip) -> None:
        if isinstance(goal, NamedTarget):
            self.handle.put_on(goal.region(self._body).posture)
        self._choice = goal
        self._aim()

    def _aim(self) -> None:
        aim = self._commands.preview if self._only_previews else self._commands.send
        aim(self._choice or self.handle.target)

    def _switch_holding(self) -> None:
        self.handle.holds_orientation = not self.handle.holds_orientation
        self.hear_edit()

    def _switch_previewing(self) -> None:
        self._previews_first = not self._previews_first

    def _follow_others(self) -> None:
        """The handle goes to the targets that others send."""
        reach, goals = self.narrator.reach, self.narrator.goals
        if reach and goals and goals is not self._followed and self.handle.pose is not None:
            self._followed = goals
            if not self._commands.is_own(reach.id) and self.drag.start is None:
                self._choice, self.handle.holds_orientation = None, False
                self.handle.move(goals.target.hand_position(self._body))

    def _is_ready(self) -> bool:
        if self.handle.pose is None:
            self._notify("No usable joint_states have come yet.")
        return self.handle.pose is not None
