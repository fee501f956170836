"""A small arm of boxes and cylinders with a forked mesh, a gripper, a piston and a second arm."""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from support.truth import Truth
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body

TIP = "tool"
HAND = ("palm", "slider", "jaw", "jaw_tip")
TRAVELS = {
    "slide": (0.0, 0.04),
    "pinch": (-0.2, 1.2),
    "other_pan": (-3.0, 3.0),
    "other_lift": (-1.5, 1.5),
    "other_elbow": (-2.0, 2.0),
}
# The centres and sizes of the boxes that the fork's mesh is made of.
FORK = [
    ((0, 0, 0.06), (0.04, 0.14, 0.04)),
    ((0, 0.06, 0.19), (0.04, 0.02, 0.22)),
    ((0, -0.06, 0.19), (0.04, 0.02, 0.22)),
]


def _words(numbers):
    return " ".join(map(str, numbers))


def _shape(geometry, at=(0, 0, 0), rpy=(0, 0, 0)):
    origin = f'<origin xyz="{_words(at)}" rpy="{_words(rpy)}"/>'
    return f"<collision>{origin}<geometry>{geometry}</geometry></collision>"


def _box(at, size):
    return _shape(f'<box size="{_words(size)}"/>', at)


def _rod(length, width=0.03):
    return _box((0, 0, length / 2 + 0.02), (width, width, length - 0.04))


def _link(name, shapes, joint, kind, parent, at, axis="0 1 0", mimic="", limits=(-2.2, 2.2)):
    lower, upper = TRAVELS.get(joint, limits)
    return (
        f'<link name="{name}">{shapes}</link><joint name="{joint}" type="{kind}">'
        f'<parent link="{parent}"/><child link="{name}"/><origin xyz="{_words(at)}"/>'
        f'<axis xyz="{axis}"/><limit lower="{lower}" upper="{upper}" effort="9" velocity="2"/>'
        f"{mimic and f'<mimic {mimic}/>'}</joint>"
    )


def _urdf(fork, held=""):
    turns, slides, z = "revolute", "prismatic", "0 0 1"
    swings, extends = 'joint="lift" multiplier="-0.6" offset="-1"', 'joint="lift" multiplier="0.04"'
    palm = _box((0, 0, 0.05), (0.04, 0.1, 0.03))
    ball = _shape('<sphere radius="0.03"/>', (0, 0, 0.05))
    links = [
        f'<link name="base">{_box((0, 0, 0.03), (0.2, 0.2, 0.06))}</link>',
        _link("turret", ball, "pan", turns, "base", (0, 0, 0.07), z),
        _link("fork", fork, "lift", turns, "turret", (0, 0, 0.12)),
        _link("forearm", _rod(0.25), "elbow", turns, "fork", (0, 0, 0.28), limits=(-3, 3)),
        _link("wrist", _rod(0.06), "bend", turns, "forearm", (0, 0, 0.26)),
        _link("palm", palm, "roll", turns, "wrist", (0, 0, 0.06), z),
        _link("slider", _rod(0.1, 0.01), "slide", slides, "palm", (0, 0.006, 0.03)),
        _link("jaw", _rod(0.07, 0.01), "pinch", turns, "palm", (0, -0.02, 0.04), "1 0 0"),
        _link(
            "jaw_tip",
            _rod(0.06, 0.01),
            "curl",
            turns,
            "jaw",
            (0, 0, 0.04),
            "-1 0 0",
            'joint="pinch"',
        ),
        _link("barrel", _rod(0.15), "swing", turns, "turret", (-0.06, 0.11, 0.1), mimic=swings),
        _link("piston", _rod(0.2, 0.02), "stroke", slides, "barrel", (0, 0, 0.1), z, extends),
        _link("other_1", _rod(0.3), "other_pan", turns, "base", (0.7, 0, 0), z),
        _link("other_2", _rod(0.2), "other_lift", turns, "other_1", (0.02, 0, 0.3)),
        _link("other_3", _rod(0.15), "other_elbow", turns, "other_2", (0, 0, 0.2)),
        _link(TIP, held, "mount", "fixed", "palm", (0.01, 0, 0.11)),
    ]
    return f'<robot name="block_arm">{"".join(links)}</robot>'


def triangles_of(boxes):
    meshes = [trimesh.creation.box(size).apply_translation(at) for at, size in boxes]
    return np.concatenate([mesh.triangles for mesh in meshes])


@cache
def body():
    """Its pairs are all that move against each other, but for the next of kin."""
    with tempfile.TemporaryDirectory() as folder:
        corners = triangles_of(FORK).reshape(-1, 3)
        trimesh.Trimesh(corners, np.arange(len(corners)).reshape(-1, 3)).export(
            f"{folder}/fork.stl"
        )
        Path(folder, "arm.urdf").write_text(_urdf(_shape('<mesh filename="fork.stl"/>')))
        arm = read_arm(Path(folder, "arm.urdf"), TIP)
    index = {link.name: at for at, link in enumerate(arm.links)}
    checked = np.array([sorted((index[a], index[b])) for a, b in pairs()])
    return Body.as_described(replace(arm, spheres=replace(arm.spheres, checked_pairs=checked)))


def pairs(held=False):
    inner = ("base", "turret", "fork", "barrel", "piston", "other_1", "other_2", "other_3")
    found = [(a, b) for a in inner for b in ("forearm", "wrist", *HAND)]
    found += [("base", "fork"), ("base", "piston"), ("fork", "piston"), ("forearm", "jaw")]
    return found + [(link, TIP) for link in (*inner, "forearm", "wrist") if held]


def truth(held=()):
    """`held` primitives become the tip's shapes."""
    shapes = ""
    for item in held:
        sizes = {name: getattr(item, name, None) for name in ("size", "radius", "length")}
        words = " ".join(f'{k}="{_words(np.ravel(v))}"' for k, v in sizes.items() if v is not None)
        rpy = Rotation.from_quat(item.orientation).as_euler("xyz")
        shapes += _shape(f"<{item.shape} {words}/>", item.position, rpy)
    return Truth(_urdf("".join(_box(*box) for box in FORK), shapes), TIP)
