"""TRAC-IK, OMPL and VAMP, each set up as its authors do. Each call returns a result and seconds."""

import time

import numpy as np
from scipy.spatial.transform import Rotation

from support import scenes
from sure_reach.geometry.collision.checker import CollisionChecker
from sure_reach.geometry.collision.continuous_check import CLEAR, fill_clearances, obstruction
from sure_reach.task.shapes import Box, Sphere

_PATIENCE = 10.0  # seconds


class TracIk:
    """Its defaults: the first solution, within 1e-5 and 5 ms. Its Python wrapper is left out."""

    def __init__(self, name):
        import pytracik

        arm, self._ik = scenes.model_of(name).arm, pytracik.ik
        urdf = scenes.urdf_of(name).read_text()
        self._solver = pytracik.TRAC_IK(
            arm.root, arm.tip, urdf, 5e-3, 1e-5, pytracik.SolveType.Speed
        )
        # It reads the Panda's soft limits as zero.
        pytracik.set_joint_limits(self._solver, arm.lower.tolist(), arm.upper.tolist())

    def solve(self, target, seed):
        pose = [*target.position.tolist(), *target.orientation.tolist()]
        began = time.perf_counter()
        answer = self._ik(self._solver, seed, *pose)
        return (np.array(answer[1:]) if answer[0] >= 0 else None), time.perf_counter() - began


def ompl_path(body, start, goal, obstacles, proves_motions=False):
    """RRTConnect and the default simplification, with our kernel as the check of a state.

    With `proves_motions`, our proof of whole motions also replaces its check at a fixed step.
    """
    from ompl import base, geometric, util

    util.setLogLevel(util.LOG_NONE)
    count, world = len(start), CollisionChecker(body, obstacles).world
    postures, clearance, work = np.empty((2, count)), np.empty(1), np.zeros(2, np.int64)
    single, other = postures[:1], postures[1]

    def is_valid(state):
        single[0] = state[0:count]
        return fill_clearances(world, single, 0.0, 0, clearance) == CLEAR

    class Proof(base.MotionValidator):
        def checkMotion(self, a, b):
            postures[:] = a[0:count], b[0:count]
            return obstruction(world, single[0], other, work) == CLEAR

    space, bounds = base.RealVectorStateSpace(count), base.RealVectorBounds(count)
    for joint in range(count):
        bounds.setLow(joint, body.arm.lower[joint])
        bounds.setHigh(joint, body.arm.upper[joint])
    space.setBounds(bounds)
    setup = geometric.SimpleSetup(space)
    information = setup.getSpaceInformation()
    setup.setStateValidityChecker(is_valid)
    if proves_motions:
        information.setMotionValidator(Proof(information))
    ends = space.allocState(), space.allocState()
    ends[0][0:count], ends[1][0:count] = start.tolist(), goal.tolist()
    setup.setStartAndGoalStates(*ends)
    setup.setPlanner(geometric.RRTConnect(information))
    setup.setup()
    began = time.perf_counter()
    setup.solve(_PATIENCE)
    path = None
    if setup.haveExactSolutionPath():
        setup.simplifySolution()
        path = np.array([state[0:count] for state in setup.getSolutionPath().getStates()])
    seconds = time.perf_counter() - began
    return path, seconds


class Vamp:
    """Its own model of an arm, with the settings and shapes of its MotionBenchMaker script."""

    def __init__(self, name, problem, iterations=None):
        import vamp

        self._parts = vamp.configure_robot_and_planner_with_kwargs(name, "rrtc")
        if iterations:
            self._parts[2].max_iterations = iterations
        self._ends, self._scene = (
            (problem.start.tolist(), problem.goal.tolist()),
            vamp.Environment(),
        )
        for item in problem.obstacles:
            turn = Rotation.from_quat(item.orientation).as_euler("xyz").tolist()
            place = item.position.tolist(), turn
            if isinstance(item, Sphere):
                self._scene.add_sphere(vamp.Sphere(place[0], item.radius))
            elif isinstance(item, Box):
                self._scene.add_cuboid(vamp.Cuboid(*place, (item.size / 2).tolist()))
            elif problem.name.startswith("box/"):
                half = [item.radius, item.radius, item.length / 2]
                self._scene.add_cuboid(vamp.Cuboid(*place, half))
            else:
                self._scene.add_capsule(vamp.Cylinder(*place, item.radius, item.length))

    def plan(self):
        robot, planner, settings, simplifying = self._parts
        if not all(robot.validate(end, self._scene) for end in self._ends):
            return None, np.nan
        sampler = robot.halton()
        found = planner(*self._ends, self._scene, settings, sampler)
        if not found.solved:
            return None, np.nan
        simple = robot.simplify(found.path, self._scene, simplifying, sampler)
        return np.array(simple.path.numpy(), float), (found.nanoseconds + simple.nanoseconds) / 1e9
