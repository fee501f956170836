"""Arms for tests: small written ones, and public ones that are read once."""

from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pybullet_data

from support.data import shared_data
from sure_reach import bundled
from sure_reach.arm.urdf import read_arm

BULLET = Path(pybullet_data.getDataPath())
LIMIT = '<limit lower="-2" upper="2" effort="20" velocity="2"/>'
ROD = '<box size="0.2 0.03 0.03"/>'


def source(name):
    """The description and tip of an arm that has all its collision shapes."""
    if name == "so101":
        return shared_data("arms/so101/so101_new_calib.urdf"), "gripper_frame_link"
    return {
        "bundled": (bundled.URDF, bundled.TIP),
        "panda": (BULLET / "franka_panda/panda.urdf", "panda_grasptarget"),
        "iiwa": (BULLET / "kuka_iiwa/model.urdf", "lbr_iiwa_link_7"),
    }[name]


@cache
def public_arm(name):
    return read_arm(*source(name))


@contextmanager
def empty_shape_cache():
    """Yields the folder of its files. Compiled kernels stay where they are."""
    with (
        TemporaryDirectory() as folder,
        patch("sure_reach.arm.shape_cache.cache_folder", lambda: Path(folder)),
    ):
        yield Path(folder) / "shapes"


def link(name, geometry=None, xyz="0.1 0 0", tag="collision"):
    shape = f'<{tag}><origin xyz="{xyz}"/><geometry>{geometry}</geometry></{tag}>'
    return f'<link name="{name}">{shape if geometry else ""}</link>'


def joint(name, parent, child, kind="revolute", xyz="0.2 0 0", axis="0 0 1", extra=LIMIT):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="{axis}"/>{extra}</joint>'
    )


def robot(*parts):
    return f'<robot name="test">{"".join(parts)}</robot>'


def two_links(geometry='<sphere radius="0.02"/>', *more):
    """A base, `upper` and `lower`, with the joints `a` and `b` and no inertias."""
    return robot(
        link("base"),
        link("upper", '<sphere radius="0.02"/>'),
        link("lower", geometry),
        joint("a", "base", "upper"),
        joint("b", "upper", "lower", axis="0 1 0"),
        *more,
    )


def read_text(folder, text, tip="lower", name="arm.urdf", **options):
    (folder / name).write_text(text)
    return read_arm(folder / name, tip, **options)


def pair_names(arm):
    return {frozenset(arm.links[index].name for index in p) for p in arm.spheres.checked_pairs}


def limit(lower, upper):
    return f'<limit lower="{lower}" upper="{upper}" effort="20" velocity="2"/>'
