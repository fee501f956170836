"""`sure-reach demo --pick`: PyBullet's Panda puts cubes from random places into a cup."""

import itertools
import json
import math
import time

import numpy as np
from scipy.spatial.transform import Rotation
from std_msgs.msg import String
from trimesh import creation
from visualization_msgs.msg import MarkerArray

from sure_reach.api.learning import PANDA
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError
from sure_reach.nodes.base import qos
from sure_reach.nodes.base.inbox import Inbox
from sure_reach.nodes.base.models import model_at
from sure_reach.nodes.demo.stage import Solitude, Stage, open_stage
from sure_reach.nodes.demo.tour import Tour
from sure_reach.nodes.messages.marker_bytes import bytes_of
from sure_reach.nodes.messages.obstacles import obstacle_marker, scene_of
from sure_reach.task.pointing import Pointing
from sure_reach.task.request import Request
from sure_reach.task.shapes import Box, Mesh
from sure_reach.task.shapes.obstacle import Primitive
from sure_reach.task.steps import Attach, Grip, Line, Move, Release, Step
from sure_reach.task.targets import AnyOf, HandTarget

_CUBE = 0.04  # metres
_CUP, _CUP_RADIUS, _CUP_HEIGHT, _CUP_WALL = np.array([0.45, 0.3, 0.0]), 0.085, 0.05, 0.005
_ABOVE = np.array([0.0, 0.0, 0.08])
_DOWN = Pointing([0, 0, -1], tolerance=0.1)
_PAUSE = 1.0  # seconds, for a person to follow
_SHOWING = 10.0  # seconds for the controller to show a new scene


def run(headless: bool, seed: int, count: int | None) -> int:
    """Returns 1 if a cube did not end in the cup."""
    model_at(PANDA)  # learned once, and not by each node
    with open_stage("sure_reach_demo") as stage:
        solitude, picker = Solitude(stage), Picker(stage)
        for node in ("arm_simulation", "posture_memory", "motor_controller"):
            stage.start(node, {"model": PANDA})
        if not headless:
            stage.start("viewer", {"model": PANDA, "open_browser": True})
        picker.tour.wait_until_ready()
        solitude.confirm()
        if count is None:
            print(
                "The arm picks cubes until you send it a target. Ctrl-C ends the demo.", flush=True
            )
        placed = picker.pick_and_place(seed, count, 0.0 if headless else _PAUSE)
        if count is None:
            stage.wait()
        print(f"Placed {placed} of {count} cubes.", flush=True)
        return int(placed != count)


class Picker:
    def __init__(self, stage: Stage) -> None:
        self._stage, node = stage, stage.node
        self._requests = node.create_publisher(String, "motion_request", qos.LOSSLESS)
        self._obstacles = node.create_publisher(MarkerArray, "obstacles", qos.LATCHED)
        self._scenes = Inbox(node, MarkerArray, "scene", qos.LATCHED)
        self._truths = Inbox(node, MarkerArray, "true_objects", qos.LATCHED)
        self.tour = Tour(stage, self._requests, self._obstacles)

    def pick_and_place(self, seed: int, count: int | None, pause: float) -> int:
        """Until `count` cubes have been tried or, without one, somebody else takes over."""
        with self.tour.announced("picking cubes", gives_way=count is None):
            return self._pick_and_place(seed, count, pause)

    def _pick_and_place(self, seed: int, count: int | None, pause: float) -> int:
        rng, placed = np.random.default_rng(seed), 0
        for number in itertools.count(1) if count is None else range(1, count + 1):
            cube = _random_cube(rng)
            self._show([*_furniture(), cube])
            self._stage.wait(seconds=pause)
            if count is None and self.tour.is_relieved:
                break
            request, began = (
                Request(_steps(cube)).fields() | {"id": f"demo cube {number}"},
                time.monotonic(),
            )
            self._requests.publish(String(data=json.dumps(request)))
            answer = self.tour.answer_to(request["id"])
            is_in_cup = self._is_in_cup()
            placed += is_in_cup and answer.state == "reached"
            where = "in the cup" if is_in_cup else "not in the cup"
            print(
                f"Cube {number}: {answer.state} after {time.monotonic() - began:.1f} s, "
                f"and PyBullet has it {where}. {answer.reason}".rstrip(),
                flush=True,
            )
            if answer.state != "reached":  # it may still hold the cube
                break
            self._stage.wait(seconds=pause)
        return placed

    def _show(self, obstacles: list[Primitive]) -> None:
        markers = [obstacle_marker(item, ("demo", at)) for at, item in enumerate(obstacles)]
        self._obstacles.publish(bytes_of(markers))

        def is_shown() -> bool:
            cubes = _cubes(self._scenes.take())
            return any(np.allclose(position, obstacles[-1].position) for position in cubes)

        if not self._stage.wait(is_shown, _SHOWING):
            raise SureReachError("The motor_controller does not show the cube on scene.")

    def _is_in_cup(self) -> bool:
        """By the simulator's truth, rather than by the controller's word."""
        offsets = [position - _CUP for position in _cubes(self._truths.take())]
        return any(math.hypot(x, y) < _CUP_RADIUS and z < _CUP_HEIGHT for x, y, z in offsets)


def _cubes(scenes: list[MarkerArray]) -> list[Floats]:
    return [
        at.position for last in scenes[-1:] for at in scene_of(last).values() if at.name == "cube"
    ]


def _furniture() -> list[Primitive]:
    inner = _CUP_RADIUS - _CUP_WALL
    outline = [0, 0], [_CUP_RADIUS, 0], [_CUP_RADIUS, _CUP_HEIGHT], [inner, _CUP_HEIGHT]
    cup = creation.revolve(np.array([*outline, [inner, _CUP_WALL], [0, _CUP_WALL]]), sections=32)
    return [
        Box([0.5, 0, -0.015], [0.5, 1.0, 0.03], name="table"),
        Box([0.52, 0.0, 0.09], [0.4, 0.03, 0.18], name="wall"),
        Mesh(triangles=cup.triangles, position=_CUP, name="cup"),
    ]


def _random_cube(rng: np.random.Generator) -> Box:
    place = [*rng.uniform([0.35, -0.4], [0.6, -0.18]), _CUBE / 2]
    return Box(place, [_CUBE] * 3, Rotation.from_euler("z", rng.uniform(0, 2)).as_quat(), "cube")


def _steps(cube: Box) -> tuple[Step, ...]:
    sides = Rotation.from_euler("xz", [[180, yaw] for yaw in (0, 90, 180, 270)], degrees=True)
    turns = (Rotation.from_quat(cube.orientation) * sides).as_quat()
    put_down = _CUP + np.array([0, 0, _CUP_WALL + _CUBE / 2 + 0.003])
    return (
        Grip("open"),
        Move(AnyOf(HandTarget(cube.position + _ABOVE, turn) for turn in turns)),
        Line(-_ABOVE),
        Grip(0.01),
        Attach("cube"),
        Line(_ABOVE, may_touch=["table"]),
        Move(HandTarget(put_down + _ABOVE, _DOWN), keep=_DOWN),
        Line(-_ABOVE),
        Grip(0.03),
        Release("cube"),
        Line(_ABOVE),
    )
