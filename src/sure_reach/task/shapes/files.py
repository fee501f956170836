"""The local files that meshes and clouds are read from."""

import os
import reprlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sure_reach.arm.packages import Packages
from sure_reach.task.failure import RejectedError

Content = TypeVar("Content")

_LONGEST_NAME = 4096
_scene_file = ContextVar("scene_file", default=Path("scene"))


class LocalFile(NamedTuple):
    """It is another once the file has changed."""

    path: Path
    modified: int
    size: int

    def cached(self, read: Callable[..., Content], *arguments: Hashable) -> Content:
        """`read(self, *arguments)`. Only the newest version of a file is kept."""
        versions = _versions(self.path, read, arguments)
        if (content := versions.get(self)) is None:
            versions.clear()
            content = versions[self] = read(self, *arguments)
        return content


@lru_cache(maxsize=256)
def _versions(*_: Hashable) -> dict[LocalFile, Any]:
    return {}


@contextmanager
def beside(scene_file: Path) -> Iterator[None]:
    """Relative names start from that file's folder, in place of the working directory."""
    token = _scene_file.set(scene_file)
    try:
        yield
    finally:
        _scene_file.reset(token)


def local_file(owner: str, given: object) -> LocalFile:
    """The file behind a path, a `file://` or a `package://` name."""
    name = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(name, str) or not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise RejectedError(f"The file of {owner} must be a path, not {reprlib.repr(given)}.")
    scheme = name.strip().rpartition("://")[0]
    if scheme not in ("", "file", "package"):
        raise RejectedError(
            f"The file of {owner} must be a local path, file:// or package://, not {name:.200}."
        )
    path = Packages(_scene_file.get()).mesh_file(os.path.expanduser(name))  # noqa: PTH111 (Path's raises for an unknown user)
    if path is None:
        hint = " Source the workspace that has its package." if scheme == "package" else ""
        raise RejectedError(f"The file {name:.200} of {owner} is missing.{hint}")
    status = path.stat()
    return LocalFile(path, status.st_mtime_ns, status.st_size)


def uri_of(path: Path) -> str:
    """By its package if it is installed, which an RViz on another computer can follow too."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if path.is_relative_to(share := Path(prefix, "share")):
            inside = path.relative_to(share)
            if (share / "ament_index/resource_index/packages" / inside.parts[0]).is_file():
                return f"package://{inside}"
    return path.as_uri()
