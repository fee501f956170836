"""Draws the pictures and the animation of the task terms: python docs/draw_pictures.py"""

from dataclasses import replace
from pathlib import Path

from matplotlib import pyplot
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes

import sure_reach as sr
from sure_reach.api.reaching import Movement

IMAGES = Path(__file__).parent / "images"
START, TARGET = [-0.25, -0.7, -0.3], [-0.22, 0.54, 0.0]
TASKS = {
    "no-term": ("No term", []),
    "obstacle": ("An obstacle", [sr.terms.Sphere([0.08, 0.57, 0.0], 0.06)]),
    "joint-cost": ("A costly elbow", [sr.terms.JointCost("elbow", 30)]),
    "locked-joint": ("A locked wrist", [sr.terms.LockedJoint("wrist")]),
    "joint-range": ("A narrowed wrist range", [sr.terms.JointRange("wrist", 0.8, 1.0)]),
    "next-target": ("A next target", [sr.terms.NextTarget(sr.HandTarget([0.1, 0.2, 0]), 1.0)]),
}
ANIMATED = ["no-term", "obstacle", "joint-range"]
CYCLES_PER_FRAME, FRAMES_AT_REST = 3, 20

model = sr.learn()
movements = {
    name: sr.reach(model, TARGET, terms, start=START) for name, (_, terms) in TASKS.items()
}


def draw(axes: Axes, name: str, movement: Movement) -> None:
    axes.clear()
    sr.plot(model, movement, axes=axes)
    axes.set(title=TASKS[name][0], xlim=(-0.5, 0.6), ylim=(-0.08, 0.72))
    axes.set_axis_off()


def draw_frame(frame: int) -> None:
    for axes, name in zip(panels, ANIMATED, strict=True):
        so_far = movements[name].postures[: frame * CYCLES_PER_FRAME + 1]
        draw(axes, name, replace(movements[name], postures=so_far))


for name, movement in movements.items():
    print(name, movement)
    figure, axes = pyplot.subplots(figsize=(3.2, 2.6), layout="constrained")
    draw(axes, name, movement)
    figure.savefig(IMAGES / f"term-{name}.png", dpi=90)

figure, panels = pyplot.subplots(1, len(ANIMATED), figsize=(9.6, 2.7))
figure.subplots_adjust(left=0, right=1, bottom=0, top=0.88, wspace=0)
frames = max(len(movements[name].times) for name in ANIMATED) // CYCLES_PER_FRAME + FRAMES_AT_REST
FuncAnimation(figure, draw_frame, frames).save(IMAGES / "reach.gif", "pillow", fps=17, dpi=90)
