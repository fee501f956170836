"""The parameters that make a simulated arm differ from its model."""

from typing import Any

import numpy as np

from sure_reach.arm.poses import pose_of
from sure_reach.arrays import Floats
from sure_reach.body.body import Body
from sure_reach.errors import SureReachError
from sure_reach.nodes.base.parameters import Parameter
from sure_reach.simulation.imperfections import Imperfections, true_body


def _fault(name: str, description: str, unit: str, most: float) -> Parameter:
    return Parameter(name, 0.0, description, unit, (0, most))


_FAULTS = (
    _fault("turn_error", "The standard deviation of each joint's frame about each axis.", "rad", 1),
    _fault("shift_error", "The same along each axis.", "m", 0.1),
    _fault("gain_error", "The share by which each encoder is off.", "", 0.5),
    _fault("backlash", "The full width of each joint's backlash.", "rad", 0.2),
    _fault("sag", "How far gravity pulls the hand down, where that is worst.", "m", 0.2),
    _fault("encoder_step", "The encoders' resolution.", "rad", 0.1),
    _fault("deadband", "How far short of its setpoint a motor stops.", "rad", 0.1),
    _fault("noise", "The tracker's standard deviation along each axis.", "m", 0.1),
    _fault("outliers", "The share of tracker samples that are off by centimetres.", "", 0.9),
    _fault("dropouts", "The share of tracker samples that are lost.", "", 0.9),
    _fault("lag", "The tracker's delay.", "s", 1),
    _fault("turn_noise", "The tracker's standard deviation about each axis.", "rad", 1),
    Parameter("scale_error", 0.0, "The share by which its lengths are too long.", "", (-0.5, 0.5)),
    _fault("view_angle", "How far off the marker's z axis it sees; 0 for no limit.", "rad", 3.15),
    Parameter(
        "camera_on_hand", False, "The marker is a camera, and `tracker_pose` is its fixed tag's."
    ),
)
_POSES = (
    Parameter(
        "marker",
        "",
        "A marker's pose in the hand's frame, as `x, y, z` or `x, y, z, roll, pitch, yaw`.",
    ),
    Parameter("tracker_pose", "", "Likewise in the root frame, for a tracker with its own frame."),
)
FAULT_PARAMETERS = (
    Parameter(
        "body",
        "learned",
        "The true body before the faults below: the model's learned one, or its URDF's.",
        choices=("learned", "urdf"),
    ),
    *_FAULTS,
    *_POSES,
)


def truth_of(body: Body, values: dict[str, Any]) -> tuple[Body, Imperfections]:
    """The body to simulate, and the faults of its sensors and servos."""
    given = {parameter.name: values[parameter.name] for parameter in _FAULTS}
    given |= {pose.name: _typed_pose(pose.name, values[pose.name]) for pose in _POSES}
    faults = Imperfections(**given)
    basis = body if values["body"] == "learned" else body.arm
    return true_body(basis, faults, values["seed"]), faults


def typed_numbers(text: str) -> Floats:
    """None at all, unless each is a finite number."""
    try:
        numbers = np.array(text.replace(",", " ").split(), dtype=float)
    except ValueError:
        return np.empty(0)
    return numbers if np.isfinite(numbers).all() else np.empty(0)


def _typed_pose(name: str, text: str) -> Floats | None:
    if not text:
        return None
    if len(numbers := typed_numbers(text).tolist()) not in (3, 6):
        raise SureReachError(
            f"The parameter {name} must be x, y, z, and may go on with roll, pitch, yaw; "
            f"not {text!r:.80}."
        )
    return pose_of(numbers[:3], numbers[3:] or (0, 0, 0))
