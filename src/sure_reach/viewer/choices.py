"""What a display offers by name: the arm's postures, and the gripper's positions."""

from sure_reach.arm.side_joints import gripper_of, named_grips
from sure_reach.body.body import Body
from sure_reach.geometry import postures  # noqa: F401  # it gives every arm the posture "rest"
from sure_reach.task.steps import Grip
from sure_reach.task.targets.named import NamedTarget


def posture_choices(body: Body) -> dict[str, NamedTarget]:
    joints = set(body.arm.joint_names)
    whole = [name for name, state in body.arm.named_postures.items() if joints <= {*state}]
    return {name: NamedTarget(name) for name in [*whole, *NamedTarget.defaults]}


def grip_choices(body: Body) -> dict[str, Grip]:
    """Empty without a gripper. Each position comes once, and none of an arm's whole posture."""
    if (gripper := gripper_of(body.arm)) is None:
        return {}
    names: dict[float, str] = {}
    for name, position in named_grips(body.arm, gripper).items():
        if name in ("open", "closed") or name not in posture_choices(body):
            names.setdefault(round(position, 4), name)
    return {name: Grip(name) for name in names.values()}
