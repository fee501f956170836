"""A small arm of spheres with every kind of joint, and a twin of its clearances."""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from support.sphere_truth import SphereTruth, distances_to
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.task.shapes import Box, Cylinder, Sphere

TIP = "tool"
# Name, kind, axis, limit, and the length of the link that follows.
_JOINTS = [
    ("pan", "continuous", "0 0 1", 0, 0.2),
    ("lift", "revolute", "0 1 0", 1.8, 0.3),
    ("elbow", "revolute", "0 1 0", 2.8, 0.12),
    ("slide", "prismatic", "0 0 1", 0.05, 0.15),
    ("roll", "revolute", "0 0 1", 3.0, 0.06),
    ("pitch", "revolute", "0.6 0.8 0", 1.9, 0.06),
    ("spin", "revolute", "0 0 -1", 4.0, 0.1),
]
START = np.array([0.0, 0.5, 1.2, 0.0, 0.2, 0.6, 0.0])


def _link(name, length):
    spheres = "".join(
        f'<collision><origin xyz="0.01 0 {z}"/>'
        '<geometry><sphere radius="0.025"/></geometry></collision>'
        for z in np.linspace(0, length, int(length / 0.03) + 1)
    )
    inertia = '<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>'
    mass = f'<inertial><origin xyz="0.02 0 {length / 2}"/><mass value="1"/>{inertia}</inertial>'
    return f'<link name="{name}">{mass}{spheres}</link>'


def _urdf():
    parts, parent, height = [_link("base", 0.05)], "base", 0.05
    for name, kind, axis, limit, length in [*_JOINTS, ("mount", "fixed", "0 0 1", 0, 0)]:
        child = f"{name}_link" if length else TIP
        parts.append(
            (_link(child, length) if length else f'<link name="{child}"/>')
            + f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
            f'<origin xyz="0 0 {height}" rpy="0 0 0.1"/><axis xyz="{axis}"/>'
            f'<limit lower="{-limit}" upper="{limit}" effort="100" velocity="2"/></joint>'
        )
        parent, height = child, length
    return f'<robot name="sphere_arm">{"".join(parts)}</robot>'


URDF = _urdf()


@cache
def model():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "arm.urdf")
        path.write_text(URDF)
        return Model(Body.as_described(read_arm(path, TIP)), "tree")


@cache
def truth():
    arm = model().arm
    pairs = [(arm.links[a].name, arm.links[b].name) for a, b in arm.spheres.checked_pairs]
    return SphereTruth(URDF, TIP, pairs)


@cache
def worn_body():
    """With gains, a flipped joint, heavy sag and uneven margins."""
    body, rng = model().body, np.random.default_rng(0)
    chain = body.chain._replace(
        gains=np.array([1.0, 1.02, -0.98, 1.1, 1.0, 0.97, 1.03]),
        compliances=np.array([0.0, 0.004, 0.01, 2e-4, 0.03, 0.05, 0.0]),
    )
    return replace(body, chain=chain, margins=rng.uniform(0, 0.003, body.margins.shape))


@cache
def drooping_body():
    """Worn, and some centimetres lower at full stretch."""
    body = worn_body()
    return replace(body, chain=body.chain._replace(droop=np.array([0.05, -0.01, 0.03])))


def lowered(body, points):
    """The twin of `drooped`."""
    x, y, h = np.moveaxis(points - body.chain.origins[0, :3, 3], -1, 0)
    across, up, up_squared = body.chain.droop
    return points - np.multiply.outer(
        across * (x**2 + y**2) + up * h + up_squared * h**2, [0, 0, 1]
    )


def clearances(body, postures, obstacles):
    """The twin of `CollisionChecker.clearance`, on the body's own float64 kinematics."""
    spheres = body.arm.spheres
    segments = np.array([link.segment for link in body.arm.links])[spheres.links]
    poses = body.segment_poses(postures)[:, segments]
    points = np.einsum("psab,sb->psa", poses[..., :3, :3], spheres.centres) + poses[..., :3, 3]
    is_checked = np.zeros((len(body.arm.links),) * 2, bool)
    is_checked[tuple(spheres.checked_pairs.T)] = True
    a, b = np.nonzero(is_checked[np.ix_(spheres.links, spheres.links)])
    inner, outer = np.sort([segments[a], segments[b]], axis=0)
    kept = spheres.radii[a] + spheres.radii[b] + body.margins[outer, inner]
    hanging = np.where(segments[:, None] > 0, lowered(body, points), points)
    offsets = [each[:, a] - each[:, b] for each in (hanging, points)]
    gaps = [np.linalg.norm(np.where(inner[:, None] == 0, *offsets), axis=2) - kept]
    for obstacle in obstacles:
        gap = distances_to(obstacle, hanging) - spheres.radii - body.margins[0, segments]
        gaps.append(gap[:, segments > 0])
    return np.hstack(gaps).min(axis=1)


def clutter(rng, count):
    """Small obstacles of all shapes, away from the arm's first link."""
    obstacles = []
    for index in range(count):
        angle, radius = rng.uniform(0, 2 * np.pi), rng.uniform(0.3, 0.7)
        position = [radius * np.cos(angle), radius * np.sin(angle), rng.uniform(0, 0.9)]
        size, turn = rng.uniform(0.002, 0.15, 3), Rotation.random(random_state=rng).as_quat()
        shapes = (
            Box(position, size, turn),
            Cylinder(position, size[0] / 2, size[1], turn),
            Sphere(position, size[0] / 2),
        )
        obstacles.append(shapes[index % 3])
    return obstacles


def free_postures(rng, count, obstacles=(), room=0.005):
    postures = model().arm.random_postures(8 * count + 16, rng)
    return postures[truth().clearances(postures, obstacles) > room][:count]
