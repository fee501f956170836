"""moveit_msgs' classes where it is installed, and else stand-ins that have the fields we read."""

from importlib import import_module
from importlib.util import find_spec

_SPEED = "max_velocity_scaling_factor=float max_acceleration_scaling_factor=float "
_SPEED += "cartesian_speed_limited_link=str max_cartesian_speed=float"
_KINDS = {
    "JointConstraint": "joint_name=str position=float tolerance_above=float tolerance_below=float",
    "BoundingVolume": "primitives=[] primitive_poses=[] meshes=[]",
    "PositionConstraint": "header=Header link_name=str target_point_offset=Vector3 "
    "constraint_region=BoundingVolume",
    "OrientationConstraint": "header=Header orientation=Quaternion link_name=str "
    "absolute_x_axis_tolerance=float absolute_y_axis_tolerance=float "
    "absolute_z_axis_tolerance=float parameterization=int",
    "VisibilityConstraint": "weight=float",
    "Constraints": "joint_constraints=[JointConstraint] position_constraints=[PositionConstraint] "
    "orientation_constraints=[OrientationConstraint] visibility_constraints=[VisibilityConstraint]",
    "TrajectoryConstraints": "constraints=[Constraints]",
    "WorkspaceParameters": "header=Header min_corner=Vector3 max_corner=Vector3",
    "ObjectType": "key=str",
    "CollisionObject": "header=Header pose=Pose id=str type=ObjectType primitives=[SolidPrimitive] "
    "primitive_poses=[Pose] meshes=[Mesh] mesh_poses=[Pose] planes=[Plane] plane_poses=[Pose] "
    "subframe_names=[] subframe_poses=[Pose] operation=int",
    "AttachedCollisionObject": "link_name=str object=CollisionObject touch_links=[] "
    "detach_posture=JointTrajectory weight=float",
    "RobotState": "joint_state=JointState multi_dof_joint_state=MultiDOFJointState "
    "attached_collision_objects=[AttachedCollisionObject] is_diff=bool",
    "RobotTrajectory": "joint_trajectory=JointTrajectory "
    "multi_dof_joint_trajectory=MultiDOFJointTrajectory",
    "MoveItErrorCodes": "val=int message=str",
    "AllowedCollisionEntry": "enabled=[]",
    "AllowedCollisionMatrix": "entry_names=[] entry_values=[AllowedCollisionEntry] "
    "default_entry_names=[] default_entry_values=[]",
    "LinkPadding": "link_name=str padding=float",
    "Octomap": "id=str data=[]",
    "OctomapWithPose": "octomap=Octomap",
    "PlanningSceneWorld": "collision_objects=[CollisionObject] octomap=OctomapWithPose",
    "PlanningScene": "name=str robot_state=RobotState fixed_frame_transforms=[TransformStamped] "
    "allowed_collision_matrix=AllowedCollisionMatrix link_padding=[LinkPadding] link_scale=[] "
    "object_colors=[] world=PlanningSceneWorld is_diff=bool",
    "PlanningSceneComponents": "components=int",
    "MotionPlanRequest": "workspace_parameters=WorkspaceParameters start_state=RobotState "
    "goal_constraints=[Constraints] path_constraints=Constraints planner_id=str group_name=str "
    f"trajectory_constraints=TrajectoryConstraints {_SPEED}",
    "MotionPlanResponse": "trajectory_start=RobotState trajectory=RobotTrajectory "
    "planning_time=float error_code=MoveItErrorCodes",
    "PlanningOptions": "planning_scene_diff=PlanningScene plan_only=bool look_around=bool "
    "replan=bool replan_attempts=int replan_delay=float",
    "PositionIKRequest": "group_name=str robot_state=RobotState constraints=Constraints "
    "avoid_collisions=bool ik_link_name=str pose_stamped=PoseStamped ik_link_names=[] "
    "pose_stamped_vector=[PoseStamped]",
    "GetMotionPlan.Request": "motion_plan_request=MotionPlanRequest",
    "GetMotionPlan.Response": "motion_plan_response=MotionPlanResponse",
    "GetCartesianPath.Request": "header=Header start_state=RobotState group_name=str link_name=str "
    "waypoints=[Pose] max_step=float jump_threshold=float prismatic_jump_threshold=float "
    f"revolute_jump_threshold=float avoid_collisions=bool path_constraints=Constraints {_SPEED}",
    "GetCartesianPath.Response": "solution=RobotTrajectory fraction=float "
    "error_code=MoveItErrorCodes",
    "GetPositionIK.Request": "ik_request=PositionIKRequest",
    "GetPositionIK.Response": "solution=RobotState error_code=MoveItErrorCodes",
    "GetPositionFK.Request": "header=Header fk_link_names=[] robot_state=RobotState",
    "GetPositionFK.Response": "pose_stamped=[PoseStamped] error_code=MoveItErrorCodes",
    "GetPlanningScene.Request": "components=PlanningSceneComponents",
    "GetPlanningScene.Response": "scene=PlanningScene",
    "ApplyPlanningScene.Request": "scene=PlanningScene",
    "ApplyPlanningScene.Response": "success=bool",
    "MoveGroup.Goal": "request=MotionPlanRequest planning_options=PlanningOptions",
    "MoveGroup.Result": "planned_trajectory=RobotTrajectory executed_trajectory=RobotTrajectory "
    "error_code=MoveItErrorCodes",
    "ExecuteTrajectory.Goal": "trajectory=RobotTrajectory controller_names=[]",
    "ExecuteTrajectory.Result": "error_code=MoveItErrorCodes",
}
_PLAIN = {"float": float, "int": int, "str": str, "bool": bool}
_PACKAGES = "std", "geometry", "shape", "sensor", "trajectory"
_COMMON = [import_module(f"{package}_msgs.msg") for package in _PACKAGES]


class _StandIn:
    fields: dict[str, str]

    def __init__(self):
        for name, kind in self.fields.items():
            setattr(self, name, [] if kind[0] == "[" else (_PLAIN.get(kind) or kind_of(kind))())

    def get_fields_and_field_types(self):
        return {name: f"{__package__}/{kind.strip('[]')}" for name, kind in self.fields.items()}


def kind_of(name):
    """Such as `Constraints` or `MoveGroup.Goal`."""
    first, _, part = name.partition(".")
    if name not in _KINDS:
        return next(getattr(module, name) for module in _COMMON if hasattr(module, name))
    if find_spec("moveit_msgs") is None:
        fields = dict(item.split("=") for item in _KINDS[name].split())
        return type(name, (_StandIn,), {"fields": fields})
    folder = {"": "msg", "Request": "srv", "Response": "srv"}.get(part, "action")
    kind = getattr(import_module(f"moveit_msgs.{folder}"), first)
    return getattr(kind, part) if part else kind


def __getattr__(name):
    if name.startswith("_"):
        raise AttributeError(name)
    return kind_of(name)
