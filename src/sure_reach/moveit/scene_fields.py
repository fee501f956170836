"""The planning scene as `get_planning_scene` and the other answers give it."""

import numpy as np

from sure_reach.moveit.fields import Fields, pose_fields
from sure_reach.moveit.scene import PlanningScene

# The bits of `PlanningSceneComponents`.
_SETTINGS, _STATE, _ATTACHED, _NAMES, _GEOMETRY = 1, 2, 4, 8, 16
_TRANSFORMS, _MATRIX, _COLOURS = 64, 128, 512


def scene_fields(scene: PlanningScene, components: int) -> Fields:
    """No components means all. An object that is not understood has only its id."""
    asked, root, fields = components or ~0, scene.robot.arm.root, Fields()
    if asked & _SETTINGS:
        fields |= {"name": scene.name, "robot_model_name": scene.robot.tree.name}
    if asked & (_STATE | _ATTACHED):
        fields["robot_state"] = state_fields(scene, bool(asked & _ATTACHED))
    if asked & (_NAMES | _GEOMETRY):
        objects = [
            scene.world[id_].fields(id_, root, np.eye(4))
            if asked & _GEOMETRY and id_ in scene.world and id_ not in scene.faults
            else {"id": id_}
            for id_ in scene.world_ids()
        ]
        fields["world"] = {"collision_objects": objects}
    if asked & _TRANSFORMS:
        fields["fixed_frame_transforms"] = [
            {
                "header": {"frame_id": name},
                "child_frame_id": root,
                "transform": pose_fields(pose, ("translation", "rotation")),
            }
            for name, pose in scene.frames.items()
        ]
    if asked & _MATRIX:
        fields["allowed_collision_matrix"] = scene.allowed.fields()
    if asked & _COLOURS:
        fields["object_colors"] = list(scene.colours.values())
    return fields


def state_fields(scene: PlanningScene, with_attached: bool = True) -> Fields:
    """Of a `RobotState`."""
    robot, attached = scene.robot, []
    joints = {name: at for name, at in scene.joints.items() if name in robot.tree.joints}
    for id_, item in scene.attached.items() if with_attached else ():
        assert item.attachment is not None
        link = item.attachment["link_name"]
        attached.append(item.attachment | {"object": item.fields(id_, link, robot.on_hand(link))})
    state = {"name": list(joints), "position": list(joints.values())}
    return {
        "joint_state": {"header": {"frame_id": robot.arm.root}, **state},
        "attached_collision_objects": attached,
        "is_diff": not with_attached,  # or it would say that nothing is held
    }
