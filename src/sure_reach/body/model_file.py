"""Model files: a NumPy archive of named arrays and one JSON text. See docs/model-file.md."""

import io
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
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from sure_reach.arm.description import MAX_JOINTS, Arm, HullTree, Link, Spheres
from sure_reach.arm.side_joints import robot_of
from sure_reach.arrays import Floats, Ints
from sure_reach.body.body import Body
from sure_reach.body.format_1 import add_new_fields, corrected
from sure_reach.body.model import Model
from sure_reach.body.report import Report
from sure_reach.errors import SureReachError
from sure_reach.files import replacing

_ROUNDING = 1e-5
_LONGEST = 1e6  # metres; far more would overflow in the kernels' float32, and hide contacts
FORMAT = 2
MAX_BYTES = 500_000_000  # unpacked
MAX_ARRAYS = 50_000
_HEADER = "sure_reach.json"
_DAMAGE = (ValueError, EOFError, MemoryError, RuntimeError, OverflowError, TokenError, zlib.error)

Arrays = dict[str, NDArray[Any]]


def check_body(body: Body) -> None:
    """Raise a ValueError that names the first part that does not fit the rest."""
    _check_arm(body.arm)
    chain, count = body.chain, len(body.arm.joints)
    _check_poses("the joints' origins", chain.origins, count)
    _check_poses("the hand's pose", chain.hand)
    _check_axes("the joints' axes", chain.axes, count)
    _check_array("the joints' kinds", chain.prismatic, count, dtype=np.bool_)
    _require((chain.prismatic == body.arm.prismatic).all(), "the joints' kinds")
    for name in ("gains", "compliances", "masses"):
        _check_array(f"the {name}", getattr(chain, name), count)
    _check_array("the centres of mass", chain.mass_centres, count, 3)
    _check_array("the droop", chain.droop, 3)
    _check_array("the backlash", body.backlash, count)
    _check_array("the margins", body.margins, count + 1, count + 1)
    _require((body.margins >= 0).all(), "the margins")
    _require(0 <= body.hand_error < np.inf, "the hand's error")
    _require(0 <= body.hand_turn_error < np.inf, "the hand's error")
    _require(0 <= body.open_turn < np.inf, "the hand's error")
    _require(np.isfinite(body.tracker_lag), "the tracker's lag")
    _require(bool(body.tracker_frame) == (body.tracker_pose is not None), "the tracker's frame")
    if body.tracker_pose is not None:
        _check_poses("the tracker's pose", body.tracker_pose)
    _require(0 < body.tracker_scale < np.inf, "the tracker's scale")
    if body.marker is not None:
        _check_poses("the marker's pose", body.marker)
    _require(0 <= body.marker_error < np.inf, "the marker's error")
    if body.camera_frame:
        _require(body.marker is not None and bool(body.tracker_frame), "the camera's frame")
    if body.recorded is not None:
        for end in body.recorded[:2]:
            _check_array("the recorded ranges", end, count)
        _require(0 <= body.recorded.hand_error < np.inf, "the hand's error")
    if body.report is not None:
        _check_report(body.report)


def _check_arm(arm: Arm) -> None:
    _require(1 <= len(arm.joints) <= MAX_JOINTS, "the number of joints")
    _check_poses("the tip's pose", arm.tip_pose)
    for joint in arm.joints:
        _check_poses(f"the origin of {joint.name!r}", joint.origin)
        _check_axes(f"the axis of {joint.name!r}", joint.axis)
        bounded = bool(np.isfinite([joint.lower, joint.upper]).all())
        _require(
            joint.lower <= joint.upper
            and bounded != (joint.kind == "continuous")
            and joint.max_speed > 0
            and joint.max_acceleration > 0,
            f"the limits of {joint.name!r}",
        )
    for link in arm.links:
        _check_link(link, len(arm.joints))
    if arm.spheres is not None:
        _check_spheres(arm.spheres, arm)
    for name, positions in arm.named_postures.items():
        _require(all(map(math.isfinite, positions.values())), f"the posture {name!r}")


def _check_link(link: Link, joints: int) -> None:
    _require(0 <= link.segment <= joints, f"the segment of {link.name!r}")
    _check_poses(f"the pose of {link.name!r}", link.pose_in_segment)
    _check_array(f"the centre of mass of {link.name!r}", link.mass_centre, 3)
    for shape in link.visuals + link.collisions:
        what = f"a shape of {link.name!r}"
        _check_array(what, shape.vertices, shape.vertices.size // 3, 3)
        _check_indices(what, shape.faces, len(shape.vertices), shape.faces.size // 3, 3)
    if link.hulls is not None:
        _check_hulls(f"the hulls of {link.name!r}", link.hulls)


def _check_hulls(what: str, tree: HullTree) -> None:
    count, corners = tree.after.size, tree.corners.size // 3
    _check_array(what, tree.corners, corners, 3)
    _check_array(what, tree.paddings, count)
    _check_indices(what, tree.starts, corners + 1, count + 1)
    _check_indices(what, tree.after, count + 1, count)
    _require(count > 0 and (tree.paddings >= 0).all() and (np.diff(tree.starts) > 0).all(), what)
    _check_lengths(what, tree.corners, tree.paddings)
    ends = [count]  # of the hulls above
    for index, after in enumerate(tree.after.tolist()):
        while ends[-1] == index:
            ends.pop()
        _require(index < after <= ends[-1], what)
        ends.append(after)


def _check_collision_model(arm: Arm) -> None:
    """The parts that collision checks look up in each other. Even a bare arm has a checker."""
    if arm.misread:
        return
    try:
        robot = robot_of(arm)
    except (ElementTree.ParseError, SureReachError) as error:
        raise ValueError("its URDF cannot be right") from error
    _require(sorted(robot.links) == sorted(link.name for link in arm.links), "its URDF")
    _require(robot.joints.keys() >= set(arm.joint_names), "its URDF")
    for link in arm.links:
        above = [joint.name for joint in robot.joints_to(link.name)]
        chain = tuple(name for name in above if name in arm.joint_names)
        _require(chain == arm.joint_names[: link.segment], f"the segment of {link.name!r}")
    if arm.spheres is not None:
        for index in np.union1d(arm.spheres.links, arm.spheres.checked_pairs):
            _require(arm.links[index].hulls is not None, f"the hulls of {arm.links[index].name!r}")


def _check_spheres(spheres: Spheres, arm: Arm) -> None:
    count, pairs = spheres.radii.size, spheres.checked_pairs
    _check_array("the spheres' centres", spheres.centres, count, 3)
    _check_array("the spheres' radii", spheres.radii, count)
    _require((spheres.radii >= 0).all(), "the spheres' radii")
    _check_lengths("the spheres", spheres.centres, spheres.radii)
    _check_indices("the spheres' links", spheres.links, len(arm.links), count)
    _check_indices("the checked pairs", pairs, len(arm.links), pairs.size // 2, 2)
    order = [(arm.links[link].segment, link) for link in spheres.links]
    _require(order == sorted(order), "the spheres' order")


def _check_report(report: Report) -> None:
    count = report.held_out_times.size
    _check_array("the report", report.held_out_times, count)
    _check_array("the report", report.held_out_residuals, count, 3)
    _check_array("the report", report.urdf_distances, count)
    _require(len(report.held_out_spots) in (0, count), "the report")
    if (turns := report.held_out_turns) is not None:
        _check_array("the report", turns, turns.size // 4, 4)


def _check_poses(what: str, poses: Floats, *counts: int) -> None:
    _check_array(what, poses, *counts, 4, 4)
    turns = poses[..., :3, :3]
    _require(np.allclose(turns @ turns.swapaxes(-1, -2), np.eye(3), atol=_ROUNDING), what)
    _require(np.allclose(poses[..., 3, :], [0, 0, 0, 1]), what)


def _check_axes(what: str, axes: Floats, *counts: int) -> None:
    _check_array(what, axes, *counts, 3)
    _require(np.allclose(np.linalg.norm(axes, axis=-1), 1.0, atol=_ROUNDING), what)


def _check_lengths(what: str, *arrays: Floats) -> None:
    _require(all((np.abs(array) <= _LONGEST).all() for array in arrays), what)


def _check_indices(what: str, indices: Ints, limit: int, *shape: int) -> None:
    _check_array(what, indices, *shape, dtype=np.int64)
    _require(((indices >= 0) & (indices < limit)).all(), what)


def _check_array(what: str, array: NDArray[Any], *shape: int, dtype: type = np.float64) -> None:
    _require(array.shape == shape and array.dtype == dtype, what)


def _require(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} cannot be right")


def save_model(model: Model, path: str | Path) -> None:
    """Write a model file. What was at `path` stays as it was unless the writing succeeds."""
    with replacing(Path(path)) as draft:
        draft.write_bytes(model_bytes(model, path))


def model_bytes(model: Model, path: str | Path = "The model") -> bytes:
    """What its file holds."""
    arrays: Arrays = {}
    header = json.dumps({"format": FORMAT, "model": _pack(model, "model", arrays)}, indent=1)
    # As `np.savez_compressed`, whose level takes three times as long for meshes and saves little.
    with zipfile.ZipFile(
        file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array)
        archive.writestr(_HEADER, header)
        _check_size(archive, path)
    return file.getvalue()


def load_model(path: str | Path) -> Model:
    """Read a model file, or say in one sentence why it cannot be used."""
    return read_model(path, path)


def read_model(file: str | Path | io.BytesIO, path: str | Path) -> Model:
    """`path` names it in errors."""
    try:
        with zipfile.ZipFile(file) as archive:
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
        _check_collision_model(model.arm)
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
