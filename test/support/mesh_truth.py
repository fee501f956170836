"""Contacts between a URDF's true triangles, by python-fcl. It shares no code with the package."""

from functools import cached_property
from itertools import combinations
from xml.etree import ElementTree

import fcl
import numpy as np
import trimesh

from support.truth import Truth, numbers, origin


class MeshTruth(Truth):
    """To other links a mesh is a surface, as in python-fcl. A box within one touches it."""

    def mesh(self, element):
        name = element.get("filename").removeprefix("package://").removeprefix("file://")
        folders = (self.mesh_folder, *self.mesh_folder.parents)
        path = next(folder / name for folder in folders if (folder / name).exists())
        return trimesh.load(path, force="mesh").apply_scale(numbers(element, "scale", "1 1 1"))

    @cached_property
    def side_travels(self):
        """(lower, upper) by name, of the joints off the chain that move by themselves."""
        return {
            name: (-np.pi, np.pi)
            if joint.get("type") == "continuous"
            else tuple(numbers(joint.find("limit"), end, "0")[0] for end in ("lower", "upper"))
            for name, joint in self.joints.items()
            if joint.get("type") != "fixed"
            and joint.find("mimic") is None
            and name not in self.joint_names
        }

    def drives(self, link):
        """The joints above a link that are the arm's, or mimic one."""
        mimics = {name: self.joints[name].find("mimic") for name in self.joints_moving(link)}
        return {
            name
            for name, mimic in mimics.items()
            if (name if mimic is None else mimic.get("joint")) in self.joint_names
        }

    def link_pairs(self, srdf=None):
        """All that the arm moves against each other, but those that a joint or an SRDF joins."""
        items = ElementTree.fromstring(srdf).findall("disable_collisions") if srdf else []
        allowed = [{item.get("link1"), item.get("link2")} for item in items]
        return [
            (a, b)
            for a, b in combinations(self._objects, 2)
            if len(self.drives(a) ^ self.drives(b)) > (a == self._mount(b) or b == self._mount(a))
            and {a, b} not in allowed
        ]

    def _mount(self, link):
        while link in self._above:
            link = self._above[link].find("parent").get("link")
            if link in self._objects:
                return link
        return None

    def contacts(self, posture, pairs, others=None):
        placed = self._place(posture, others)
        return {(a, b) for a, b in pairs if _touch(placed[a], placed[b])}

    def touches_boxes(self, posture, boxes, others=None):
        """Whether a link that the arm moves touches one of the upright (centre, size) boxes."""
        placed = self._place(posture, others)
        moving = [item for link, own in placed.items() if self.drives(link) for item in own]
        solids = [fcl.CollisionObject(fcl.Box(*size), fcl.Transform(at)) for at, size in boxes]
        return _touch(moving, solids) or any(
            _within(self._meshes[item], (at - item.getTranslation()) @ item.getRotation())
            for item in moving
            if item in self._meshes
            for at, _ in boxes
        )

    def touches(self, postures, pairs, obstacles):
        """Whether the arm touches itself, or a Box, Sphere or Cylinder, at any of the postures."""
        scene = fcl.DynamicAABBTreeCollisionManager()
        scene.registerObjects(solids := [_solid(obstacle) for obstacle in obstacles])
        scene.setup()
        moving = [link for link in self._objects if self.drives(link)]
        for posture in postures:
            placed, found = self._place(posture, None), fcl.CollisionData()
            for item in (item for link in moving for item in placed[link] if solids):
                scene.collide(item, found, fcl.defaultCollisionCallback)
            if found.result.is_collision or any(_touch(placed[a], placed[b]) for a, b in pairs):
                return True
        return False

    def _place(self, posture, others):
        poses = self.link_poses(posture, others)
        for link, own in self._objects.items():
            for offset, item in own:
                pose = poses[link] @ offset
                item.setTransform(fcl.Transform(pose[:3, :3], pose[:3, 3]))
        return {link: [item for _, item in own] for link, own in self._objects.items()}

    @cached_property
    def _objects(self):
        self._meshes = {}
        return {
            link.get("name"): [
                (origin(item), self._object(item.find("geometry")[0]))
                for item in link.findall("collision")
            ]
            for link in self.xml.findall("link[collision]")
        }

    def _object(self, element):
        if element.tag == "mesh":
            mesh, model = self.mesh(element), fcl.BVHModel()
            model.beginModel(len(mesh.vertices), len(mesh.faces))
            model.addSubModel(mesh.vertices, mesh.faces)
            model.endModel()
            self._meshes[item := fcl.CollisionObject(model)] = mesh
            return item
        sizes = [name for name in ("size", "radius", "length") if name in element.attrib]
        kind = getattr(fcl, element.tag.title())
        return fcl.CollisionObject(kind(*(at for name in sizes for at in numbers(element, name))))


def _solid(obstacle):
    sizes = [getattr(obstacle, name, ()) for name in ("size", "radius", "length")]
    shape = getattr(fcl, obstacle.shape.title())(*np.hstack(sizes))
    return fcl.CollisionObject(
        shape, fcl.Transform(np.roll(obstacle.orientation, 1), obstacle.position)
    )


def _touch(these, those):
    return any(fcl.collide(a, b) for a in these for b in those)


def _within(mesh, point):
    """By the solid angle of all triangles."""
    if (point < mesh.bounds[0]).any() or (point > mesh.bounds[1]).any():
        return False
    a, b, c = (trimesh.unitize(mesh.triangles[:, corner] - point).T for corner in range(3))
    sines = (a * np.cross(b, c, axis=0)).sum(axis=0)
    return abs(np.arctan2(sines, 1 + (a * b + b * c + c * a).sum(axis=0)).sum()) > np.pi
