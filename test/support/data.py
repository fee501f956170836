"""Public arms and planning problems, which are not part of the project."""

import os
from pathlib import Path

import pytest


def shared_data(*parts):
    """A path below SURE_REACH_DATA; skips the test if that is unset."""
    folder = os.environ.get("SURE_REACH_DATA")
    if not folder:
        pytest.skip("SURE_REACH_DATA is unset; it names the folder that holds arms/ and scenes/")
    return Path(folder).resolve().joinpath(*parts)
