"""Files with other columns and units, and the command that their refusal prints."""

import subprocess

import numpy as np
import pytest

import sure_reach as sr
from support import desk_arm
from support.arms import joint, link, read_text, robot
from support.tag_camera import TagCamera
from support.true_arm import TrueArm
from sure_reach.cli.main import main
from sure_reach.errors import NeedsOptions

TRUE = TrueArm(desk_arm.URDF, "tool")
POSTURES = TRUE.anywhere(60, np.random.default_rng(0))
TIPS = TRUE.tips(POSTURES)
JOINTS = ",".join(desk_arm.JOINTS)


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return read_text(tmp_path_factory.mktemp("arm"), desk_arm.URDF, "tool", collisions=False)


def save(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), delimiter=",", header=header, comments="")
    return path


def read_as_advised(path, arm):
    with pytest.raises(NeedsOptions) as refusal:
        sr.read_recording(path, arm)
    return sr.read_recording(path, arm, **refusal.value.options)


def pasted(refusal):
    """The words that a real shell makes of the command."""
    script = 'sure-reach() { printf "%s\\0" "$@"; }\n' + refusal.splitlines()[-1]
    return subprocess.check_output(["bash", "-c", script], text=True).split("\0")[:-1]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (f"{JOINTS},x,y,z", [np.degrees(POSTURES), TIPS * 1000]),
        (f"{JOINTS},x (cm),y (cm),z (cm)", [POSTURES, TIPS * 100]),
        ("id,J4,J3,J2,J1,X_mm,Y_mm,Z_mm", [range(60), POSTURES[:, ::-1], TIPS * 1000]),
        (f"{JOINTS},cmd_x,cmd_y,cmd_z,meas_x,meas_y,meas_z", [POSTURES, TIPS + 0.01, TIPS]),
        (
            f"x_t,y_t,z_t,x_dif,y_dif,z_dif,{JOINTS}",
            [TIPS.round(2), TIPS - TIPS.round(2), POSTURES],
        ),
        ("", [np.degrees(POSTURES), TIPS]),
    ],
)
def test_one_refusal_proposes_all_that_a_file_needs(header, columns, arm, tmp_path):
    read = read_as_advised(save(tmp_path / "r.csv", header, *columns), arm)
    np.testing.assert_allclose(read.postures, POSTURES, atol=1e-12)
    np.testing.assert_allclose(read.hand_positions, TIPS, atol=1e-12)


def test_a_movement_is_not_read_without_its_clock(arm, tmp_path):
    times = np.arange(500) / 100
    postures = np.sin(np.outer(times, [1, 0.7, 1.3, 0.9]))
    columns = times * 1e9, postures, TRUE.tips(postures)
    read = read_as_advised(save(tmp_path / "r.csv", f"stamp,{JOINTS},x,y,z", *columns), arm)
    np.testing.assert_allclose(read.hand_times, times)


def test_a_prismatic_joint_takes_the_length_unit_unless_it_has_its_own(tmp_path):
    joints = joint("turn", "base", "boom"), joint("slide", "boom", "tip", "prismatic")
    urdf = robot(*map(link, ["base", "boom", "tip"]), *joints)
    arm = read_text(tmp_path, urdf, "tip", collisions=False)
    path = save(tmp_path / "r.csv", "turn,slide,x,y,z", [[90, 50, 100, 0, 0]])
    for own, slide in [("", 0.05), ("cm", 0.5)]:
        read = sr.read_recording(path, arm, angle_unit="deg", length_unit="mm", prismatic_unit=own)
        np.testing.assert_allclose(read.postures, [[np.pi / 2, slide]])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"columns": {"hip": "pan"}}, "and not hip"),
        ({"columns": {"x": "east"}}, "no single column east for x"),
        ({"columns": {"x": "y", "y": "y"}}, "uses its column y twice"),
        ({"columns": {"qw": "x"}}, "needs all of the columns qx"),
        ({"length_unit": "feet"}, "one of m, cm, mm, in"),
        ({"length_unit": "mm"}, "seem to be in metres"),
        ({"angle_unit": "deg"}, "seem to be in radians"),
    ],
)
def test_options_that_do_not_fit_the_file_are_refused(options, cause, arm, tmp_path):
    path = save(tmp_path / "r.csv", f"{JOINTS},x,y,z", POSTURES, TIPS)
    with pytest.raises(sr.SureReachError, match=cause):
        sr.read_recording(path, arm, **options)


def test_the_printed_command_works_in_a_shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arm.urdf").write_text(desk_arm.URDF)
    header = "A1,A2,A3,A4," + ",".join(f"Jo's $HOME `pwd` {axis}" for axis in "xyz")
    seen = TagCamera(TRUE, mount=np.eye(4), fixed=np.eye(4), noise=1e-4).resting(POSTURES)
    save(tmp_path / "run *1.csv", header, np.degrees(POSTURES), seen.hand_positions * 1000)
    words = ["learn", "--urdf", "arm.urdf", "--tip", "tool", "--no-collisions", "--planner=tree"]
    assert main([*words, "--recording", "run *1.csv", "--out", "arm.npz"]) == 1
    assert not (tmp_path / "arm.npz").exists()
    assert main(pasted(capsys.readouterr().err)) == 0
    assert TRUE.tip_errors(sr.load_model("arm.npz").body).mean() < 2e-4


def test_each_recording_gets_its_own_options(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arm.urdf").write_text(desk_arm.URDF)
    save(tmp_path / "tracked.csv", f"{JOINTS},x,y,z", POSTURES, TIPS * 1000)
    save(tmp_path / "a.csv", JOINTS, np.degrees(POSTURES))
    start = ["learn", "--urdf", "arm.urdf", "--tip", "tool", "--no-collisions", "--out", "m.npz"]
    tracked, touched = ["--recording", "tracked.csv"], ["--recording", "a.csv"]
    assert main([*start, *tracked, *touched]) == 1
    assert pasted(capsys.readouterr().err) == [
        *start,
        *(*tracked, "--length-unit", "mm"),
        *(*touched, "--spot-per-file", "--angle-unit", "deg"),
    ]
