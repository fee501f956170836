"""The `model` parameter's model."""

import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from sure_reach import bundled
from sure_reach.api.learning import PANDA, bundled_model, panda_description, panda_model
from sure_reach.body.body import Body
from sure_reach.body.model import Model
from sure_reach.body.model_file import load_model


def model_at(path: str) -> Model:
    """The model in that file, PyBullet's Panda or, if the path is empty, the bundled arm's."""
    if not path:
        return bundled_model(progress=sys.stderr.isatty())
    if path == PANDA:
        return panda_model(progress=sys.stderr.isatty())
    return load_model(Path(path).expanduser())


def sketch_at(path: str) -> Body:
    """Its body, to look at. An arm that comes with us is as described, with no collision shapes.

    So on a first start RViz opens, and says so, while the nodes are still learning and compiling.
    """
    if path and path != PANDA:
        return model_at(path).body
    from sure_reach.arm.urdf import read_arm

    urdf, tip = panda_description() if path else (bundled.URDF, bundled.TIP)
    arm = read_arm(urdf, tip, collisions=False)
    document = ElementTree.fromstring(arm.urdf)
    for link in document.findall("link"):
        link[:] = [item for item in link if item.tag != "collision"]
    return Body.as_described(replace(arm, urdf=ElementTree.tostring(document, encoding="unicode")))
