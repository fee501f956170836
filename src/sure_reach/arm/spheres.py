"""The arm's collision model."""

import numpy as np
from urdf_parser_py import urdf

from sure_reach.arm.description import Arm, Spheres
from sure_reach.arm.poses import moved
from sure_reach.arm.robot import Robot, origin_of
from sure_reach.arm.srdf import LinkPairs


def enclosing_spheres(arm: Arm, robot: Robot, allowed: LinkPairs) -> Spheres:
    rows = []
    for index, link in enumerate(arm.links):
        elements = sorted(
            robot.links[link.name].collisions, key=lambda e: isinstance(e.geometry, urdf.Mesh)
        )
        for element, shape in zip(elements, link.collisions, strict=True):
            if isinstance(element.geometry, urdf.Sphere):
                centre = (link.pose_in_segment @ origin_of(element, ""))[:3, 3]
                rows.append([*centre, element.geometry.radius, index])
                continue
            low, high = shape.vertices.min(0), shape.vertices.max(0)
            counts = np.ones(3, int)
            counts[np.argmax(high - low)] = np.ceil(
                1.5 * (high - low).max() / np.median(high - low)
            )
            cell = (high - low) / counts
            for centre in moved(
                low + (np.indices(counts).reshape(3, -1).T + 0.5) * cell, link.pose_in_segment
            ):
                rows.append([*centre, np.linalg.norm(cell) / 2, index])
    table = np.array(rows).reshape(-1, 5)
    owners = table[:, 4].astype(np.int64)
    pairs = [
        (a, b)
        for a in np.unique(owners)
        for b in np.unique(owners)
        if arm.links[b].segment - arm.links[a].segment > (0 if allowed else 1)
        and frozenset((arm.links[a].name, arm.links[b].name)) not in allowed
        and (allowed or arm.links[b].segment - arm.links[a].segment > 3)
    ]
    return Spheres(
        table[:, :3].copy(),
        table[:, 3].copy(),
        owners,
        np.array(pairs, dtype=np.int64).reshape(-1, 2),
    )
