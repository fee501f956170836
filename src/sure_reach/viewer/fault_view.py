"""The links at fault in a refusal, and the name of the obstacle."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import viser
from scipy.spatial import ConvexHull

from sure_reach.arm.description import Arm
from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.task.failure import Collision
from sure_reach.task.shapes.compound import Compound
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.values import pose_matrix
from sure_reach.viewer.figure import Figure
from sure_reach.viewer.solids import FAULT

_SWELLING = 1.08  # so that it lies over the link's own mesh
_OPACITY = 0.6  # the ball may be inside
_LONGEST_NAME = 60
_BELOW = np.array([0, -0.05, -0.05])  # shares of the arm's size; the ball may be at the centre


class FaultView:
    def __init__(self, scene: viser.SceneApi, arm: Arm, size: float) -> None:
        self._scene, self._arm, self._below = scene, arm, size * _BELOW
        self._links = {link.name: index for index, link in enumerate(arm.links)}
        self._shown: tuple[Any, ...] = ()
        self._handles: list[Any] = []
        self._label = scene.add_label("/at_fault", "", anchor="top-center", visible=False)

    def show(
        self, collision: Collision | None, figure: Figure, obstacles: Iterable[Primitive]
    ) -> None:
        """The links are marked on `figure`."""
        link, other = ("", "") if collision is None else (collision.link, collision.obstacle)
        met = next((at for at in obstacles if at.label == other), None) if other else None
        self._label.visible = met is not None
        if met is not None:
            self._label.text = met.name[:_LONGEST_NAME]
            self._label.position = _centre(met) + self._below
        names = [name for name in (link, other if met is None else "") if name]
        if (figure, *names) == self._shown:  # a drag is refused again and again
            return
        self._shown = (figure, *names)
        while self._handles:
            self._handles.pop().remove()
        for name in names:
            if name in self._links:
                self._mark(figure, self._links[name])
            elif name == link:  # a held object
                path, text = f"{figure.hand.name}/at_fault", name[:_LONGEST_NAME]
                self._handles.append(self._scene.add_label(path, text, anchor="bottom-center"))

    def _mark(self, figure: Figure, index: int) -> None:
        link, (frame, pose) = self._arm.links[index], figure.frame_of(index)
        shapes = [shape.vertices for shape in link.collisions or link.visuals]
        points = moved(np.vstack(shapes or [np.zeros((1, 3))]), pose)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        if len(points) > 3:
            hull = ConvexHull(points, qhull_options="QJ")
            self._handles.append(
                self._scene.add_mesh_simple(
                    f"{frame}/at_fault{index}",
                    centre + _SWELLING * (points[hull.vertices] - centre),
                    np.searchsorted(hull.vertices, hull.simplices),
                    color=FAULT,
                    opacity=_OPACITY,
                    flat_shading=True,
                    side="double",
                )
            )


def _centre(obstacle: Primitive) -> Floats:
    """A mesh or a cloud may lie far from its origin."""
    if not isinstance(obstacle, Compound):
        return obstacle.position
    pose = pose_matrix(obstacle.position, obstacle.orientation)
    return moved(obstacle.thinned().corners().mean(axis=0)[None], pose)[0]
