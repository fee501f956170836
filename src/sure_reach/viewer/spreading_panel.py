"""The grid planner's activation, as it spreads over posture space."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.planners.pipeline import Planner
from sure_reach.task.failure import ReachError
from sure_reach.task.regions import PostureSet
from sure_reach.task.task import Task, Term
from sure_reach.viewer.heat_map import Picture, colours_of, tiled
from sure_reach.viewer.site import Site, paragraph

Neuron = tuple[int, ...]

_DECADES = 20  # activation falls up to tenfold from one neuron to the next
_SWEEPS_A_SECOND = 10
_HERE = (90, 255, 255)


class SpreadingPanel:
    """The controller does not publish its sweeps, so they are computed again, on a thread."""

    def __init__(self, site: Site, arm: Arm, planner: Planner) -> None:
        assert planner.networks is not None
        self._axes = planner.networks.posture_axes
        self._arm, self._planner = arm, planner
        self._worker = ThreadPoolExecutor(1)
        self._asked: tuple[Floats, PostureSet, Sequence[Term]] | None = None
        self._job: Future[Floats] | None = None
        self._blank = np.zeros((1, *map(len, self._axes)))
        self._sweeps, self._began = self._blank, 0.0
        self._shown: tuple[float, int, Neuron | None] | None = None
        roles = ("runs across", "runs up", "changes from tile to tile")
        axes = ", ".join(
            f"{name} {role}" for name, role in zip(arm.joint_names, roles, strict=False)
        )
        with site.gui.add_folder("Activation over posture space"):
            self._image = site.gui.add_image(self._picture(0, None), format="png")
            site.gui.add_html(
                paragraph(
                    "Activation spreads from the goal postures (bright) around what is blocked "
                    f"(black), and the arm (blue) climbs it. Each square is a neuron: {axes}."
                )
            )

    def spread(self, start: Floats, goals: PostureSet, terms: Sequence[Term]) -> None:
        self._asked = (start, goals, terms)

    def clear(self) -> None:
        self._asked, self._job, self._sweeps = None, None, self._blank
        self._shown = None

    def animate(self, posture: Floats | None) -> None:
        if self._job is not None and self._job.done():
            job, self._job = self._job, None
            self._sweeps, self._began = job.result(), time.monotonic()
        sweep = int((time.monotonic() - self._began) * _SWEEPS_A_SECOND)
        if self._job is None and self._asked is not None and sweep > 1:  # a drag asks all the time
            self._job, self._asked = self._worker.submit(self._compute, *self._asked), None
        neuron = None if posture is None else self._neuron_at(posture)
        shown = (self._began, min(sweep, len(self._sweeps) - 1), neuron)
        if shown != self._shown:
            self._shown, self._image.image = shown, self._picture(*shown[1:])

    def _compute(self, start: Floats, goals: PostureSet, terms: Sequence[Term]) -> Floats:
        try:
            return self._planner.spreading(start, goals, Task.of(self._arm, start, terms))
        except ReachError:  # the controller's status gives the reason
            return self._blank

    def _picture(self, sweep: int, neuron: Neuron | None) -> Picture:
        activation = self._sweeps[sweep]
        shares = 1 + np.log10(activation.clip(1e-300)) / _DECADES
        colours = colours_of(np.where(activation > 0, shares.clip(0.12), 0))
        if neuron is not None:
            colours[neuron] = _HERE
        across, up = (*activation.shape, 1)[:2]
        return tiled(colours.reshape(across, up, -1, 3).transpose(2, 1, 0, 3))

    def _neuron_at(self, posture: Floats) -> Neuron:
        wrapped = np.where(self._arm.continuous, (posture + np.pi) % (2 * np.pi) - np.pi, posture)
        axes = zip(self._axes, wrapped, strict=True)
        return tuple(int(np.abs(axis - position).argmin()) for axis, position in axes)
