"""The target, the next target, the named postures and the gripper."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.side_joints import gripper_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.body.workspace import workspace_of
from sure_reach.errors import SureReachError
from sure_reach.task.terms import NextTarget
from sure_reach.viewer.choices import grip_choices, posture_choices
from sure_reach.viewer.controls import Controls
from sure_reach.viewer.fields import POSITION
from sure_reach.viewer.site import Site, paragraph
from sure_reach.viewer.target_ball import Ball, TargetBall

NEXT_TARGET = (255, 200, 60)
_RADIUS, _BETWEEN_FINGERS = 0.04, 0.03  # shares of the arm's size
_PREVIEW, _GO = "Preview", "Go"


class TargetPanel:
    """Nothing is sent but for a drag, a press of a button, or unticking Next target."""

    def __init__(self, site: Site, body: Body, controls: Controls) -> None:
        self._site, self._space, self._controls = site, workspace_of(body), controls
        self._has_target = self._has_next = self._is_aside = self._can_go = False
        self._is_placed_here = False  # whether this page, not the system, moved the ball last
        self._choice: Any = None  # the named posture or grip that the ball stands for
        self._hand = Rotation.identity()
        self._moves = 0  # of the ball by this page; each discards what is typed and not yet sent
        radius = (_BETWEEN_FINGERS if gripper_of(body.arm) else _RADIUS) * self._space.size
        self._ball = TargetBall(site, self._space, lambda _: self._drag(), radius)
        self._next = Ball(site, "/next_target", self._space, self._drag_next, radius, NEXT_TARGET)
        gui = site.gui
        modes = gui.add_dropdown("Orientation", self._ball.modes)
        modes.on_update(site.relay_value(self._set_mode))
        form = replace(POSITION, buttons=(_PREVIEW, _GO))
        self._typed = site.add_fields(form, self._press_preview, self._press_go)
        self._offer("Posture", posture_choices(body))
        self._offer("Gripper", grip_choices(body))
        self._previews = gui.add_checkbox("Preview first", False)
        self._looks_ahead = gui.add_checkbox("Next target", False)
        self._looks_ahead.on_update(site.relay_value(self._toggle_next))
        self._next_controls = (
            gui.add_html(
                paragraph(
                    "Drag the yellow ball to where the hand goes afterwards. Each reach from "
                    "this page then ends in a posture from which that way is short."
                ),
                visible=False,
            ),
            go_on := gui.add_button("Go on to the next target", visible=False),
        )
        go_on.on_click(site.relay(self._go_on))

    @property
    def place(self) -> Floats:
        return self._ball.place

    @property
    def only_previews(self) -> bool:
        return self._controls.only_previews or self._previews.value

    def show_hand(self, pose: Floats) -> None:
        """Until there is a target, its ball waits in the hand."""
        self._hand = Rotation.from_matrix(pose[:3, :3])
        if not self._has_target:
            self._ball.show(pose[:3, 3], self._hand)
            self._show_ball()

    def show_target(self, position: Floats, pose: Floats | None, is_own: bool) -> None:
        """`pose` is the hand's there. A ball that this page placed may have moved on already."""
        if is_own and self._is_placed_here:
            return
        self._has_target, self._is_placed_here = True, False
        self._choice = self._choice if is_own else None
        self._ball.show(position, None if pose is None else Rotation.from_matrix(pose[:3, :3]))
        self._show_ball()

    def show_next_target(self, position: Floats | None) -> None:
        """None once a reach has used it up, or it is withdrawn."""
        self._has_next = position is not None
        if position is not None:
            self._next.put(position)
        self._next.arrows.visible = self._has_next or self._looks_ahead.value

    def show_state(self, can_go: bool, is_enabled: bool, is_refused: bool) -> None:
        """`can_go` says that the preview on show is this page's."""
        self._can_go, self._ball.halo.visible = can_go, is_refused
        self._previews.visible = not self._controls.only_previews
        self._typed.on_enter = _PREVIEW if self.only_previews else ""
        may_go = is_enabled and (can_go or not self.only_previews)
        self._typed.disabled = () if may_go else (_GO,)

    def step_aside(self, is_aside: bool) -> None:
        """During a task's steps the ball would hide the fingers, and what they hold."""
        if is_aside != self._is_aside:
            self._is_aside, self._ball.arrows.visible = is_aside, not is_aside

    def let_go(self) -> None:
        """A drag that goes on after a stop must not start the arm again."""
        self._ball.is_held = self._next.is_held = False

    def _show_ball(self) -> None:
        self._ball.arrows.visible = not self._is_aside
        self._typed.show(self._ball.numbers, str(self._moves))

    def _offer(self, label: str, choices: Mapping[str, Any]) -> None:
        def choose(name: str) -> None:
            self._choice, self._is_placed_here = choices[name], False
            self._moves += 1
            self._ask(self.only_previews)

        if choices:
            group = self._site.gui.add_button_group(label, list(choices))
            group.on_click(self._site.relay_value(choose))

    def _set_mode(self, mode: str) -> None:
        self._ball.set_mode(mode, self._hand)
        self._typed.form, self._choice = replace(self._typed.form, below=self._ball.form), None
        self._typed.show(self._ball.numbers, str(self._moves))
        if self._can_go:  # or Go would run a plan for another target than the ball's
            self._note_move()
            self._ask(is_preview=True)

    def _press_preview(self, numbers: Floats) -> None:
        self._take(numbers)
        self._ask(is_preview=True)

    def _press_go(self, numbers: Floats) -> None:
        if self._can_go and self._typed.shows(numbers):
            self._controls.go()
        elif self.only_previews:
            raise SureReachError("Press Preview first: Go runs only the plan that is shown.")
        else:
            self._take(numbers)
            self._ask(is_preview=False)

    def _take(self, numbers: Floats) -> None:
        if not self._typed.shows(numbers):
            self._ball.take(numbers)
        elif self._choice is not None:
            return
        self._note_move()

    def _drag(self) -> None:
        self._note_move()
        self._ask(self.only_previews)

    def _note_move(self) -> None:
        self._has_target, self._is_placed_here, self._choice = True, True, None
        self._moves += 1
        self._show_ball()

    def _ask(self, is_preview: bool) -> None:
        goal, self._can_go = self._choice or self._ball.target(), False
        looks_ahead = self._looks_ahead.value and self._choice is None
        if is_preview:
            ahead = NextTarget(self._space.in_plane(self._next.place))
            self._controls.preview(goal, *[ahead] * looks_ahead)
        else:
            self._controls.aim(goal)
            if looks_ahead:  # second, or a reach under way would use it up
                self._drag_next(self._next.place)

    def _drag_next(self, position: Floats) -> None:
        """A next target would change the course of a reach under way."""
        if self.only_previews:
            self._ask(is_preview=True)
        else:
            self._has_next = True
            self._controls.send_next_target(self._space.in_plane(position))

    def _toggle_next(self, is_ticked: bool) -> None:
        if not is_ticked:
            self._has_next = self._next.is_held = False
            if not self._controls.only_previews:  # it would change the course of a reach
                self._controls.withdraw_next_target()
        elif not self._has_next:
            aside = np.cross(self._space.normal if self._space.is_planar else (0, 0, 1), self.place)
            self._next.put(0.8 * self.place + 0.4 * aside)
        for control in self._next_controls:
            control.visible = self._looks_ahead.value
        self._next.arrows.visible = self._has_next or self._looks_ahead.value

    def _go_on(self, _: Any) -> None:
        """The two change places, so that the hand can go to and fro."""
        ahead = self._next.place
        self._next.put(self.place)
        self._ball.put(ahead)
        self._drag()
