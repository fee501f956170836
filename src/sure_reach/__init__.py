"""An arm learns its own body by moving, keeps every posture that reaches a target, and chooses.

Names are imported when first used, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sure_reach import terms
    from sure_reach.api.client.simulated import simulate
    from sure_reach.api.learning import learn
    from sure_reach.api.planning import clearance, plan, postures
    from sure_reach.api.plotting import plot
    from sure_reach.api.reaching import reach
    from sure_reach.arm.urdf import read_arm as load_arm
    from sure_reach.body.model_file import load_model, save_model
    from sure_reach.calibration.recording_files import read_recording
    from sure_reach.errors import SureReachError
    from sure_reach.nodes.client.connect import connect
    from sure_reach.task.follow import Follow
    from sure_reach.task.pointing import Pointing
    from sure_reach.task.regions import JointRegion, PoseRegion, Target
    from sure_reach.task.shapes.scene import Scene
    from sure_reach.task.steps import Attach, Grip, Line, Move, Release
    from sure_reach.task.targets import *  # noqa: F403

_HOMES = {
    "Follow": "task.follow",
    "JointRegion": "task.regions",
    "PoseRegion": "task.regions",
    "Scene": "task.shapes.scene",
    "Pointing": "task.pointing",
    **dict.fromkeys(("Attach", "Grip", "Line", "Move", "Release"), "task.steps"),
    "SureReachError": "errors",
    "Target": "task.regions",
    "clearance": "api.planning",
    "connect": "nodes.client.connect",
    "learn": "api.learning",
    "load_arm": "api.arms",
    "load_model": "body.model_file",
    "plan": "api.planning",
    "plot": "api.plotting",
    "postures": "api.planning",
    "reach": "api.reaching",
    "read_recording": "calibration.recording_files",
    "save_model": "body.model_file",
    "simulate": "api.client.simulated",
}


def __getattr__(name: str) -> Any:
    if name == "terms":
        return import_module(f"{__name__}.terms")
    if name == "__all__":
        return __dir__()
    # Submodules are looked for here first, and must not import NumPy.
    if name in _HOMES or (name[0].isupper() and name in __dir__()):
        home = import_module(f"{__name__}.{_HOMES.get(name, 'task.targets')}")
        return getattr(home, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    kinds = vars(import_module(f"{__name__}.task.targets"))
    return sorted([*_HOMES, "terms", *(name for name in kinds if name[0].isupper())])
