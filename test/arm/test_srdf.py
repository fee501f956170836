"""What an SRDF adds to an arm."""

import pytest

from support.arms import read_text, robot, two_links
from sure_reach.errors import SureReachError


def state(name, **values):
    joints = "".join(f'<joint name="{joint}" value="{value}"/>' for joint, value in values.items())
    return f'<group_state name="{name}" group="any">{joints}</group_state>'


def read_with(folder, srdf):
    (folder / "arm.srdf").write_text(srdf)
    return read_text(folder, two_links(), srdf=folder / "arm.srdf", collisions=False)


def test_states_of_one_name_are_joined_and_a_virtual_joint_is_left_out(tmp_path):
    srdf = robot(state("rest", a=0.5, world="0 0 0"), state("up", b=" -1e-1 "), state("rest", b=1))
    named = read_with(tmp_path, srdf).named_postures
    assert named == {"rest": {"a": 0.5, "b": 1.0}, "up": {"b": -0.1}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (two_links(), "is a URDF"),
        (robot('<disable_collisions link1="x" link2="y"/>'), "another robot"),
        *((robot(state("rest", a=bad)), "'rest' gives 'a' no number") for bad in ("", "x", "nan")),
    ],
    ids=range(5),
)
def test_a_wrong_srdf_is_refused(tmp_path, content, cause):
    with pytest.raises(SureReachError, match=cause):
        read_with(tmp_path, content)
