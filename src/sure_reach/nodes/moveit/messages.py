"""Answers as MoveIt's messages."""

from importlib import import_module
from typing import Any

import numpy as np
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from sure_reach.moveit.fields import Fields
from sure_reach.moveit.trajectories import Trajectory
from sure_reach.nodes.messages.basics import BILLION


def filled(message: Any, fields: Fields) -> Any:
    """A field that this distribution lacks, such as an error code's `message`, is left out."""
    kinds = message.get_fields_and_field_types()
    for name in fields.keys() & kinds.keys():
        if isinstance(value := fields[name], dict):
            filled(getattr(message, name), value)
        elif isinstance(value, Trajectory):
            _fill_trajectory(getattr(message, name), value)
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            package, kind = kinds[name].removeprefix("sequence<").removesuffix(">").split("/")
            make = getattr(import_module(f"{package}.msg"), kind)
            setattr(message, name, [filled(make(), at) if type(at) is dict else at for at in value])
        else:
            setattr(message, name, value)
    return message


def _fill_trajectory(message: JointTrajectory, trajectory: Trajectory) -> None:
    message.joint_names = list(trajectory.names)
    tables = trajectory.positions, trajectory.velocities, trajectory.accelerations
    times = np.rint(trajectory.times * BILLION).astype(np.int64).tolist()
    for time, *rows in zip(times, *(table.tolist() for table in tables), strict=True):
        message.points.append(point := JointTrajectoryPoint())
        point.positions.fromlist(rows[0])
        point.velocities.fromlist(rows[1])
        point.accelerations.fromlist(rows[2])
        point.time_from_start.sec, point.time_from_start.nanosec = divmod(time, BILLION)
