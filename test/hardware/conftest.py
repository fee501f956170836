import pytest

from support import desk_arm
from sure_reach.body.model_file import load_model


@pytest.fixture(scope="session")
def desk_files(tmp_path_factory):
    """The paths of the desk arm's URDF and model."""
    return desk_arm.write_model(tmp_path_factory.mktemp("desk_arm"))


@pytest.fixture(scope="session")
def desk_model(desk_files):
    return load_model(desk_files[1])
