"""A body's joints and links, as one PyBullet object."""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from sure_reach.arm.description import Arm, Hull, Link
from sure_reach.arm.hull_trees import convex_parts, with_hull_trees
from sure_reach.arm.poses import moved
from sure_reach.arm.side_joints import hand_links, robot_of
from sure_reach.arm.solids import solids_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.simulation.client import Client
from sure_reach.simulation.masses import plausible_inertias, plausible_masses, side_link_mass
from sure_reach.simulation.shapes import hulls_shape, primitive_groups, quaternions
from sure_reach.task.values import pose_matrix

STANDING = 2  # the collision group of all that cannot move; the rest is in group 1
_MOST_PARTS = 127  # PyBullet's own limit
_MOST_HULLS = 160
_HAND_WEIGHT = 300.0  # how much more a hollow counts on the hand than elsewhere
_HAND_FRICTION = 1.0
_SIDE_LINK_SIZE = 0.05  # metres, for its inertia


class _Part(NamedTuple):
    """One PyBullet link. `parent` counts from 1 in the order of making; 0 is the base."""

    parent: int
    origin: Floats = np.eye(4)
    axis: Floats | None = None  # None if it is fixed to its parent
    prismatic: bool = False
    shape: int = -1
    link: Link | None = None  # whose shape that is
    bounds: Floats = np.zeros((2, 3))  # of that link, in this part's frame


class Multibody:
    """One PyBullet link for each moving joint, and weightless *parts* that carry the shapes.

    `joints` are PyBullet's indices of the arm's joints, and `sides` those of all others by name.
    """

    def __init__(self, client: Client, body: Body) -> None:
        self._client, arm, count = client, body.arm, len(body.arm.joints)
        made, sides = _parts_of(client, body)
        if len(made) > _MOST_PARTS:
            raise SureReachError(
                f"The arm has {len(made)} moving joints and links with collision shapes, but the "
                f"simulator takes at most {_MOST_PARTS}."
            )
        self.id, indices = _created(client, body, made)
        self.joints = indices[:count]
        self.sides = {name: indices[at] for name, at in sides.items()}
        self.parts = {at: part.link for at, part in zip(indices, made, strict=True) if part.link}
        self._bounds = {at: part.bounds for at, part in zip(indices, made, strict=True)}
        moving = [*range(count), *sides.values()]
        self._moving = [indices[at] for at in moving]
        self.levers = dict(zip(indices, _levers(made, arm)[:, moving], strict=True))
        leaders = [*arm.joint_names, *(robot_of(arm).joints[name].leader for name in sides)]
        driven = np.isin(leaders, arm.joint_names)
        self.moving_parts = [at for at in self.parts if self.levers[at][driven].any()]
        hand = {arm.links[at] for at in hand_links(arm)}
        self.hand_parts = {at for at, link in self.parts.items() if link in hand}
        for at in self.parts.keys() - self.moving_parts:
            client.setCollisionFilterGroupMask(self.id, at, STANDING, 1)
        for at in self.hand_parts:
            client.changeDynamics(self.id, at, lateralFriction=_HAND_FRICTION)
        pairs = [] if arm.spheres is None else arm.spheres.checked_pairs.tolist()
        checked = {(arm.links[one], arm.links[other]) for one, other in pairs}
        self.checked_parts = [
            (one, other)
            for one, other in permutations(self.parts, 2)
            if (self.parts[one], self.parts[other]) in checked
        ]

    def positions(self) -> Floats:
        """Of `joints` and then `sides`. A part moves at most its `levers` times their change."""
        return np.array([state[0] for state in self._client.getJointStates(self.id, self._moving)])

    def pose_of(self, index: int) -> Floats:
        state = self._client.getLinkState(self.id, index, computeForwardKinematics=True)
        return pose_matrix(state[4], state[5])

    def boxes(self, parts: list[int]) -> list[tuple[Floats, Floats]]:
        """Each part's pose, and its bounds in that frame."""
        return [(self.pose_of(at), self._bounds[at]) for at in parts]


def _parts_of(client: Client, body: Body) -> tuple[list[_Part], dict[str, int]]:
    """First the arm's joints; and where the other joints are in that list."""
    arm, chain, robot = body.arm, body.chain, robot_of(body.arm)
    made = [
        _Part(at, chain.origins[at], chain.axes[at], bool(arm.prismatic[at]))
        for at in range(len(arm.joints))
    ]
    links, hulls = {link.name: link for link in arm.links}, _hulls_of(body)
    sides: dict[str, int] = {}
    places: dict[str, tuple[int, Floats]] = {}  # by link, what it is fixed to and its pose there
    for name in robot.links:
        link, joint = links[name], robot.joint_above.get(name)
        is_side = joint is not None and joint.moves and joint.name not in arm.joint_names
        if link.rigid or joint is None:
            places[name] = link.segment, link.pose_in_segment
        elif is_side:
            parent, pose = places[joint.parent]
            sides[joint.name] = len(made)
            made.append(_Part(parent, pose @ joint.origin, joint.axis, joint.kind == "prismatic"))
            places[name] = len(made), np.eye(4)
        else:
            parent, pose = places[joint.parent]
            places[name] = parent, pose @ joint.origin
        parent, pose = places[name]
        if link in hulls:
            shapes = [hulls_shape(client, hulls[link], pose)]
        else:
            shapes = list(primitive_groups(client, solids_of(link, robot), pose))
        for number, shape in enumerate(shapes):
            corners = moved(np.vstack([item.vertices for item in link.collisions]), pose)
            carrier = made.pop() if is_side and not number else _Part(parent)
            bounds = np.array([corners.min(axis=0), corners.max(axis=0)])
            made.append(carrier._replace(shape=shape, link=link, bounds=bounds))
    return made, sides


def _hulls_of(body: Body) -> dict[Link, list[Hull]]:
    """Of the links that have a mesh. The others keep their exact primitives."""
    arm, hand, robot = body.arm, hand_links(body.arm), robot_of(body.arm)
    shaped = with_hull_trees(arm, robot, len(arm.joints)) if body.open_turn else arm  # no envelope
    trees = {
        at: link.hulls
        for at, link in enumerate(shaped.links)
        if link.hulls and any(solid.kind == "mesh" for solid in solids_of(link, robot))
    }
    weights = [_HAND_WEIGHT if at in hand else 1.0 for at in trees]
    parts = convex_parts(list(trees.values()), _MOST_HULLS, weights)
    return {arm.links[at]: hulls for at, hulls in zip(trees, parts, strict=True)}


def _created(client: Client, body: Body, made: list[_Part]) -> tuple[int, list[int]]:
    """Its id, and each part's index."""
    count, side_mass = len(body.arm.joints), side_link_mass(body)
    masses = np.array([side_mass * (part.axis is not None) for part in made])
    moments = np.outer(masses, np.full(3, _SIDE_LINK_SIZE**2))
    centres, principal_axes = np.zeros((len(made), 3)), np.tile(np.eye(3), (len(made), 1, 1))
    masses[:count], centres[:count] = plausible_masses(body)
    moments[:count], principal_axes[:count] = plausible_inertias(body)
    origins = np.array([part.origin for part in made])
    moving = client.JOINT_REVOLUTE, client.JOINT_PRISMATIC
    identity = client.createMultiBody(
        linkMasses=masses.tolist(),
        linkCollisionShapeIndices=[part.shape for part in made],
        linkVisualShapeIndices=[client.plain_look] * len(made),
        linkPositions=origins[:, :3, 3].tolist(),
        linkOrientations=quaternions(origins),
        linkInertialFramePositions=centres.tolist(),
        linkInertialFrameOrientations=quaternions(principal_axes),
        linkParentIndices=[part.parent for part in made],
        linkJointTypes=[
            client.JOINT_FIXED if part.axis is None else moving[part.prismatic] for part in made
        ],
        linkJointAxis=[[0, 0, 1] if part.axis is None else part.axis.tolist() for part in made],
    )
    # PyBullet reorders the links, but names them by the order in which they were given.
    names = [client.getJointInfo(identity, index)[12] for index in range(len(made))]
    indices = [names.index(b"link%d" % (given + 1)) for given in range(len(made))]
    for index, mass, moment in zip(indices, masses, moments, strict=True):
        if mass:
            client.changeDynamics(identity, index, mass=mass, localInertiaDiagonal=moment.tolist())
    client.changeDynamics(identity, -1, linearDamping=0, angularDamping=0)
    return identity, indices


def _levers(made: list[_Part], arm: Arm) -> Floats:
    """(parts, parts): how far a point of the first can move for each unit of the second's joint."""
    levers = np.zeros((len(made), len(made)))
    slides = [joint for joint in robot_of(arm).joints.values() if joint.kind == "prismatic"]
    slide = max((max(-joint.lower, joint.upper) for joint in slides), default=0.0)
    for index, part in enumerate(made):
        reach, at = float(np.linalg.norm(np.abs(part.bounds).max(axis=0))) + 1e-6, index
        while at >= 0:
            above = made[at]
            levers[index, at] = 1.0 if above.prismatic else reach
            reach += float(np.linalg.norm(above.origin[:3, 3])) + above.prismatic * slide
            at = above.parent - 1
    return levers
