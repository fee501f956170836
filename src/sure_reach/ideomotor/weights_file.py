"""A learner's memory on disk: a NumPy archive of plain arrays, with a format number."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sure_reach.errors import SureReachError
from sure_reach.files import replacing
from sure_reach.ideomotor.memory import MAX_WEIGHTS, Memory, check_sizes

FORMAT = 1
MAX_BYTES = 40 * MAX_WEIGHTS  # unpacked; more than the largest memory takes
_FORMAT_KEY = "ideomotor_format"
_ARRAYS = {  # type and dimensions
    "weights": (np.float64, 3),
    "one_step": (np.int64, 3),
    "tries": (np.int64, 2),
    "leads_on": (np.bool_, 1),
}
_DAMAGE = (ValueError, EOFError, MemoryError, RuntimeError, OverflowError, TokenError, zlib.error)


def save_weights(memory: Memory, path: str | Path) -> None:
    """What was at `path` stays as it was unless the writing succeeds."""
    arrays = {_FORMAT_KEY: FORMAT, **{name: getattr(memory, name) for name in _ARRAYS}}
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)


def load_weights(path: str | Path) -> Memory:
    """Read what `save_weights` wrote, for `Learner.memory`. Nothing in the file is executed."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES / 1e6:.0f} MB")
            version = int(_array(archive, _FORMAT_KEY, np.int64, 0))
            if version > FORMAT:
                raise ValueError(
                    f"it has format {version}, and this sure_reach reads up to {FORMAT}; upgrade it"
                )
            return _memory(*(_array(archive, name, *kind) for name, kind in _ARRAYS.items()))
    except OSError as error:
        raise SureReachError(f"Cannot read weights from {path}: {error.strerror}.") from error
    except zipfile.BadZipFile as error:
        raise SureReachError(f"{path} is truncated, damaged or not a weights file.") from error
    except _DAMAGE as error:
        raise SureReachError(f"Cannot use {path} as ideomotor weights: {error}.") from error


def _array(archive: zipfile.ZipFile, name: str, kind: type, dimensions: int) -> NDArray[Any]:
    if f"{name}.npy" not in archive.namelist():
        raise ValueError(f"it lacks the array {name}")
    with archive.open(f"{name}.npy") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
    if array.dtype != kind or array.ndim != dimensions:
        raise ValueError(f"{name} must hold {kind.__name__} in {dimensions} dimensions")
    return np.asarray(array, order="C")


def _memory(
    weights: NDArray[Any], one_step: NDArray[Any], tries: NDArray[Any], leads_on: NDArray[Any]
) -> Memory:
    """The kernels check no index, so nothing inconsistent may pass."""
    states, effects, actions = one_step.shape
    shapes = (weights.shape[:2], tries.shape, leads_on.shape)
    if shapes != ((states, effects), (states, actions), (effects,)) or weights.shape[2] < actions:
        raise ValueError("the shapes of its arrays do not agree")
    check_sizes(states, actions, effects, weights.shape[2] - actions)
    if not np.isfinite(weights).all():
        raise ValueError("a weight is not a finite number")
    if min(one_step.min(), tries.min()) < 0 or np.any(one_step.any(axis=1) & (tries == 0)):
        raise ValueError("its counts are impossible")
    if leads_on[states:].any():
        raise ValueError("an episode goes on from an effect that is no state")
    return Memory.of(weights, one_step, tries, leads_on)
