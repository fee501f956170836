"""The second process of a first start."""

import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from support.ros import wait_until
from sure_reach.api.filling_the_cache import fill_cache

_FIRST_START = (
    "from sure_reach.planners.compiling_ahead import compile_ahead; compile_ahead(); input()"
)


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs a second core")
def test_it_compiles_for_a_first_start_and_ends_with_that(tmp_path):

    first = psutil.Popen(
        [sys.executable, "-c", _FIRST_START],
        env=os.environ | {"SURE_REACH_CACHE": str(tmp_path)},
        stdin=subprocess.PIPE,
    )
    with first:
        wait_until(lambda: list(tmp_path.glob("kernels/*/[!.]*")))
        (second,) = first.children()
        first.kill()
    wait_until(lambda: has_ended(second))
    assert not list(tmp_path.glob("kernels/*/rrt_connect-*"))


def test_it_is_not_started_once_its_program_has_run():
    fill_cache()
    program = _FIRST_START.replace("input()", "import threading; print(threading.active_count())")
    assert subprocess.check_output([sys.executable, "-c", program]) == b"1\n"
