"""The parameters that make a simulated arm differ from its model."""

from typing import Any

from sure_reach.body.body import Body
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
)
FAULT_PARAMETERS = (
    Parameter(
        "body",
        "learned",
        "The true body before the faults below: the model's learned one, or its URDF's.",
        choices=("learned", "urdf"),
    ),
    *_FAULTS,
)


def truth_of(body: Body, values: dict[str, Any]) -> tuple[Body, Imperfections]:
    """The body to simulate, and the faults of its sensors and servos."""
    faults = Imperfections(**{parameter.name: values[parameter.name] for parameter in _FAULTS})
    basis = body if values["body"] == "learned" else body.arm
    return true_body(basis, faults, values["seed"]), faults
