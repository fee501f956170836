"""A body's segments and shapes, and obstacles, as PyBullet objects."""

from collections.abc import Iterator
from itertools import permutations
from xml.etree import ElementTree

import numpy as np
from scipy.spatial import ConvexHull, HalfspaceIntersection, QhullError
from scipy.spatial.transform import Rotation

from sure_reach.arm.convex import convex_pieces, hull_corners
from sure_reach.arm.description import Link
from sure_reach.arm.poses import moved
from sure_reach.arm.robot import Robot
from sure_reach.arm.solids import Solid, solids_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.simulation.client import Client
from sure_reach.simulation.masses import plausible_inertias, plausible_masses
from sure_reach.task.shapes.obstacle import Primitive

# PyBullet's own limits.
_MOST_PARTS = 127
_MOST_PRIMITIVES_IN_A_PART = 16
_HULL_PADDING = 0.001


class Multibody:
    """One PyBullet link for each moving segment, and weightless *parts* that carry the shapes.

    A mesh counts as its convex pieces, and joints off the chain stay at rest.
    """

    def __init__(self, client: Client, body: Body) -> None:
        arm, chain, count = body.arm, body.chain, len(body.arm.joints)
        robot = Robot(ElementTree.fromstring(arm.urdf))
        parts = [(link, shape) for link in arm.links for shape in _shapes(client, link, robot)]
        if count + len(parts) > _MOST_PARTS:
            raise SureReachError(
                f"The arm has {len(parts)} collision meshes and groups of primitives, but the "
                f"simulator takes at most {_MOST_PARTS - count}."
            )
        masses, centres = plausible_masses(body)
        moments, principal_axes = plausible_inertias(body)
        origins = np.array([*chain.origins, *[np.eye(4)] * len(parts)])
        kinds = np.where(arm.prismatic, client.JOINT_PRISMATIC, client.JOINT_REVOLUTE).tolist()
        self.id = client.createMultiBody(
            linkMasses=[*masses, *[0.0] * len(parts)],
            linkCollisionShapeIndices=[-1] * count + [shape for _, shape in parts],
            linkVisualShapeIndices=[-1] * len(origins),
            linkPositions=origins[:, :3, 3].tolist(),
            linkOrientations=_quaternions(origins),
            linkInertialFramePositions=centres.tolist() + [[0, 0, 0]] * len(parts),
            linkInertialFrameOrientations=_quaternions(principal_axes)
            + [[0, 0, 0, 1]] * len(parts),
            linkParentIndices=[*range(count), *(link.segment for link, _ in parts)],
            linkJointTypes=kinds + [client.JOINT_FIXED] * len(parts),
            linkJointAxis=chain.axes.tolist() + [[0, 0, 1]] * len(parts),
        )
        # PyBullet reorders the links, but names them by the order in which they were given.
        names = [client.getJointInfo(self.id, index)[12] for index in range(len(origins))]
        indices = [names.index(b"link%d" % (given + 1)) for given in range(len(origins))]
        self.joints = indices[:count]
        self.parts = {index: link for index, (link, _) in zip(indices[count:], parts, strict=True)}
        for index, mass, moment in zip(self.joints, masses, moments, strict=True):
            client.changeDynamics(self.id, index, mass=mass, localInertiaDiagonal=moment.tolist())
        client.changeDynamics(self.id, -1, linearDamping=0, angularDamping=0)
        pairs = [] if arm.spheres is None else arm.spheres.checked_pairs.tolist()
        checked = {(arm.links[one], arm.links[other]) for one, other in pairs}
        self.checked_parts = [
            (one, other)
            for one, other in permutations(self.parts, 2)
            if (self.parts[one], self.parts[other]) in checked
        ]


def add_primitive(client: Client, part: Primitive) -> int:
    half = np.divide(part.extents, 2)
    kind = getattr(client, f"GEOM_{part.shape.upper()}")
    shape = client.createCollisionShape(kind, radius=half[0], halfExtents=half, height=2 * half[2])
    return int(client.createMultiBody(0, shape, -1, part.position, part.orientation))


def _shapes(client: Client, link: Link, robot: Robot) -> Iterator[int]:
    solids = solids_of(link, robot)
    primitives = [solid for solid in solids if solid.kind != "mesh"]
    for start in range(0, len(primitives), _MOST_PRIMITIVES_IN_A_PART):
        yield _compound(client, link, primitives[start : start + _MOST_PRIMITIVES_IN_A_PART])
    for solid in solids[len(primitives) :]:
        for piece in convex_pieces(solid.shape):
            corners = moved(_inset(piece), link.pose_in_segment)
            yield client.createCollisionShape(client.GEOM_MESH, vertices=corners.tolist())


def _inset(corners: Floats) -> Floats:
    """A hull that has the right size once PyBullet has padded it, unless it is too thin."""
    try:
        faces = ConvexHull(corners).equations + np.array([0, 0, 0, _HULL_PADDING])
        inner = HalfspaceIntersection(faces, corners.mean(axis=0), qhull_options="QJ")
    except QhullError:
        return corners
    return hull_corners(np.unique(inner.intersections.round(6), axis=0))


def _compound(client: Client, link: Link, solids: list[Solid]) -> int:
    poses = link.pose_in_segment @ np.array([solid.pose for solid in solids])
    half_sizes = np.array([solid.half_sizes for solid in solids])
    shape = client.createCollisionShapeArray(
        [getattr(client, f"GEOM_{solid.kind.upper()}") for solid in solids],
        radii=half_sizes[:, 0].tolist(),
        halfExtents=half_sizes.tolist(),
        lengths=(2 * half_sizes[:, 2]).tolist(),
        collisionFramePositions=poses[:, :3, 3].tolist(),
        collisionFrameOrientations=_quaternions(poses),
    )
    return int(shape)


def _quaternions(poses: Floats) -> list[list[float]]:
    return list(Rotation.from_matrix(poses[:, :3, :3]).as_quat().tolist())
