"""The page of a ball task."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sure_reach.arrays import Floats
from sure_reach.task.shapes.primitives import PRIMITIVES
from sure_reach.viewer.fields import Form
from sure_reach.viewer.heat_map import colours_of, tiled
from sure_reach.viewer.site import Colour, Site, legend, paragraph
from sure_reach.viewer.solids import Batch, Solid

_GOAL = Form("Goal effect", ("Goal effect",), (1, 1), True, ("Ask for it",), (1, 1, 1))


class Prop(NamedTuple):
    solid: Solid
    colour: Colour
    is_faint: bool


class BallPage:
    """`send_goal` takes an effect's number, from 1."""

    def __init__(self, site: Site, send_goal: Callable[[int], None]) -> None:
        scene, gui = site.scene, site.gui
        site.frame(np.array([0.45, 0, 0.75]), 1.0, np.array([0.25, -1, 0.22]))
        site.add_grid(1.0, np.array([0.5, 0, -0.1]), np.array([1.0, 0, 0, 0]))
        self._batches = {
            (kind, is_faint): Batch(
                scene,
                f"/{kind}/{is_faint}",
                PRIMITIVES[kind].unit_mesh(),
                0.4 if is_faint else None,
            )
            for kind in PRIMITIVES
            for is_faint in (False, True)
        }
        self._caption = scene.add_label("/caption", "", anchor="center-center", visible=False)
        gui.set_panel_label("Ball task")
        gui.add_html(
            paragraph(
                "The agent tries actions and links each to the effects that follow. "
                "Asked for an effect, it reads those links backwards."
            )
            + legend([((140, 153, 166), "Grey marks: the effects."), ((25, 204, 77), "The goal.")])
        )
        self._send_goal, self._asked = send_goal, 1
        self._goal = site.add_fields(_GOAL, self._ask)
        self._answer, self._rate = gui.add_html(""), gui.add_html("")
        self._progress = gui.add_progress_bar(0)
        with gui.add_folder("Weights"):
            self._weights = gui.add_image(np.zeros((1, 2, 3), np.uint8), format="png")
            self._axes = gui.add_html("")

    def show_props(self, props: Sequence[Prop]) -> None:
        for style, batch in self._batches.items():
            own = [prop for prop in props if (prop.solid.kind, prop.is_faint) == style]
            batch.show([prop.solid for prop in own], [prop.colour for prop in own])

    def show_caption(self, text: str, position: Floats) -> None:
        self._caption.text, self._caption.position = text, position
        self._caption.visible = bool(text)

    def show_task(self, effects: int) -> None:
        self._goal.form = replace(_GOAL, bounds=(1, effects), slider=(1, effects, 1))
        self._goal.show(min(self._asked, effects))

    def show_answer(self, sentence: str) -> None:
        self._answer.content = paragraph(sentence)

    def show_success_rate(self, rate: float) -> None:
        self._rate.content = paragraph(f"Success rate: {rate:.0%}")
        self._progress.value = float(100 * np.nan_to_num(rate).clip(0, 1))

    def show_weights(self, weights: Floats) -> None:
        """(states, effects, actions)."""
        strongest = float(np.nan_to_num(weights, posinf=0).max())
        self._weights.image = tiled(colours_of(weights / max(strongest, 1e-12)))
        tiles = ", with a tile for each state" if len(weights) > 1 else ""
        self._axes.content = paragraph(
            f"Actions run across and effects run up{tiles}. The brightest is {strongest:.3g}."
        )

    def _ask(self, numbers: Floats) -> None:
        self._asked = int(numbers[0])
        self._goal.show(self._asked)
        self._send_goal(self._asked)
