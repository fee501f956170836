"""A node that cannot start says why in one sentence."""

import pytest

from support.ros import START_PATIENCE, Ros


@pytest.mark.parametrize(
    ("node", "parameters", "cause"),
    [
        ("posture_memory", {"model": "absent.npz"}, "absent.npz"),
        ("arm_simulation", {"model": __file__}, "not a model file"),
        ("arm_simulation", {"start": "0, 1, 0"}, "elbow -2.79 to 0"),
        ("motor_controller", {"tolerance": -1}, "tolerance must be a number from"),
        ("motor_controller", {"joints.elbo.locked": True}, "shoulder, elbow, wrist"),
        ("motor_controller", {"joints.elbow.lower": 1.0}, "range"),
        ("motor_controller", {"scene_file": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_a_bad_start_ends_with_one_sentence(node, parameters, cause):
    with Ros() as ros:
        process = ros.start(node, **parameters)
        assert process.wait(START_PATIENCE) == 1
        lines = ros.output(process).splitlines()
        [sentence] = [line for line in lines if "[sure_reach]: Compiling" not in line]
        assert sentence.startswith(f"{node}: ") and cause in sentence
