"""An arm learns its own body by moving, keeps every posture that reaches a target, and chooses.

Names are imported when first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sure_reach import terms
    from sure_reach.api.learning import learn
    from sure_reach.api.planning import plan, postures
    from sure_reach.api.plotting import plot
    from sure_reach.api.reaching import reach
    from sure_reach.arm.urdf import read_arm as load_arm
    from sure_reach.body.model_file import load_model, save_model
    from sure_reach.errors import SureReachError
    from sure_reach.task.targets import HandTarget, PostureTarget

__all__ = [
    "HandTarget",
    "PostureTarget",
    "SureReachError",
    "learn",
    "load_arm",
    "load_model",
    "plan",
    "plot",
    "postures",
    "reach",
    "save_model",
    "terms",
]

_HOMES = {
    "HandTarget": "task.targets:HandTarget",
    "PostureTarget": "task.targets:PostureTarget",
    "SureReachError": "errors:SureReachError",
    "learn": "api.learning:learn",
    "load_arm": "arm.urdf:read_arm",
    "load_model": "body.model_file:load_model",
    "plan": "api.planning:plan",
    "plot": "api.plotting:plot",
    "postures": "api.planning:postures",
    "reach": "api.reaching:reach",
    "save_model": "body.model_file:save_model",
    "terms": "terms:",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, attribute = _HOMES[name].split(":")
    home = import_module(f"{__name__}.{module}")
    return getattr(home, attribute) if attribute else home


def __dir__() -> list[str]:
    return __all__
