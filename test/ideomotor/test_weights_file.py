from pathlib import Path

import numpy as np
import pytest

from sure_reach.errors import SureReachError
from sure_reach.ideomotor import ball_tasks, traces, weights_file
from sure_reach.ideomotor.learner import Learner
from sure_reach.ideomotor.weights_file import load_weights, save_weights

FORMAT_1 = {
    "ideomotor_format": 1,
    "weights": np.array([[[0.0, 2.0], [1.0, 0.0]]]),
    "one_step": np.array([[[0, 2], [1, 0]]]),
    "tries": np.array([[1, 2]]),
    "leads_on": np.array([False, False]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "weights.npz"


def test_a_memory_comes_back_whole_under_the_name_given(tmp_path):
    learner = Learner(4, 6, 4, trace=traces.exponential(), seed=0)
    learner.practise(ball_tasks.sequences(4), 30)
    save_weights(learner.memory, tmp_path / "no suffix")
    assert all(map(np.array_equal, load_weights(tmp_path / "no suffix"), learner.memory))
    assert len(list(tmp_path.iterdir())) == 1


def test_format_1_stays_readable(path):
    np.savez(path, **FORMAT_1)
    learner = Learner(2, 2)
    learner.memory = load_weights(path)
    assert [learner.action_for(goal) for goal in (0, 1)] == [1, 0]
    with pytest.raises(SureReachError, match=r"are for 1 states, 2 actions.* has 1 states, 3"):
        Learner(3, 3).memory = load_weights(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"ideomotor_format": 2}, "format 2.*upgrade"),
        ({"weights": np.full((1, 2, 2), np.nan)}, "finite"),
        ({"weights": np.zeros((1, 2, 1))}, "shapes"),
        ({"tries": np.array([[0, 2]])}, "impossible"),
        ({"tries": np.array([["a", "b"]])}, "tries must hold int64"),
        ({"leads_on": np.array([False, True])}, "no state"),
    ],
)
def test_inconsistent_files_are_refused(path, change, cause):
    np.savez(path, **FORMAT_1 | change)
    with pytest.raises(SureReachError, match=cause):
        load_weights(path)


def test_loading_runs_no_code(path):
    class Pickled:
        def __reduce__(self):
            return Path.touch, (path.with_name("ran"),)

    np.savez(path, **FORMAT_1 | {"weights": np.array([Pickled()])})
    with pytest.raises(SureReachError):
        load_weights(path)
    assert not path.with_name("ran").exists()


def test_missing_truncated_and_oversized_files_are_named(path, monkeypatch):
    with pytest.raises(SureReachError, match="No such file"):
        load_weights(path)
    np.savez(path, **FORMAT_1)
    monkeypatch.setattr(weights_file, "MAX_BYTES", 100)
    with pytest.raises(SureReachError, match="unpacks to more"):
        load_weights(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(SureReachError, match="truncated"):
        load_weights(path)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    def disk_full(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", disk_full)
    with pytest.raises(SureReachError, match="No space"):
        save_weights(Learner(2, 2).memory, path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]
