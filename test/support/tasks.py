"""Pick and place tasks at random places."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

import sure_reach as sr
from support.arms import public_arm
from support.grasps import cup
from support.learned import learned
from sure_reach.body.model import Model

Box, Cylinder = sr.terms.Box, sr.terms.Cylinder
DOWN = sr.Pointing([0, 0, -1], tolerance=0.1)
UPRIGHT = sr.Pointing([0, 0, 1], tolerance=0.1, axis=[1, 0, 0])  # Panda's hand, held level
PANDA_START = np.array([0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785])
CUBE = 0.025
CUP_RADIUS, CUP_HEIGHT = 0.045, 0.05
EXCUSED = {("gripper_link", "cube"), ("moving_jaw_so101_v1_link", "cube"), ("cube", "table")}


@cache
def panda():
    return sr.learn(public_arm("panda"), trust_urdf=True)


@cache
def wrong_so101(seed=0):
    """The learned model, and the true body, whose joints are a degree and a millimetre off."""
    body, truth = learned(public_arm("so101"), seed=seed)
    return Model(body, "tree"), truth


def _polar(radius, angle, height):
    return np.array([radius * np.cos(angle), radius * np.sin(angle), height])


def cube_into_cup(rng):
    """Steps and obstacles for SO-101, whose jaw closes along its tip's x."""
    side, yaw = rng.choice([-1, 1]), rng.uniform(0, np.pi / 2)
    cube = _polar(rng.uniform(0.17, 0.25), side * rng.uniform(0.15, 0.9), CUBE / 2)
    bottom = _polar(rng.uniform(0.17, 0.23), -side * rng.uniform(0.45, 0.9), 0.0)
    turns = [Rotation.from_euler("xz", [np.pi, yaw + k * np.pi / 2]) for k in range(4)]
    grasps = [
        sr.HandTarget(cube + turn.apply([0.018, 0, -0.043]), turn.as_quat(), turn_tolerance=0.1)
        for turn in turns
    ]
    steps = [
        sr.Grip(0.6),
        sr.Move(sr.AnyOf(grasps)),
        sr.Line([0, 0, -0.04], may_touch=["cube"]),
        sr.Grip(0.0),
        sr.Attach("cube"),
        sr.Line([0, 0, 0.04], may_touch=["table"]),
        sr.Move(sr.HandTarget(bottom + np.array([0, 0, CUP_HEIGHT + 0.025]), DOWN), keep=DOWN),
        sr.Grip(0.6),
        sr.Release("cube"),
        sr.Move("rest"),
    ]
    return steps, [
        Box([0.25, 0, -0.01], [0.36, 0.7, 0.02], name="table"),
        Box(cube, [CUBE] * 3, Rotation.from_euler("z", yaw).as_quat(), name="cube"),
        cup(bottom, CUP_RADIUS, CUP_HEIGHT),
    ]


def is_in_cup(position, obstacles):
    bottom = next(item.position for item in obstacles if item.name == "cup")
    offset = np.asarray(position) - bottom
    return bool(np.hypot(*offset[:2]) < CUP_RADIUS and 0 < offset[2] < CUP_HEIGHT / 2)


def _shelf(rng, name, angle):
    """A compartment that faces the arm, and a place on its board."""
    middle = _polar(rng.uniform(0.6, 0.75), angle, rng.uniform(0.15, 0.65))
    turn = Rotation.from_euler("z", angle + rng.uniform(-0.4, 0.4))
    depth, width, height = 0.3, rng.uniform(0.4, 0.6), rng.uniform(0.26, 0.36)
    boards = {
        name: ([0, 0, -0.01], [depth, width, 0.02]),
        f"{name}'s top": ([0, 0, height + 0.01], [depth, width, 0.02]),
        f"{name}'s back": ([depth / 2, 0, height / 2], [0.02, width, height]),
        f"{name}'s left": ([0, width / 2, height / 2], [depth, 0.02, height]),
        f"{name}'s right": ([0, -width / 2, height / 2], [depth, 0.02, height]),
    }
    boxes = [
        Box(middle + turn.apply(at), size, turn.as_quat(), name=label)
        for label, (at, size) in boards.items()
    ]
    across = rng.uniform(-0.08, 0.08)
    place = middle + turn.apply([rng.uniform(-0.1, -0.02), across, 0])
    beside = middle + turn.apply([0.03, across + rng.choice([-1, 1]) * 0.14, 0.09])
    return [*boxes, Cylinder(beside, 0.03, 0.18, name=f"{name}'s bottle")], place


def shelf_to_shelf(rng, grasps=20):
    """Steps and obstacles for Panda: a mug, grasped from any side, stays upright."""
    angle = rng.uniform(-2, 2)
    first, here = _shelf(rng, "shelf A", angle)
    second, there = _shelf(rng, "shelf B", angle - np.sign(angle) * rng.uniform(1.3, 2.6))
    handle, grip = rng.uniform(-np.pi, np.pi), np.array([0, 0, 0.08])
    mug = [
        Cylinder(here + np.array([0, 0, 0.06]), 0.03, 0.12, name="cup"),
        Box(
            here + _polar(0.045, handle, 0.04),
            [0.04, 0.012, 0.05],
            Rotation.from_euler("z", handle).as_quat(),
            name="cup",
        ),
    ]
    yaws = np.linspace(-np.pi, np.pi, grasps, endpoint=False)
    turns = [Rotation.from_euler("yz", [-np.pi / 2, yaw]) for yaw in yaws]
    before = [sr.HandTarget(here + grip - t.apply([0, 0, 0.09]), t.as_quat()) for t in turns]
    steps = [
        sr.Grip(0.04),
        sr.Move(sr.AnyOf(before)),
        sr.Line([0, 0, 0.09], frame="hand"),
        sr.Grip(0.02),
        sr.Attach("cup"),
        sr.Line([0, 0, 0.03], may_touch=["shelf A"]),
        sr.Move(sr.HandTarget(there + grip + np.array([0, 0, 0.03]), UPRIGHT), keep=UPRIGHT),
        sr.Line([0, 0, -0.03], may_touch=["shelf B"]),
        sr.Grip(0.04),
        sr.Release("cup"),
        sr.Line([0, 0, -0.09], frame="hand"),
    ]
    return steps, [*first, *second, *mug]
