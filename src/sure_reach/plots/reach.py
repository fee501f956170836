"""An arm as a stick figure, with its goal postures, its way and what it avoids."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from mpl_toolkits.mplot3d.art3d import Poly3DCollection
from scipy.spatial import ConvexHull

from sure_reach.arm.poses import moved
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.planners.plan import Stage
from sure_reach.planners.situation import all_parts
from sure_reach.task.regions import PostureSet, Target
from sure_reach.task.shapes.cloud import Boxes, Cloud
from sure_reach.task.shapes.mesh import Mesh
from sure_reach.task.shapes.obstacle import Primitive, primitives_of
from sure_reach.task.task import Term
from sure_reach.task.terms import NextTarget
from sure_reach.task.values import placed, pose_matrix

_MOST_GHOSTS = 50
_MOST_BOXES = 2000  # more are drawn as dots
_TRAIL_STEP = 0.02  # radians
_FLAT = 0.01  # metres
_ARM, _START, _GHOST, _TRAIL, _OBSTACLE = "#1f4e8c", "#9aa3ad", "#2aa198", "#e8850c", "#c0392b"


def draw_reach(
    body: Body,
    target: Target,
    goals: PostureSet | None,
    path: Floats | None,
    terms: Iterable[Term],
    axes: Axes | None,
    stages: Sequence[Stage] = (),
) -> Axes:
    """The arm is drawn at the path's end, and in grey at its start.

    A held object is drawn in the hand, at the end of each motion that carries it.
    """
    canvas = _Canvas(body, axes)
    for term in terms:
        for part in primitives_of([term]):
            canvas.solid(part)
        if isinstance(term, NextTarget):
            canvas.line(term.bare_target.hand_position(body), "X", color=_START, markersize=9)
    for stage in stages:
        if len(stage.path) > 1:
            for part in all_parts(stage.situation.held):
                canvas.solid(placed(part, body.hand_pose(stage.path[-1])), _TRAIL)
    if goals is not None:
        shown = np.argsort(-goals.weights)[:: len(goals.weights) // _MOST_GHOSTS + 1]
        shares = goals.weights[shown] / goals.weights.max()
        for stick, share in zip(_sticks(body, goals.postures[shown]), shares, strict=True):
            canvas.line(stick, color=_GHOST, alpha=0.12 + 0.25 * share, linewidth=1.5)
    if path is not None:
        canvas.line(body.hand_position(_densely(path)), color=_TRAIL, linewidth=1.5)
        for stick, colour in zip(_sticks(body, path[[0, -1]]), (_START, _ARM), strict=True):
            canvas.line(stick, "o-", color=colour, linewidth=4, markersize=6)
    canvas.line(
        target.hand_position(body), "X", color=_TRAIL, markersize=11, markeredgecolor="white"
    )
    canvas.axes.set_aspect("equal")
    return canvas.axes


class _Canvas:
    """Axes that take points in the root frame, and leave out a coordinate that never changes."""

    def __init__(self, body: Body, axes: Any) -> None:
        hands = body.hand_position(body.arm.random_postures(100, np.random.default_rng(0)))
        spans = np.ptp(hands, axis=0)
        is_flat = spans.min() < _FLAT if axes is None else axes.name != "3d"
        if is_flat and spans.min() >= _FLAT:
            raise SureReachError(
                "This arm leaves the plane, so it needs axes with projection='3d'."
            )
        self._shown = np.delete(range(3), spans.argmin()) if is_flat else np.arange(3)
        self.axes: Any = axes or pyplot.figure().add_subplot(projection=None if is_flat else "3d")
        for label, index in zip("xyz", self._shown, strict=False):
            self.axes.set(**{f"{label}label": f"{'xyz'[index]} (m)"})

    def line(self, points: Floats, *style: str, **options: Any) -> None:
        self.axes.plot(*np.atleast_2d(points)[:, self._shown].T, *style, **options)

    def solid(self, part: Primitive, colour: str = _OBSTACLE) -> None:
        pose, is_flat = pose_matrix(part.position, part.orientation), len(self._shown) == 2
        if isinstance(part, Cloud) or (isinstance(part, Boxes) and len(part.points) > _MOST_BOXES):
            dots = moved(part.thinned().points, pose)
            self.line(dots, ".", color=colour, alpha=0.4, markersize=2)
        elif isinstance(part, Mesh | Boxes):
            faces = moved(part.thinned().triangles, pose)
            ends = np.array([faces.min(axis=(0, 1), initial=0), faces.max(axis=(0, 1), initial=0)])
            self.line(ends, linestyle="none")  # a collection does not widen the axes
            faces = faces[..., self._shown]
            if is_flat:  # an upright wall is seen edge on
                self.axes.add_collection(PolyCollection([*faces], color=colour, alpha=0.4))
            else:
                style = {"facecolor": colour, "alpha": 0.25, "linewidth": 0}
                self.axes.add_collection3d(Poly3DCollection(faces, **style))
        else:
            mesh = part.unit_mesh()
            points = moved(mesh.vertices * part.extents, pose)[:, self._shown]
            if is_flat:
                self.axes.fill(*points[ConvexHull(points).vertices].T, color=colour, alpha=0.6)
            else:
                self.axes.plot_trisurf(*points.T, triangles=mesh.faces, color=colour, alpha=0.25)


def _sticks(body: Body, postures: Floats) -> Floats:
    """(postures, joints + 2, 3): the root, each joint and the hand."""
    joints = body.segment_poses(postures)[..., :3, 3]
    return np.concatenate([joints, body.hand_position(postures)[:, None]], axis=1)


def _densely(path: Floats) -> Floats:
    marks = np.append(0.0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
    places = np.union1d(marks, np.arange(0.0, marks[-1], _TRAIL_STEP))
    return np.column_stack([np.interp(places, marks, joint) for joint in path.T])
