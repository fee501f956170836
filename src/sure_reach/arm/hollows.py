"""Cutting a hollow mesh into pieces whose hulls follow it.

A piece is the part of the solid within a box. Its outermost points lie on the mesh's triangles, as
clipped to that box, or are corners of the box that lie in the solid. So the hull of those holds it
all. Random points and rough hulls only steer where the cuts go, and a piece's exact hull is found
once it is cut no more.
"""

import heapq
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from sure_reach.arm.convex import area_vectors, drawn_by_area, hull_corners, points_on
from sure_reach.arm.description import Shape
from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.kernels import kernel

MOST_CUTS = 127  # in one link
_DEEPEST = 14  # cuts of cuts, each of which adds triangles
_MOST_WORK = 20_000_000  # cuts times triangles
_AIR_POINTS = 20_000  # tried in a link's meshes' boxes
_MOST_SKIN_POINTS = 50_000
_STEERING_SKIN, _STEERING_AIR = 500, 100  # points that choose one cut
_EVEN_PLACES = np.arange(1, 8) / 8 + 1e-3  # off the middle, where a face is likely to lie
_WALLS = 4  # tried across each axis
_ROUNDING = 1e-9  # metres
_BOX = np.indices((2, 2, 2)).reshape(3, -1).T
_GRID = np.indices((5, 5, 5)).reshape(3, -1).T - 2
_DIRECTIONS = _GRID[np.gcd.reduce(_GRID, axis=1) == 1].astype(np.float64)  # opposites mirrored
_BLOCK = 2048  # points whose heights fit the processor's cache


@dataclass(eq=False)
class Piece:
    """It has either points whose hull holds it, or parts that together do."""

    points: Floats
    parts: list["Piece"] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _Cell:
    piece: Piece
    corners: Floats  # of its rough hull
    mesh: Floats  # (f, 3, 3), all of it
    box: Floats  # (2, 3), its low and high corner
    triangles: Floats  # clipped to the box
    skin: Floats  # random points on those
    air: Floats  # (a, 4): free points in the hull, and by how much they are too far from the solid
    depth: int = 0


def pieces_of(meshes: list[Shape], tolerance: float) -> list[Piece]:
    """One for each of a link's meshes, cut until the hulls stand about `tolerance` proud."""
    if not meshes:
        return []
    axes = _axes_of(meshes)
    meshes = [Shape(mesh.vertices @ axes.T, mesh.faces) for mesh in meshes]
    pieces = [Piece(mesh.vertices) for mesh in meshes]
    cuts = min(MOST_CUTS, _MOST_WORK // sum(len(mesh.faces) for mesh in meshes))
    queue: list[tuple[float, int, _Cell]] = []
    order = count()
    cells = _whole_cells(pieces, meshes, tolerance) if cuts else []
    for _ in range(cuts):
        for cell in cells:
            is_wide = np.sort(np.ptp(cell.corners, axis=0))[1] > 2 * tolerance
            if _hollowness(cell) > tolerance / 2 and is_wide and cell.depth < _DEEPEST:
                heapq.heappush(queue, (-_hollowness(cell), next(order), cell))
        if not queue:
            break
        worst = heapq.heappop(queue)[2]
        cells = _halves(worst, *_best_cut(worst, tolerance))
        worst.piece.points, worst.piece.parts = np.empty((0, 3)), [cell.piece for cell in cells]
    return [_finished(piece, axes) for piece in pieces]


def _axes_of(meshes: list[Shape]) -> Floats:
    """Rows of a frame square to the largest flat faces, since cuts along those need the fewest."""
    triangles = np.concatenate(
        [at.vertices[at.faces[:: len(at.faces) // 100_000 + 1]] for at in meshes]
    )
    normals = area_vectors(drawn_by_area(triangles, 300, np.random.default_rng(0)))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    normals = normals[np.linalg.norm(normals, axis=1) > 0.999]  # a face with no area has none
    options = np.vstack([np.eye(3), normals])
    shares = (np.abs(options @ normals.T) > 0.9999).sum(axis=1)
    first = options[shares.argmax()]
    square = np.abs(options @ first) < 1e-3
    second = options[np.where(square, shares, -np.abs(options @ first)).argmax()]
    return np.asarray(np.linalg.qr(np.column_stack([first, second]), mode="complete")[0].T)


def _finished(piece: Piece, axes: Floats) -> Piece:
    """Turned back, and with only the corners of its hull."""
    corners = piece.points if piece.parts else hull_corners(piece.points) @ axes
    return Piece(corners, [_finished(part, axes) for part in piece.parts])


def _rough_corners(points: Floats, size: Floats) -> Floats:
    """The outermost in each direction, the axes' included, in a box of that size made a cube."""
    directions = _DIRECTIONS[: len(_DIRECTIONS) // 2] / (size + _ROUNDING)
    found = []
    for first in range(0, len(points), _BLOCK):
        heights = directions @ points[first : first + _BLOCK].T
        found += [first + heights.argmin(axis=1), first + heights.argmax(axis=1)]
    corners = points[sorted(set(np.concatenate(found).tolist()))]
    return corners if len(points) <= _BLOCK else _rough_corners(corners, size)


def _hollowness(cell: _Cell) -> float:
    return float(cell.air[:, 3].sum())


def _whole_cells(pieces: list[Piece], meshes: list[Shape], tolerance: float) -> list[_Cell]:
    rng = np.random.default_rng(0)
    triangles = [mesh.vertices[mesh.faces] for mesh in meshes]
    boxes = np.array([[piece.points.min(axis=0), piece.points.max(axis=0)] for piece in pieces])
    hulls = [
        _rough_corners(at.points, box[1] - box[0]) for at, box in zip(pieces, boxes, strict=True)
    ]
    boxes += [[-tolerance], [tolerance]]
    volumes = np.prod(boxes[:, 1] - boxes[:, 0], axis=1)
    tried = [
        rng.uniform(box[0], box[1], (int(_AIR_POINTS * share), 3))
        for box, share in zip(boxes, volumes / volumes.sum(), strict=True)
    ]
    owners = np.repeat(np.arange(len(tried)), [len(points) for points in tried])
    is_air = np.concatenate([_in_hull(*both) for both in zip(hulls, tried, strict=True)])
    air = np.concatenate(tried)
    is_air[is_air] = _is_outside(triangles, air[is_air])
    if not is_air.any():
        return []
    air, owners = air[is_air], owners[is_air]
    areas = np.array([np.linalg.norm(area_vectors(own), axis=1).sum() for own in triangles])
    density = min(2 / tolerance**2, _MOST_SKIN_POINTS / (areas.sum() + _ROUNDING))
    drawn = [
        drawn_by_area(own, int(density * area) + 4, rng)
        for own, area in zip(triangles, areas, strict=True)
    ]
    skins = [points_on(own, rng) for own in drawn]
    distances = _distances(air, np.concatenate(skins), np.concatenate(drawn), density)
    air = np.column_stack([air, distances - tolerance])
    return [
        _Cell(piece, hulls[index], own, box, own, skin, air[(owners == index) & (air[:, 3] > 0)])
        for index, (piece, own, box, skin) in enumerate(
            zip(pieces, triangles, boxes, skins, strict=True)
        )
    ]


def _distances(points: Floats, skin: Floats, triangles: Floats, density: float) -> Floats:
    """Roughly, to a mesh, from points on its triangles that may be further apart than that."""
    tree = KDTree(skin, balanced_tree=False, compact_nodes=False)
    distances, nearest = tree.query(points, k=4, eps=0.2)
    normals = area_vectors(triangles)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    heights = np.abs(((points[:, None] - skin[nearest]) * normals[nearest]).sum(axis=2))
    return np.maximum(heights.min(axis=1), np.sqrt((distances[:, 0] ** 2 - 2 / density).clip(0)))


def _in_hull(corners: Floats, points: Floats) -> Bools:
    if len(corners) < 5 or not len(points):
        return np.zeros(len(points), bool)
    planes = ConvexHull(corners, qhull_options="QJ").equations
    return np.asarray((planes[:, :3] @ points[:, :3].T <= -planes[:, 3:]).all(axis=0))


def _is_outside(meshes: list[Floats], points: Floats) -> Bools:
    """Only where a ray along an axis meets no triangle, so closed cavities count as solid.

    So does a point that two of the six rays take to be inside, since meshes have cracks.
    """
    crossings = np.zeros((len(points), 3, 2), np.int64)
    for axis in range(3):
        order = np.argsort(points[:, (axis + 1) % 3])
        found, rows = np.zeros((len(points), 2), np.int64), points[order].T.copy()
        for triangles in meshes:
            _count_crossings(triangles, rows, axis, found)
        crossings[order, axis] = found
    return np.asarray((crossings == 0).any(axis=(1, 2)) & ((crossings % 2).sum(axis=(1, 2)) < 2))


@kernel()
def _count_crossings(triangles: Floats, points: Floats, axis: int, found: Ints) -> None:
    """Of the rays down and up `axis`. `points` is (3, p), and sorted along the next axis."""
    u, v, size = (axis + 1) % 3, (axis + 2) % 3, points.shape[1]
    for index in range(len(triangles)):
        au, bu, cu = triangles[index, 0, u], triangles[index, 1, u], triangles[index, 2, u]
        av, bv, cv = triangles[index, 0, v], triangles[index, 1, v], triangles[index, 2, v]
        first, end, least, most = 0, size, min(au, bu, cu), max(au, bu, cu)
        while first < end:
            middle = (first + end) // 2
            first, end = (middle + 1, end) if points[u, middle] < least else (first, middle)
        low, high = min(av, bv, cv), max(av, bv, cv)
        for point in range(first, size):
            x, y = points[u, point], points[v, point]
            if x > most:
                break
            if y < low or y > high:
                continue
            a = (bu - x) * (cv - y) - (bv - y) * (cu - x)
            b = (cu - x) * (av - y) - (cv - y) * (au - x)
            c = (au - x) * (bv - y) - (av - y) * (bu - x)
            if (min(a, b, c) >= 0 or max(a, b, c) <= 0) and a + b + c != 0:
                height = a * triangles[index, 0, axis] + b * triangles[index, 1, axis]
                height = (height + c * triangles[index, 2, axis]) / (a + b + c)
                found[point, int(height > points[axis, point])] += 1


def _best_cut(cell: _Cell, tolerance: float) -> tuple[int, float]:
    """An axis, and the place across it that leaves the least air in the halves' hulls."""
    corners = cell.corners
    low, size = corners.min(axis=0), np.ptp(corners, axis=0) + _ROUNDING
    sources = corners, cell.skin, cell.triangles[:, 0]
    skin = np.vstack([points[:: len(points) // _STEERING_SKIN + 1] for points in sources])
    air, directions = cell.air[:_STEERING_AIR], (_DIRECTIONS / size).T
    skin_heights, air_heights = skin @ directions, air[:, :3] @ directions
    options = []
    for axis in np.flatnonzero(size > 2 * tolerance).tolist():
        walls = _walls(cell.skin[:_STEERING_SKIN, axis])
        # A face in the cut would belong to both halves.
        places = np.concatenate([walls - tolerance / 50, walls + tolerance / 50])
        places = places[np.abs(places - low[axis] - size[axis] / 2) < (size[axis] - tolerance) / 2]
        places = np.sort(np.append(places, low[axis] + _EVEN_PLACES * size[axis]))
        slabs = np.searchsorted(places, skin[:, axis]), np.searchsorted(places, air[:, axis])
        left = _air_left(skin_heights, air_heights, *slabs, air[:, 3].copy(), len(places))
        # Sharing the air out has its worth too: the first cut through a ring frees none.
        costs = (left**1.5).sum(axis=1) * (1 - 0.1 * size[axis] / size.max())
        options.append((costs.min(), axis, float(places[costs.argmin()])))
    return min(options)[1:]


def _walls(heights: Floats) -> Floats:
    """Where the largest faces across an axis lie, from random points' heights along it."""
    places, counts = np.unique(heights.round(6), return_counts=True)
    largest = np.argsort(-counts, kind="stable")[:_WALLS]
    return places[largest[counts[largest] > 2]]


@kernel()
def _air_left(
    skin: Floats, air: Floats, skin_slabs: Ints, air_slabs: Ints, weights: Floats, cuts: int
) -> Floats:
    """(cuts, 2): the air that no direction parts from the skin below, and above, each cut.

    `skin` and `air` hold each point's height along each direction.
    """
    left, directions = np.zeros((cuts, 2)), skin.shape[1]
    for side in range(2):
        tops = np.full(directions, -np.inf)
        for step in range(cuts):
            cut = cuts - 1 - step if side else step
            for point in range(len(skin)):
                if skin_slabs[point] == cut + side:
                    for direction in range(directions):
                        tops[direction] = max(tops[direction], skin[point, direction])
            for point in range(len(air)):
                if (air_slabs[point] > cut) == side:
                    for direction in range(directions):
                        if air[point, direction] > tops[direction]:
                            break
                    else:
                        left[cut, side] += weights[point]
    return left


def _halves(cell: _Cell, axis: int, place: float) -> list[_Cell]:
    boxes = np.array([cell.box, cell.box])
    boxes[0, 1, axis] = boxes[1, 0, axis] = place
    corners = np.unique(boxes[:, _BOX, np.arange(3)].reshape(-1, 3), axis=0)
    low, high = cell.corners.min(axis=0), cell.corners.max(axis=0)
    corners = corners[((low - _ROUNDING <= corners) & (corners <= high + _ROUNDING)).all(axis=1)]
    if len(corners):
        corners = corners[~_is_outside([cell.mesh], corners)]
    halves = []
    for box, side in zip(boxes, (-1.0, 1.0), strict=True):
        triangles = _clipped(cell.triangles, axis, place, side)
        own, skin, air = (
            points[side * (points[:, axis] - place) >= 0]
            for points in (corners, cell.skin, cell.air)
        )
        if len(points := np.vstack([triangles.reshape(-1, 3), own])):
            rough = _rough_corners(points, np.minimum(high, box[1]) - np.maximum(low, box[0]))
            air = air[_in_hull(rough, air)]
            halves.append(
                _Cell(Piece(points), rough, cell.mesh, box, triangles, skin, air, cell.depth + 1)
            )
    return halves


def _clipped(triangles: Floats, axis: int, place: float, side: float) -> Floats:
    """What lies above (`side` is 1) or below (-1) a place along an axis, or at it."""
    kept = np.empty((2 * len(triangles), 3, 3))
    return kept[: _clip(triangles, axis, place, side, kept)].copy()


@kernel()
def _clip(triangles: Floats, axis: int, place: float, side: float, kept: Floats) -> int:
    polygon, total = np.empty((4, 3)), 0
    for index in range(len(triangles)):
        size = 0
        for one in range(3):
            other = (one + 1) % 3
            here = side * (triangles[index, one, axis] - place)
            there = side * (triangles[index, other, axis] - place)
            if here >= 0:
                for x in range(3):
                    polygon[size, x] = triangles[index, one, x]
                size += 1
            if (here >= 0) != (there >= 0):
                for x in range(3):
                    start, end = triangles[index, one, x], triangles[index, other, x]
                    polygon[size, x] = start + (end - start) * here / (here - there)
                size += 1
        for last in range(2, size):
            for x in range(3):
                kept[total, 0, x] = polygon[0, x]
                kept[total, 1, x] = polygon[last - 1, x]
                kept[total, 2, x] = polygon[last, x]
            total += 1
    return total
