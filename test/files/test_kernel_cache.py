"""Whatever becomes of the cache, kernels give the answer of today's code."""

import ast
import gc
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest

import sure_reach
from sure_reach import kernels
from sure_reach.geometry.collision import swept_clearance
from sure_reach.kernels import kernel
from sure_reach.planners.tree import rrt_connect
from sure_reach.source_hash import imports_in, source_hash


def doubled(number):
    return 2 * number


def run_anew(number=21):
    """The answer, as a new process would get it, and whether it came from the cache."""
    compiled = kernel()(doubled)
    return compiled(number), bool(compiled.stats.cache_hits)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SURE_REACH_CACHE", str(tmp_path / "cache"))
    kernels._warn_once.cache_clear()
    return tmp_path / "cache"


@contextmanager
def no_room():
    """Each write to a file fails after its first bytes, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[: len(old) // 2], lambda old: old[:900] + bytes(9) + old[909:]],
    ids=["emptied", "truncated", "altered"],
)
def test_a_damaged_file_is_compiled_again_and_mended(cache, damage):
    assert run_anew() == (42, False)
    (file,) = cache.glob("kernels/*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [run_anew(), run_anew()] == [(42, False), (42, True)]


def test_the_cache_may_be_deleted_while_a_program_runs(cache):
    running = kernel()(doubled)
    assert running(1) == 2
    shutil.rmtree(cache)
    assert running(0.25) == 0.5
    assert [run_anew(0.25), run_anew(1)] == [(0.5, True), (2, False)]


def test_a_full_disk_costs_only_time_and_says_so_once(cache, caplog):
    with no_room():
        answers = [run_anew(), run_anew()]
    assert answers == [(42, False)] * 2
    assert not list(cache.glob("kernels/*/*"))
    assert caplog.text.count("SURE_REACH_CACHE") == 1


def test_a_cache_that_cannot_be_made_costs_only_time(cache, caplog):
    cache.touch()
    assert [run_anew(), run_anew()] == [(42, False)] * 2
    assert str(cache) in caplog.text


def test_a_changed_constant_two_imports_away_is_noticed(tmp_path, cache):
    sources = {
        "__init__": "",
        "far": "WIDTH = 16",
        "near": "from . import far\nWIDTH = far.WIDTH",
        "user": "from sure_reach.kernels import kernel\nfrom own.near import WIDTH\n"
        "@kernel()\ndef width():\n    return WIDTH",
    }
    (tmp_path / "own").mkdir()
    for width in ("16", "320"):
        for name, text in sources.items():
            (tmp_path / "own" / f"{name}.py").write_text(text.replace("16", width))
        program = "import sys, own.user; sys.exit(own.user.width() != int(sys.argv[1]))"
        path = f"import sys; sys.path[:0] = {[str(tmp_path), *sys.path]!r}; "
        subprocess.run([sys.executable, "-c", path + program, width], check=True)


def test_a_cached_caller_finds_its_shared_kernel_even_if_that_was_lost(tmp_path, cache):
    (tmp_path / "own.py").write_text(
        "from sure_reach.kernels import kernel\nfrom sure_reach.shared_kernels import shared\n"
        "@shared\n@kernel()\ndef twice(x):\n    return 2 * x\n"
        "@kernel()\ndef caller(x):\n    return twice(x) + twice(1)\n"
    )
    program = (
        f"import sys; sys.path[:0] = {[str(tmp_path), *sys.path]!r}; from own import caller; "
        "print(caller(0.25), len(caller.stats.cache_hits))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"2.5", b"0"]
    lost, _ = cache.glob("kernels/*/twice-*")
    lost.unlink()
    assert subprocess.check_output([sys.executable, "-c", program]).split() == [b"2.5", b"1"]


def test_a_kernel_returns_arrays_after_its_caller_was_loaded(tmp_path, cache):
    (tmp_path / "own.py").write_text(
        "from sure_reach.kernels import kernel\n"
        "@kernel()\ndef same(x):\n    print(len(x))\n    return x[:]\n"
        "@kernel()\ndef caller(x):\n    return same(x)[0]\n"
    )
    program = (
        f"import sys; sys.path[:0] = {[str(tmp_path), *sys.path]!r}; import own, numpy; "
        "print(own.caller(numpy.ones(1)), own.same(numpy.ones(2)))"
    )
    for _ in ("compiled", "loaded"):
        assert subprocess.check_output([sys.executable, "-c", program]) == b"1\n2\n1.0 [1. 1.]\n"


def test_of_processes_that_start_together_one_compiles(tmp_path, cache):
    (tmp_path / "own.py").write_text(
        "from sure_reach.kernels import kernel\n@kernel()\ndef twice(x):\n    return 2 * x\n"
    )
    program = (
        f"import sys; sys.path[:0] = {[str(tmp_path), *sys.path]!r}; from own import twice; "
        "print(flush=True); input(); print(twice(4), len(twice.stats.cache_misses))"
    )
    pair = [
        subprocess.Popen([sys.executable, "-c", program], stdin=PIPE, stdout=PIPE, bufsize=0)
        for _ in range(2)
    ]
    for process in pair:
        process.stdout.readline()
    for process in pair:
        process.stdin.write(b"\n")
    assert sorted(process.communicate()[0] for process in pair) == [b"8 0\n", b"8 1\n"]


@kernel()
def share_of(numbers, index):
    if index >= len(numbers):
        raise ValueError("beyond the end")
    return numbers[index : index + 1] / numbers.sum()


@kernel()
def shares_of(numbers, index):
    return share_of(numbers, 0) + share_of(numbers, index)


def test_a_called_kernel_becomes_part_of_its_caller():
    numbers = np.array([1.0, 3.0, 4.0])
    assert shares_of(numbers, 2) == [0.625]
    with pytest.raises(ValueError, match="beyond the end"):
        shares_of(numbers, 3)
    assert not share_of.signatures
    assert share_of(numbers, 1) == [0.375]
    assert gc.isenabled()


def test_the_hash_follows_every_import_that_python_sees():
    for path in Path(sure_reach.__path__[0]).rglob("*.py"):
        source = path.read_text()
        expected = [
            (getattr(node, "module", ""), [alias.name for alias in node.names])
            for node in ast.walk(ast.parse(source))
            if isinstance(node, ast.Import | ast.ImportFrom)
        ]
        assert sorted(imports_in(source)) == sorted(expected), path


def test_the_hash_of_the_collision_kernels_covers_the_simd_types(tmp_path, monkeypatch):
    hashes = []
    for edited in ("plots/reach.py", "cli/main.py", "geometry/simd.py"):
        copy = tmp_path / Path(edited).stem / "sure_reach"
        shutil.copytree(sure_reach.__path__[0], copy, ignore=shutil.ignore_patterns("*.pyc"))
        (copy / edited).write_text((copy / edited).read_text() + "EDITED = True\n")
        for module in (swept_clearance, rrt_connect):
            own = copy.parent.joinpath(*module.__name__.split(".")).with_suffix(".py")
            monkeypatch.setattr(module, "__file__", str(own))
        hashes.append(
            [source_hash.__wrapped__(module.__name__) for module in (swept_clearance, rrt_connect)]
        )
    assert hashes[0] == hashes[1]
    assert not set(hashes[2]) & set(hashes[0])
