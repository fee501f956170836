import subprocess
import sys

import pytest

import sure_reach as sr
from sure_reach.cli.main import COMMANDS


def modules_after(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    command = [sys.executable, "-c", f"{report}\n{code}"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_every_public_name_is_there_and_documented():
    assert all(getattr(sr, name).__doc__ for name in sr.__all__)


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_imports_nothing_heavy(command):
    words = [*command.split(), "--help"]
    modules = modules_after(f"from sure_reach.cli.main import main; main({words})")
    assert "argparse" in modules
    assert not modules & {"numpy", "numba", "rclpy"}


def test_the_api_imports_no_extra_until_it_is_used():
    modules = modules_after("from sure_reach import *")
    assert "numba" in modules
    assert not modules & {"rclpy", "pybullet", "matplotlib", "viser", "rosbags", "gymnasium"}


@pytest.mark.parametrize(
    ("function", "module", "extra"), [("reach", "pybullet", "sim"), ("plot", "matplotlib", "plots")]
)
def test_a_missing_extra_is_named_with_its_command(monkeypatch, function, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(sr.SureReachError, match=rf"pip install '\.\[{extra}\]'"):
        getattr(sr, function)(None, None)
