"""An arm's hulls and spheres are found once, and again when what they rest on changes."""

from dataclasses import astuple

import numpy as np
import pytest
import trimesh

from support.arms import empty_shape_cache, joint, link, pair_names, read_text, two_links
from sure_reach.arm import shape_cache

TEXT = two_links(
    '<mesh filename="a.stl"/>',
    link("hook", '<sphere radius="0.25"/>'),
    joint("c", "lower", "hook"),
)


@pytest.fixture
def files(tmp_path):
    trimesh.creation.box([0.02] * 3).export(tmp_path / "a.stl")
    with empty_shape_cache() as folder:
        yield folder


def shapes_of(arm):
    tables = [arm.spheres, *(at.hulls for at in arm.links if at.hulls)]
    return [astuple(table) for table in tables]


def test_a_second_reading_gives_the_same_with_no_work(tmp_path, files, monkeypatch):
    first = read_text(tmp_path, TEXT, "hook")
    for name in ("hull_trees.hull_tree", "spheres.Cover", "spheres.checked_pairs"):
        monkeypatch.setattr(f"sure_reach.arm.{name}", None)
    np.testing.assert_equal(shapes_of(read_text(tmp_path, TEXT, "hook")), shapes_of(first))


def test_a_changed_mesh_or_srdf_counts(tmp_path, files):
    assert pair_names(read_text(tmp_path, TEXT, "hook")) == {frozenset(["upper", "hook"])}
    (srdf := tmp_path / "a.srdf").write_text(
        '<robot name="test"><disable_collisions link1="upper" link2="hook"/></robot>'
    )
    assert not pair_names(read_text(tmp_path, TEXT, "hook", srdf=srdf))
    trimesh.creation.box([0.08] * 3).export(tmp_path / "a.stl")
    arm = read_text(tmp_path, TEXT, "hook")
    assert np.ptp(arm.links[2].hulls.corners, axis=0) == pytest.approx([0.08] * 3)
    assert arm.spheres.radii[arm.spheres.links == 2].max() > 0.03


def test_damaged_files_are_replaced_and_old_ones_go(tmp_path, files, monkeypatch):
    first = read_text(tmp_path, TEXT, "hook")
    for path in files.iterdir():
        content = bytearray(path.read_bytes())
        content[200] ^= 1  # within the first array's numbers
        path.write_bytes(content)
    np.testing.assert_equal(shapes_of(read_text(tmp_path, TEXT, "hook")), shapes_of(first))
    monkeypatch.setattr(shape_cache, "MOST_FILES", 3)
    read_text(tmp_path, two_links())
    assert len(list(files.iterdir())) == 3
