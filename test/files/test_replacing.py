"""Writing a file whole, through whatever names it."""

import os
import re
from pathlib import Path

import pytest

import sure_reach as sr
from sure_reach.cli.main import main
from sure_reach.errors import SureReachError
from sure_reach.files import replacing

MODEL = Path(__file__).parents[1] / "calibration" / "data" / "format_1.npz"


def write(path, text):
    with replacing(path) as draft:
        draft.write_text(text)


@pytest.fixture
def link(tmp_path):
    """A relative link, by way of another, to a file with no suffix in another folder."""
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "v1").write_text("old")
    (tmp_path / "store" / "current").symlink_to("v1")
    (tmp_path / "arm.npz").symlink_to("store/current")
    return tmp_path / "arm.npz"


def test_saving_through_a_link_keeps_it_and_the_permissions(link, tmp_path):
    link.chmod(0o640)
    sr.save_model(sr.load_model(MODEL), link)
    assert link.is_symlink() and (tmp_path / "store" / "current").is_symlink()
    assert sr.load_model(tmp_path / "store" / "v1").arm.joint_names == ("a", "b")
    assert link.stat().st_mode & 0o777 == 0o640


def test_the_old_file_stays_until_the_new_one_is_whole(link, tmp_path):
    with pytest.raises(ZeroDivisionError), replacing(link) as draft:
        assert (draft.parent, draft.suffix) == (link.resolve().parent, ".npz")
        draft.write_text("half")
        raise ZeroDivisionError
    assert link.read_text() == "old"
    assert sorted(os.listdir(tmp_path / "store")) == ["current", "v1"]  # noqa: PTH208


def test_a_link_to_no_file_yet_gets_one(link):
    link.resolve().unlink()
    write(link, "new")
    assert link.is_symlink() and link.read_text() == "new"


def test_what_is_no_file_is_refused_and_stays(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "unmounted").symlink_to("drive/file")
    os.mkfifo(tmp_path / "pipe")
    for name in ("loop", "unmounted", "pipe"):
        with pytest.raises(SureReachError, match=re.escape(f"Cannot write {tmp_path / name}")):
            write(tmp_path / name, "new")
    assert (tmp_path / "loop").is_symlink() and (tmp_path / "pipe").is_fifo()
    assert not (tmp_path / "drive").exists()


def test_an_export_does_not_replace_a_xacro_file_behind_a_link(tmp_path):
    (tmp_path / "arm.xacro").write_text("macros")
    (tmp_path / "arm.urdf").symlink_to("arm.xacro")
    assert main(["export-urdf", str(MODEL), "--out", str(tmp_path / "arm.urdf")]) == 1
    assert (tmp_path / "arm.xacro").read_text() == "macros"
