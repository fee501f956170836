"""Each way to install in the manual leaves a `sure-reach` that runs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGED = ["src", "launch", "urdf", "config", "resource", "setup.py", "setup.cfg"]


@pytest.fixture
def clone(tmp_path):
    pytest.importorskip("colcon_ros", reason="needs the extra 'test'")
    (folder := tmp_path / "src/sure_reach").mkdir(parents=True)
    for name in [*PACKAGED, "package.xml", "pyproject.toml"]:
        if (ROOT / name).is_dir():
            built = shutil.ignore_patterns("__pycache__", "*.egg-info")
            shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=built)
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def output_of(script, folder):
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("option", ["", "--symlink-install"])
def test_colcon_puts_the_command_on_the_path_and_the_nodes_where_ros_looks(clone, tmp_path, option):
    output_of(f'"$PYTHON" -m colcon build {option}', tmp_path)
    found = output_of("source install/setup.bash; which sure-reach; sure-reach -h", tmp_path)
    prefix = tmp_path / "install/sure_reach"
    assert found.startswith(f"{prefix}/bin/sure-reach\nusage: sure-reach")
    assert os.access(prefix / "lib/sure_reach/hardware_bridge", os.X_OK)


def test_pip_installs_from_the_manuals_git_url(clone, tmp_path):
    [line] = re.findall(r"^pip install .*git\+.*", (ROOT / "docs/install.md").read_text(), re.M)
    author = "-c user.name=a -c user.email=a@example.org -c commit.gpgsign=false"
    output_of(f"git init; git add .; git {author} commit -m all", clone)
    offline = "--no-deps --no-index --no-build-isolation --ignore-installed --prefix prefix"
    line = line.replace("/path/to/sure_reach", str(clone))
    output_of(f'"$PYTHON" -m {line} {offline}', tmp_path)
    [command] = tmp_path.glob("prefix/**/bin/sure-reach")
    assert output_of(f"{command} --help", tmp_path).startswith("usage: sure-reach")
