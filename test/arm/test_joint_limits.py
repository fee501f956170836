"""Soft limits and acceleration limits, from the URDF to the motion."""

import numpy as np
import pytest

import sure_reach as sr
from support import scenes
from support.arms import LIMIT, read_text, two_links
from sure_reach.arm.joint_limits import max_jerks
from sure_reach.body.urdf_export import export_urdf
from sure_reach.errors import SureReachError


def with_limits(limit="", soft=None, kind="revolute"):
    """Two links, of which the first joint has these attributes too."""
    safety = "" if soft is None else f'<safety_controller k_velocity="10" {soft}/>'
    text = two_links().replace(LIMIT, LIMIT.replace("/>", f" {limit}/>") + safety, 1)
    return text.replace("revolute", kind, 1).replace("<robot", '<robot version="1.2"')


@pytest.mark.parametrize(
    ("kind", "soft", "travel"),
    [
        ("revolute", 'soft_lower_limit="-1" soft_upper_limit="1.5"', (-1, 1.5)),
        ("prismatic", 'soft_lower_limit="-3" soft_upper_limit="0"', (-2, 0)),
        ("revolute", 'soft_upper_limit="1"', (-2, 1)),
        ("revolute", "", (-2, 2)),
        ("continuous", 'soft_lower_limit="-4" soft_upper_limit="4"', (-4, 4)),
        ("continuous", 'soft_lower_limit="0" soft_upper_limit="0"', (-np.inf, np.inf)),
    ],
)
def test_soft_limits_narrow_the_travel(tmp_path, kind, soft, travel):
    arm = read_text(tmp_path, with_limits(soft=soft, kind=kind), collisions=False)
    assert (arm.lower[0], arm.upper[0]) == travel
    assert arm.continuous[0] == np.isinf(travel[0])


@pytest.mark.parametrize(
    ("limit", "most"),
    [
        ("", np.inf),
        ('acceleration="3" jerk="5000"', 3),
        ('acceleration="3" deceleration="2"', 2),
        ('acceleration="3" deceleration="4"', 3),
    ],
)
def test_the_stricter_of_acceleration_and_deceleration_counts(tmp_path, limit, most):
    arm = read_text(tmp_path, with_limits(limit), collisions=False)
    assert arm.max_accelerations.tolist() == [most, np.inf]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_limits('acceleration="-1"'), "acceleration limit of joint 'a' is -1"),
        (with_limits('deceleration="nan"'), "deceleration limit of joint 'a' is nan"),
        (with_limits('acceleration="1,5"'), "joint 'a' is broken.*1,5"),
        (with_limits(soft='soft_lower_limit="0" soft_upper_limit="0"'), "'a'.*no travel"),
        (with_limits(soft='soft_upper_limit="nan"'), "'a'.*no travel"),
        (with_limits(soft='soft_upper_limit="1"', kind="continuous"), "'a' has one soft limit"),
    ],
    ids=range(6),
)
def test_a_limit_that_cannot_be_meant_is_refused(tmp_path, text, cause):
    with pytest.raises(SureReachError, match=f"arm.urdf: .*{cause}"):
        read_text(tmp_path, text)


def test_public_goals_beyond_pandas_soft_limits_are_refused():
    arm = sr.load_arm(scenes.urdf_of("panda"), scenes.TIPS["panda"], collisions=False)
    model = sr.learn(arm, trust_urdf=True)
    beyond = [p for p in scenes.all_problems_of("panda") if p.name in scenes.BEYOND_LIMITS["panda"]]
    assert len(beyond) == 3
    for problem in beyond:
        with pytest.raises(SureReachError, match="outside its limits"):
            sr.plan(model, problem.start, sr.PostureTarget(problem.goal))


def test_the_limits_outlast_saving_and_export_and_bound_the_motion(tmp_path):
    text = with_limits('acceleration="0.5" jerk="900"', 'soft_upper_limit="1.2"')
    learned = sr.learn(read_text(tmp_path, text), trust_urdf=True, planner="tree")
    sr.save_model(learned, tmp_path / "arm.npz")
    model = sr.load_model(tmp_path / "arm.npz")
    export_urdf(model, tmp_path / "out.urdf")
    exported = sr.load_arm(tmp_path / "out.urdf", collisions=False)
    assert (exported.upper[0], exported.max_accelerations[0]) == (1.2, 0.5)
    assert 'jerk="900"' in exported.urdf
    assert max_jerks(exported).tolist() == [900, np.inf]
    with pytest.raises(SureReachError, match=r"1\.2"):
        sr.plan(model, [0, 0], sr.PostureTarget([1.5, 0]))
    movement = sr.reach(model, sr.PostureTarget([1.0, 0]), start=[0, 0])
    # From rest to rest, one radian at 0.5 rad/s² takes at least this long.
    assert movement.times[-1] > 0.97 * 2 * np.sqrt(1.0 / 0.5)
    assert (movement.postures[:, 0] <= 0.5 / 2 * movement.times**2 + 0.005).all()
