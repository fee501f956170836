"""Model files from the release that passed over parts of a URDF. Never write the samples anew."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sure_reach as sr
from support.arms import ROD, joint, limit, link, pair_names, read_text, two_links
from support.data import shared_data
from sure_reach.body.body import Body
from sure_reach.body.format_1 import corrected
from sure_reach.body.model import Model
from sure_reach.body.urdf_export import urdf_text
from sure_reach.errors import SureReachError
from sure_reach.task.failure import BlockedError

DATA = Path(__file__).parent / "data"


def stored_with(folder, old, new, sample="format_1.npz", **first_joint):
    """The sample with a changed URDF text, as that release wrote it when it ignored the change."""
    with zipfile.ZipFile(DATA / sample) as source, zipfile.ZipFile(folder / "m.npz", "w") as copy:
        for name in source.namelist():
            content = source.read(name)
            if name == "sure_reach.json":
                header = json.loads(content)
                arm = header["model"]["body"]["arm"]
                assert old in arm["urdf"]
                arm["urdf"] = arm["urdf"].replace(old, new, 1)
                arm["joints"][0] |= first_joint
                content = json.dumps(header)
            copy.writestr(name, content)
    return sr.load_model(folder / "m.npz")


@pytest.mark.parametrize("name", ["format1_bundled.npz", "format1_panda.npz"])
def test_a_released_model_opens_whole_and_plans(name, tmp_path):
    known = json.loads(shared_data("released", "hands.json").read_text())[name]
    old = sr.load_model(shared_data("released", name))
    sr.save_model(old, tmp_path / name)
    for model in (old, sr.load_model(tmp_path / name)):
        hands = model.body.hand_position(known["postures"])
        np.testing.assert_allclose(hands, known["hands"], rtol=0, atol=1e-12)
        assert model.body.report is not None and not model.arm.misread
    path = sr.plan(old, known["postures"][0], known["hands"][1]).path
    np.testing.assert_allclose(old.body.hand_position(path[-1]), known["hands"][1], atol=1e-3)


def test_it_gains_the_limits_and_the_tool_that_its_urdf_states():
    model = sr.load_model(DATA / "format_1_bare_tool.npz")
    arm, ball = model.arm, sr.terms.Sphere([0.69, 0, 0], 0.005)
    assert (arm.lower.tolist(), arm.upper.tolist()) == ([-1, -2], [1.5, 2])
    assert arm.max_accelerations.tolist() == [3, np.inf]
    with pytest.raises(BlockedError, match="tool"):
        sr.plan(model, [1, 0], sr.PostureTarget([0, 0]), [ball])


def test_limits_that_learning_moved_lose_the_wider_margin_at_both_ends(tmp_path):
    safety = '<safety_controller soft_lower_limit="-1.9" soft_upper_limit="1.75"/></joint>'
    arm = stored_with(tmp_path, "</joint>", safety, lower=1.0, upper=5.0).arm
    assert (arm.lower[0], arm.upper[0]) == (1.25, 4.75)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('<origin xyz="0.2', '<origin quat_xyzw="0 0 1 1" xyz="0.2', "quat_xyzw of joint 'a'"),
        ('<origin xyz="0.1', '<origin quat_xyzw="0 0 1 1" xyz="0.1', "link 'upper' is turned"),
        ('<origin xyz="0.2', '<origin quat_xyzw="none" xyz="0.2', "joint 'a' is broken"),
        ('<sphere radius="0.02" />', '<mesh filename="a.glb"/>', "link 'upper' is turned"),
        ("<limit", '<limit acceleration="-1"', "acceleration limit of joint 'a'"),
    ],
)
def test_one_with_wrong_geometry_opens_but_moves_no_arm(tmp_path, old, new, cause):
    sr.save_model(stored_with(tmp_path, old, new), tmp_path / "again.npz")
    model = sr.load_model(tmp_path / "again.npz")
    np.testing.assert_allclose(model.body.hand_position([0, 0]), [0.62, 0, 0], atol=0.005)
    with pytest.raises(SureReachError, match=f"{cause}.*`sure-reach learn` again"):
        sr.plan(model, [0, 0], sr.PostureTarget([0.1, 0]))
    with pytest.raises(SureReachError, match=cause):
        urdf_text(model.body)


def test_a_bare_link_whose_visual_mesh_was_missing_is_named(tmp_path):
    mesh = '</visual><visual><geometry><mesh filename="a.stl"/></geometry></visual>'
    model = stored_with(tmp_path, "</visual>", mesh, "format_1_bare_tool.npz")
    assert model.arm.misread == "the moving link 'tool' got no collision shape"


def test_a_quaternion_of_no_turn_did_no_harm(tmp_path):
    assert not stored_with(tmp_path, "<origin", '<origin quat_xyzw="0 0 0 1"').arm.misread


def test_it_gains_hull_trees_and_keeps_limits_that_were_narrowed(tmp_path):
    arm = stored_with(tmp_path, "<robot", "<robot", lower=-0.5, upper=0.25).arm
    assert (arm.lower[0], arm.upper[0]) == (-0.5, 0.25)
    assert [link.hulls.paddings.tolist() for link in arm.links if link.collisions] == [[0.02]] * 2


@pytest.mark.parametrize("floor", [None, '<box size="5 5 0.01"/>'])
def test_a_linkage_gets_its_pairs_and_a_floor_its_spheres_while_other_pairs_stay(tmp_path, floor):
    mimic = limit(-4, 4) + '<mimic joint="b" multiplier="-1.5"/>'
    rod = joint("rod", "upper", "piston", xyz="0.15 0 0.08", axis="0 1 0", extra=mimic)
    text = two_links(ROD, link("piston", ROD), rod)
    arm = read_text(tmp_path, text.replace(link("base"), link("base", floor, "0 0 -0.1")))
    moves = arm.spheres.links > 0
    spheres = type(arm.spheres)(
        *(part[moves] for part in (arm.spheres.centres, arm.spheres.radii, arm.spheres.links)),
        arm.spheres.checked_pairs[:0],
    )
    old = replace(arm, spheres=spheres, links=tuple(replace(at, hulls=None) for at in arm.links))
    new = corrected(Model(Body.as_described(old), "tree")).arm
    assert {"piston", "lower"} in pair_names(new)
    assert {"base", "lower"} not in pair_names(new)
    assert (0 in new.spheres.links) == bool(floor)
