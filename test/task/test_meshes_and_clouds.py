"""Reading meshes and clouds, and scenes that are prepared once."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh

import sure_reach as sr
from support.clutter import cup
from sure_reach.task.request import Request, read_scene, request_of
from sure_reach.task.shapes import Box, Cloud, Mesh
from sure_reach.task.shapes.cloud import MAX_POINTS
from sure_reach.task.shapes.mesh import MAX_TRIANGLES, MOST_TRIANGLES_SHOWN
from sure_reach.task.values import placed

POINTS = np.array([[0.5, 0.25, 0], [np.nan, 0, 0], [1, 2, 3], [0, np.inf, 0]])
FINITE = [[0.5, 0.25, 0], [1, 2, 3]]
PLY = "ply\nformat ascii 1.0\nelement vertex {}\n" + "".join(
    f"property float {name}\n" for name in ("intensity", "x", "y", "z")
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """It is the share of an installed package `props`."""
    folder = tmp_path / "share/props"
    (index := tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (index / "props").touch()
    folder.mkdir()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    trimesh.creation.box((1, 2, 3)).export(folder / "a box.stl")
    np.save(folder / "scan.npy", POINTS)
    rows = "".join(f"7 {x} {y} {z}\n" for x, y, z in POINTS)
    (folder / "scan.ply").write_text(f"{PLY.format(4)}end_header\n{rows}")
    (folder / "short.ply").write_text(f"{PLY.format(9)}end_header\n{rows}")
    np.save(folder / "objects.npy", np.array([{}]), allow_pickle=True)
    np.save(folder / "flat.npy", np.zeros((4, 2)))
    (folder / "empty.stl").touch()
    return folder


def test_each_kind_of_name_finds_a_mesh(folder, monkeypatch):
    monkeypatch.chdir(folder)
    path = folder / "a box.stl"
    for name in ("a box.stl", path, path.as_uri(), "package://props/a box.stl"):
        mesh = Mesh(name, scale=(2, -1, 0.5))
        assert mesh.file == str(path)
        assert mesh.bounds.tolist() == [[-1, -1, -0.75], [1, 1, 0.75]]


def test_a_file_is_read_once_until_it_changes(folder):
    path = folder / "a box.stl"
    assert Mesh(path).triangles is Mesh(path, (1, 0, 0)).triangles
    trimesh.creation.box((4, 4, 4)).export(path)
    os.utime(path, (1, 1))
    assert Mesh(path).extents == (4, 4, 4)


def test_a_large_file_is_read_alike_by_another_process(folder, monkeypatch):
    monkeypatch.setattr("sure_reach.task.shapes.mesh._LARGEST_READ_HERE", -1)
    monkeypatch.setattr("sure_reach.task.shapes.mesh.read_triangles", None)
    with ThreadPoolExecutor() as aside:
        good, bad = (aside.submit(Mesh, folder / name) for name in ("a box.stl", "scan.npy"))
    assert good.result().triangles.tolist() == trimesh.creation.box((1, 2, 3)).triangles.tolist()
    assert "scan.npy is none of the formats" in str(bad.exception())


def test_a_scene_file_names_files_beside_itself(folder):
    (folder / "desk.yaml").write_text(
        "- {shape: mesh, file: a box.stl, position: [1, 0, 0], scale: 1e-3}\n"
        "- {shape: cloud, file: scan.npy, radius: 0.02}\n"
        "- {shape: cloud, file: scan.ply}\n"
        "- {shape: cloud, points: [[0.5, 0.25, 0], [.nan, 0, 0], [1, 2, 3]]}\n"
    )
    mesh, *clouds = read_scene(folder / "desk.yaml")
    assert mesh.extents == pytest.approx((0.001, 0.002, 0.003))
    assert [cloud.points.tolist() for cloud in clouds] == [FINITE] * 3


def test_they_travel_as_json_from_where_they_were_placed(folder):
    turn = np.array([[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1.0]])
    given = [Mesh(folder / "a box.stl", scale=2), Mesh(cup(), scale=2), Cloud(POINTS, 0.03)]
    sent = [placed(item, turn) for item in given]
    text = json.dumps(Request(sr.HandTarget((0, 0, 0)), (sr.Scene(sent),)).fields())
    for old, new in zip(given, request_of(json.loads(text)).terms, strict=True):
        assert (new.corners() == old.corners()).all() and new.skin == old.skin
        assert [*new.position, *new.orientation] == pytest.approx([1, 2, 3, 0, 0, *[0.5**0.5] * 2])


def test_later_changes_reach_no_mesh_cloud_or_scene():
    triangles, points, box = cup(), np.zeros((2, 2, 3), np.float32), Box((0, 0, 0), (1, 1, 1))
    scene = sr.Scene([Mesh(triangles), Cloud(points), box])
    triangles[:], points[:], box.position[:] = 9, 9, 9
    mesh, cloud, kept = scene
    assert max(mesh.triangles.max(), cloud.points.max(), kept.position.max()) < 1


def test_a_fine_mesh_is_thinned_for_displays_and_keeps_its_form():
    globe = Mesh(trimesh.creation.icosphere(6, 0.1).triangles, (1, 2, 3), name="globe")
    shown = globe.thinned()
    assert 10_000 < len(shown.triangles) <= MOST_TRIANGLES_SHOWN < len(globe.triangles)
    assert trimesh.triangles.area(shown.triangles).sum() == pytest.approx(0.04 * np.pi, rel=0.01)
    assert (shown.name, shown.position.tolist()) == ("globe", [1, 2, 3])


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: Mesh("ftp://cup.stl"), "must be a local path, file:// or package://"),
        (lambda: Mesh("absent.stl", name="cup"), "absent.stl of cup is missing"),
        (lambda: Mesh("package://absent/cup.stl"), "missing. Source the workspace"),
        (lambda: Mesh("."), "is missing"),
        (lambda: Mesh("empty.stl"), "empty.stl (holds no triangles|cannot be read)"),
        (lambda: Mesh("scan.npy"), "none of the formats"),
        (lambda: Mesh(), "either a file or triangles"),
        (lambda: Mesh(cup(), scale=(1, 0, 1)), "must not be 0"),
        (lambda: Mesh(cup() * np.nan), "must be finite"),
        (lambda: Mesh([]), "there is not one"),
        (lambda: Mesh(np.zeros((4, 3))), r"shape \(count, 3, 3\), not float64 \(4, 3\)"),
        (lambda: Mesh(np.broadcast_to(0.0, (MAX_TRIANGLES + 1, 3, 3))), "the limit is"),
        (lambda: Cloud(np.broadcast_to(0.0, (MAX_POINTS + 1, 3))), "the limit is"),
        (lambda: Cloud([[0, 0, 0], [0, 0]]), r"shape \(count, 3\)"),
        (lambda: Cloud([[0, True, 0]]), r"shape \(count, 3\)"),
        (lambda: Cloud([[0, 1e300, 0]]), "must be within"),
        (lambda: Cloud(POINTS, 0), "radius of cloud must be above 0"),
        (lambda: Cloud("a box.stl"), "must be a .npy or a .ply"),
        (lambda: Cloud("objects.npy"), "objects.npy cannot be read"),
        (lambda: Cloud("flat.npy"), r"not float64 \(4, 2\)"),
        (lambda: Cloud("short.ply"), "short.ply cannot be read"),
        (lambda: sr.Scene([sr.terms.LockedJoint("wrist")]), "holds only obstacles"),
    ],
)
def test_bad_input_is_rejected_with_its_cause(folder, monkeypatch, make, reason):
    monkeypatch.chdir(folder)
    with pytest.raises(sr.SureReachError, match=reason) as caught:
        make()
    assert caught.value.state == "rejected"
