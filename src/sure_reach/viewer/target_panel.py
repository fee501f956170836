"""The target and the next target."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.body.workspace import Workspace
from sure_reach.errors import SureReachError
from sure_reach.viewer.controls import Controls
from sure_reach.viewer.dragging import Grip
from sure_reach.viewer.fields import POSITION
from sure_reach.viewer.site import Colour, Site, paragraph

TARGET, NEXT_TARGET = (79, 220, 134), (255, 200, 60)
_RADIUS = 0.04  # a share of the arm's size


class TargetPanel:
    """Nothing is sent but for a drag, a press of a button, or unticking Next target."""

    def __init__(self, site: Site, space: Workspace, controls: Controls) -> None:
        self._site, self._space, self._controls = site, space, controls
        self._has_target = self._has_next = self._is_aside = False
        self._moves = 0  # of the ball by this page; each discards what is typed and not yet sent
        self._target = self._ball("/target", TARGET, self._send)
        self._next = self._ball("/next_target", NEXT_TARGET, self._send_next)
        gui, relay = site.gui, site.relay
        self._typed = site.add_fields(replace(POSITION, button="Reach"), self._enter)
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
        go_on.on_click(relay(self._go_on))

    @property
    def place(self) -> Floats:
        return self._target.place

    def show_hand(self, position: Floats) -> None:
        """Until there is a target, its ball waits in the hand."""
        if not self._has_target:
            self._put(position)

    def show_target(self, position: Floats) -> None:
        self._has_target = True
        self._put(position)

    def show_next_target(self, position: Floats | None) -> None:
        """None once a reach has used it up, or it is withdrawn."""
        self._has_next = position is not None
        if position is not None:
            self._next.put(position)
        self._next.arrows.visible = self._has_next or self._looks_ahead.value

    def step_aside(self, is_aside: bool) -> None:
        """During a task's steps the ball would hide the fingers, and what they hold."""
        if is_aside != self._is_aside:
            self._is_aside, self._target.arrows.visible = is_aside, not is_aside

    def let_go(self) -> None:
        """A drag that goes on after a stop must not start the arm again."""
        self._target.is_held = self._next.is_held = False

    def _put(self, position: Floats) -> None:
        self._target.arrows.visible = not self._is_aside
        self._target.put(position)
        self._typed.show(self.place, str(self._moves))

    def _enter(self, position: Floats) -> None:
        if self._space.is_off_plane(position):
            off = abs(self._space.height(position))
            raise SureReachError(f"That is {off:.4f} m off the plane in which the hand moves.")
        self._send(position)

    def _send(self, position: Floats) -> None:
        self._moves += 1
        position = self._space.in_plane(position)
        self.show_target(position)
        self._controls.send_target(position)
        if self._looks_ahead.value:  # second, or a reach under way would use it up
            self._send_next(self._next.place)

    def _send_next(self, position: Floats) -> None:
        self._has_next = True
        self._controls.send_next_target(self._space.in_plane(position))

    def _toggle_next(self, is_ticked: bool) -> None:
        if not is_ticked:
            self._has_next = self._next.is_held = False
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
        self._send(ahead)

    def _ball(self, name: str, colour: Colour, on_move: Callable[[Floats], None]) -> Grip:
        grip = Grip(self._site, name, self._space, on_move)
        ball = self._site.scene.add_icosphere(f"{name}/ball", _RADIUS * self._space.size, colour)
        ball.on_drag(self._site.relay(grip.follow_pointer))
        return grip
