"""Prints what a launch file needs of a model: its URDF, frames, or RViz's configuration."""

import argparse
import hashlib
import sys
from pathlib import Path

import yaml

from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.body.urdf_export import export_urdf, urdf_text
from sure_reach.errors import SureReachError
from sure_reach.files import cache_folder, replacing
from sure_reach.nodes.base.frame_prefix import driver_prefix
from sure_reach.nodes.base.models import sketch_at
from sure_reach.nodes.base.visit import visiting
from sure_reach.viewer.rviz_layout import fitted_configuration


def main() -> int:
    parser = argparse.ArgumentParser(prog="robot_description", description=__doc__)
    parser.add_argument("model", nargs="?", default="", help="without it, the bundled arm's")
    parser.add_argument("--root", action="store_true", help="print only the root frame's name")
    parser.add_argument(
        "--rviz", type=Path, metavar="FILE", help="print the path of a copy that fits the arm"
    )
    parser.add_argument("--frame-prefix", default="", metavar="TEXT", help="for that copy")
    parser.add_argument(
        "--no-goal-pose",
        dest="goal_pose",
        action="store_false",
        help="leave 2D Goal Pose out of it",
    )
    parser.add_argument(
        "--ask-prefix", metavar="JOINT_STATES", help="print the frame_prefix of this topic's driver"
    )
    parser.add_argument("--namespace", default="", help="of that topic")
    arguments = parser.parse_args()
    body = sketch_at(arguments.model)
    if arguments.root:
        sys.stdout.write(body.arm.root)
        return 0
    if arguments.ask_prefix:
        with visiting("frame_prefix", arguments.namespace) as node:
            topic = node.resolve_topic_name(arguments.ask_prefix)
            sys.stdout.write(driver_prefix(node, topic, body.arm.joint_names))
        return 0
    if arguments.rviz:
        prefix = arguments.frame_prefix.lstrip("/")
        sys.stdout.write(str(_fitted_copy(arguments.rviz, body, prefix, arguments.goal_pose)))
        return 0
    # RViz reads meshes from files, so those in the model are unpacked into the cache.
    path = _cached(urdf_text(body), ".urdf")
    export_urdf(Model(body, planner=""), path, version_1_0=True)
    sys.stdout.write(path.read_text(encoding="utf-8"))
    return 0


def _fitted_copy(original: Path, body: Body, frame_prefix: str, goal_pose: bool) -> Path:
    """One that is there stays, since RViz saves the user's changes into it."""
    try:
        text = fitted_configuration(
            original.read_text(encoding="utf-8"), body, frame_prefix, goal_pose
        )
    except (OSError, ValueError, LookupError, TypeError, yaml.YAMLError) as error:
        raise SureReachError(f"{original} is no RViz configuration with a view: {error}") from error
    if not (path := _cached(text, ".rviz")).exists():
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
    return path


def _cached(text: str, suffix: str) -> Path:
    name = hashlib.sha256(text.encode()).hexdigest()[:16]
    return cache_folder() / "descriptions" / f"{name}{suffix}"
