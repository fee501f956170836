"""The `model` parameter's model."""

import sys
from pathlib import Path

from sure_reach.api.learning import PANDA, bundled_model, panda_model
from sure_reach.body.model import Model
from sure_reach.body.model_file import load_model


def model_at(path: str) -> Model:
    """The model in that file, PyBullet's Panda or, if the path is empty, the bundled arm's."""
    if not path:
        return bundled_model(progress=sys.stderr.isatty())
    if path == PANDA:
        return panda_model(progress=sys.stderr.isatty())
    return load_model(Path(path).expanduser())
