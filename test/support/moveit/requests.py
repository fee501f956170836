"""The fields of requests, as mappings, and a `MoveGroup` on a simulated arm to send them to."""

import numpy as np
from geometry_msgs.msg import Pose
from scipy.spatial.transform import Rotation
from shape_msgs.msg import SolidPrimitive
from trajectory_msgs.msg import JointTrajectory

from support.moveit.msg import kind_of
from sure_reach.moveit.execution import Goal
from sure_reach.moveit.move_group import MoveGroup
from sure_reach.moveit.robot import Robot
from sure_reach.moveit.scene import PlanningScene
from sure_reach.nodes.messages.basics import nanoseconds_of, pose_message, xyz, xyzw
from sure_reach.nodes.moveit.messages import filled
from sure_reach.task.failure import RejectedError

BOX, SPHERE, CYLINDER, CONE = 1, 2, 3, 4
ADD, REMOVE, APPEND, MOVE = (bytes([number]) for number in range(4))
SERVICES = {
    "plan_kinematic_path": "GetMotionPlan",
    "compute_cartesian_path": "GetCartesianPath",
    "compute_ik": "GetPositionIK",
    "compute_fk": "GetPositionFK",
    "get_planning_scene": "GetPlanningScene",
    "apply_planning_scene": "ApplyPlanningScene",
}
ACTIONS = {"move_action": "MoveGroup", "execute_trajectory": "ExecuteTrajectory"}


def message(kind, /, **fields):
    return filled(kind_of(kind)(), fields)


def pose(place) -> Pose:
    """Of a position, or of a 4 x 4 matrix."""
    if np.ndim(place) == 1:
        return pose_message(place)
    return pose_message(place[:3, 3], Rotation.from_matrix(place[:3, :3]).as_quat())


def matrix(given: Pose):
    found = np.eye(4)
    found[:3, 3] = xyz(given.position)
    found[:3, :3] = Rotation.from_quat(xyzw(given.orientation)).as_matrix()
    return found


def solid(kind, *dimensions):
    return SolidPrimitive(type=kind, dimensions=list(map(float, dimensions)))


def thing(id_, place, shape, **fields):
    return {"id": id_, "pose": pose(place), "primitives": [shape], **fields}


def state(names, positions, **fields):
    return {"joint_state": {"name": list(names), "position": list(map(float, positions))}, **fields}


def joints_at(names, positions, tolerance=1e-3):
    sides = {"tolerance_above": tolerance, "tolerance_below": tolerance}
    pairs = zip(names, map(float, positions), strict=True)
    return {"joint_constraints": [{"joint_name": n, "position": at, **sides} for n, at in pairs]}


def position_at(link, place, shape=None, **fields):
    region = {"primitives": [shape or solid(SPHERE, 1e-3)], "primitive_poses": [pose(place)]}
    return {"position_constraints": [{"link_name": link, "constraint_region": region, **fields}]}


def turned_as(link, place, tolerances=(1e-3,) * 3, **fields):
    fields |= {f"absolute_{a}_axis_tolerance": at for a, at in zip("xyz", tolerances, strict=True)}
    given = {"link_name": link, "orientation": pose(place).orientation, **fields}
    return {"orientation_constraints": [given]}


def pose_at(link, place, **fields):
    return position_at(link, place, **fields) | turned_as(link, place, **fields)


def table_of(trajectory: JointTrajectory):
    """Its times and positions."""
    times = [nanoseconds_of(point.time_from_start) / 1e9 for point in trajectory.points]
    return np.array(times), np.array([point.positions for point in trajectory.points])


def _no_tf(header):
    raise RejectedError(f"The frame {header.frame_id} is unknown.")


class Desk:
    """It takes and gives messages, as the node does."""

    def __init__(self, arm, **names):
        self.arm, self.log, self._sent = arm, [], []
        self.group = MoveGroup(Robot(arm.model.body, **names), _no_tf, self._take, self.log.append)
        self.group.monitor.connect(arm)

    def call(self, service, **fields):
        answer = getattr(self.group, service)(message(f"{SERVICES[service]}.Request", **fields))
        return message(f"{SERVICES[service]}.Response", **answer)

    def act(self, action, goal=None, **fields):
        self.group.execution.accept(goal := goal or Goal())
        answer = getattr(self.group, action)(message(f"{ACTIONS[action]}.Goal", **fields), goal)
        return message(f"{ACTIONS[action]}.Result", **answer)

    def plan(self, *goals, **fields):
        request = {"goal_constraints": list(goals), **fields}
        return self.call("plan_kinematic_path", motion_plan_request=request).motion_plan_response

    def execute(self, trajectory, goal=None, **fields):
        return self.act("execute_trajectory", goal, trajectory=trajectory, **fields).error_code

    def move(self, *goals, goal=None, options=None, **fields):
        request = {"goal_constraints": list(goals), **fields}
        return self.act("move_action", goal, request=request, planning_options=options or {})

    def send(self, **fields):
        """On collision_object."""
        self._sent.append((PlanningScene.edit_object, message("CollisionObject", **fields)))

    def attach(self, **fields):
        given = message("AttachedCollisionObject", **fields)
        self._sent.append((PlanningScene.edit_attached, given))

    def scene(self):
        return self.call("get_planning_scene").scene

    def apply(self, scene):
        return self.call("apply_planning_scene", scene=scene).success

    def _take(self):
        while self._sent:
            yield self._sent.pop(0)
