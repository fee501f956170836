"""Prints a model's URDF, for a launch file to hand to robot_state_publisher."""

import argparse
import hashlib
import sys

from sure_reach.files import cache_folder
from sure_reach.learning.export import export_urdf, urdf_text
from sure_reach.nodes.base.models import model_at


def main() -> int:
    parser = argparse.ArgumentParser(prog="robot_description", description=__doc__)
    parser.add_argument("model", nargs="?", default="", help="without it, the bundled arm's")
    parser.add_argument("--root", action="store_true", help="print only the root frame's name")
    arguments = parser.parse_args()
    model = model_at(arguments.model)
    if arguments.root:
        sys.stdout.write(model.arm.root)
        return 0
    # RViz reads meshes from files, so those in the model are unpacked into the cache.
    name = hashlib.sha256(urdf_text(model.body).encode()).hexdigest()[:16]
    path = cache_folder() / "descriptions" / f"{name}.urdf"
    export_urdf(model, path, version_1_0=True)
    sys.stdout.write(path.read_text(encoding="utf-8"))
    return 0
