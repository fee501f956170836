"""The public planning problems, each arm read once."""

import json
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from support.data import shared_data
from support.sphere_truth import SphereTruth
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.geometry.ik import IK
from sure_reach.task.shapes.obstacle import Obstacle
from sure_reach.task.targets import HandTarget

TIPS = {"panda": "panda_grasptarget", "ur5": "robotiq_85_base_link"}


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    start: np.ndarray
    goal: np.ndarray
    obstacles: list


def urdf_of(name):
    return shared_data("scenes", name, f"{name}_spherized.urdf")


def srdf_of(name):
    return shared_data("scenes", name, f"{name}.srdf")


@cache
def model_of(name):
    """The model that trusts the URDF."""
    return Model(Body.as_described(read_arm(urdf_of(name), TIPS[name], srdf=srdf_of(name))), "tree")


@cache
def truth_of(name, urdf_text=None):
    """All pairs of links count that the SRDF does not excuse."""
    links = [link.get("name") for link in ElementTree.parse(urdf_of(name)).findall("link")]
    items = ElementTree.parse(srdf_of(name)).findall("disable_collisions")
    excused = [{item.get("link1"), item.get("link2")} for item in items]
    pairs = [pair for pair in combinations(links, 2) if set(pair) not in excused]
    return SphereTruth(urdf_text or urdf_of(name), TIPS[name], pairs)


# Their goals lie beyond the soft limits in Panda's URDF, where the real arm cannot go.
BEYOND_LIMITS = {"panda": ("table_pick/0031", "table_pick/0049", "table_under_pick/0003")}


@cache
def problems_of(name):
    return [item for item in all_problems_of(name) if item.name not in BEYOND_LIMITS.get(name, ())]


@cache
def all_problems_of(name):
    lines = shared_data("scenes", name, "problems.jsonl").read_text().splitlines()
    return [
        Problem(
            given["name"],
            np.array(given["start"]),
            np.array(given["target"]["posture"]),
            Obstacle.decode(given),
        )
        for given in map(json.loads, lines)
    ]


def pose_target(truth, posture):
    pose = truth.hand_pose(posture)
    return HandTarget(pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat())


def misses(truth, posture, target):
    """Metres and radians from the true hand to a target."""
    pose, turn = truth.hand_pose(posture), 0.0
    if target.orientation is not None:
        turn = (
            Rotation.from_matrix(pose[:3, :3]).inv() * Rotation.from_quat(target.orientation)
        ).magnitude()
    return np.linalg.norm(pose[:3, 3] - target.position), turn


def length(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


def nearest_posture(body, target, start, *bounds, **costs):
    return next(iter(IK(body, target.region(body), *bounds, **costs).nearest(start)), None)
