"""The parameters of `motor_controller`."""

from typing import Any

from sure_reach.control.signals import Settings
from sure_reach.nodes.base.parameters import MODEL, SEED, Parameter
from sure_reach.nodes.controller.standing_terms import SCENE_PARAMETERS


def _setting(name: str, description: str, unit: str, least: float, most: float) -> Parameter:
    return Parameter(name, getattr(Settings, name), description, unit, (least, most))


_SETTINGS = (
    _setting("period", "The time between two motor commands.", "s", 0.005, 0.02),
    _setting(
        "tolerance",
        "How near the hand must come. It widens where the model or the encoders demand it.",
        "m",
        1e-4,
        1,
    ),
    _setting("turn_tolerance", "The same for an orientation.", "rad", 1e-3, 3),
    _setting(
        "max_joint_speed",
        "A prismatic joint gets a quarter of this in m/s. The drive and the URDF may allow less.",
        "rad/s",
        0.01,
        10,
    ),
    _setting("max_joint_acceleration", "The same for acceleration.", "rad/s²", 0.05, 100),
    _setting("max_hand_speed", "The drive may allow less.", "m/s", 0.005, 10),
    _setting("reading_timeout", "The age of `joint_states` that ends a reach.", "s", 0.05, 2),
    _setting("stall_timeout", "The time without progress that ends a reach.", "s", 0.5, 60),
    SEED,
)
PARAMETERS = (
    MODEL,
    *_SETTINGS,
    Parameter(
        "next_target_weight",
        0.5,
        "At 0 only this movement's length counts, at 1 only the next one's.",
        range=(0, 1),
        live=True,
    ),
    *SCENE_PARAMETERS,
)


def settings_of(values: dict[str, Any]) -> Settings:
    return Settings(**{parameter.name: values[parameter.name] for parameter in _SETTINGS})
