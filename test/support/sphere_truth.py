"""Clearances of an arm whose shapes are all spheres, in plain NumPy and straight from its URDF."""

from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from support.truth import Truth, numbers, origin


def dense(path, step):
    """Postures along a path, no further apart than `step`."""
    legs = [
        np.linspace(a, b, int(np.linalg.norm(b - a) / step) + 2)
        for a, b in pairwise(np.asarray(path))
    ]
    return np.vstack([path[0], *legs])


def distances_to(obstacle, points):
    """From (..., 3) points to a Box, Sphere or Cylinder; 0 or less inside it."""
    local = (points - obstacle.position) @ Rotation.from_quat(obstacle.orientation).as_matrix()
    x, y, z = np.abs(np.moveaxis(local, -1, 0))
    if hasattr(obstacle, "size"):
        beyond = [along - size / 2 for along, size in zip((x, y, z), obstacle.size, strict=True)]
    elif hasattr(obstacle, "length"):
        beyond = [np.sqrt(x * x + y * y) - obstacle.radius, z - obstacle.length / 2]
    else:
        return np.sqrt(x * x + y * y + z * z) - obstacle.radius
    return np.sqrt(sum(np.maximum(part, 0) ** 2 for part in beyond))


class SphereTruth(Truth):
    """`pairs` holds the names of the links that must not touch each other."""

    def __init__(self, urdf, tip, pairs):
        super().__init__(urdf, tip)
        rest = self.link_poses(np.zeros(len(self.joint_names)))
        links, centres, radii = zip(
            *(
                (
                    name,
                    (rest[name] @ origin(shape))[:, 3],
                    numbers(shape.find("*/sphere"), "radius")[0],
                )
                for name, link in ((link.get("name"), link) for link in self.xml.findall("link"))
                for shape in link.findall("collision")
            ),
            strict=True,
        )
        self._centres, self._radii = np.array(centres)[:, :3], np.array(radii)
        self._depths = np.array(
            [len(set(self.joints_moving(n)) & set(self.joint_names)) for n in links]
        )
        wanted = {frozenset(pair) for pair in pairs}
        self._pairs = np.nonzero(
            np.triu([[frozenset((a, b)) in wanted for a in links] for b in links])
        )
        self._screws = []
        for joint in (self.joints[name] for name in self.joint_names):
            pose = rest[joint.find("child").get("link")]
            axis = pose[:3, :3] @ numbers(joint.find("axis"), "xyz", "1 0 0")
            self._screws.append((axis / np.linalg.norm(axis), pose[:3, 3], joint.get("type")))

    def centres(self, postures):
        """(postures, spheres, 3), by the product of exponentials."""
        points = np.tile(self._centres, (len(postures), 1, 1))
        for index, (axis, pivot, kind) in reversed(list(enumerate(self._screws))):
            carried, motion = self._depths > index, postures[:, index, None] * axis
            if kind == "prismatic":
                points[:, carried] += motion[:, None]
            else:
                turns = Rotation.from_rotvec(-motion).as_matrix()
                points[:, carried] = (points[:, carried] - pivot) @ turns + pivot
        return points

    def clearances(self, postures, obstacles=()):
        """(postures,): metres to the nearest obstacle or own link."""
        points, (a, b), moves = self.centres(np.asarray(postures)), self._pairs, self._depths > 0
        squares = (points**2).sum(axis=2)
        between = squares[:, a] + squares[:, b] - 2 * (points @ points.swapaxes(1, 2))[:, a, b]
        gaps = [np.sqrt(between.clip(0)) - self._radii[a] - self._radii[b]]
        gaps += [distances_to(item, points[:, moves]) - self._radii[moves] for item in obstacles]
        return np.min([gap.min(axis=1, initial=np.inf) for gap in gaps], axis=0)

    def least_clearance(self, path, obstacles=(), step=0.004):
        postures = dense(path, step)
        chunks = np.array_split(postures, len(postures) // 256 + 1)
        return min(self.clearances(chunk, obstacles).min() for chunk in chunks)
