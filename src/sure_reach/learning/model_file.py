"""Model files: a NumPy archive of named arrays and one JSON text. See docs/model-file.md."""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from tokenize import TokenError
from typing import Any, Literal, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError
from sure_reach.files import replacing
from sure_reach.learning.consistency import check_body
from sure_reach.learning.format_1 import add_new_fields, corrected
from sure_reach.learning.model import Model

FORMAT = 2
MAX_BYTES = 500_000_000  # unpacked
MAX_ARRAYS = 50_000
_HEADER = "sure_reach.json"
_DAMAGE = (ValueError, EOFError, MemoryError, RuntimeError, OverflowError, TokenError, zlib.error)

Arrays = dict[str, NDArray[Any]]


def save_model(model: Model, path: str | Path) -> None:
    """Write a model file. What was at `path` stays as it was unless the writing succeeds."""
    arrays: Arrays = {}
    header = json.dumps({"format": FORMAT, "model": _pack(model, "model", arrays)}, indent=1)
    with replacing(Path(path)) as draft:
        with draft.open("wb") as file:
            np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
        with zipfile.ZipFile(draft, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_HEADER, header)
            _check_size(archive, path)


def load_model(path: str | Path) -> Model:
    """Read a model file, or say in one sentence why it cannot be used."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(archive, path)
            format_, stored = _read_header(archive, path)
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
                if name.endswith(".npy")
            }
        if format_ == 1:
            add_new_fields(stored)
        model: Model = _unpack(stored, Model, "model", arrays)
        check_body(model.body)
        if format_ == 1:
            model = corrected(model)
    except OSError as error:
        raise SureReachError(
            f"Cannot read the model file {path}: {error.strerror or error}."
        ) from error
    except zipfile.BadZipFile as error:
        raise SureReachError(
            f"{path} is truncated, damaged or not a model file; `sure-reach learn` writes one."
        ) from error
    except _DAMAGE as error:
        raise SureReachError(f"The model file {path} is damaged: {error}.") from error
    return model


def _check_size(archive: zipfile.ZipFile, path: str | Path) -> None:
    entries = archive.infolist()
    if len(entries) > MAX_ARRAYS or sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise SureReachError(
            f"{path} is too large for a model file, which holds at most {MAX_ARRAYS:,} arrays "
            f"and {MAX_BYTES / 1e6:.0f} MB."
        )


def _read_header(archive: zipfile.ZipFile, path: str | Path) -> tuple[int, Any]:
    if _HEADER not in archive.namelist():
        raise SureReachError(f"{path} is not a model file; `sure-reach learn` writes one.")
    header = json.loads(archive.read(_HEADER))
    if not isinstance(header, dict) or not isinstance(header.get("format"), int):
        raise ValueError("it states no format")
    if header["format"] > FORMAT:
        raise SureReachError(
            f"The model file {path} has format {header['format']}, but this sure_reach reads up "
            f"to {FORMAT}: upgrade it, or learn the model again."
        )
    return header["format"], header.get("model")


@cache
def _fields(kind: Any) -> dict[str, Any]:
    """The types of a dataclass's or named tuple's fields; none for any other type."""
    return get_type_hints(kind) if is_dataclass(kind) or hasattr(kind, "_fields") else {}


def _is_array(kind: Any) -> bool:
    return get_origin(kind) is get_origin(Floats)


def _pack(value: Any, name: str, arrays: Arrays) -> Any:
    """`value` as JSON. Each array goes into `arrays`, and leaves its name behind."""
    if value is None:
        return None
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return name
    if isinstance(value, Mapping):
        return {key: _pack(item, f"{name}/{key}", arrays) for key, item in value.items()}
    kind: Any = type(value)
    if fields := _fields(kind):
        return {key: _pack(getattr(value, key), f"{name}/{key}", arrays) for key in fields}
    if isinstance(value, tuple | list):
        return [_pack(item, f"{name}/{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, np.generic):
        value = value.item()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _unpack(stored: Any, kind: Any, name: str, arrays: Arrays) -> Any:
    """The value of type `kind` that `_pack` stored. Only the model's own types are ever built."""
    origin, parts = get_origin(kind), get_args(kind)
    if type(None) in parts:
        return None if stored is None else _unpack(stored, parts[0], name, arrays)
    if _is_array(kind) and isinstance(stored, str) and stored in arrays:
        return _checked_array(arrays[stored], name)
    if origin is Mapping and isinstance(stored, dict):
        return {
            key: _unpack(item, parts[1], f"{name}/{key}", arrays) for key, item in stored.items()
        }
    if (fields := _fields(kind)) and isinstance(stored, dict) and stored.keys() == fields.keys():
        return kind(
            **{key: _unpack(stored[key], fields[key], f"{name}/{key}", arrays) for key in fields}
        )
    if origin is tuple and isinstance(stored, list) and (... in parts or len(stored) == len(parts)):
        return tuple(
            _unpack(item, parts[0], f"{name}/{index}", arrays) for index, item in enumerate(stored)
        )
    if kind is float and (type(stored) in (int, float) or stored in ("inf", "-inf")):
        return float(stored)
    if type(stored) is kind or (origin is Literal and stored in parts):
        return stored
    raise ValueError(f"{name} is missing or of the wrong type")


def _checked_array(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.dtype.kind not in "biuf" or not array.dtype.isnative or not np.isfinite(array).all():
        raise ValueError(f"{name} holds something other than finite numbers")
    return np.asarray(array, order="C")
