import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.task.shapes import Box
from sure_reach.task.values import placed, quaternion_of


def test_poses_are_composed_as_by_scipy_at_any_turn():
    half_turns = Rotation.from_quat([*np.eye(4), [1, 1, 0, 0], [1, -1, 1, 1e-9]])
    own, frame = Rotation.from_rotvec([0.3, -1, 2]), np.eye(4)
    for turn in Rotation.concatenate([half_turns, Rotation.random(100, 0)]):
        frame[:3] = np.column_stack([turn.as_matrix(), [1, 2, 3]])
        assert (Rotation.from_quat(quaternion_of(frame)) * turn.inv()).magnitude() < 1e-12
        box = placed(Box([4, 5, 6], [1, 1, 1], own.as_quat()), frame)
        assert np.allclose(box.position, turn.apply([4, 5, 6]) + frame[:3, 3])
        assert abs(box.orientation @ (turn * own).as_quat()) > 1 - 1e-12
        assert abs(np.linalg.norm(box.orientation) - 1) < 1e-12
