import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from support.arms import empty_shape_cache, link, read_text, two_links
from sure_reach.arm.convex import hull_corners
from sure_reach.errors import SureReachError

SIZE = [0.1, 0.04, 0.02]


def write_box(path, size=SIZE):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box(size).export(path)


def with_mesh(name, attributes=""):
    return two_links(f'<mesh filename="{name}" {attributes}/>')


def visuals(folder, name, attributes="", **options):
    text = with_mesh(name, attributes).replace("collision", "visual")
    return read_text(folder, text, collisions=False, **options).links[2].visuals


def extents(shapes):
    return np.ptp(np.concatenate([shape.vertices for shape in shapes]), axis=0)


@pytest.mark.parametrize("name", ["a.stl", "a.STL", "a.obj", "a.dae", "a.ply", "a b.stl"])
def test_each_format_gives_the_same_shape(tmp_path, name):
    write_box(tmp_path / name)
    np.testing.assert_allclose(extents(visuals(tmp_path, name)), SIZE, atol=1e-6)


def test_a_glb_mesh_has_y_up(tmp_path):
    lifted = trimesh.transformations.translation_matrix([0.1, 0.2, 0.3])
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box(SIZE), transform=lifted)
    scene.export(tmp_path / "a.glb")
    (shape,) = visuals(tmp_path, "a.glb", 'scale="1 1 2"')
    np.testing.assert_allclose(extents([shape]), [0.1, 0.02, 0.08], atol=1e-6)
    np.testing.assert_allclose(shape.vertices.mean(axis=0), [0.2, -0.3, 0.4], atol=1e-6)


@pytest.mark.parametrize("count", [11_000, 210_000])
def test_the_hull_of_a_dense_mesh_is_coarser_and_still_holds_it(count):
    points = np.random.default_rng(0).normal(size=(count, 3))
    points *= 0.1 / np.linalg.norm(points, axis=1, keepdims=True)
    corners = hull_corners(points)
    planes = ConvexHull(corners).equations
    assert len(corners) < 10_000
    assert (points[:: count // 2000] @ planes[:, :3].T + planes[:, 3]).max() < 1e-9
    assert np.linalg.norm(corners, axis=1).max() < 0.1012


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("trimesh.load", r"a\.stl needs more memory"),
        ("sure_reach.arm.hollows.hull_corners", "memory"),
    ],
)
def test_a_lack_of_memory_is_named(tmp_path, monkeypatch, place, cause):
    write_box(tmp_path / "a.stl")
    monkeypatch.setattr(place, lambda *_, **__: np.empty(2**59))
    with empty_shape_cache(), pytest.raises(SureReachError, match=cause):
        read_text(tmp_path, with_mesh("a.stl"))


def test_scales_and_collada_units_count_and_a_mirror_keeps_faces_outward(tmp_path):
    write_box(tmp_path / "a.dae", np.multiply(SIZE, 1000))
    text = (tmp_path / "a.dae").read_text()
    (tmp_path / "a.dae").write_text(
        text.replace("<asset>", '<asset><unit meter="0.001" name="mm"/>')
    )
    (shape,) = visuals(tmp_path, "a.dae", 'scale="-2 1 1"')
    assert trimesh.Trimesh(shape.vertices, shape.faces).volume == pytest.approx(2 * np.prod(SIZE))


def test_packages_are_found_around_the_file_in_paths_and_in_the_ament_index(tmp_path, monkeypatch):
    reference, here = "package://parts/meshes/a.stl", tmp_path / "a/b/c/d/e/f"
    here.mkdir(parents=True)
    write_box(tmp_path / "install/share/parts/meshes/a.stl")
    assert not visuals(here, reference)
    assert visuals(here, reference, package_paths=[tmp_path / "install"])
    assert visuals(tmp_path / "install/share/parts/meshes", reference)
    assert visuals(here, "file:///elsewhere/parts/meshes/a.stl", package_paths=[tmp_path])
    index = tmp_path / "install/share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (index / "parts").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    assert visuals(here, reference)


def test_a_missing_collision_mesh_is_named_with_both_ways_on(tmp_path):
    with pytest.raises(
        SureReachError, match=r"gone\.stl.*'lower'.*--package-path.*--no-collisions"
    ):
        read_text(tmp_path, with_mesh("package://parts/gone.stl"))
    assert read_text(tmp_path, with_mesh("gone.stl"), collisions=False).spheres is None


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n", None])
def test_a_damaged_collision_mesh_is_never_taken_for_empty(tmp_path, content):
    write_box(tmp_path / "a.stl")
    whole = (tmp_path / "a.stl").read_bytes()
    (tmp_path / "a.stl").write_bytes(whole[:300] if content is None else content)
    with pytest.raises(SureReachError, match=r"a\.stl"):
        read_text(tmp_path, with_mesh("a.stl"))


def test_visuals_take_named_colours(tmp_path):
    shape = link("lower", '<box size="1 1 1"/>', tag="visual")
    text = two_links(None, '<material name="red"><color rgba="1 0 0 1"/></material>').replace(
        link("lower"), shape.replace("</visual>", '<material name="red"/></visual>')
    )
    assert read_text(tmp_path, text).links[2].visuals[0].colour == (1, 0, 0, 1)
