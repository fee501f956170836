"""Kinematics and contacts straight from a URDF's XML, sharing no code with the package."""

import weakref
from functools import cache, cached_property, partial
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation


def numbers(element, name, default="0 0 0"):
    return np.array((default if element is None else element.get(name, default)).split(), float)


def origin(element):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_euler("xyz", numbers(element.find("origin"), "rpy")).as_matrix()
    pose[:3, 3] = numbers(element.find("origin"), "xyz")
    return pose


def _corners(points):
    return points[ConvexHull(points, qhull_options="QJ").vertices]


@cache
def _load_mesh(path):
    import trimesh

    return trimesh.load(path, force="mesh")


class World:
    """PyBullet's functions, bound to a world that lasts as long as this object."""

    def __init__(self):
        import pybullet

        self._module, self._id = pybullet, pybullet.connect(pybullet.DIRECT)
        weakref.finalize(self, pybullet.disconnect, self._id)

    def __getattr__(self, name):
        found = getattr(self._module, name)
        return partial(found, physicsClientId=self._id) if callable(found) else found


class Truth:
    """`urdf` is a plain URDF's path or text. Meshes are looked for below `mesh_folder`.

    A posture lists the joints from root to tip. `others` sets side joints by name; without it
    they stand as near zero as their limits allow. A mesh counts as its convex hull.
    """

    def __init__(self, urdf, tip, mesh_folder=None):
        is_text = str(urdf).lstrip().startswith("<")
        self.xml = ElementTree.fromstring(urdf if is_text else Path(urdf).read_bytes())
        self.mesh_folder = Path(mesh_folder or ("." if is_text else Path(urdf).parent))
        self.tip = tip
        self.joints = {joint.get("name"): joint for joint in self.xml.findall("joint")}
        self._above = {joint.find("child").get("link"): joint for joint in self.joints.values()}
        self._origins = {name: origin(joint) for name, joint in self.joints.items()}
        self.joint_names = self.joints_moving(tip)

    def joints_moving(self, link):
        if (joint := self._above.get(link)) is None:
            return []
        own = [] if joint.get("type") == "fixed" else [joint.get("name")]
        return self.joints_moving(joint.find("parent").get("link")) + own

    def link_poses(self, posture, others=None):
        """Each link's 4 x 4 pose in the root frame, by name."""
        given = dict(zip(self.joint_names, posture, strict=True)) | (others or {})
        poses = {}

        def pose_of(link):
            if link not in poses:
                joint = self._above.get(link)
                poses[link] = (
                    np.eye(4)
                    if joint is None
                    else pose_of(joint.find("parent").get("link")) @ self._across(joint, given)
                )
            return poses[link]

        return {link.get("name"): pose_of(link.get("name")) for link in self.xml.findall("link")}

    def hand_pose(self, posture):
        return self.link_poses(posture)[self.tip]

    def hand_position(self, posture):
        return self.hand_pose(posture)[:3, 3]

    def _across(self, joint, given):
        move = np.eye(4)
        if joint.get("type") != "fixed":
            axis = numbers(joint.find("axis"), "xyz", "1 0 0")
            amount = axis / np.linalg.norm(axis) * self._position(joint, given)
            if joint.get("type") == "prismatic":
                move[:3, 3] = amount
            else:
                move[:3, :3] = Rotation.from_rotvec(amount).as_matrix()
        return self._origins[joint.get("name")] @ move

    def _position(self, joint, given):
        if joint.get("name") in given:
            return given[joint.get("name")]
        if (mimic := joint.find("mimic")) is not None:
            leader = self._position(self.joints[mimic.get("joint")], given)
            return float(mimic.get("multiplier", 1)) * leader + float(mimic.get("offset", 0))
        limit = joint.find("limit")
        return np.clip(0, numbers(limit, "lower", "0")[0], numbers(limit, "upper", "0")[0])

    def link_pairs(self, srdf=None):
        """Links with shapes that move against each other, less those that an SRDF lets touch.

        With no SRDF, links with just one of the arm's joints between them may touch.
        """
        links = sorted({link for link, _, _ in self._solids})
        depth = {link: len(set(self.joints_moving(link)) & set(self.joint_names)) for link in links}
        items = ElementTree.parse(srdf).findall("disable_collisions") if srdf else []
        allowed = [{item.get("link1"), item.get("link2")} for item in items]
        return [
            (a, b)
            for a, b in combinations(links, 2)
            if abs(depth[a] - depth[b]) > (0 if srdf else 1) and {a, b} not in allowed
        ]

    def self_distances(self, posture, pairs, others=None, within=0.05):
        """{pair: distance} for those pairs of link names that are nearer than `within`."""
        solids = self._place(posture, others)
        found = {(a, b): self._distance(solids[a], solids[b], within) for a, b in pairs}
        return {pair: distance for pair, distance in found.items() if distance < within}

    def self_clearance(self, posture, pairs, others=None, within=0.05):
        """The least distance among the pairs, at most `within`, and below 0 in contact."""
        return min(self.self_distances(posture, pairs, others, within).values(), default=within)

    def obstacle_clearance(self, posture, obstacles, others=None, within=0.05, base=True):
        """The same for obstacles, given as in a request or as objects with those attributes.

        `base=False` leaves out the links that no joint moves.
        """
        solids = self._place(posture, others)
        arm = [s for link, own in solids.items() if base or self.joints_moving(link) for s in own]
        return self._distance(arm, [self._obstacle(item) for item in obstacles], within)

    def _distance(self, these, those, within):
        pairs = ((a, b) for a in these for b in those)
        found = (self._bullet.getClosestPoints(a, b, within) for a, b in pairs)
        return min([within, *(point[8] for points in found for point in points)])

    def _place(self, posture, others):
        poses, placed = self.link_poses(posture, others), {}
        if self._solids:
            all_poses = np.array([poses[link] @ offset for link, offset, _ in self._solids])
            turns = Rotation.from_matrix(all_poses[:, :3, :3]).as_quat()
            for (link, _, solid), pose, turn in zip(self._solids, all_poses, turns, strict=True):
                self._bullet.resetBasePositionAndOrientation(solid, pose[:3, 3], turn)
                placed.setdefault(link, []).append(solid)
        return placed

    @cached_property
    def _bullet(self):
        self._obstacles = {}
        return World()

    @cached_property
    def _solids(self):
        return [
            (link.get("name"), origin(element), self._solid(*self._geometry(element)))
            for link in self.xml.findall("link")
            for element in link.findall("collision")
        ]

    def _geometry(self, element):
        shape = element.find("geometry")[0]
        if shape.tag == "mesh":
            return "mesh", {"vertices": _corners(self.mesh(shape).vertices)}
        return shape.tag, {name: numbers(shape, name).squeeze() for name in shape.attrib}

    def mesh(self, element):
        """A `<mesh>` element as a trimesh, scaled."""
        name = element.get("filename").removeprefix("package://").removeprefix("file://")
        mesh = _load_mesh(self.mesh_folder / name).copy()
        return mesh.apply_scale(numbers(element, "scale", "1 1 1"))

    def _solid(self, kind, sizes):
        bullet = self._bullet
        if kind == "mesh":
            shape = bullet.createCollisionShape(bullet.GEOM_MESH, vertices=sizes["vertices"])
        elif kind == "box":
            half = np.divide(sizes["size"], 2)
            shape = bullet.createCollisionShape(bullet.GEOM_BOX, halfExtents=half)
        else:
            shape = bullet.createCollisionShape(
                bullet.GEOM_SPHERE if kind == "sphere" else bullet.GEOM_CYLINDER,
                radius=float(sizes["radius"]),
                height=float(sizes.get("length", 0)),
            )
        solid = bullet.createMultiBody(0, shape)
        if kind != "sphere":  # PyBullet pads hulls and rounds edges by 1 mm
            bullet.changeDynamics(solid, -1, collisionMargin=1e-6)
        return solid

    def _obstacle(self, item):
        if not isinstance(item, dict):
            item = {"shape": type(item).__name__.lower(), **vars(item)}
        key = str({name: np.asarray(value).tolist() for name, value in item.items()})
        if key not in self._obstacles:
            self._obstacles[key] = self._solid(item["shape"], item)
            self._bullet.resetBasePositionAndOrientation(
                self._obstacles[key], item["position"], item.get("orientation", (0, 0, 0, 1))
            )
        return self._obstacles[key]
